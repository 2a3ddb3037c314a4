//! The value of `--from` or `--to`: a release and server options, as a command line of its own.

use super::{apiserver_flags, server_args::ServerArgs};
use clap::{CommandFactory, Parser};
use kadmit_api::Release;
use kadmit_scenario::{Overrides, ServerSpec, StartError, read::Problem};
use kadmit_server::Server;
use std::ffi::OsString;

#[derive(Parser)]
#[command(name = "OPTIONS", disable_help_flag = true)]
pub(super) struct Side {
    #[arg(conflicts_with = "kubernetes_version")]
    version: Option<Release>,
    #[command(flatten)]
    server: ServerArgs,
}

impl Side {
    pub(super) fn read(option: &str, values: &[String]) -> Result<Self, Problem> {
        let wrong = |why: &str| Problem::new(format!("{option}: {}", why.trim_start_matches("error: ")));
        let words = shlex::split(&values.join(" ")).ok_or_else(|| wrong("a quote is not closed"))?;
        let mut line = vec![OsString::from("kadmit"), OsString::from("OPTIONS")];
        line.extend(words.into_iter().map(OsString::from));
        let line = apiserver_flags::wrap(line.into_iter(), &clap::Command::new("kadmit").subcommand(Self::command()));
        Self::try_parse_from(&line[1..])
            .map_err(|error| wrong(error.to_string().split("\n\nUsage").next().unwrap_or_default()))
    }

    /// Does some work with its options, which win over those for `both` sides.
    pub(super) fn with_overrides<T>(
        &self,
        both: &Overrides,
        work: impl FnOnce(Overrides) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        self.server.with_overrides(|own| {
            let overrides = both.overridden_by(&Overrides { release: self.version.or(own.release), ..own.clone() });
            check_flags(&overrides)?;
            work(overrides)
        })
    }
}

/// Flags that every release refuses are a wrong call, and not a difference.
fn check_flags(overrides: &Overrides) -> Result<(), Problem> {
    let spec = ServerSpec::default();
    let start = |release: Release| -> Result<Server, StartError> {
        Ok(Server::start(spec.config(&Overrides { release: Some(release), ..overrides.clone() })?)?)
    };
    let mut first_error = None;
    for release in Release::all().rev().filter(|release| overrides.release.is_none_or(|own| own == *release)) {
        match start(release) {
            Ok(_) => return Ok(()),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    first_error.map_or(Ok(()), |error| Err(spec.problem(error, overrides)))
}

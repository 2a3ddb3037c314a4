//! `kadmit diff`.

use super::{Ending, apiserver_flags, cluster::ClusterArgs, console, release::ReleaseArgs, server_args::ServerArgs};
use clap::{CommandFactory, Parser, ValueEnum};
use kadmit_analysis::{
    check::CheckOptions,
    diff::{Comparison, Sides},
};
use kadmit_api::Release;
use kadmit_scenario::{
    Overrides, Scenario, ServerSpec, StartError,
    read::{self, Problem, Source},
};
use kadmit_server::Server;
use serde_json::json;
use std::{ffi::OsString, path::PathBuf};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("sides").args(["from", "to"]).multiple(true).required(true))]
pub(super) struct Args {
    /// Scenario files, folders of them, or - for standard input
    #[arg(required_unless_present = "files", conflicts_with_all = ["files", "state", "context", "stubs"], value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    release: ReleaseArgs,
    /// The first configuration: a version, server options, or both, as in '1.31 --chain=a.yaml' [default: as it is]
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    from: Vec<String>,
    /// The second configuration, likewise. Server options outside these two hold for both
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    to: Vec<String>,
    /// Compare only verdicts and warnings
    #[arg(long)]
    ignore_objects: bool,
    /// The format of the results
    #[arg(short, long, value_enum, default_value_t = Output::Text)]
    output: Output,
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    Text,
    Json,
}

/// The value of `--from` or `--to`, as a command line of its own.
#[derive(Parser)]
#[command(name = "OPTIONS", disable_help_flag = true)]
struct Side {
    #[arg(conflicts_with = "kubernetes_version")]
    version: Option<Release>,
    #[command(flatten)]
    server: ServerArgs,
}

pub(super) fn main(args: &Args) -> Result<Ending, Problem> {
    let from = Side::read("--from", &args.from)?;
    let to = Side::read("--to", &args.to)?;
    let (comparisons, problems) = args.server.with_overrides(|both| {
        from.with_overrides(both, |from| {
            to.with_overrides(both, |to| {
                let sides = &Sides { overrides: [from, to], compares_objects: !args.ignore_objects };
                if args.paths.is_empty() {
                    manifests(args, sides).map(|it| (vec![it], Vec::new()))
                } else {
                    Ok(scenarios(args, sides))
                }
            })
        })
    })?;
    problems.iter().for_each(console::error);
    match args.output {
        Output::Text => console::print(kadmit_report::diff::text(&comparisons)),
        Output::Json => console::print_json(&json!({"comparisons": comparisons, "errors": problems})),
    }?;
    let is_same = comparisons.iter().all(|comparison| comparison.differences.is_empty());
    Ok(if problems.is_empty() { Ending::passed(is_same) } else { Ending::WrongInput })
}

fn manifests(args: &Args, sides: &Sides) -> Result<Comparison, Problem> {
    let release = args.release.read(&args.cluster)?;
    let options = CheckOptions { traced: true, ..release.options() };
    let [from, to] = sides.overrides.each_ref().map(|overrides| release.check(overrides, &options));
    release.finish();
    Ok(sides.checks([&from?, &to?]))
}

fn scenarios(args: &Args, sides: &Sides) -> (Vec<Comparison>, Vec<Problem>) {
    let mut comparisons = Vec::new();
    let mut problems = Vec::new();
    for file in args.paths.iter().flat_map(|path| read::files_in(path)) {
        let compared = file.and_then(|file| {
            let source = Source::open(&file)?;
            let scenarios = Scenario::read_all(&source)?;
            if scenarios.is_empty() && args.paths.contains(&file) {
                return Err(
                    Problem::in_file(source.name(), "no scenario is in this file").hint("give manifests with -f")
                );
            }
            for scenario in scenarios {
                comparisons.push(sides.scenario(scenario)?);
            }
            source.take_warnings().iter().for_each(console::warning);
            Ok(())
        });
        problems.extend(compared.err());
    }
    if problems.is_empty() && comparisons.is_empty() {
        problems.push(Problem::new("no scenario was found"));
    } else if problems.is_empty() && comparisons.iter().all(|comparison| comparison.requests == 0) {
        problems.push(Problem::new("the scenarios have no request to compare"));
    }
    (comparisons, problems)
}

impl Side {
    fn read(option: &str, values: &[String]) -> Result<Self, Problem> {
        let wrong = |why: &str| Problem::new(format!("{option}: {}", why.trim_start_matches("error: ")));
        let words = shlex::split(&values.join(" ")).ok_or_else(|| wrong("a quote is not closed"))?;
        let line = ["kadmit", "OPTIONS"].into_iter().map(OsString::from).chain(words.into_iter().map(OsString::from));
        let line = apiserver_flags::wrap(line, &clap::Command::new("kadmit").subcommand(Self::command()));
        Self::try_parse_from(&line[1..])
            .map_err(|error| wrong(error.to_string().split("\n\nUsage").next().unwrap_or_default()))
    }

    /// Flags that no scenario is needed to refuse are a wrong call, and not a difference.
    fn with_overrides<T>(
        &self,
        both: &Overrides,
        work: impl FnOnce(Overrides) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        self.server.with_overrides(|own| {
            let overrides = both.overridden_by(&Overrides { release: self.version.or(own.release), ..own.clone() });
            let spec = ServerSpec::default();
            let start = |release| -> Result<Server, StartError> {
                Ok(Server::start(spec.config(&Overrides { release: Some(release), ..overrides.clone() })?)?)
            };
            let releases = Release::all().rev().filter(|release| overrides.release.is_none_or(|own| own == *release));
            let errors: Option<Vec<StartError>> = releases.map(|release| start(release).err()).collect();
            match errors.into_iter().flatten().next() {
                Some(error) => Err(spec.problem(error, &overrides)),
                None => work(overrides),
            }
        })
    }
}

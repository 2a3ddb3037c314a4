//! `kadmit check`.

use super::{Ending, console, server_args::ServerArgs, state};
use clap::ValueEnum;
use kadmit_analysis::check::{self, Check, Input, Options};
use kadmit_report::check as report;
use kadmit_scenario::{Stubs, read::Problem};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The manifests: a file, a folder, or - for standard input. It may be given more than once
    #[arg(short, long = "filename", required = true, num_args = 1.., value_name = "PATH")]
    files: Vec<PathBuf>,
    /// The namespace of the objects that name none
    #[arg(short, long, default_value = "default")]
    namespace: String,
    /// Create that namespace if the state lacks it, as Helm's option does
    #[arg(long)]
    create_namespace: bool,
    /// The cluster's objects, loaded without admission: see `kadmit dump-command`. It may be given more than once
    #[arg(long, value_name = "PATH")]
    state: Vec<PathBuf>,
    /// Replies that stand in for webhooks, as under a scenario's `stubs`. Any other webhook is not evaluated
    #[arg(long, value_name = "FILE")]
    stubs: Option<PathBuf>,
    /// The format of the result; yaml prints the admitted objects as they would be stored
    #[arg(short, long, value_enum, default_value_t = Output::Text)]
    output: Output,
    /// Show the trace of that object, and of its first pod
    #[arg(long, value_name = "KIND/NAME")]
    explain: Vec<String>,
    /// Show a Secret's values
    #[arg(long)]
    show_secrets: bool,
    /// Fail if a webhook was not evaluated, or anything else was assumed or not modelled
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Output {
    Text,
    Json,
    Junit,
    Sarif,
    Yaml,
}

pub(super) fn main(args: &Args) -> Result<Ending, Problem> {
    if args.files.iter().chain(&args.state).chain(&args.stubs).filter(|path| *path == Path::new("-")).count() > 1 {
        return Err(Problem::new("standard input can be read only once"));
    }
    let Input { objects, mut warnings } = Input::read(&args.files, args.show_secrets)?;
    let stubs = args.stubs.as_deref().map(Stubs::read).transpose()?.unwrap_or_default();
    let check = args.server.with_overrides(|overrides| {
        let (server, state) = (check::start(overrides, &stubs)?, state::read(&args.state)?);
        let notes = state::load(&state, &server)?;
        warnings.extend(state.take_warnings());
        let mut check = check::run(&server, &objects, &args.options());
        check.notes.splice(..0, notes);
        // Freeing a large cluster takes a while, and the process is about to end.
        std::mem::forget((server, state));
        Ok(check)
    })?;
    warnings.iter().for_each(console::warning);
    let is_found = |wanted: &&String| {
        let name = wanted.split_once('/').unwrap_or_default().1;
        check.objects.iter().any(|object| object.is_explained && object.target.name == name)
    };
    if let Some(wanted) = args.explain.iter().find(|wanted| !is_found(wanted)) {
        let problem = Problem::new(format!("--explain: {wanted} is not among the objects that were sent"));
        return Err(problem.hint("write KIND/NAME, such as Deployment/web"));
    }
    print(args.output, &check, &warnings).map(|()| Ending::passed(check.passed()))
}

fn print(output: Output, check: &Check, warnings: &[Problem]) -> Result<(), Problem> {
    match output {
        Output::Text => console::print(report::text(check).as_str()),
        Output::Json => console::print_json(&report::json(check, warnings)),
        Output::Junit => console::output(|out| report::junit(out, check)),
        Output::Sarif => console::print_json(&report::sarif(check, warnings)),
        Output::Yaml => {
            report::text(check).plain().lines().for_each(console::remark);
            console::print(&report::yaml(check))
        }
    }
}

impl Args {
    fn options(&self) -> Options {
        Options {
            namespace: self.namespace.clone(),
            creates_namespace: self.create_namespace,
            has_state: !self.state.is_empty(),
            traced: false,
            explained: self.explain.clone(),
            shows_secrets: self.show_secrets,
            strict: self.strict,
        }
    }
}

//! `kadmit lint`.

use super::{Ending, console, server_args::ServerArgs, state};
use clap::ValueEnum;
use kadmit_analysis::lint::{Level, Lint};
use kadmit_report::lint as report;
use kadmit_scenario::{
    ServerSpec,
    read::{self, Node, Problem, Source},
};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Policies, bindings and webhook configurations, and what they refer to: files, folders, or - for standard input
    #[arg(short, long = "filename", value_name = "FILE", required = true, num_args = 1..)]
    files: Vec<PathBuf>,
    /// The cluster's objects, for its definitions, parameters and namespaces. They are not checked themselves
    #[arg(long, value_name = "PATH")]
    state: Vec<PathBuf>,
    /// The format of the result
    #[arg(short, long, value_enum, default_value_t = Output::Text)]
    output: Output,
    /// Also show the sound expressions that the real controller warns of
    #[arg(long)]
    all: bool,
    /// Fail on a warning too
    #[arg(long)]
    fail_on_warnings: bool,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    Text,
    Json,
    Sarif,
}

pub(super) fn main(args: &Args) -> Result<Ending, Problem> {
    let objects = read_objects(&args.files)?;
    let state = state::read(&args.state)?;
    let server = args.server.with_overrides(|overrides| ServerSpec::default().start(&overrides.on_top_of(&state)))?;
    state.load(&server)?;
    console::warnings(&state.take_warnings());

    let lint = Lint::of(&server, &objects)?;
    if lint.checked == 0 {
        let problem = Problem::new("the files hold no policy, binding or webhook configuration");
        return Err(problem.hint("`kadmit check -f FILE` checks other manifests"));
    }
    let passed = lint.count(Level::Error) == 0 && !(args.fail_on_warnings && lint.count(Level::Warning) > 0);
    match args.output {
        Output::Text => console::print(report::text(&lint, passed, args.all))?,
        Output::Json => console::print_json(&report::json(&lint, passed))?,
        Output::Sarif => console::print_json(&report::sarif(&lint))?,
    }
    Ok(Ending::passed(passed))
}

/// The objects in files, folders and `-`.
pub(super) fn read_objects(paths: &[PathBuf]) -> Result<Vec<Node>, Problem> {
    let mut objects = Vec::new();
    for file in paths.iter().flat_map(|path| read::files_in(path)) {
        let source = Source::open(&file?)?;
        for object in read::objects(&source)? {
            objects.push(object?);
        }
        console::warnings(&source.take_warnings());
    }
    Ok(objects)
}

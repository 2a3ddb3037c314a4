//! `kadmit diff`.

use super::{Ending, cluster::ClusterArgs, console, release::ReleaseArgs, server_args::ServerArgs, side::Side};
use clap::ValueEnum;
use kadmit_analysis::{
    check::CheckOptions,
    diff::{Comparison, Pair, Sides},
};
use kadmit_scenario::{
    Scenario,
    read::{self, Problem, Source},
};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("sides").args(["from", "to"]).multiple(true).required(true))]
pub(super) struct Args {
    /// Scenario files, folders of them, or - for standard input
    #[arg(required_unless_present = "files", value_name = "PATH")]
    #[arg(conflicts_with_all = ["files", "state", "context", "stubs"])]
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

/// What was compared, and the files that could not be.
#[derive(Default)]
struct Results {
    comparisons: Vec<Comparison>,
    problems: Vec<Problem>,
}

pub(super) fn main(args: &Args) -> Result<Ending, Problem> {
    let from = Side::read("--from", &args.from)?;
    let to = Side::read("--to", &args.to)?;
    let Results { comparisons, problems } = args.server.with_overrides(|both| {
        from.with_overrides(both, |from| {
            to.with_overrides(both, |to| {
                let sides = Sides { overrides: Pair { from, to }, compares_objects: !args.ignore_objects };
                if args.paths.is_empty() { manifests(args, &sides) } else { Ok(scenarios(args, &sides)) }
            })
        })
    })?;

    for problem in &problems {
        console::error(problem);
    }
    match args.output {
        Output::Text => console::print(kadmit_report::diff::text(&comparisons))?,
        Output::Json => console::print_json(&kadmit_report::diff::json(&comparisons, &problems))?,
    }
    if !problems.is_empty() {
        return Ok(Ending::WrongInput);
    }
    Ok(Ending::passed(comparisons.iter().all(|comparison| comparison.differences.is_empty())))
}

fn manifests(args: &Args, sides: &Sides) -> Result<Results, Problem> {
    let release = args.release.read(&args.cluster)?;
    let options = CheckOptions { traced: true, ..release.options() };
    let checks = sides.overrides.map(|overrides| release.check(overrides, &options));
    release.finish();
    let comparison = sides.checks(&Pair { from: checks.from?, to: checks.to? });
    Ok(Results { comparisons: vec![comparison], problems: Vec::new() })
}

fn scenarios(args: &Args, sides: &Sides) -> Results {
    let mut results = Results::default();
    for file in args.paths.iter().flat_map(|path| read::files_in(path)) {
        if let Err(problem) = file.and_then(|file| compare_file(args, sides, &file, &mut results.comparisons)) {
            results.problems.push(problem);
        }
    }
    if !results.problems.is_empty() {
        return results;
    }
    if results.comparisons.is_empty() {
        results.problems.push(Problem::new("no scenario was found"));
    } else if results.comparisons.iter().all(|comparison| comparison.requests == 0) {
        results.problems.push(Problem::new("the scenarios have no request to compare"));
    }
    results
}

fn compare_file(args: &Args, sides: &Sides, file: &Path, comparisons: &mut Vec<Comparison>) -> Result<(), Problem> {
    let source = Source::open(file)?;
    let scenarios = Scenario::read_all(&source)?;
    if scenarios.is_empty() && args.paths.iter().any(|path| path == file) {
        return Err(Problem::in_file(source.name(), "no scenario is in this file").hint("give manifests with -f"));
    }
    for scenario in scenarios {
        comparisons.push(sides.scenario(scenario)?);
    }
    console::warnings(&source.take_warnings());
    Ok(())
}

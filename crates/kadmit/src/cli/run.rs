//! `kadmit run`.

use super::{Ending, console, server_args::ServerArgs};
use clap::ValueEnum;
use kadmit_report::run::{Json, Report, Text, Totals};
use kadmit_scenario::{
    RunOptions, Scenario,
    read::{self, Problem, Source},
};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Scenario files, folders of them, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The format of the results
    #[arg(short, long, value_enum, default_value_t = Output::Text)]
    output: Output,
    /// Show every step, with what each plugin changed or why it refused
    #[arg(long)]
    trace: bool,
    /// Fail a scenario that meets anything which kadmit does not model
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Output {
    Text,
    Json,
}

pub(super) fn main(args: &Args) -> Result<Ending, Problem> {
    match args.output {
        Output::Text => run(args, &Text { traces: args.trace }),
        Output::Json => run(args, &Json),
    }
}

fn run<R: Report>(args: &Args, report: &R) -> Result<Ending, Problem> {
    let options = RunOptions {
        overrides: args.server.overrides()?,
        traced: args.trace,
        shows_ownership: args.output == Output::Json,
        strict: args.strict,
    };
    let (mut parts, mut problems, mut totals) = (Vec::new(), Vec::new(), Totals::default());
    for file in args.paths.iter().flat_map(|path| read::files_in(path)) {
        match file.and_then(|file| Scenario::read_all(&Source::open(&file)?)) {
            Err(problem) => problems.push(problem),
            Ok(scenarios) => {
                for scenario in scenarios {
                    let mut part = R::Part::default();
                    let outcome = scenario.run(&options, &mut |step, _| report.step(&mut part, step));
                    report.scenario(&mut part, &scenario, &outcome);
                    parts.push(part);
                    scenario.place.source().take_warnings().iter().for_each(console::warning);
                    outcome.problem.iter().for_each(console::error);
                    totals.steps += outcome.steps;
                    *match outcome.problem {
                        Some(_) => &mut totals.errors,
                        None if outcome.passed() => &mut totals.passed,
                        None => &mut totals.failed,
                    } += 1;
                }
            }
        }
    }
    totals.errors += problems.len();
    problems.iter().for_each(console::error);
    console::output(|out| report.write(out, parts, &problems, &totals))?;
    Ok(if totals.errors > 0 {
        Ending::WrongInput
    } else if totals.failed > 0 {
        Ending::CheckFailed
    } else {
        Ending::Well
    })
}

//! `kadmit run`.

mod args;
mod file;
mod inert;
mod suite;

pub(super) use args::Args;

use super::{Ending, console};
use args::Format;
use file::FileRunner;
use kadmit_report::run::{Json, Junit, Report, Text};
use kadmit_scenario::{RunOptions, read::Problem};

pub(super) fn main(args: &Args) -> Result<Ending, Problem> {
    match args.output {
        Format::Text => run(args, &Text { traces: args.trace }),
        Format::Json => run(args, &Json { traces: args.trace }),
        Format::Junit if args.coverage => Err(Problem::new("--coverage needs --output text or json")),
        Format::Junit => run(args, &Junit),
    }
}

fn run(args: &Args, report: &impl Report) -> Result<Ending, Problem> {
    let (parts, summary) = args.server.with_overrides(|overrides| {
        let traced = args.trace || args.coverage;
        let options = RunOptions { overrides: overrides.clone(), traced, strict: args.strict, has_snapshot: false };
        Ok(suite::run(&FileRunner { args, options, report }))
    })?;
    console::print(report.finish(parts, &summary))?;
    if summary.totals.errors > 0 {
        return Ok(Ending::WrongInput);
    }
    Ok(Ending::passed(summary.totals.failed == 0))
}

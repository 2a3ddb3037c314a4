//! `kadmit run`.

mod suite;

use super::{Ending, console, server_args::ServerArgs};
use clap::ValueEnum;
use kadmit_report::run::{Json, Junit, Report, Text};
use kadmit_scenario::{RunOptions, read::Problem};
use std::path::PathBuf;
use suite::Suite;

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
    /// Run only the scenarios whose name or file contains this text
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Run only the Ith of N equal shares of the files, counting from 1
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<(usize, usize)>,
    /// Stop after the first scenario that does not pass
    #[arg(long)]
    fail_fast: bool,
    /// Write each file's answers to FILE.snap; later runs fail when an answer differs
    #[arg(long)]
    update: bool,
    /// List the webhooks, policies and validations that never matched, never passed or never failed
    #[arg(long)]
    coverage: bool,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Output {
    Text,
    Json,
    Junit,
}

pub(super) fn main(args: &Args) -> Result<Ending, Problem> {
    match args.output {
        Output::Text => run(args, &Text { traces: args.trace }),
        Output::Json => run(args, &Json { traces: args.trace }),
        Output::Junit if args.coverage => Err(Problem::new("--coverage needs --output text or json")),
        Output::Junit => run(args, &Junit),
    }
}

fn run(args: &Args, report: &impl Report) -> Result<Ending, Problem> {
    let (parts, summary) = args.server.with_overrides(|overrides| {
        let traced = args.trace || args.coverage;
        let options = RunOptions { overrides: overrides.clone(), traced, strict: args.strict, has_snapshot: false };
        Ok(Suite::new(args, options, report).run())
    })?;
    console::print(report.finish(parts, &summary))?;
    Ok(match summary.totals {
        totals if totals.errors > 0 => Ending::WrongInput,
        totals => Ending::passed(totals.failed == 0),
    })
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(own, all)| own.parse().ok().zip(all.parse().ok()));
    numbers.filter(|(own, all)| (1..=*all).contains(own)).ok_or("write I/N with I from 1 to N, such as 2/4")
}

//! The options of `kadmit run`.

use crate::cli::server_args::ServerArgs;
use clap::ValueEnum;
use kadmit_scenario::Scenario;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Scenario files, folders of them, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    pub(super) paths: Vec<PathBuf>,
    /// The format of the results
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    pub(super) output: Format,
    /// Show every step, with what each plugin changed or why it refused
    #[arg(long)]
    pub(super) trace: bool,
    /// Fail a scenario that meets anything which kadmit does not model
    #[arg(long)]
    pub(super) strict: bool,
    /// Run only the scenarios whose name or file contains this text
    #[arg(long, value_name = "TEXT")]
    pub(super) filter: Option<String>,
    /// Run only the Ith of N equal shares of the files, counting from 1
    #[arg(long, value_name = "I/N", value_parser = parse_shard)]
    pub(super) shard: Option<Shard>,
    /// Stop after the first scenario that does not pass
    #[arg(long)]
    pub(super) fail_fast: bool,
    /// Write each file's answers to FILE.snap; later runs fail when an answer differs
    #[arg(long)]
    pub(super) update: bool,
    /// List the webhooks, policies and validations that never matched, never passed or never failed
    #[arg(long)]
    pub(super) coverage: bool,
    #[command(flatten)]
    pub(super) server: ServerArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
    Junit,
}

/// One of several equal shares of the files.
#[derive(Clone, Copy)]
pub(super) struct Shard {
    /// From 1.
    pub(super) number: usize,
    pub(super) count: usize,
}

impl Args {
    /// Whether `--filter` keeps the scenario.
    pub(super) fn selects(&self, scenario: &Scenario) -> bool {
        let Some(text) = &self.filter else { return true };
        scenario.name.contains(text) || scenario.place.source().name().contains(text)
    }
}

fn parse_shard(text: &str) -> Result<Shard, &'static str> {
    if let Some((number, count)) = text.split_once('/')
        && let (Ok(number), Ok(count)) = (number.parse(), count.parse())
        && (1..=count).contains(&number)
    {
        return Ok(Shard { number, count });
    }
    Err("write I/N with I from 1 to N, such as 2/4")
}

//! `kadmit check`.

use super::{Ending, console, release::ReleaseArgs, server_args::ServerArgs};
use clap::ValueEnum;
use kadmit_analysis::check::{Check, Options};
use kadmit_report::check as report;
use kadmit_scenario::read::Problem;

#[derive(clap::Args)]
#[command(mut_arg("files", |files| files.required(true)))]
pub(super) struct Args {
    #[command(flatten)]
    release: ReleaseArgs,
    /// The format of the result; yaml prints the admitted objects as they would be stored
    #[arg(short, long, value_enum, default_value_t = Output::Text)]
    output: Output,
    /// Show the trace of that object, and of its first pod
    #[arg(long, value_name = "KIND/NAME")]
    explain: Vec<String>,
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
    let release = args.release.read()?;
    let options = Options { explained: args.explain.clone(), strict: args.strict, ..release.options() };
    let check = args.server.with_overrides(|overrides| release.check(overrides, &options))?;
    let warnings = release.into_warnings();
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
        Output::Text => console::print(report::text(check)),
        Output::Json => console::print_json(&report::json(check, warnings)),
        Output::Junit => console::print(report::junit(check)),
        Output::Sarif => console::print_json(&report::sarif(check, warnings)),
        Output::Yaml => {
            console::print_aside(report::text(check));
            console::print(report::yaml(check))
        }
    }
}

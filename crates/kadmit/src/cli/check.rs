//! `kadmit check`.

use super::{Ending, cluster::ClusterArgs, console, release::ReleaseArgs, server_args::ServerArgs};
use clap::ValueEnum;
use kadmit_analysis::check::{Check, CheckOptions};
use kadmit_report::check as report;
use kadmit_scenario::read::Problem;

#[derive(clap::Args)]
#[command(mut_arg("files", |files| files.required(true)))]
pub(super) struct Args {
    #[command(flatten)]
    release: ReleaseArgs,
    /// Take that webhook to allow whatever it is not asked about, or every webhook for '*'. It may be given more than
    /// once
    #[arg(long, value_name = "NAME")]
    assume_allowed: Vec<String>,
    /// The format of the result; yaml prints the admitted objects as they would be stored
    #[arg(short, long, value_enum, default_value_t = Output::Text)]
    output: Output,
    /// Show the trace of that object, and of its first pod
    #[arg(long, value_name = "KIND/NAME")]
    explain: Vec<String>,
    /// Show that object and its first pod with the author of each line. Alone, it is for those of --explain, or all
    #[arg(long, value_name = "KIND/NAME", num_args = 0..=1)]
    blame: Option<Vec<String>>,
    /// Fail where the verdict would be UNKNOWN, and on any assumption
    #[arg(long)]
    strict: bool,
    /// Fail on a warning of the server, the installer or a rollout, or about the input
    #[arg(long)]
    fail_on_warnings: bool,
    #[command(flatten)]
    cluster: ClusterArgs,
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

pub(super) fn main(args: &Args, is_verbose: bool) -> Result<Ending, Problem> {
    let release = args.release.read(&args.cluster)?;
    let named: Vec<String> = args.explain.iter().chain(args.blame.iter().flatten()).cloned().collect();
    let options = CheckOptions {
        explained: if args.blame.is_some() && named.is_empty() { vec!["*".to_owned()] } else { named.clone() },
        shows_blame: args.blame.is_some(),
        assumed_allowed: args.assume_allowed.clone(),
        strict: args.strict,
        fails_on_warnings: args.fail_on_warnings,
        ..release.options()
    };
    let mut check = args.server.with_overrides(|overrides| release.check(overrides, &options))?;
    check.input_warnings = release.finish();
    require_explained(&named, &check)?;
    print(args.output, &check, is_verbose)?;
    Ok(check.verdict().into())
}

fn require_explained(explained: &[String], check: &Check) -> Result<(), Problem> {
    for wanted in explained {
        let (_, name) = wanted.split_once('/').unwrap_or_default();
        if !check.objects.iter().any(|object| object.is_explained && object.target.name == name) {
            let problem = Problem::new(format!("--explain: {wanted} is not among the objects that were sent"));
            return Err(problem.hint("write KIND/NAME, such as Deployment/web"));
        }
    }
    Ok(())
}

fn print(output: Output, check: &Check, is_verbose: bool) -> Result<(), Problem> {
    match output {
        Output::Text => console::print(report::text(check, is_verbose)),
        Output::Json => console::print_json(&report::json(check)),
        Output::Junit => console::print(report::junit(check)),
        Output::Sarif => console::print_json(&report::sarif(check)),
        Output::Yaml => {
            console::print_aside(report::text(check, is_verbose));
            console::print(report::yaml(check))
        }
    }
}

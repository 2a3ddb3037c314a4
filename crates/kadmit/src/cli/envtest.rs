//! `kadmit envtest`. It writes two scripts, each of which runs this command again with `--run-as` and its own flags.

mod apiserver;
mod assets;
mod etcd;

use super::Ending;
use kadmit_api::Release;
use kadmit_scenario::read::Problem;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The folder to name in KUBEBUILDER_ASSETS. It is made if need be
    #[arg(value_name = "DIR", required_unless_present = "run_as")]
    folder: Option<PathBuf>,
    /// The Kubernetes release to simulate: 1.24, or 1.29 to 1.37
    #[arg(long, value_name = "VERSION", default_value_t = Release::NEWEST)]
    kubernetes_version: Release,
    /// Add the traces to this file, in place of the server's standard output
    #[arg(long, value_name = "FILE")]
    trace_file: Option<PathBuf>,
    /// Show the whole trace of every write, and not only of each refusal
    #[arg(long)]
    trace: bool,
    /// Trace no request, which is quicker
    #[arg(short, long, conflicts_with_all = ["trace", "trace_file"])]
    quiet: bool,
    #[arg(long, hide = true, conflicts_with = "folder")]
    run_as: Option<Program>,
    #[arg(last = true, hide = true, requires = "run_as")]
    flags: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Program {
    Etcd,
    KubeApiserver,
}

pub(super) fn main(args: &Args) -> Result<Ending, Problem> {
    match (args.run_as, &args.folder) {
        (Some(Program::Etcd), _) => etcd::run(&args.flags)?,
        (Some(Program::KubeApiserver), _) => apiserver::run(args)?,
        (None, Some(folder)) => assets::write(folder, args)?,
        (None, None) => unreachable!("the command line has one of the two"),
    }
    Ok(Ending::Well)
}

/// envtest looks for a flag at the start of a line of the help.
fn asks_for_help(flags: &[String]) -> bool {
    flags.iter().any(|flag| flag == "--help" || flag == "-h")
}

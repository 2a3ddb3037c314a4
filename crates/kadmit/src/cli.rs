//! The command line: a module for each command, each a thin front to the other crates.

mod apiserver_flags;
mod chain;
mod check;
mod cluster;
mod console;
mod diff;
mod dump;
mod dump_command;
#[cfg(all(feature = "serve", unix))]
mod envtest;
mod explain;
mod impact;
mod init;
mod interactions;
mod lint;
mod release;
mod run;
#[cfg(feature = "serve")]
mod serve;
mod server_args;
mod side;
mod state;
mod steps;
mod threads;

use clap::{ArgAction, CommandFactory, Parser, Subcommand};
use kadmit_analysis::unknown::Conclusion;
use kadmit_report::Output;
use kadmit_scenario::read::Problem;
use std::process::ExitCode;

/// A simulator of kube-apiserver's admission chain: the real server's answer, in milliseconds, with the reason.
#[derive(Parser)]
#[command(name = "kadmit", version, max_term_width = 120)]
#[command(
    after_help = "Exit status: 0 when all is well, 1 when a check failed, 2 when the input or the call was wrong, \
                  3 for UNKNOWN."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Log what is read and sent, to standard error; twice for more. RUST_LOG does the same
    #[arg(short, long, global = true, action = ArgAction::Count)]
    verbose: u8,
    /// Show the values of Secrets, which are otherwise hidden
    #[arg(long, global = true)]
    show_secrets: bool,
}

#[derive(Subcommand)]
// Only the command that runs is built. A doc comment on a struct of its arguments would replace its help.
#[command(defer = true)]
enum Command {
    /// Replay scenario files, and check their expectations
    Run(run::Args),
    /// Show who changed or refused an object, in what order, and who was skipped
    Explain(explain::Args),
    /// Show which plugins run, in what order, and why
    Chain(chain::Args),
    /// Find the results that depend on the order of two plugins or webhooks
    Interactions(interactions::Args),
    /// Show the requests whose answer changes with other flags, or another Kubernetes version
    Diff(diff::Args),
    /// Tell whether a release will install, and whether its pods will be admitted
    Check(check::Args),
    /// Show what a new policy, limit, flag or Kubernetes version would do to all that already runs
    Impact(impact::Args),
    /// Find the mistakes in policies, bindings and webhook configurations, before they meet a request
    Lint(lint::Args),
    /// Print a cluster's state for --state, without the values of its Secrets
    Dump(dump::Args),
    /// Print a kubectl command that dumps most of that state, for a machine without kadmit
    #[command(name = "dump-command")]
    KubectlDump(dump_command::Args),
    /// Answer kubectl, Helm and client libraries over HTTPS, and show each request's trace
    #[cfg(feature = "serve")]
    Serve(serve::Args),
    /// Put an etcd and a kube-apiserver in a folder, so that suites that use envtest run on kadmit
    #[cfg(all(feature = "serve", unix))]
    Envtest(envtest::Args),
    /// Write a commented first scenario, or tests for a policy from plain manifests
    Init(init::Args),
    /// Print the JSON Schema of scenario files, for editors
    Schema,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

/// How a command ended. Its number is the exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Ending {
    Well,
    CheckFailed,
    WrongInput,
    Unknown,
}

impl From<Conclusion> for Ending {
    fn from(conclusion: Conclusion) -> Self {
        match conclusion {
            Conclusion::Ok => Self::Well,
            Conclusion::Fail => Self::CheckFailed,
            Conclusion::Unknown => Self::Unknown,
        }
    }
}

impl Ending {
    fn passed(passed: bool) -> Self {
        if passed { Self::Well } else { Self::CheckFailed }
    }
}

pub(crate) fn main() -> ExitCode {
    let status = run_command();
    console::drain();
    status
}

fn run_command() -> ExitCode {
    let cli = Cli::parse_from(apiserver_flags::wrap(std::env::args_os(), &Cli::command()));
    if cli.show_secrets {
        console::show_secrets();
    }
    console::start_logging(cli.verbose);
    let ending: Result<Ending, Problem> = match cli.command {
        Command::Run(args) => run::main(&args),
        Command::Explain(args) => explain::main(&args),
        Command::Chain(args) => chain::main(&args),
        Command::Interactions(args) => interactions::main(&args),
        Command::Diff(args) => diff::main(&args),
        Command::Check(args) => check::main(&args, cli.verbose > 0),
        Command::Impact(args) => impact::main(&args, cli.verbose > 0),
        Command::Dump(args) => dump::main(&args),
        Command::KubectlDump(args) => dump_command::main(&args),
        #[cfg(feature = "serve")]
        Command::Serve(args) => return serve::main(&args),
        #[cfg(all(feature = "serve", unix))]
        Command::Envtest(args) => envtest::main(&args),
        Command::Lint(args) => lint::main(&args),
        Command::Init(args) => init::main(&args),
        Command::Schema => schema(),
        Command::Completions { shell } => completions(shell),
    };
    let ending = ending.unwrap_or_else(|problem| {
        console::error(&problem);
        Ending::WrongInput
    });
    ExitCode::from(ending as u8)
}

fn schema() -> Result<Ending, Problem> {
    console::print_json(&kadmit_scenario::format::json_schema())?;
    Ok(Ending::Well)
}

fn completions(shell: clap_complete::Shell) -> Result<Ending, Problem> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "kadmit", &mut script);
    console::print(Output::text(String::from_utf8_lossy(&script)))?;
    Ok(Ending::Well)
}

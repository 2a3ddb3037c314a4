//! The command line: a module for each command, each a thin front to the other crates.

mod console;
mod run;
mod server_args;

use clap::{ArgAction, CommandFactory, Parser, Subcommand};
use kadmit_scenario::read::Problem;
use std::process::ExitCode;

/// A simulator of kube-apiserver's admission chain: the real server's answer, in milliseconds, with the reason.
#[derive(Parser)]
#[command(name = "kadmit", version, max_term_width = 120)]
#[command(
    after_help = "Exit status: 0 when all is well, 1 when a check failed, 2 when the input or the call was wrong."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Log what is read and sent, to standard error; twice for more. RUST_LOG does the same
    #[arg(short, long, global = true, action = ArgAction::Count)]
    verbose: u8,
}

#[derive(Subcommand)]
enum Command {
    /// Replay scenario files, and check their expectations
    Run(run::Args),
}

/// How a command ended. Its number is the exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Ending {
    Well,
    CheckFailed,
    WrongInput,
}

pub(crate) fn main() -> ExitCode {
    let cli = Cli::parse_from(server_args::wrap_apiserver_flags(std::env::args_os(), &Cli::command()));
    console::start_logging(cli.verbose);
    let ending: Result<Ending, Problem> = match cli.command {
        Command::Run(args) => run::main(&args),
    };
    let ending = ending.unwrap_or_else(|problem| {
        console::error(&problem);
        Ending::WrongInput
    });
    ExitCode::from(ending as u8)
}

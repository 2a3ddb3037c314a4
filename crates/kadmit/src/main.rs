//! The `kadmit` command.

#![deny(clippy::print_stdout, clippy::print_stderr, clippy::dbg_macro)]

mod cli;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    kadmit_server::with_stack(cli::main)
}

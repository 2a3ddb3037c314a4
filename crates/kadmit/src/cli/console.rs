//! Standard output, for results, and standard error, for everything else. No other module may open either, and all
//! that is written here is an [`Output`], so no command can show a Secret's value by mistake.

#![allow(clippy::disallowed_methods)]

mod spool;

pub(super) use spool::Spool;

use anstream::AutoStream;
use anstyle::Style;
use indicatif::{ProgressBar, ProgressStyle};
use kadmit_report::{
    Output,
    terminal::{BAD, NOTABLE, Page, harmless},
};
use kadmit_scenario::read::Problem;
use kadmit_secrets::Secrets;
use serde::Serialize;
use std::{
    io::{self, BufWriter, IsTerminal, Write},
    sync::OnceLock,
};
use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    prelude::*,
};

static SECRETS: OnceLock<Secrets> = OnceLock::new();
static SPOOLS: OnceLock<Spools> = OnceLock::new();

struct Spools {
    results: Spool,
    aside: Spool,
}

/// What every server of this process tells of its Secrets, and every output passes through.
pub(super) fn secrets() -> &'static Secrets {
    SECRETS.get_or_init(Secrets::default)
}

/// Follows `--show-secrets`. It must come before any server starts.
pub(super) fn show_secrets() {
    SECRETS.get_or_init(Secrets::shown);
}

/// For a server: from now on, what is printed is kept until it is read, up to a limit.
#[cfg_attr(not(feature = "serve"), expect(dead_code))]
pub(super) fn stop_waiting_for_readers() {
    SPOOLS.get_or_init(|| Spools {
        results: Spool::new(AutoStream::always(io::stdout()), AutoStream::choice(&io::stdout())),
        aside: Spool::new(AutoStream::always(io::stderr()), AutoStream::choice(&io::stderr())),
    });
}

/// Before the process ends: lets the readers take what is kept for them.
pub(super) fn drain() {
    if let Some(spools) = SPOOLS.get() {
        spools.results.drain();
        spools.aside.drain();
    }
}

/// Writes a result, in colour if that is wanted. A reader that has gone away is no error.
pub(super) fn print(output: impl Into<Output>) -> Result<(), Problem> {
    if let Some(spools) = SPOOLS.get() {
        spools.results.print(output);
        return Ok(());
    }
    let text = output.into().render(secrets());
    let choice = AutoStream::choice(&io::stdout());
    let buffered: Box<dyn Write> = Box::new(BufWriter::with_capacity(1 << 16, io::stdout().lock()));
    let mut out = AutoStream::new(buffered, choice);
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Problem::new(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

pub(super) fn print_json(value: &impl Serialize) -> Result<(), Problem> {
    print(Output::json(value))
}

/// Writes to standard error, whether or not anyone reads it.
pub(super) fn print_aside(output: impl Into<Output>) {
    if let Some(spools) = SPOOLS.get() {
        return spools.aside.print(output);
    }
    let text = output.into().render(secrets());
    let _ = anstream::stderr().lock().write_all(text.as_bytes());
}

/// A bar that is drawn only on a terminal.
pub(super) fn progress(length: usize, unit: &'static str) -> ProgressBar {
    if length < 2 || !io::stderr().is_terminal() {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{bar:40} {human_pos}/{human_len} {msg}").expect("it is a valid template");
    ProgressBar::new(length as u64).with_style(style).with_message(unit)
}

pub(super) fn remark(text: &str) {
    print_aside(Output::text(harmless(text) + "\n"));
}

pub(super) fn error(problem: &Problem) {
    print_problem(BAD, "error", problem);
}

pub(super) fn warning(problem: &Problem) {
    print_problem(NOTABLE, "warning", problem);
}

pub(super) fn warnings(problems: &[Problem]) {
    for problem in problems {
        warning(problem);
    }
}

fn print_problem(style: Style, label: &str, problem: &Problem) {
    let mut problem = problem.clone();
    if secrets().are_shown() {
        problem = problem.with_secret_excerpt(false);
    }
    let mut page = Page::default();
    page.problem(0, style, label, &problem);
    print_aside(page);
}

pub(super) fn start_logging(verbose: u8) {
    let targets = match verbose {
        0 => {
            let Some(targets) = targets_from_environment() else { return };
            targets
        }
        1 => Targets::new().with_target("kadmit", LevelFilter::DEBUG),
        _ => Targets::new().with_target("kadmit", LevelFilter::TRACE),
    };
    let layer = tracing_subscriber::fmt::layer().with_writer(|| Log).log_internal_errors(false);
    tracing_subscriber::registry().with(layer).with(targets).init();
}

fn targets_from_environment() -> Option<Targets> {
    std::env::var("RUST_LOG").ok()?.parse().ok()
}

/// The log, which is given one whole event at a time.
struct Log;

impl Write for Log {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        print_aside(Output::text(String::from_utf8_lossy(event)));
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

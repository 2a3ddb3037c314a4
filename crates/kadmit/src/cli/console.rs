//! Standard output, for results, and standard error, for everything else.

use anstyle::Style;
use indicatif::{ProgressBar, ProgressStyle};
use kadmit_report::terminal::{BAD, NOTABLE, Page, harmless};
use kadmit_scenario::read::Problem;
use serde::Serialize;
use std::io::{self, BufWriter, IsTerminal, Write};
use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    prelude::*,
};

/// Writes a result, in colour if that is wanted. A reader that has gone away is no error.
pub(super) fn output(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Problem> {
    let choice = anstream::AutoStream::choice(&io::stdout());
    let buffered: Box<dyn Write> = Box::new(BufWriter::with_capacity(1 << 16, io::stdout()));
    let mut out = anstream::AutoStream::new(buffered, choice);
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Problem::new(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

pub(super) fn print(text: &str) -> Result<(), Problem> {
    output(|out| out.write_all(text.as_bytes()))
}

pub(super) fn print_json(value: &impl Serialize) -> Result<(), Problem> {
    output(|out| serde_json::to_writer_pretty(&mut *out, value).map_err(io::Error::from).and_then(|()| writeln!(out)))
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
    let _ = writeln!(io::stderr(), "{}", harmless(text));
}

pub(super) fn error(problem: &Problem) {
    aside(BAD, "error", problem);
}

pub(super) fn warning(problem: &Problem) {
    aside(NOTABLE, "warning", problem);
}

fn aside(style: Style, label: &str, problem: &Problem) {
    let _ = anstream::stderr().write_all(Page::default().problem(0, style, label, problem).as_str().as_bytes());
}

pub(super) fn start_logging(verbose: u8) {
    let level = |level: LevelFilter| Targets::new().with_target("kadmit", level);
    let targets = match (verbose, std::env::var("RUST_LOG").map(|filter| filter.parse())) {
        (1, _) => level(LevelFilter::DEBUG),
        (2.., _) => level(LevelFilter::TRACE),
        (0, Ok(Ok(targets))) => targets,
        (0, _) => return,
    };
    let layer = tracing_subscriber::fmt::layer().with_writer(io::stderr).log_internal_errors(false);
    tracing_subscriber::registry().with(layer).with(targets).init();
}

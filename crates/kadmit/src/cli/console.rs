//! Standard output, for results, and standard error, for everything else.

use anstyle::Style;
use kadmit_report::terminal::{BAD, NOTABLE, Page};
use kadmit_scenario::read::Problem;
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
    let layer =
        tracing_subscriber::fmt::layer().with_writer(io::stderr).log_internal_errors(io::stderr().is_terminal());
    tracing_subscriber::registry().with(layer).with(targets).init();
}

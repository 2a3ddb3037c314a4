//! Shows a server's requests. They are put into words on a thread of their own, off the clients' path.

use crate::cli::console::{self, Spool};
use kadmit_admission::Stage;
use kadmit_report::{
    serve,
    terminal::{ASIDE, Page},
};
use kadmit_scenario::{read::Problem, unwritable};
use kadmit_serve::{Exchange, Observer};
use kadmit_server::Response;
use std::{
    collections::HashSet,
    fs::OpenOptions,
    path::Path,
    sync::{
        Arc,
        mpsc::{self, Receiver, SyncSender},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

/// Past this many, clients wait for the printer, which never waits for a reader.
const MOST_WAITING: usize = 256;
/// A busy server's requests are gathered for this long, since waking a thread for each would cost more than its line.
const GATHERING: Duration = Duration::from_millis(2);
/// Past this many, a note may be printed again.
const MOST_NOTES: usize = 10_000;

pub(in crate::cli) struct Printer {
    /// None ends the thread.
    sender: SyncSender<Option<Arc<Exchange>>>,
    thread: JoinHandle<()>,
}

pub(in crate::cli) enum Destination {
    /// Standard output.
    Results,
    /// Standard error.
    Aside,
    File(Spool),
}

/// How much is shown of a request.
#[derive(Clone, Copy)]
pub(in crate::cli) enum Style {
    Lines,
    TracesOfRefusals,
    Traces,
}

impl Printer {
    /// From now on, nothing that the process prints waits for its reader.
    pub(in crate::cli) fn start(destination: Destination, style: Style, heading: Page) -> Self {
        console::stop_waiting_for_readers();
        destination.print(heading);
        let (sender, receiver) = mpsc::sync_channel(MOST_WAITING);
        let thread = thread::spawn(move || {
            kadmit_server::with_stack(|| print_all(&receiver, &destination, style));
            if let Destination::File(file) = destination {
                file.drain();
            }
        });
        Self { sender, thread }
    }

    pub(in crate::cli) fn observer(&self) -> Observer {
        let sender = self.sender.clone();
        // A request that outlasts the server is not shown.
        Box::new(move |exchange| _ = sender.send(Some(exchange)))
    }

    /// Prints what is still waiting.
    pub(in crate::cli) fn finish(self) {
        let _ = self.sender.send(None);
        let _ = self.thread.join();
    }
}

/// Prints each request, and each note the first time that it comes.
fn print_all(receiver: &Receiver<Option<Arc<Exchange>>>, destination: &Destination, style: Style) {
    let mut seen_notes = HashSet::new();
    let mut is_finished = false;
    while !is_finished && let Ok(Some(first)) = receiver.recv() {
        thread::sleep(GATHERING);
        let mut page = Page::default();
        add(&mut page, &first, style, &mut seen_notes);
        for next in receiver.try_iter().take(MOST_WAITING) {
            match next {
                Some(exchange) => add(&mut page, &exchange, style, &mut seen_notes),
                None => is_finished = true,
            }
        }
        destination.print(page);
    }
}

fn add(page: &mut Page, Exchange { target, response }: &Exchange, style: Style, seen_notes: &mut HashSet<String>) {
    let is_whole = match style {
        Style::Lines => false,
        // Controllers meet objects that are gone or have changed all the time, and that is not admission's doing.
        Style::TracesOfRefusals => !response.is_allowed() && !is_refused_by_storage(response),
        Style::Traces => true,
    };
    if is_whole {
        serve::whole(page, target, response);
    } else {
        serve::line(page, target, response);
    }

    if seen_notes.len() > MOST_NOTES {
        seen_notes.clear();
    }
    for note in &response.notes {
        if seen_notes.insert(note.clone()) {
            page.labelled(2, ASIDE, "note", note);
        }
    }
}

fn is_refused_by_storage(response: &Response) -> bool {
    let stages = response.trace.as_ref().map_or(&[][..], |trace| &trace.entries);
    let is_in_admission = stages.last().is_some_and(|last| matches!(last.stage, Stage::Mutating | Stage::Validating));
    matches!(response.code, 404 | 409) && !is_in_admission
}

impl Destination {
    /// The end of a file, which several servers may share.
    pub(in crate::cli) fn file(path: &Path) -> Result<Self, Problem> {
        let file = OpenOptions::new().create(true).append(true).open(path).map_err(|error| unwritable(path, &error))?;
        Ok(Self::File(Spool::new(file, anstream::ColorChoice::Never)))
    }

    fn print(&self, page: Page) {
        match self {
            Self::Results => _ = console::print(page),
            Self::Aside => console::print_aside(page),
            Self::File(file) => file.print(page),
        }
    }
}

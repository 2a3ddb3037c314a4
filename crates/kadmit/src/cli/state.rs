//! `--state`, with progress on a terminal for a large one.

use super::console;
use indicatif::ProgressBar;
use kadmit_scenario::{State, read::Problem};
use kadmit_server::Server;
use std::{cell::RefCell, path::PathBuf, thread, time::Duration};

/// Anything smaller is over before a bar could be read.
const LARGE_FILE_MEGABYTES: usize = 8;
const MANY_OBJECTS: usize = 2_000;

pub(super) fn read(paths: &[PathBuf]) -> Result<State, Problem> {
    let current = RefCell::new(ProgressBar::hidden());
    let state = State::read_showing(paths, &|source| {
        let megabytes = source.text().len() >> 20;
        let bar =
            console::progress(if megabytes < LARGE_FILE_MEGABYTES { 0 } else { megabytes }, "MiB of the state read");
        current.replace(bar.clone()).finish_and_clear();
        if !bar.is_hidden() {
            let source = source.clone();
            thread::spawn(move || {
                while !bar.is_finished() {
                    bar.set_position((source.parsed() >> 20) as u64);
                    thread::sleep(Duration::from_millis(100));
                }
            });
        }
    });
    current.into_inner().finish_and_clear();
    state
}

/// It returns the notes on what was passed over or assumed.
pub(super) fn load(state: &State, server: &Server) -> Result<Vec<String>, Problem> {
    let bar =
        console::progress(if state.size() < MANY_OBJECTS { 0 } else { state.size() }, "objects of the state loaded");
    let notes = state.load_showing(server, &|| bar.inc(1));
    bar.finish_and_clear();
    notes
}

//! `--state`, with progress on a terminal for a large one.

use super::console;
use indicatif::ProgressBar;
use kadmit_scenario::{
    State,
    read::{Problem, Source},
};
use std::{cell::RefCell, path::PathBuf, sync::Arc, thread, time::Duration};

/// Anything smaller is over before a bar could be read.
const LARGE_FILE_MEGABYTES: usize = 8;
const MANY_OBJECTS: usize = 2_000;

pub(super) fn read(paths: &[PathBuf]) -> Result<State, Problem> {
    let current = RefCell::new(ProgressBar::hidden());
    let state = State::read_showing(paths, &|source| {
        let previous = current.replace(follow_parsing(source));
        previous.finish_and_clear();
    });
    current.into_inner().finish_and_clear();
    state
}

/// A bar for loading its objects into a server.
pub(super) fn loading_bar(state: &State) -> ProgressBar {
    console::progress(if state.size() < MANY_OBJECTS { 0 } else { state.size() }, "objects of the state loaded")
}

/// A bar that a thread keeps up to date until it is finished.
fn follow_parsing(source: &Arc<Source>) -> ProgressBar {
    let megabytes = source.text().len() >> 20;
    if megabytes < LARGE_FILE_MEGABYTES {
        return ProgressBar::hidden();
    }
    let bar = console::progress(megabytes, "MiB of the state read");
    if !bar.is_hidden() {
        let bar = bar.clone();
        let source = source.clone();
        thread::spawn(move || {
            while !bar.is_finished() {
                bar.set_position((source.parsed() >> 20) as u64);
                thread::sleep(Duration::from_millis(100));
            }
        });
    }
    bar
}

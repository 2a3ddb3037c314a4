//! Finds, on all cores, which items of a large List can stay text. That is most of the work of loading one.

use crate::read::Item;
use kadmit_server::{Deferrable, Server, with_stack};
use std::{num::NonZero, panic, thread};

/// Fewer items are not worth a thread.
const LEAST_PART_ITEMS: usize = 256;
/// Items are loaded after each batch, so that the progress bar moves.
const BATCH_ITEMS: usize = 8192;

/// What [`Server::deferrable`] makes of each item, in their order.
pub(super) fn deferrables(
    server: &Server,
    items: &[Item],
    listed: (&str, &str),
) -> impl Iterator<Item = Option<Deferrable>> {
    items.chunks(BATCH_ITEMS).flat_map(move |batch| of_batch(server, batch, listed))
}

fn of_batch(server: &Server, batch: &[Item], listed: (&str, &str)) -> Vec<Option<Deferrable>> {
    let of_part = |part: &[Item]| part.iter().map(|item| server.deferrable(item.json(), listed)).collect::<Vec<_>>();
    if batch.len() < 2 * LEAST_PART_ITEMS {
        return of_part(batch);
    }

    // WebAssembly cannot tell its cores, so all is this thread's own part there.
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let (own, others) = batch.split_at(batch.len().div_ceil(cores).max(LEAST_PART_ITEMS));
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for part in others.chunks(own.len()) {
            threads.push(scope.spawn(|| with_stack(|| of_part(part))));
        }
        let mut found = of_part(own);
        for thread in threads {
            found.extend(thread.join().unwrap_or_else(|bug| panic::resume_unwind(bug)));
        }
        found
    })
}

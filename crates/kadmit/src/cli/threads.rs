//! Work on all cores.

use rayon::{ThreadPoolBuilder, prelude::*};

/// That of a main thread, so that optimized code need not make a new stack for each item.
const STACK_SIZE: usize = 8 << 20;

/// Maps each item as a task of its own, for few and large items. It starts no thread for a single one.
pub(super) fn map_in_parallel<T: Sync, U: Send>(items: &[T], map: impl Fn(usize, &T) -> U + Sync) -> Vec<U> {
    if let [only] = items {
        return vec![map(0, only)];
    }
    start_pool();
    let one_task_each = items.par_iter().enumerate().with_max_len(1);
    one_task_each.map(|(index, item)| kadmit_server::with_stack(|| map(index, item))).collect()
}

/// Starts the threads on which rayon's parallel iterators run.
pub(super) fn start_pool() {
    // This fails if they run already.
    let _ = ThreadPoolBuilder::new().stack_size(STACK_SIZE).build_global();
}

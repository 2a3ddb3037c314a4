//! Room on the stack for objects and expressions at the nesting limit.

/// Unoptimized code takes up to ten times the stack.
const UNOPTIMIZED_ROOM: usize = 16 << 20;
/// For reading a file, answering its requests and printing the result. Guided by a profile, the optimizer makes the
/// YAML reader's frames so large that it takes half of this. A main thread has that much.
const ROOM: usize = if cfg!(debug_assertions) { UNOPTIMIZED_ROOM } else { 6 << 20 };
/// For one request. Any thread that Rust starts has that much, so a library user's requests need no new stack.
const REQUEST_ROOM: usize = if cfg!(debug_assertions) { UNOPTIMIZED_ROOM } else { 3 << 19 };

/// Runs `work` on the same thread, and on a new stack if too little is left of this one.
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    with_room(ROOM, work)
}

/// As [`with_stack`], for work that is only one request.
pub(crate) fn with_request_stack<T>(work: impl FnOnce() -> T) -> T {
    with_room(REQUEST_ROOM, work)
}

fn with_room<T>(room: usize, work: impl FnOnce() -> T) -> T {
    // WebAssembly cannot tell how much is left. Its stack is sized by the linker.
    if cfg!(target_family = "wasm") {
        return work();
    }
    stacker::maybe_grow(room, 4 * room, work)
}

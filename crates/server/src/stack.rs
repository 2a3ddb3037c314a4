//! Room on the stack for objects and expressions at the nesting limit.

/// Unoptimized code takes up to ten times the stack. Optimized code finds this much on any thread that Rust starts.
const ROOM: usize = if cfg!(debug_assertions) { 16 << 20 } else { 3 << 19 };

/// Runs `work` on the same thread, and on a new stack if too little is left of this one.
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    // WebAssembly cannot tell how much is left. Its stack is sized by the linker.
    if cfg!(target_family = "wasm") {
        return work();
    }
    stacker::maybe_grow(ROOM, 4 * ROOM, work)
}

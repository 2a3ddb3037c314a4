//! Keeps the values of Secrets out of what is shown. A server tells its [`Secrets`] of every value that it meets, and
//! each output passes through them as its last step, so nothing is ever computed from hidden text.

mod index;
mod json;
mod secrets;
mod spelling;
mod stand_ins;
mod unescape;
mod values;

pub use secrets::Secrets;
pub use stand_ins::StandIns;

/// What is shown in a value's place.
pub const HIDDEN: &str = "<hidden>";

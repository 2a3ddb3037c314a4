//! JSON, merge and strategic patches, and server-side apply, as kube-apiserver does them.

pub mod apply;

mod json;
mod merge;
mod strategic;

pub use json::{JsonPatchError, NotAPatch, json};
pub use merge::merge;
pub use strategic::{StrategicPatchError, strategic};

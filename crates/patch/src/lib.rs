//! JSON, merge and strategic patches, and server-side apply, as kube-apiserver does them.

pub mod apply;

mod json;
mod merge;
mod merge_diff;
mod strategic;

pub use json::{JsonPatchError, NotAPatch, json};
pub use merge::merge;
pub use merge_diff::{three_way_merge, two_way_merge};
pub use strategic::{StrategicPatchError, ThreeWay, strategic, three_way_strategic};

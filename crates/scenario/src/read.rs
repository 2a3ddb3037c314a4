//! Reads YAML and JSON as kubectl does, and keeps track of where each value was written.

mod document;
mod json;
mod manifests;
mod paths;
mod place;
mod problem;
mod source;
pub(crate) mod yaml;

pub use document::{Document, Item, Node, documents, only_document};
pub(crate) use manifests::check_object;
pub use manifests::{Manifests, objects};
pub(crate) use paths::not_standard_input;
pub use paths::{files_in, matching, snapshots_in};
pub use place::Place;
pub use problem::Problem;
pub use source::Source;

use kadmit_api::go_json::NESTING_LIMIT;

/// For one source.
const WARNING_LIMIT: usize = 100;

fn too_deep() -> String {
    format!("this is nested more than {NESTING_LIMIT} levels deep, which is kadmit's limit")
}

fn duplicate(key: &str) -> String {
    format!("the key {key:?} is written twice, and as with kubectl only the last counts")
}

/// kubectl prints a whole number without its fraction.
fn number(number: f64) -> serde_json::Value {
    let is_whole = number.fract() == 0.0 && number.abs() < i64::MAX as f64;
    if is_whole { (number as i64).into() } else { number.into() }
}

//! `kadmit check`, for people and for programs.

mod json;
mod junit;
mod sarif;
mod text;
mod words;

pub use json::json;
pub use junit::junit;
pub use sarif::sarif;
pub use text::text;
pub(crate) use text::write_problems;

use crate::Output;
use kadmit_analysis::check::Check;
use kadmit_api::view::metadata_mut;
use serde_json::Value;

/// The admitted objects as they would be stored, a YAML document each.
pub fn yaml(check: &Check) -> Output {
    let mut documents = Vec::new();
    for object in check.objects.iter().filter(|object| object.is_written() && object.response.is_allowed()) {
        let mut stored = Value::clone(&object.response.body);
        metadata_mut(&mut stored).managed_fields().clear();
        documents.push(stored);
    }
    Output::yaml(documents)
}

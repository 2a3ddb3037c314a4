//! The difference that a refused update quotes. Upstream's shows its internal structs; ours shows the API's fields.

use serde_json::Value;

pub(crate) fn lines(old: &Value, new: &Value) -> String {
    let old = format!("{old:#}\n");
    let new = format!("{new:#}\n");
    let diff = similar::TextDiff::from_lines(&old, &new);
    diff.unified_diff().to_string()
}

//! The messages that reading YAML and reading JSON share.

use kadmit_api::go_json::NESTING_LIMIT;

pub(super) fn too_deep() -> String {
    format!("this is nested more than {NESTING_LIMIT} levels deep, which is kadmit's limit")
}

pub(super) fn duplicate(key: &str) -> String {
    format!("the key {key:?} is written twice, and as with kubectl only the last counts")
}

//! Compares an answer with a snapshot in which the values of Secrets are hidden.

use kadmit_secrets::HIDDEN;
use regex::Regex;
use serde_json::Value;
use std::sync::LazyLock;

/// In an object that a refusal quotes.
static QUOTED_MANAGED_FIELDS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\\"managedFields\\":\[\{.*?\}\],"#).expect("it is a valid pattern"));

/// Whether the two are equal, where `<hidden>` in the snapshot stands for any text.
pub(super) fn matches(wanted: &Value, actual: &Value) -> bool {
    match (wanted, actual) {
        (Value::String(wanted), Value::String(actual)) => {
            // A snapshot from a release that kept `managedFields` only in some runs may quote an object without them.
            text_matches(wanted, actual) || text_matches(wanted, &QUOTED_MANAGED_FIELDS.replace(actual, ""))
        }
        (Value::Array(wanted), Value::Array(actual)) => {
            wanted.len() == actual.len() && wanted.iter().zip(actual).all(|(wanted, actual)| matches(wanted, actual))
        }
        (Value::Object(wanted), Value::Object(actual)) => {
            wanted.len() == actual.len()
                && wanted.iter().all(|(key, wanted)| actual.get(key).is_some_and(|actual| matches(wanted, actual)))
        }
        _ => wanted == actual,
    }
}

fn text_matches(wanted: &str, actual: &str) -> bool {
    let Some((first, later)) = wanted.split_once(HIDDEN) else { return wanted == actual };
    let (middle, last) = later.rsplit_once(HIDDEN).unwrap_or(("", later));
    let Some(mut rest) = actual.strip_prefix(first).and_then(|rest| rest.strip_suffix(last)) else { return false };
    for part in middle.split(HIDDEN) {
        let Some((_, after)) = rest.split_once(part) else { return false };
        rest = after;
    }
    true
}

/// FNV-1a of the answer's compact JSON, with sorted keys. Snapshots store it, so it must never change.
pub(super) fn digest(answer: &Value) -> String {
    let mut sorted = answer.clone();
    sorted.sort_all_objects();
    let mut hash: u64 = 0xcbf2_9ce4_8422_2325;
    for byte in sorted.to_string().bytes() {
        hash = (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    }
    format!("fnv1a-{hash:016x}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_hidden_parts_of_a_text_may_differ() {
        let wanted = "from <hidden> to <hidden>.";
        assert!(text_matches(wanted, "from a to b."));
        for actual in ["from a into b.", "from a to b", "by a to b.", "from ."] {
            assert!(!text_matches(wanted, actual), "{actual}");
        }
    }

    #[test]
    fn the_digest_is_fnv_1a() {
        assert_eq!(digest(&Value::from(1)), "fnv1a-af63ac4c86019afc");
    }
}

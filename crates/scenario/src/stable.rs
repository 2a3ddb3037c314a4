//! Masks what the server generates, so that two answers differ only if admission made them differ.

use crate::target::Target;
use regex::Regex;
use serde_json::Value;
use std::sync::LazyLock;

/// The fields of `metadata` that differ from run to run.
pub const GENERATED_METADATA: [&str; 4] = ["uid", "resourceVersion", "creationTimestamp", "managedFields"];
const SUFFIX_LETTERS: &str = "bcdfghjklmnpqrstvwxz2456789";
/// What stands for the random end of a generated name.
pub const SUFFIX_MASK: &str = "*****";
/// What stands for a uid or a token.
pub const GENERATED_MASK: &str = "<generated>";
/// The server cuts a longer prefix, to leave room for the suffix.
const PREFIX_LIMIT: usize = 58;

static UID_OR_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|eyJ[[:word:]-]+\.[[:word:]-]+\.[[:word:]-]+";
    Regex::new(pattern).expect("it is a valid pattern")
});

/// The answer to a request, without uids, versions, random suffixes and tokens.
pub fn object(object: &Value, target: &Target) -> Value {
    let mut object = object.clone();
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|key, _| !GENERATED_METADATA.contains(&key.as_str()));
    }
    mask(&mut object, target);
    object
}

/// A message about a request, likewise.
pub fn text(text: &str, target: &Target) -> String {
    let mut text = UID_OR_TOKEN.replace_all(text, GENERATED_MASK).into_owned();
    if target.is_generated && !target.name.is_empty() {
        mask_suffixes(&mut text, &target.name[..target.name.floor_char_boundary(PREFIX_LIMIT)]);
    }
    mask_suffixes(&mut text, "kube-api-access-");
    text
}

fn mask_suffixes(text: &mut String, prefix: &str) {
    let starts: Vec<usize> = text.match_indices(prefix).map(|(at, _)| at + prefix.len()).collect();
    for start in starts {
        let word = text[start..].split(|letter: char| !letter.is_ascii_alphanumeric()).next().unwrap_or_default();
        if word.len() == SUFFIX_MASK.len() && word.chars().all(|letter| SUFFIX_LETTERS.contains(letter)) {
            text.replace_range(start..start + SUFFIX_MASK.len(), SUFFIX_MASK);
        }
    }
}

fn mask(value: &mut Value, target: &Target) {
    match value {
        Value::String(own) => *own = text(own, target),
        Value::Array(items) => {
            for item in items {
                mask(item, target);
            }
        }
        Value::Object(entries) => {
            for entry in entries.values_mut() {
                mask(entry, target);
            }
        }
        _ => {}
    }
}

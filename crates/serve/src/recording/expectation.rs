//! Writes an answer as the `expect` of a step.

use kadmit_scenario::{
    Target,
    stable::{self, GENERATED_MASK, SUFFIX_MASK},
};
use kadmit_secrets::{HIDDEN, Secrets};
use kadmit_server::Response;
use serde_json::{Map, Value, json};

/// What cuts a message into the parts that a replay repeats. An escaped quote is part of an object that is quoted
/// whole, with its times and versions.
const UNSTABLE_SIGNS: [&str; 4] = [GENERATED_MASK, SUFFIX_MASK, HIDDEN, "\\\""];

pub(super) fn expectation(target: &Target, response: &Response, secrets: &Secrets) -> Map<String, Value> {
    let mut expect = Map::new();
    expect.insert("allowed".to_owned(), response.is_allowed().into());
    expect.insert("code".to_owned(), response.code.into());

    let mut warnings: Vec<String> = response.warnings.iter().map(|text| stable_part(text, target, secrets)).collect();
    warnings.retain(|text| !text.is_empty());
    // An empty list would expect that there is no warning.
    if !warnings.is_empty() || response.warnings.is_empty() {
        expect.insert("warnings".to_owned(), warnings.into());
    }

    if response.is_allowed() {
        if let Some(trace) = &response.trace {
            expect.insert("mutatedBy".to_owned(), json!(trace.mutated_by()));
        }
        return expect;
    }
    if let Some(author) = response.denied_by().last() {
        expect.insert("deniedBy".to_owned(), json!(author));
    }
    let message = stable_part(response.message(), target, secrets);
    if !message.is_empty() {
        expect.insert("message".to_owned(), message.into());
    }
    expect
}

/// The longest part of a message that has nothing generated or secret in it.
pub(super) fn stable_part(message: &str, target: &Target, secrets: &Secrets) -> String {
    let masked = stable::text(&secrets.hide_text(message), target);
    let mut parts = vec![masked.as_str()];
    for sign in UNSTABLE_SIGNS {
        parts = parts.iter().flat_map(|part| part.split(sign)).collect();
    }
    parts.into_iter().max_by_key(|part| part.len()).unwrap_or_default().to_owned()
}

//! The rules for the standard conditions of a status.
//!
//! Upstream: `staging/src/k8s.io/apimachinery/pkg/apis/meta/v1/validation`.

use crate::check::{FieldCheck, Seen};
use kadmit_api::{Change, Release, field::Path, names, view::List, views::meta_v1::Condition};

/// A missing type or status is `Required`, and a repeated type is blamed on its condition.
/// Case: `versions/v1-37-rare-rules`.
const MISSING_IS_REQUIRED: Change = Change::since(Release::V1_37);

impl FieldCheck<'_> {
    pub fn conditions(&mut self, at: Path, conditions: List<Condition>) {
        let mut seen = Seen::new();
        for (index, condition) in conditions.iter().enumerate() {
            let at = at.index(index);
            if seen.repeats(condition.type_()) {
                let blamed = self.since(MISSING_IS_REQUIRED, at, at.child("type"));
                self.duplicate(blamed, condition.type_());
            }
            match condition.type_() {
                "" if self.has(MISSING_IS_REQUIRED) => self.required(at.child("type"), "is required"),
                type_ => self.format(at.child("type"), type_, names::qualified_name),
            }
            match condition.status() {
                "" if self.has(MISSING_IS_REQUIRED) => self.required(at.child("status"), ""),
                status => self.one_of(at.child("status"), status, &["False", "True", "Unknown"]),
            }
            if condition.observed_generation() < 0 {
                let why = "must be greater than or equal to zero";
                self.invalid(at.child("observedGeneration"), condition.observed_generation(), why);
            }
            if condition.last_transition_time().is_empty() {
                self.required_once_with(at.child("lastTransitionTime"), "must be set");
            }
            match condition.reason() {
                "" => self.required_once_with(at.child("reason"), "must be set"),
                text => self.format(at.child("reason"), text, reason),
            }
            self.at_most_bytes(at.child("reason"), condition.reason(), 1024);
            self.at_most_bytes(at.child("message"), condition.message(), 32 << 10);
        }
    }
}

fn reason(text: &str) -> Vec<String> {
    let is_good = text.starts_with(|it: char| it.is_ascii_alphabetic())
        && !text.ends_with([',', ':'])
        && text.chars().all(|it| it.is_ascii_alphanumeric() || "_,:".contains(it));
    if is_good {
        return Vec::new();
    }
    let rule = "a condition reason must start with alphabetic character, optionally followed by a string of \
        alphanumeric characters or '_,:', and must end with an alphanumeric character or '_'";
    let examples = ["my_name", "MY_NAME", "MyName", "ReasonA,ReasonB", "ReasonA:ReasonB"];
    vec![names::mismatch(rule, "[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?", &examples)]
}

//! A broken rule, and the words that the checks' messages share.

use kadmit_api::go;
use std::fmt::{self, Display};

/// A broken rule. It prints as `reason (detail)`.
pub(crate) struct Violation {
    /// The rule, in a few words.
    pub(crate) reason: &'static str,
    /// Who breaks it, and how.
    pub(crate) detail: String,
    /// The paths of the pod's fields that break it.
    pub(crate) fields: Vec<String>,
}

impl Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.reason, self.detail)
    }
}

/// `volume "a"` or `volumes "a", "b"`.
pub(crate) fn list_of(noun: &str, names: &[&str]) -> String {
    format!("{noun}{} {}", plural(names.len()), quoted(names))
}

/// `"a", "b"`. Unlike Go's `%q`, this escapes nothing.
pub(crate) fn quoted(items: impl IntoIterator<Item = impl Display>) -> String {
    format!("\"{}\"", go::join(items, "\", \""))
}

/// The ending of a noun for that many things.
pub(crate) fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

/// The verb for that many offenders.
pub(crate) fn verb_uses(count: usize) -> &'static str {
    if count == 1 { "uses" } else { "use" }
}

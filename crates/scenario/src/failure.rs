//! What a test expected, beside what it got.

use crate::read::{Place, Problem};
use kadmit_server::Response;
use serde::Serialize;

/// Something that should hold, and does not.
#[derive(Clone, Debug, Serialize)]
pub struct Failure {
    /// What does not hold, and the line that asks for it.
    #[serde(flatten)]
    pub problem: Problem,
    /// What was wanted.
    pub wanted: String,
    /// What came.
    pub actual: String,
    /// Whether those two are long, and best shown by their difference.
    #[serde(skip)]
    pub is_long: bool,
}

impl Failure {
    pub(crate) fn new(problem: Problem, wanted: impl Into<String>, actual: impl Into<String>) -> Self {
        Self { problem, wanted: wanted.into(), actual: actual.into(), is_long: false }
    }

    /// A key of a scenario that asks for something else than what came.
    pub(crate) fn of_key(place: &Place, key: &str, wanted: impl Into<String>, actual: impl Into<String>) -> Self {
        Self::new(place.problem(format!("`{key}` is not as expected")), wanted, actual)
    }

    /// A mistake in the test itself, which has no wanted and actual value.
    pub(crate) fn of_test(problem: Problem) -> Self {
        Self::new(problem, "", "")
    }
}

/// The mistake of a key that would hold whatever the answer is.
pub(crate) fn tests_nothing(place: &Place, key: &str) -> Problem {
    place.problem(format!("an empty `{key}` tests nothing")).hint("fill it in, or leave it out")
}

/// An answer in one line, with the author of a refusal.
pub(crate) fn summary(response: &Response) -> String {
    if response.is_allowed() {
        return format!("allowed ({})", response.code);
    }
    match response.denied_by() {
        [] => format!("refused ({}): {}", response.code, response.message()),
        by => format!("refused by {} ({}): {}", by.join(" > "), response.code, response.message()),
    }
}

/// Whether the request named a kind that the server does not have.
pub(crate) fn is_unserved(response: &Response) -> bool {
    response.denied_by() == ["routing"]
}

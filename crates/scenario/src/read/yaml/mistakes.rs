//! Names the mistakes that people make in YAML.

use crate::read::{problem::Problem, source::Source};
use granit_parser::ScalarStyle;
use std::ops::Range;

/// What a line near an error may hold, and what that means.
const KNOWN_MISTAKES: [(&str, &str); 4] = [
    ("{{", "this looks like an unrendered template: run `helm template` first"),
    ("\u{a0}", "there is a no-break space here or in the line before, as in text copied from a page: type a space"),
    ("```", "remove the Markdown fence"),
    ("// ", "a comment begins with `#`, and JSON has none"),
];

/// The parser often stumbles a line after the mistake, so both lines are searched for one that is known.
pub(super) fn problem(source: &Source, at: usize, message: impl Into<String>) -> Problem {
    let problem = source.problem(at, message);
    let line = source.line_at(at);
    let line_before = source.line_at(line.start.saturating_sub(1));
    let count = line.number - line_before.number + 1;
    let near: Vec<&str> = source.text()[line_before.start..].lines().take(count).collect();
    for (sign, hint) in KNOWN_MISTAKES {
        if near.iter().any(|line| line.contains(sign)) {
            return problem.hint(hint);
        }
    }
    problem
}

/// Refuses two things that YAML 1.2 allows and kubectl does not.
pub(super) fn check_spelling(
    source: &Source,
    in_flow: bool,
    value: &str,
    style: ScalarStyle,
    range: Range<usize>,
) -> Result<(), Problem> {
    let start = range.start;
    if matches!(style, ScalarStyle::Plain { .. }) && in_flow && value.contains('?') {
        let message = "kubectl takes no unquoted `?` between brackets or braces";
        return Err(problem(source, start, message).hint("put it in quotes"));
    }
    if matches!(style, ScalarStyle::DoubleQuoted { .. }) && value.contains('/') {
        let written = source.text().get(range).unwrap_or_default();
        if written.split(r"\\").any(|part| part.contains(r"\/")) {
            return Err(problem(source, start, r"kubectl knows no escape `\/` in YAML").hint("write `/`"));
        }
    }
    Ok(())
}

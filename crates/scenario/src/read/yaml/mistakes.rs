//! Names the mistakes that people make in YAML.

use super::offset;
use crate::read::{Problem, Source};
use granit_parser::{ScalarStyle, Span};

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
    let line = source.line_at(at).1;
    let text = &source.text()[source.line_at(line.saturating_sub(1)).1..];
    let near: Vec<&str> = text.lines().take(if line == 0 { 1 } else { 2 }).collect();
    let known = KNOWN_MISTAKES.iter().find(|(sign, _)| near.iter().any(|line| line.contains(sign)));
    problem.hints(known.map(|(_, hint)| (*hint).to_owned()))
}

/// Refuses two things that YAML 1.2 allows and kubectl does not.
pub(super) fn check_spelling(
    source: &Source,
    in_flow: bool,
    value: &str,
    style: ScalarStyle,
    span: &Span,
) -> Result<(), Problem> {
    let written = || source.text().get(offset(&span.start)..offset(&span.end)).unwrap_or_default();
    match style {
        ScalarStyle::Plain { .. } if in_flow && value.contains('?') => {
            Err(problem(source, offset(&span.start), "kubectl takes no unquoted `?` between brackets or braces")
                .hint("put it in quotes"))
        }
        ScalarStyle::DoubleQuoted { .. }
            if value.contains('/') && written().split(r"\\").any(|it| it.contains(r"\/")) =>
        {
            Err(problem(source, offset(&span.start), r"kubectl knows no escape `\/` in YAML").hint("write `/`"))
        }
        _ => Ok(()),
    }
}

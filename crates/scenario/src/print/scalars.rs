//! Writes a string so that every reader of YAML takes it for that string.

use crate::read::scalar;
use serde_json::Value;
use std::borrow::Cow;

/// The string, in quotes only if it needs them.
pub(super) fn on_one_line(text: &str) -> Cow<'_, str> {
    let is_plain = text.starts_with(|first: char| first.is_alphanumeric() || "/_".contains(first))
        && text.chars().all(is_printable)
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && !looks_like_time(text)
        && scalar::is_string(text);
    if is_plain { text.into() } else { quoted(text).into() }
}

/// The same between brackets or braces, where more signs have a meaning.
pub(super) fn in_flow(text: &str) -> Cow<'_, str> {
    if text.contains([',', '[', ']', '{', '}', '?']) { quoted(text).into() } else { on_one_line(text) }
}

/// Whether it has several lines, and reads back the same after a `|`.
pub(super) fn can_be_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\n'])
        && !text.ends_with("\n\n")
        && text.split('\n').all(|line| line.chars().all(is_printable) && !line.ends_with(' '))
}

/// Other readers of YAML take `1:30` for a number, and `2026-01-01` for a date.
fn looks_like_time(text: &str) -> bool {
    text.trim_end_matches('Z').chars().all(|letter| letter.is_ascii_digit() || ":-T".contains(letter))
}

fn is_printable(letter: char) -> bool {
    !letter.is_control() && !matches!(letter, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn quoted(text: &str) -> String {
    let mut quoted = String::new();
    for letter in Value::from(text).to_string().chars() {
        if is_printable(letter) {
            quoted.push(letter);
        } else {
            quoted.push_str(&format!("\\u{:04x}", u32::from(letter)));
        }
    }
    quoted
}

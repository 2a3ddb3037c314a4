//! Values as Go compares and prints them, which is how they appear in the server's messages.

use serde_json::Value;
use std::fmt::{Display, Write};

/// Whether `omitempty` leaves the value out, were it not a struct.
pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(on) => !on,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty(),
    }
}

/// `%q` of a string.
pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for letter in text.chars() {
        let _ = match letter {
            '"' | '\\' => write!(quoted, "\\{letter}"),
            '\x07'..='\r' => write!(quoted, "\\{}", b"abtnvfr"[letter as usize - 7] as char),
            '\0'..='\x1f' | '\x7f' => write!(quoted, "\\x{:02x}", letter as u32),
            _ if is_printable(letter) => write!(quoted, "{letter}"),
            _ => write!(quoted, "\\u{:04x}", letter as u32),
        };
    }
    quoted + "\""
}

fn is_printable(letter: char) -> bool {
    let formats = matches!(
        letter,
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}'
    );
    letter == ' ' || !(letter.is_control() || letter.is_whitespace() || formats)
}

/// Each item under `%q`, joined by `, `.
pub fn quote_all(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    join(items.into_iter().map(|item| quote(item.as_ref())), ", ")
}

/// `%v` of a slice: `[a b]`.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    format!("[{}]", join(items, " "))
}

/// The items with a separator between them.
pub fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// Several errors as one, without repeats: bare for one, and otherwise `[a, b]`.
pub fn aggregate(messages: impl IntoIterator<Item = impl Display>) -> String {
    let messages: Vec<String> = messages.into_iter().map(|message| message.to_string()).collect();
    let mut seen = std::collections::HashSet::new();
    let distinct: Vec<&str> = messages.iter().map(String::as_str).filter(|message| seen.insert(*message)).collect();
    match distinct[..] {
        [only] => only.to_owned(),
        _ => format!("[{}]", distinct.join(", ")),
    }
}

/// `strconv.ParseInt` of a decimal number, with its complaint.
pub fn parse_int(text: &str) -> Result<i64, String> {
    use std::num::{IntErrorKind, ParseIntError};
    text.parse().map_err(|error: ParseIntError| {
        let why = match error.kind() {
            IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => "value out of range",
            _ => "invalid syntax",
        };
        format!("strconv.ParseInt: parsing {}: {why}", quote(text))
    })
}

/// `%v` of decoded JSON: `map[a:[1 2]]`.
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => "<nil>".to_owned(),
        Value::String(text) => text.clone(),
        Value::Array(items) => list(items.iter().map(plain)),
        Value::Object(entries) => {
            format!("map{}", list(entries.iter().map(|(key, it)| format!("{key}:{}", plain(it)))))
        }
        _ => value.to_string(),
    }
}

/// `%#v` of a value, taking a list to be a `[]string` and a map to be a `map[string]string`.
pub fn syntax(value: &Value) -> String {
    match value {
        Value::String(text) => quote(text),
        Value::Array(items) => format!("[]string{{{}}}", join(items.iter().map(syntax), ", ")),
        Value::Object(entries) => {
            let entries = entries.iter().map(|(key, it)| format!("{}:{}", quote(key), syntax(it)));
            format!("map[string]string{{{}}}", join(entries, ", "))
        }
        _ => value.to_string(),
    }
}

/// `json.Marshal`, which escapes HTML's special characters.
pub fn json(value: &Value) -> String {
    value.to_string().replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026")
}

/// A Go value that JSON has no type for, such as a `time.Duration`. It stands in a configuration as a marked object,
/// which fits no schema.
pub struct Foreign {
    /// `%T`.
    pub type_name: String,
    /// `%v`.
    pub plain: String,
    /// `%#v`.
    pub syntax: String,
}

impl Foreign {
    const MARK: &str = "\0foreign";

    /// The value that this JSON stands for, if it is marked.
    pub fn of(value: &Value) -> Option<Self> {
        let [type_name, plain, syntax] = serde_json::from_value(value.get(Self::MARK)?.clone()).ok()?;
        Some(Self { type_name, plain, syntax })
    }
}

impl From<Foreign> for Value {
    fn from(Foreign { type_name, plain, syntax }: Foreign) -> Self {
        serde_json::json!({Foreign::MARK: [type_name, plain, syntax]})
    }
}

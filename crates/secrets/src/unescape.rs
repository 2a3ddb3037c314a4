//! Text without what quoting adds to it. A value and the output that is searched for it are both brought into this
//! form, so one spelling finds the value in JSON, YAML, Go and HTML, quoted any number of times and wrapped anywhere.

use std::ops::Range;

const ENTITIES: [(&str, char); 4] = [("lt;", '<'), ("gt;", '>'), ("quot;", '"'), ("apos;", '\'')];

/// Text without escapes, colours, quotes and white space.
pub(crate) struct Unescaped {
    pub(crate) bytes: Vec<u8>,
    /// For each byte, where its character was written.
    pub(crate) origins: Vec<Range<usize>>,
}

impl Unescaped {
    pub(crate) fn of(text: &str) -> Self {
        let mut unescaped = Self { bytes: Vec::new(), origins: Vec::new() };
        visit_letters(text, |letter, origin| {
            unescaped.bytes.extend(letter.encode_utf8(&mut [0; 4]).as_bytes());
            unescaped.origins.resize(unescaped.bytes.len(), origin);
        });
        unescaped
    }
}

/// The bytes of [`Unescaped`] alone.
pub(crate) fn bytes(text: &str) -> Vec<u8> {
    if text.bytes().all(|byte| byte.is_ascii_graphic() && !matches!(byte, b'\\' | b'&' | b'"' | b'\'')) {
        return text.into();
    }
    let mut kept = String::with_capacity(text.len());
    visit_letters(text, |letter, _| kept.push(letter));
    kept.into()
}

fn visit_letters(text: &str, mut visit: impl FnMut(char, Range<usize>)) {
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let start = text.len() - rest.len();
        rest = &rest[first.len_utf8()..];
        let mut letter = match first {
            '\\' => take_escape(&mut rest),
            '\x1b' => take_colour(&mut rest),
            other => other,
        };
        if letter == '&' {
            letter = take_entity(&mut rest);
        }
        if !(letter.is_whitespace() || letter.is_control() || matches!(letter, '"' | '\'' | '\\')) {
            visit(letter, start..text.len() - rest.len());
        }
    }
}

/// Reads what follows a backslash. Each round of quoting doubles the backslashes, so their number says nothing.
fn take_escape(rest: &mut &str) -> char {
    *rest = rest.trim_start_matches('\\');
    if let Some(after) = rest.strip_prefix(['a', 'b', 'f', 'n', 'r', 't', 'v']) {
        *rest = after;
        return ' ';
    }
    let Some(code) = take_code(rest) else { return ' ' };
    if let Some(letter) = char::from_u32(code) {
        return letter;
    }
    // JSON writes a character above U+FFFF as two halves.
    *rest = rest.trim_start_matches('\\');
    let halves = [code, take_code(rest).unwrap_or_default()].map(|half| u16::try_from(half).unwrap_or_default());
    char::decode_utf16(halves).next().and_then(Result::ok).unwrap_or(' ')
}

/// Reads `u003c`, `x3c`, `U0000003c` or `u{3c}`.
fn take_code(rest: &mut &str) -> Option<u32> {
    if let Some(inside) = rest.strip_prefix("u{") {
        let (code, after) = number_before('}', inside, 16)?;
        *rest = after;
        return Some(code);
    }
    let width = match rest.chars().next()? {
        'x' => 2,
        'u' => 4,
        'U' => 8,
        _ => return None,
    };
    let code = u32::from_str_radix(rest.get(1..=width)?, 16).ok()?;
    *rest = &rest[width + 1..];
    Some(code)
}

/// Reads what follows an ampersand.
fn take_entity(rest: &mut &str) -> char {
    *rest = rest.trim_start_matches("amp;");
    for (name, letter) in ENTITIES {
        if let Some(after) = rest.strip_prefix(name) {
            *rest = after;
            return letter;
        }
    }
    let numbered = match (rest.strip_prefix("#x"), rest.strip_prefix('#')) {
        (Some(digits), _) => number_before(';', digits, 16),
        (None, Some(digits)) => number_before(';', digits, 10),
        (None, None) => None,
    };
    let Some((code, after)) = numbered else { return '&' };
    *rest = after;
    char::from_u32(code).unwrap_or(' ')
}

/// Reads the rest of a terminal's colour, such as `[31m`.
fn take_colour(rest: &mut &str) -> char {
    let parameters = rest.trim_start_matches(|letter: char| letter.is_ascii_digit() || matches!(letter, '[' | ';'));
    if let Some(after) = parameters.strip_prefix('m') {
        *rest = after;
    }
    ' '
}

/// The number with which the text begins, and what follows its `end`.
fn number_before(end: char, text: &str, radix: u32) -> Option<(u32, &str)> {
    let (digits, after) = text.split_at(text.find(|letter: char| !letter.is_digit(radix))?);
    Some((u32::from_str_radix(digits, radix).ok()?, after.strip_prefix(end)?))
}

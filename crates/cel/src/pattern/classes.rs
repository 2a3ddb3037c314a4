//! The parts of a pattern that match one character: letters, escapes and classes.

use kadmit_api::{Change, Release};
use regex_syntax::hir::{Class, HirKind};
use std::collections::HashMap;

/// A class's name may be spelt loosely, and a category goes by its long name too. A script of several words can no
/// longer be named at all.
/// Case: `versions/v1-35-cel`.
const NAMES_ARE_LOOSE: Change = Change::since(Release::V1_35);

const BAD_RANGE: &str = "invalid character class range";
const BAD_ESCAPE: &str = "invalid escape sequence";
/// A class without members.
const NOTHING: &str = r"[^\x00-\x{10ffff}]";
/// Go has Unicode 15.0, up to Go 1.26 and so up to Kubernetes 1.37, and the `regex` crate has later characters too.
/// Case: `gaps/unicode-age`.
const KNOWN_TO_GO: &str = r"\p{Age=15.0}";

const POSIX_CLASSES: &str = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
/// Go takes these names, exactly, and none of Unicode's other properties and aliases.
const CATEGORIES: &str =
    "Any Cc Cf Co L Ll Lm Lo Lt Lu M Mc Me Mn N Nd Nl No P Pc Pd Pe Pf Pi Po Ps S Sc Sk Sm So Z Zl Zp Zs";
/// The names that came with the loose spelling.
const MORE_CATEGORIES: &str = "ASCII Assigned C Cn Cs LC Cased_Letter Close_Punctuation Combining_Mark \
    Connector_Punctuation Control Currency_Symbol Dash_Punctuation Decimal_Number Enclosing_Mark Final_Punctuation \
    Format Initial_Punctuation Letter Letter_Number Line_Separator Lowercase_Letter Mark Math_Symbol Modifier_Letter \
    Modifier_Symbol Nonspacing_Mark Number Open_Punctuation Other Other_Letter Other_Number Other_Punctuation \
    Other_Symbol Paragraph_Separator Private_Use Punctuation Separator Space_Separator Spacing_Mark Surrogate Symbol \
    Titlecase_Letter Unassigned Uppercase_Letter cntrl digit punct";
const SCRIPTS: &str = include_str!("../../data/scripts.txt");

/// What is wrong, and the text that it is wrong with.
pub(super) type PatternError<'a> = (&'static str, &'a str);

pub(super) struct Reader<'a> {
    pub(super) rest: &'a str,
    /// How many ranges the Unicode classes so far have.
    pub(super) ranges: usize,
    ranges_by_name: HashMap<&'a str, usize>,
    release: Release,
}

impl<'a> Reader<'a> {
    pub(super) fn new(source: &'a str, release: Release) -> Self {
        Self { rest: source, ranges: 0, ranges_by_name: HashMap::new(), release }
    }

    pub(super) fn class_or_letter(&mut self) -> Result<String, PatternError<'a>> {
        let start = self.rest;
        if self.skip("[") {
            return self.bracketed(start);
        }
        match self.escaped_class()? {
            Some(class) => Ok(class),
            None => self.code_point(start).map(letter),
        }
    }

    fn bracketed(&mut self, start: &'a str) -> Result<String, PatternError<'a>> {
        let mut class = String::from(if self.skip("^") { "[^" } else { "[" });
        loop {
            let item = self.rest;
            if let Some((name, rest)) = item.strip_prefix("[:").and_then(|rest| rest.split_once(":]")) {
                self.rest = rest;
                if !is_listed(name.strip_prefix('^').unwrap_or(name), POSIX_CLASSES) {
                    return Err((BAD_RANGE, self.since(item)));
                }
                class += self.since(item);
            } else if let Some(escaped) = self.escaped_class()? {
                class += &escaped;
            } else {
                let low = self.code_point(start)?;
                let is_range = !self.rest.starts_with("-]") && self.skip("-");
                let high = if is_range { self.code_point(start)? } else { low };
                if high < low {
                    return Err((BAD_RANGE, self.since(item)));
                }
                class += &range(low, high);
            }
            if self.skip("]") {
                return Ok(class + "]");
            }
        }
    }

    fn escaped_class(&mut self) -> Result<Option<String>, PatternError<'a>> {
        let start = self.rest;
        let Some(name) = start.strip_prefix('\\').and_then(|rest| rest.chars().next()) else { return Ok(None) };
        let members = match name.to_ascii_lowercase() {
            'd' => "0-9",
            's' => r"\t\n\f\r\x20",
            'w' => "0-9A-Za-z_",
            'p' => return self.unicode_class(name == 'P').map(Some),
            _ => return Ok(None),
        };
        self.rest = &start[2..];
        Ok(Some(bracket(members, name.is_uppercase())))
    }

    fn unicode_class(&mut self, is_negated: bool) -> Result<String, PatternError<'a>> {
        let start = self.rest;
        self.rest = &start[2..];
        let written = if self.skip("{") {
            let (name, rest) = self.rest.split_once('}').ok_or((BAD_RANGE, start))?;
            self.rest = rest;
            name
        } else {
            self.take();
            &self.since(start)[2..]
        };
        let name = written.strip_prefix('^').unwrap_or(written);
        let members = if NAMES_ARE_LOOSE.is_in(self.release) { loosely_named(name) } else { exactly_named(name) };
        let members = members.ok_or((BAD_RANGE, self.since(start)))?;
        self.ranges += *self.ranges_by_name.entry(name).or_insert_with(|| count_ranges(&members));
        Ok(bracket(&members, is_negated != (name != written)))
    }

    /// One character, which may be escaped. The text can end here only inside a `class`.
    fn code_point(&mut self, class: &'a str) -> Result<u32, PatternError<'a>> {
        let start = self.rest;
        let first = self.take().ok_or(("missing closing ]", class))?;
        if first != '\\' {
            return Ok(first.into());
        }
        let meant = match self.take().ok_or(("trailing backslash at end of expression", ""))? {
            '1'..='7' if !self.rest.starts_with(|next: char| next.is_digit(8)) => None,
            '0'..='7' => {
                let length = start[1..].bytes().take(3).take_while(|byte| (b'0'..b'8').contains(byte)).count();
                self.rest = &start[1 + length..];
                u32::from_str_radix(&start[1..=length], 8).ok()
            }
            'x' => self.hexadecimal(),
            'a' => Some(0x07),
            'f' => Some(0x0c),
            'n' => Some(0x0a),
            'r' => Some(0x0d),
            't' => Some(0x09),
            'v' => Some(0x0b),
            other if other.is_ascii() && !other.is_alphanumeric() => Some(other.into()),
            _ => None,
        };
        meant.ok_or((BAD_ESCAPE, self.since(start)))
    }

    fn hexadecimal(&mut self) -> Option<u32> {
        if !self.skip("{") {
            let high = self.take()?;
            let low = self.take()?;
            return Some(high.to_digit(16)? * 16 + low.to_digit(16)?);
        }
        let mut number = self.take()?.to_digit(16)?;
        while !self.skip("}") {
            number = number * 16 + self.take()?.to_digit(16)?;
            if number > char::MAX.into() {
                return None;
            }
        }
        Some(number)
    }

    pub(super) fn take(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    pub(super) fn skip(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else { return false };
        self.rest = rest;
        true
    }

    /// What has been read from `start` on.
    pub(super) fn since(&self, start: &'a str) -> &'a str {
        &start[..start.len() - self.rest.len()]
    }
}

/// The members of a Unicode class, as the `regex` crate spells them.
fn exactly_named(name: &str) -> Option<String> {
    match name {
        // Go leaves out what is unassigned.
        "C" => Some(format!(r"[\p{{Cc}}\p{{Cf}}\p{{Co}}&&{KNOWN_TO_GO}]")),
        _ if name == "Cs" || is_listed(name, CATEGORIES) || is_listed(name, SCRIPTS) => Some(members_of(name)),
        _ => None,
    }
}

fn loosely_named(name: &str) -> Option<String> {
    let bare = |name: &str| name.replace(['_', '-', ' '], "").to_ascii_lowercase();
    let name = bare(name);
    let scripts = SCRIPTS.split_ascii_whitespace().filter(|script| !script.contains('_'));
    let mut known = CATEGORIES.split(' ').chain(MORE_CATEGORIES.split(' ')).chain(scripts);
    known.find(|known| bare(known) == name).map(members_of)
}

/// To Go, a character that is newer than its tables is unassigned. Case: `versions/v1-37-corners`.
fn members_of(name: &str) -> String {
    match name {
        "Any" => r"\p{Any}".to_owned(),
        "Cs" | "Surrogate" => NOTHING.to_owned(),
        "C" | "Cn" | "Other" | "Unassigned" => format!(r"[\p{{{name}}}[^{KNOWN_TO_GO}]]"),
        _ => format!(r"[\p{{{name}}}&&{KNOWN_TO_GO}]"),
    }
}

pub(super) fn letter(code_point: u32) -> String {
    match char::from_u32(code_point) {
        Some(plain) if plain.is_alphanumeric() => plain.to_string(),
        Some(_) => format!(r"\x{{{code_point:x}}}"),
        None => NOTHING.to_owned(),
    }
}

/// Go allows surrogates, which no text has.
fn range(low: u32, high: u32) -> String {
    let low = char::from_u32(low).unwrap_or('\u{e000}');
    let high = char::from_u32(high).unwrap_or('\u{d7ff}');
    if low > high { NOTHING.to_owned() } else { format!("{}-{}", letter(low.into()), letter(high.into())) }
}

fn bracket(members: &str, is_negated: bool) -> String {
    format!("[{}{members}]", if is_negated { "^" } else { "" })
}

fn is_listed(name: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known == name)
}

fn count_ranges(members: &str) -> usize {
    match regex_syntax::parse(&bracket(members, false)).map(|tree| tree.into_kind()) {
        Ok(HirKind::Class(Class::Unicode(class))) => class.ranges().len(),
        _ => 1,
    }
}

//! Regular expressions in Go's dialect, rewritten for the `regex` crate: `\d`, `\w` and `\b` are ASCII, a stray brace or
//! bracket is itself, and errors are in Go's words.

use regex::Regex;
use std::{cell::RefCell, collections::HashMap, rc::Rc};

const MOST_REPEATS: u32 = 1_000;
const MOST_RECENT: usize = 256;

/// A compiled regular expression.
#[derive(Debug)]
pub struct Pattern {
    source: String,
    regex: Regex,
}

impl Pattern {
    /// Compiles it, or says what is wrong with it.
    pub fn new(source: &str) -> Result<Self, String> {
        let regex = Rewriter { source, rest: source }.rewrite().and_then(|rewritten| {
            Regex::new(&rewritten).map_err(|error| match error {
                regex::Error::CompiledTooBig(_) => ("expression too large", source),
                _ => ("invalid or unsupported Perl syntax", source),
            })
        });
        let regex = regex.map_err(|(why, place)| format!("error parsing regexp: {why}: `{place}`"))?;
        Ok(Self { source: source.to_owned(), regex })
    }

    /// The same, but compiled only once in a while. Patterns that come from parameters recur on every request.
    pub fn recent(source: &str) -> Result<Rc<Self>, String> {
        thread_local!(static RECENT: RefCell<HashMap<String, Rc<Pattern>>> = RefCell::default());
        RECENT.with_borrow_mut(|recent| {
            if let Some(known) = recent.get(source) {
                return Ok(known.clone());
            } else if recent.len() == MOST_RECENT {
                recent.clear();
            }
            Self::new(source).map(Rc::new).inspect(|pattern| drop(recent.insert(source.to_owned(), pattern.clone())))
        })
    }

    /// Whether it is found anywhere in the text.
    pub fn is_match(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }

    pub(crate) fn find_all<'t>(&self, text: &'t str) -> impl Iterator<Item = &'t str> {
        self.regex.find_iter(text).map(|found| found.as_str())
    }

    pub(crate) fn source(&self) -> &str {
        &self.source
    }
}

/// What is wrong, and the text that it is wrong with.
type Fault<'a> = (&'static str, &'a str);

struct Rewriter<'a> {
    source: &'a str,
    rest: &'a str,
}

impl<'a> Rewriter<'a> {
    fn rewrite(mut self) -> Result<String, Fault<'a>> {
        let (mut out, mut depth, mut has_operand, mut last_repeat) = (String::new(), 0, false, None);
        while !self.rest.is_empty() {
            let start = self.rest;
            if self.repeat()? {
                match last_repeat.replace(start) {
                    Some(earlier) => return Err(("invalid nested repetition operator", self.since(earlier))),
                    None if !has_operand => return Err(("missing argument to repetition operator", self.since(start))),
                    None => out += self.since(start),
                }
                continue;
            }
            let letter = self.take().unwrap_or_default();
            (has_operand, last_repeat) = (!"(|".contains(letter), None);
            match letter {
                '(' => {
                    let opening = self.group(start)?;
                    depth += usize::from(!opening.ends_with(')'));
                    out += opening;
                }
                ')' => {
                    depth = depth.checked_sub(1).ok_or(("unexpected )", self.source))?;
                    out.push(letter);
                }
                '|' | '^' | '$' | '.' => out.push(letter),
                '[' => out += &self.class(start)?,
                '\\' => out += &self.escape(start)?,
                _ => out += &literal(letter),
            }
        }
        if depth > 0 { Err(("missing closing )", self.source)) } else { Ok(out) }
    }

    fn repeat(&mut self) -> Result<bool, Fault<'a>> {
        let start = self.rest;
        if !["*", "+", "?"].iter().any(|operator| self.skip(operator)) {
            let Some((counts, rest)) = start.strip_prefix('{').and_then(|rest| rest.split_once('}')) else {
                return Ok(false);
            };
            let count = |text: &str| text.parse::<u32>().ok().filter(|count| count.to_string() == text);
            let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
            let Some((least, most)) = count(least).zip(count(if most.is_empty() { least } else { most })) else {
                return Ok(false);
            };
            self.rest = rest;
            if least > most || most > MOST_REPEATS {
                return Err(("invalid repeat count", self.since(start)));
            }
        }
        self.skip("?");
        Ok(true)
    }

    /// The opening of a group, or a whole setting of flags.
    fn group(&mut self, start: &'a str) -> Result<&'a str, Fault<'a>> {
        if self.skip("?P<") || self.skip("?<") {
            let (name, rest) = self.rest.split_once('>').ok_or(("invalid named capture", start))?;
            self.rest = rest;
            let is_word = !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
            return if is_word { Ok("(") } else { Err(("invalid named capture", self.since(start))) };
        } else if self.skip("?") {
            self.rest = self.rest.trim_start_matches(['i', 'm', 's', 'U', '-']);
            if !matches!(self.take(), Some(':' | ')')) {
                return Err(("invalid or unsupported Perl syntax", self.since(start)));
            }
        }
        Ok(self.since(start))
    }

    fn class(&mut self, start: &'a str) -> Result<String, Fault<'a>> {
        let mut out = String::from(if self.skip("^") { "[^" } else { "[" });
        loop {
            let item = self.rest;
            if let Some((_, rest)) = item.strip_prefix("[:").and_then(|rest| rest.split_once(":]")) {
                self.rest = rest;
                out += self.since(item);
            } else if let Some(named) = self.named_class() {
                out += &named;
            } else {
                let low = self.member(start)?;
                let high = if !self.rest.starts_with("-]") && self.skip("-") { self.member(start)? } else { low };
                if high < low {
                    return Err(("invalid character class range", self.since(item)));
                }
                out += &format!("{}-{}", literal(low), literal(high));
            }
            if self.skip("]") {
                return Ok(out + "]");
            }
        }
    }

    fn member(&mut self, class: &'a str) -> Result<char, Fault<'a>> {
        let start = self.rest;
        match self.take().ok_or(("missing closing ]", class))? {
            '\\' => self.escaped_letter(start),
            letter => Ok(letter),
        }
    }

    fn named_class(&mut self) -> Option<String> {
        let start = self.rest;
        let letter = start.strip_prefix('\\')?.chars().next().filter(|letter| "dDsSwWpP".contains(*letter))?;
        self.rest = &start[2..];
        let members = match letter.to_ascii_lowercase() {
            'd' => "0-9",
            's' => r"\t\n\f\r\x20",
            'w' => "0-9A-Za-z_",
            _ => {
                let length = if self.rest.starts_with('{') { self.rest.find('}').map_or(1, |end| end + 1) } else { 1 };
                self.rest = self.rest.get(length..).unwrap_or_default();
                return Some(self.since(start).replace("p{^", "P{"));
            }
        };
        Some(format!("[{}{members}]", if letter.is_uppercase() { "^" } else { "" }))
    }

    fn escape(&mut self, start: &'a str) -> Result<String, Fault<'a>> {
        self.rest = start;
        if let Some(named) = self.named_class() {
            return Ok(named);
        } else if self.skip(r"\Q") {
            let quoted;
            (quoted, self.rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
            return Ok(quoted.chars().map(literal).collect());
        } else if let Some(anchor) = [r"\A", r"\z", r"\b", r"\B"].iter().find(|anchor| self.skip(anchor)) {
            return Ok(format!("(?-u:{anchor})"));
        }
        self.take();
        self.escaped_letter(start).map(literal)
    }

    fn escaped_letter(&mut self, start: &'a str) -> Result<char, Fault<'a>> {
        let letter = self.take().ok_or(("trailing backslash at end of expression", ""))?;
        let mut number = |digits: &str, skipped: usize, radix: u32| {
            self.rest = self.rest.get(skipped..)?;
            char::from_u32(u32::from_str_radix(digits, radix).ok()?)
        };
        let after = &start[1 + letter.len_utf8()..];
        let octal = after.bytes().take(2).take_while(|byte| (b'0'..b'8').contains(byte)).count();
        let meant = match letter {
            '1'..='7' if octal == 0 => None,
            '0'..='7' => number(&start[1..2 + octal], octal, 8),
            'x' => match after.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
                Some((digits, _)) => number(digits, digits.len() + 2, 16),
                None => after.get(..2).and_then(|digits| number(digits, 2, 16)),
            },
            _ if letter.is_ascii() && !letter.is_alphanumeric() => Some(letter),
            _ => "aftnrv".find(letter).map(|at| char::from(b"\x07\x0c\t\n\r\x0b"[at])),
        };
        meant.ok_or(("invalid escape sequence", self.since(start)))
    }

    fn take(&mut self) -> Option<char> {
        self.rest.chars().next().inspect(|letter| self.rest = &self.rest[letter.len_utf8()..])
    }

    fn skip(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn since(&self, start: &'a str) -> &'a str {
        &start[..start.len() - self.rest.len()]
    }
}

fn literal(letter: char) -> String {
    if letter.is_alphanumeric() { letter.to_string() } else { format!(r"\x{{{:x}}}", u32::from(letter)) }
}

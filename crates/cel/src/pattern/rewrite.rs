//! Reads a pattern in Go's dialect, and writes it in that of the `regex` crate. In Go's, `\d`, `\w` and `\b` are
//! ASCII, a stray brace or bracket is itself, and anything can be repeated.
//!
//! Upstream: Go's `regexp/syntax`.

use super::classes::{PatternError, Reader, letter};
use kadmit_api::{Change, Release};

/// `(?<name>` came with Go 1.22. Case: `versions/named-group-1-29`.
const NAMES_WITHOUT_P: Change = Change::since(Release::V1_30);
const MAX_REPEATS: u64 = 1_000;
const MAX_HEIGHT: usize = 1_000;
const MAX_INSTRUCTIONS: u64 = (128 << 20) / 40;
const MAX_RANGES: usize = (128 << 20) / 8;
const BAD_GROUP: &str = "invalid or unsupported Perl syntax";

pub(super) fn rewrite(source: &str, release: Release) -> Result<String, PatternError<'_>> {
    let mut rewriter =
        Rewriter { source, release, reader: Reader::new(source, release), group: Group::default(), outer: Vec::new() };
    let mut last_repeat = None;
    while !rewriter.reader.rest.is_empty() {
        let start = rewriter.reader.rest;
        match rewriter.read_repeat()? {
            Some(repeat) => {
                if let Some(earlier) = last_repeat.replace(start) {
                    return Err(("invalid nested repetition operator", rewriter.reader.since(earlier)));
                }
                rewriter.repeat(repeat, start)?;
            }
            None => {
                last_repeat = None;
                rewriter.step()?;
            }
        }
        if rewriter.reader.ranges > MAX_RANGES {
            return Err(("expression too large", source));
        }
    }
    if !rewriter.outer.is_empty() {
        return Err(("missing closing )", source));
    }
    let whole = std::mem::take(&mut rewriter.group).finish();
    rewriter.check_limits(&whole)?;
    Ok(whole.text)
}

struct Rewriter<'a> {
    source: &'a str,
    release: Release,
    reader: Reader<'a>,
    /// The innermost that is open.
    group: Group,
    outer: Vec<Group>,
}

#[derive(Default)]
struct Group {
    captures: bool,
    /// Those of `imsU` that are on.
    flags: String,
    alternatives: Vec<Part>,
    /// The alternative that is being read.
    sequence: Vec<Part>,
}

/// Some of the pattern, rewritten, with the measures that Go limits.
struct Part {
    text: String,
    instructions: u64,
    height: usize,
    /// The product of the counts of nested repeats.
    copies: u64,
}

#[derive(Clone, Copy)]
struct Repeat {
    least: u64,
    most: Option<u64>,
    is_lazy: bool,
}

impl<'a> Rewriter<'a> {
    fn step(&mut self) -> Result<(), PatternError<'a>> {
        let start = self.reader.rest;
        if self.reader.skip("(") {
            self.open(start)?;
        } else if self.reader.skip(")") {
            self.close()?;
        } else if self.reader.skip("|") {
            self.group.end_alternative();
        } else if self.reader.skip(r"\Q") {
            let (quoted, rest) = self.reader.rest.split_once(r"\E").unwrap_or((self.reader.rest, ""));
            self.reader.rest = rest;
            for quoted_letter in quoted.chars() {
                self.group.push(&letter(quoted_letter.into()));
            }
        } else if ["^", "$", "."].iter().any(|special| self.reader.skip(special)) {
            self.group.push(self.reader.since(start));
        } else if [r"\A", r"\z", r"\b", r"\B"].iter().any(|anchor| self.reader.skip(anchor)) {
            self.group.push(&format!("(?-u:{})", self.reader.since(start)));
        } else {
            self.group.push(&self.reader.class_or_letter()?);
        }
        Ok(())
    }

    fn open(&mut self, start: &'a str) -> Result<(), PatternError<'a>> {
        let mut inner = Group { captures: true, flags: self.group.flags.clone(), ..Group::default() };
        let may_be_named = !matches!(self.reader.rest, "?P<" | "?<");
        if may_be_named && (self.reader.skip("?P<") || NAMES_WITHOUT_P.is_in(self.release) && self.reader.skip("?<")) {
            let (name, rest) = self.reader.rest.split_once('>').ok_or(("invalid named capture", start))?;
            self.reader.rest = rest;
            if name.is_empty() || !name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_') {
                return Err(("invalid named capture", self.reader.since(start)));
            }
        } else if self.reader.skip("?") {
            inner.captures = false;
            if self.read_flags(&mut inner.flags, start)? == ')' {
                self.group.flags = inner.flags;
                return Ok(());
            }
        }
        self.outer.push(std::mem::replace(&mut self.group, inner));
        Ok(())
    }

    /// Returns the `:` or `)` that ends them.
    fn read_flags(&mut self, flags: &mut String, start: &'a str) -> Result<char, PatternError<'a>> {
        let mut turns_off = false;
        loop {
            let follows_dash = self.reader.since(start).ends_with('-');
            match self.reader.take() {
                Some(flag @ ('i' | 'm' | 's' | 'U')) => {
                    flags.retain(|other| other != flag);
                    if !turns_off {
                        flags.push(flag);
                    }
                }
                Some('-') if !turns_off => turns_off = true,
                Some(end @ (':' | ')')) if !follows_dash => return Ok(end),
                _ => return Err((BAD_GROUP, self.reader.since(start))),
            }
        }
    }

    fn close(&mut self) -> Result<(), PatternError<'a>> {
        let outer = self.outer.pop().ok_or(("unexpected )", self.source))?;
        let part = std::mem::replace(&mut self.group, outer).finish();
        self.check_limits(&part)?;
        self.group.sequence.push(part);
        Ok(())
    }

    fn read_repeat(&mut self) -> Result<Option<Repeat>, PatternError<'a>> {
        let start = self.reader.rest;
        let (least, most) = if self.reader.skip("*") {
            (0, None)
        } else if self.reader.skip("+") {
            (1, None)
        } else if self.reader.skip("?") {
            (0, Some(1))
        } else if let Some((least, most, rest)) = counts(start) {
            self.reader.rest = rest;
            (least, most)
        } else {
            return Ok(None);
        };
        if !(least..=MAX_REPEATS).contains(&most.unwrap_or(least)) {
            return Err(("invalid repeat count", self.reader.since(start)));
        }
        let is_lazy = self.reader.skip("?") != self.group.flags.contains('U');
        Ok(Some(Repeat { least, most, is_lazy }))
    }

    fn repeat(&mut self, Repeat { least, most, is_lazy }: Repeat, start: &'a str) -> Result<(), PatternError<'a>> {
        let written = self.reader.since(start);
        let operand = self.group.sequence.pop().ok_or(("missing argument to repetition operator", written))?;
        let copies = if most == Some(0) { 1 } else { most.unwrap_or(least).max(1) * operand.copies };
        if copies > MAX_REPEATS {
            return Err(("invalid repeat count", written));
        }
        let instructions = match most {
            Some(most) => most * operand.instructions + most - least,
            None if least == 0 => operand.instructions + 2,
            None => least * operand.instructions + 1,
        };
        let most = most.map(|most| most.to_string()).unwrap_or_default();
        let text = format!("(?:{}){{{least},{most}}}{}", operand.text, if is_lazy { "?" } else { "" });
        let part = Part { text, instructions: instructions.max(1), height: operand.height + 1, copies };
        self.check_limits(&part)?;
        self.group.sequence.push(part);
        Ok(())
    }

    fn check_limits(&self, part: &Part) -> Result<(), PatternError<'a>> {
        if part.instructions > MAX_INSTRUCTIONS {
            return Err(("expression too large", self.source));
        }
        if part.height > MAX_HEIGHT {
            return Err(("expression nests too deeply", self.source));
        }
        Ok(())
    }
}

impl Group {
    /// Adds a letter, a class or an anchor.
    fn push(&mut self, text: &str) {
        let text = if self.flags.is_empty() { text.to_owned() } else { format!("(?{}:{text})", self.flags) };
        self.sequence.push(Part { text, instructions: 1, height: 1, copies: 1 });
    }

    fn end_alternative(&mut self) {
        self.alternatives.push(join(std::mem::take(&mut self.sequence), ""));
    }

    fn finish(mut self) -> Part {
        self.end_alternative();
        let choices = self.alternatives.len() as u64 - 1;
        let mut part = join(self.alternatives, "|");
        if choices > 0 {
            part.instructions += choices;
            part.text = format!("(?:{})", part.text);
        }
        if self.captures {
            part.instructions += 2;
            part.height += 1;
        }
        part
    }
}

fn join(parts: Vec<Part>, separator: &str) -> Part {
    Part {
        instructions: parts.iter().map(|part| part.instructions).sum::<u64>().max(1),
        height: parts.iter().map(|part| part.height).max().unwrap_or(1) + usize::from(parts.len() > 1),
        copies: parts.iter().map(|part| part.copies).max().unwrap_or(1),
        text: Vec::from_iter(parts.into_iter().map(|part| part.text)).join(separator),
    }
}

/// Reads `{2}`, `{2,}` or `{2,5}`, and gives the text after it too.
fn counts(text: &str) -> Option<(u64, Option<u64>, &str)> {
    let (least, rest) = count(text.strip_prefix('{')?)?;
    if let Some(rest) = rest.strip_prefix('}') {
        return Some((least, Some(least), rest));
    }
    if let Some(rest) = rest.strip_prefix(",}") {
        return Some((least, None, rest));
    }
    let (most, rest) = count(rest.strip_prefix(',')?)?;
    Some((least, Some(most), rest.strip_prefix('}')?))
}

fn count(text: &str) -> Option<(u64, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    if digits.is_empty() || digits.len() > 1 && digits.starts_with('0') {
        return None;
    }
    Some((digits.parse().unwrap_or(u64::MAX), rest))
}

//! Text for a terminal: colours, users' text made harmless, and problems with their place.

use anstyle::{AnsiColor, Style};
use kadmit_scenario::read::Problem;
use std::fmt::{self, Display, Write};

/// Something that went well.
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
/// A failure or a refusal.
pub const BAD: Style = AnsiColor::Red.on_default();
/// A warning or a change.
pub const NOTABLE: Style = AnsiColor::Yellow.on_default();
/// A note or a hint.
pub const ASIDE: Style = AnsiColor::Cyan.on_default();
/// Something of little weight.
pub const FAINT: Style = Style::new().dimmed();
/// A name or a heading.
pub const STRONG: Style = Style::new().bold();
/// No style.
pub(crate) const PLAIN: Style = Style::new();

/// Lines for a terminal. Text gets in only through [`Page::put`], which escapes control characters.
#[derive(Debug, Default)]
pub struct Page(String);

impl Page {
    /// Adds text to the current line.
    pub fn put(&mut self, style: Style, text: impl Display) -> &mut Self {
        let _ = write!(self.0, "{style}");
        let _ = write!(Escaping(&mut self.0), "{text}");
        let _ = write!(self.0, "{style:#}");
        self
    }

    /// Adds spaces.
    pub fn gap(&mut self, width: usize) -> &mut Self {
        self.0.extend(std::iter::repeat_n(' ', width));
        self
    }

    /// Ends the current line.
    pub fn end(&mut self) -> &mut Self {
        self.0.truncate(self.0.trim_end_matches(' ').len());
        self.0.push('\n');
        self
    }

    /// Adds a whole line.
    pub fn line(&mut self, indent: usize, style: Style, text: impl Display) -> &mut Self {
        self.gap(indent).put(style, text).end()
    }

    /// Adds `label: text`, with any further lines of the text under its first.
    pub fn labelled(&mut self, indent: usize, style: Style, label: &str, text: &str) -> &mut Self {
        let mut lines = text.trim_end().split('\n');
        let first = lines.next().unwrap_or_default();
        self.gap(indent).put(style, format_args!("{label}:")).gap(1).put(PLAIN, first).end();
        for line in lines {
            self.line(indent + label.len() + 2, PLAIN, line);
        }
        self
    }

    /// Adds a problem under a label such as `error`, with the line that it points at.
    pub fn problem(&mut self, indent: usize, style: Style, label: &str, problem: &Problem) -> &mut Self {
        let position = if problem.file.is_empty() { String::new() } else { format!("{}: ", problem.position()) };
        self.labelled(indent, style.bold(), label, &(position + &problem.message));

        if let Some(line) = problem.line
            && let Some((before, after)) = problem.excerpt()
        {
            let margin = format!("{line} | ");
            let column = harmless(before).chars().count();
            self.gap(indent + 2).put(FAINT, &margin).put(PLAIN, before).put(PLAIN, after).end();
            self.line(indent + 2 + margin.len() + column, style, "^");
        }

        for hint in &problem.hints {
            self.labelled(indent + 2, ASIDE, "hint", hint);
        }
        self
    }

    /// Adds another page's lines.
    pub fn append(&mut self, other: &Self) -> &mut Self {
        self.0.push_str(&other.0);
        self
    }

    /// The text, without its colours.
    pub(crate) fn plain(&self) -> String {
        anstream::adapter::strip_str(&self.0).to_string()
    }

    /// The text, with the escape sequences of its colours.
    pub(crate) fn into_text(self) -> String {
        self.0
    }
}

/// Such as `1 step` or `2 steps`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Text with its control characters spelt out.
pub fn harmless(text: &str) -> String {
    let mut escaped = String::new();
    let _ = Escaping(&mut escaped).write_str(text);
    escaped
}

struct Escaping<'a>(&'a mut String);

impl Write for Escaping<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for character in text.chars() {
            // The overrides of writing direction can make a line read as something else.
            if character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
                self.0.extend(character.escape_default());
            } else {
                self.0.push(character);
            }
        }
        Ok(())
    }
}

//! A user's mistake, with its place.

use serde::Serialize;
use std::{fmt, ops::Deref};

/// How many bytes of a long line are kept on either side of the place.
const EXCERPT_REACH: usize = 80;

/// What is wrong, and where.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Problem(Box<ProblemDetails>);

/// The parts of a [`Problem`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ProblemDetails {
    /// The input's name; empty for the command line.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub file: String,
    /// The line, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The column, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    /// The cause.
    pub message: String,
    /// What may help.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
    /// The line's text before the place, and from it on.
    #[serde(skip)]
    excerpt: (String, String),
    /// Whether that line may hold a Secret's value.
    #[serde(skip)]
    is_excerpt_secret: bool,
}

impl Problem {
    /// A problem with the command line.
    pub fn new(message: impl Into<String>) -> Self {
        Self::in_file("", message)
    }

    /// A problem with a whole file.
    pub fn in_file(file: &str, message: impl Into<String>) -> Self {
        Self(Box::new(ProblemDetails { file: file.to_owned(), message: message.into(), ..ProblemDetails::default() }))
    }

    /// Adds something that may help.
    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        self.hints([hint.into()])
    }

    /// Adds any number of things that may help.
    #[must_use]
    pub fn hints(mut self, hints: impl IntoIterator<Item = String>) -> Self {
        self.0.hints.extend(hints);
        self
    }

    /// Says whether the line's text may hold a Secret's value, and so is left out.
    #[must_use]
    pub fn with_secret_excerpt(mut self, is_secret: bool) -> Self {
        self.0.is_excerpt_secret = is_secret;
        self
    }

    /// The line's text before the place, and from it on, if it may be shown.
    pub fn excerpt(&self) -> Option<(&str, &str)> {
        let (before, after) = &self.0.excerpt;
        if self.0.is_excerpt_secret || (before.is_empty() && after.is_empty()) {
            return None;
        }
        Some((before, after))
    }

    /// `file:line:column`, as far as those are known.
    pub fn position(&self) -> String {
        match (self.line, self.column) {
            (Some(line), Some(column)) => format!("{}:{line}:{column}", self.file),
            _ => self.file.clone(),
        }
    }

    /// `text` begins with the line, and `offset` counts from there.
    pub(super) fn in_line(file: &str, line: usize, text: &str, offset: usize, message: String) -> Self {
        let from = text.ceil_char_boundary(offset.saturating_sub(EXCERPT_REACH));
        let to = text.floor_char_boundary(offset + EXCERPT_REACH);
        let before = &text[from..offset];
        let after = text[offset..to].split(['\n', '\r']).next().unwrap_or_default();

        let mut problem = Self::in_file(file, message);
        problem.0.line = Some(line);
        problem.0.column = Some(from + before.chars().count() + 1);
        problem.0.excerpt = (before.to_owned(), after.to_owned());
        problem
    }
}

impl Deref for Problem {
    type Target = ProblemDetails;

    fn deref(&self) -> &ProblemDetails {
        &self.0
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.file.is_empty() {
            write!(f, "{}: ", self.position())?;
        }
        f.write_str(&self.message)?;
        for hint in &self.hints {
            write!(f, " ({hint})")?;
        }
        Ok(())
    }
}

impl std::error::Error for Problem {}

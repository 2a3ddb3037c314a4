//! Errors about one field of an object, in the server's words.
//!
//! Upstream: `staging/src/k8s.io/apimachinery/pkg/util/validation/field`.

mod wording;

use crate::{Change, Features, Release, go};
use serde_json::Value;
use std::fmt;

/// Composite values are printed as JSON, no longer in Go's syntax. Case: `versions/corners-1-33`.
const VALUES_AS_JSON: Change = Change::since(Release::V1_34);
/// "may not be more than", no longer "must have at most". Case: `custom/validation-rules`.
const TOO_LONG_REWORDED: Change = Change::since(Release::V1_32);

const MOST_BYTES: usize = 4 << 20;
const FULL: &str = "too many errors: past kadmit's limit, the rest are not listed";

/// Where a field is. Paths live on the stack and cost nothing until an error prints one.
#[derive(Clone, Copy, Debug)]
pub struct Path<'a> {
    parent: Option<&'a Path<'a>>,
    name: &'a str,
    subscript: Subscript<'a>,
}

#[derive(Clone, Copy, Debug)]
enum Subscript<'a> {
    None,
    Index(usize),
    Key(&'a str),
}

impl<'a> Path<'a> {
    /// A path from its text, such as `spec` or `spec.template`.
    pub const fn new(name: &'a str) -> Self {
        Self { parent: None, name, subscript: Subscript::None }
    }

    /// `.name`, which may hold dots itself.
    pub fn child(&'a self, name: &'a str) -> Self {
        Self { parent: Some(self), name, subscript: Subscript::None }
    }

    /// `[index]`.
    pub fn index(&'a self, index: usize) -> Self {
        self.item("", index)
    }

    /// `[key]`.
    pub fn key(&'a self, key: &'a str) -> Self {
        self.entry("", key)
    }

    /// `.name[index]`.
    pub fn item(&'a self, name: &'a str, index: usize) -> Self {
        Self { subscript: Subscript::Index(index), ..self.child(name) }
    }

    /// `.name[key]`.
    pub fn entry(&'a self, name: &'a str, key: &'a str) -> Self {
        Self { subscript: Subscript::Key(key), ..self.child(name) }
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parent = self.parent.map(Path::to_string).unwrap_or_default();
        let dot = if parent.is_empty() || self.name.is_empty() { "" } else { "." };
        write!(f, "{parent}{dot}{}", self.name)?;
        match self.subscript {
            Subscript::None => Ok(()),
            Subscript::Index(index) => write!(f, "[{index}]"),
            Subscript::Key(key) => write!(f, "[{key}]"),
        }
    }
}

/// What is wrong with a field.
#[allow(missing_docs)]
#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    Required,
    Forbidden,
    /// Forbidden by one of the server's flags, and not by the API.
    ForbiddenByFlag,
    Invalid(BadValue),
    TypeInvalid(BadValue),
    NotSupported(BadValue),
    Duplicate(BadValue),
    NotFound(BadValue),
    /// With the most bytes allowed.
    TooLong(usize),
    /// With the number of items found, and the most allowed.
    TooMany(usize, usize),
    Internal,
}

/// The value that an error quotes.
#[derive(Clone, Debug, PartialEq)]
pub enum BadValue {
    /// None is printed.
    Omitted,
    /// A scalar, a list of strings or a map of strings.
    Json(Value),
    /// A value of a Go type, such as `core.Toleration` or `[]core.Capability`, which older releases name.
    Typed(&'static str, Value),
    /// Text that is printed as it is.
    Raw(String),
}

impl<T: Into<Value>> From<T> for BadValue {
    fn from(value: T) -> Self {
        Self::Json(value.into())
    }
}

impl BadValue {
    fn render(&self, features: &Features) -> Option<String> {
        Some(match self {
            Self::Omitted => return None,
            Self::Raw(text) => text.clone(),
            Self::Json(Value::String(text)) | Self::Typed(_, Value::String(text)) => go::quote(text),
            Self::Json(value) | Self::Typed(_, value) if features.has(VALUES_AS_JSON) => go::json(value),
            Self::Json(Value::Null) => go::quote("null"),
            Self::Json(value) => go::syntax(value),
            Self::Typed(name, Value::Null) if name.starts_with(['[', 'm']) => format!("{name}(nil)"),
            Self::Typed(_, Value::Null) => go::quote("null"),
            Self::Typed(name, value) => {
                let untyped = go::syntax(value);
                untyped.find('{').map_or(untyped.clone(), |brace| format!("{name}{}", &untyped[brace..]))
            }
        })
    }
}

/// One error about one field.
#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    /// The field's path.
    pub field: String,
    /// What is wrong.
    pub problem: Problem,
    /// The explanation, if any.
    pub detail: String,
}

impl Error {
    /// The `reason` of a cause in a `Status`.
    pub fn reason(&self) -> &'static str {
        match self.problem {
            Problem::Required => "FieldValueRequired",
            Problem::Forbidden | Problem::ForbiddenByFlag => "FieldValueForbidden",
            Problem::Invalid(_) => "FieldValueInvalid",
            Problem::TypeInvalid(_) => "FieldValueTypeInvalid",
            Problem::NotSupported(_) => "FieldValueNotSupported",
            Problem::Duplicate(_) => "FieldValueDuplicate",
            Problem::NotFound(_) => "FieldValueNotFound",
            Problem::TooLong(_) => "FieldValueTooLong",
            Problem::TooMany(..) => "FieldValueTooMany",
            Problem::Internal => "InternalError",
        }
    }

    /// The message without the field.
    pub fn body(&self, features: &Features) -> String {
        let value = match &self.problem {
            Problem::Invalid(value)
            | Problem::TypeInvalid(value)
            | Problem::NotSupported(value)
            | Problem::Duplicate(value)
            | Problem::NotFound(value) => value.render(features),
            Problem::TooLong(_) if !self.detail.is_empty() => None,
            Problem::TooLong(most) if features.has(TOO_LONG_REWORDED) => {
                Some(format!("may not be more than {most} bytes"))
            }
            Problem::TooLong(most) => Some(format!("must have at most {most} bytes")),
            Problem::TooMany(found, 1) if features.has(VALUES_AS_JSON) => {
                Some(format!("{found}: must have at most 1 item"))
            }
            Problem::TooMany(found, most) => Some(format!("{found}: must have at most {most} items")),
            Problem::Required | Problem::Forbidden | Problem::ForbiddenByFlag | Problem::Internal => None,
        };

        let mut parts = vec![self.opening_words().to_owned()];
        parts.extend(value);
        if !self.detail.is_empty() {
            parts.push(wording::in_release(&self.detail, features));
        }
        parts.join(": ")
    }

    /// The whole message.
    pub fn message(&self, features: &Features) -> String {
        self.with_field(&self.body(features))
    }

    /// The whole message, given its [`Self::body`].
    pub(crate) fn with_field(&self, body: &str) -> String {
        format!("{}: {body}", self.field)
    }

    fn opening_words(&self) -> &'static str {
        match self.problem {
            Problem::Required => "Required value",
            Problem::Forbidden | Problem::ForbiddenByFlag => "Forbidden",
            Problem::Invalid(_) | Problem::TypeInvalid(_) => "Invalid value",
            Problem::NotSupported(_) => "Unsupported value",
            Problem::Duplicate(_) => "Duplicate value",
            Problem::NotFound(_) => "Not found",
            Problem::TooLong(_) => "Too long",
            Problem::TooMany(..) => "Too many",
            Problem::Internal => "Internal error",
        }
    }
}

/// The errors found so far, in the order found.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Errors(pub Vec<Error>);

impl Errors {
    /// Adds an error of any sort.
    pub fn add(&mut self, at: impl fmt::Display, problem: Problem, detail: impl Into<String>) {
        if self.is_full() {
            return;
        }
        self.0.push(Error { field: at.to_string(), problem, detail: detail.into() });
        if self.is_full() {
            self.0.push(Error { field: "<nil>".to_owned(), problem: Problem::Internal, detail: FULL.to_owned() });
        }
    }

    /// Whether no more are taken. Each item of a list can repeat a long key, `enum` or message, so errors can be
    /// thousands of times the size of their object. The last stands for the size of all.
    pub fn is_full(&self) -> bool {
        let Some(last) = self.0.last() else { return false };
        last.detail == FULL || self.0.len() * (size_of::<Error>() + last.field.len() + last.detail.len()) > MOST_BYTES
    }

    /// `Required value`.
    pub fn required(&mut self, at: impl fmt::Display, detail: impl Into<String>) {
        self.add(at, Problem::Required, detail);
    }

    /// `Forbidden`.
    pub fn forbidden(&mut self, at: impl fmt::Display, detail: impl Into<String>) {
        self.add(at, Problem::Forbidden, detail);
    }

    /// `Invalid value`.
    pub fn invalid(&mut self, at: impl fmt::Display, value: impl Into<BadValue>, detail: impl Into<String>) {
        self.add(at, Problem::Invalid(value.into()), detail);
    }

    /// `Invalid value` once for each complaint, such as those of a check in [`crate::names`].
    pub fn invalid_each(&mut self, at: impl fmt::Display, value: impl Into<BadValue> + Clone, complaints: Vec<String>) {
        for complaint in complaints {
            self.invalid(&at, value.clone(), complaint);
        }
    }

    /// `Unsupported value`, with the values that are supported.
    pub fn not_supported(&mut self, at: impl fmt::Display, value: impl Into<BadValue>, supported: &[&str]) {
        let detail = if supported.is_empty() {
            String::new()
        } else {
            format!("supported values: {}", go::quote_all(supported))
        };
        self.add(at, Problem::NotSupported(value.into()), detail);
    }

    /// `Duplicate value`.
    pub fn duplicate(&mut self, at: impl fmt::Display, value: impl Into<BadValue>) {
        self.add(at, Problem::Duplicate(value.into()), "");
    }

    /// `Not found`.
    pub fn not_found(&mut self, at: impl fmt::Display, value: impl Into<BadValue>) {
        self.add(at, Problem::NotFound(value.into()), "");
    }

    /// Whether all is well.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// All the errors as one message.
    pub fn message(&self, features: &Features) -> String {
        go::aggregate(self.0.iter().map(|error| error.message(features)))
    }
}

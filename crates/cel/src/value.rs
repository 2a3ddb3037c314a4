//! The values that expressions compute. Those that come from an object only point into its JSON.

mod collections;
mod export;

pub(crate) use collections::{List, Map};

use crate::{
    Inquiry, Pattern, SchemaType,
    library::{Opaque, Timestamp, formats},
    types,
};
use serde_json::Value;
use std::{cmp::Ordering, fmt, ops::Deref, rc::Rc};

/// A value, or why there is none.
pub type EvalResult<'a> = Result<Val<'a>, Error>;

/// Why an expression has no value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// An ordinary error, which `||` and `&&` ignore if the other side decides.
    Failed(String),
    /// A function was given values of the wrong types.
    Mismatch,
    /// The expression ran for too long. Nothing ignores this.
    CostLimit,
}

impl<T: Into<String>> From<T> for Error {
    fn from(message: T) -> Self {
        Self::Failed(message.into())
    }
}

impl Error {
    /// A mismatch that names no function, as those of operators do not.
    pub(crate) fn no_overload() -> Self {
        Self::from(Self::Mismatch.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Failed(message) => message,
            Self::Mismatch => "no such overload",
            Self::CostLimit => "operation cancelled: actual cost limit exceeded",
        })
    }
}

/// A value. Cloning one copies nothing of any size.
#[allow(missing_docs)]
#[derive(Clone)]
pub enum Val<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Str(Text<'a>),
    Bytes(Rc<[u8]>),
    /// In nanoseconds.
    Duration(i64),
    Timestamp(Timestamp),
    /// Text that a schema calls a time, and that is none. Reading it is an error.
    BadTime(&'a str),
    List(List<'a>),
    Map(Map<'a>),
    Optional(Option<Rc<Val<'a>>>),
    Type(&'a str),
    Opaque(Rc<Opaque>),
    Inquiry(Rc<Inquiry<'a>>),
    /// A regular expression that was written as a literal, and so is compiled once.
    Pattern(&'a Pattern),
    /// An object whose fields [`crate::Activation::deferred`] computes when they are first read.
    Deferred,
}

/// A string, borrowed if it can be.
#[derive(Clone)]
pub enum Text<'a> {
    Borrowed(&'a str),
    Computed(Rc<str>),
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Borrowed(text) => text,
            Self::Computed(text) => text,
        }
    }
}

impl<'a> Val<'a> {
    /// JSON as it is.
    pub fn json(value: &'a Value) -> Self {
        Self::shaped(value, &SchemaType::Any)
    }

    /// JSON as a schema describes it.
    pub fn shaped(value: &'a Value, schema: &'a SchemaType) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(on) => Self::Bool(*on),
            Value::Number(number) => match number.as_i64() {
                Some(whole) if !matches!(schema, SchemaType::Double) => Self::Int(whole),
                _ => Self::Double(number.as_f64().unwrap_or_default()),
            },
            Value::String(text) => match schema {
                SchemaType::Bytes => formats::base64(text).map(|bytes| Self::Bytes(bytes.into())),
                SchemaType::Duration => formats::duration(text).map(Self::Duration),
                SchemaType::Timestamp => {
                    Some(Timestamp::of_date_or_time(text).map_or(Self::BadTime(text), Self::Timestamp))
                }
                _ => None,
            }
            .unwrap_or(Self::Str(Text::Borrowed(text))),
            Value::Array(items) => Self::List(List::Json(items, schema)),
            Value::Object(entries) => Self::Map(Map::Json(entries, schema)),
        }
    }

    /// That value, or none.
    pub fn optional(value: Option<Self>) -> Self {
        Self::Optional(value.map(Rc::new))
    }

    /// The text, if this is a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    /// Whether this is `true`.
    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    pub(crate) fn text(text: impl AsRef<str>) -> Self {
        Self::Str(Text::Computed(text.as_ref().into()))
    }

    pub(crate) fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(List::new(items.into_iter().collect()))
    }

    pub(crate) fn count(count: usize) -> Self {
        Self::Int(count as i64)
    }

    pub(crate) fn type_name(&self) -> &'a str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Uint(_) => "uint",
            Self::Double(_) => "double",
            Self::Str(_) | Self::Pattern(_) => "string",
            Self::Bytes(_) => "bytes",
            Self::Duration(_) => types::DURATION,
            Self::Timestamp(_) | Self::BadTime(_) => types::TIMESTAMP,
            Self::List(_) => types::LIST,
            Self::Map(map) => map.object_name().unwrap_or(types::MAP),
            Self::Optional(_) => types::OPTIONAL,
            Self::Type(_) => types::TYPE,
            Self::Opaque(opaque) => opaque.type_name(),
            Self::Inquiry(inquiry) => inquiry.type_name(),
            Self::Deferred => "kubernetes.variables",
        }
    }

    /// What `size` says, for the values that have one.
    pub(crate) fn size(&self) -> Option<usize> {
        match self {
            Self::Str(text) => Some(text.chars().count()),
            Self::Pattern(pattern) => Some(pattern.source().chars().count()),
            Self::Bytes(bytes) => Some(bytes.len()),
            Self::List(list) => Some(list.len()),
            Self::Map(map) => Some(map.len()),
            _ => None,
        }
    }

    /// Roughly the bytes that it takes, where parts that it holds twice count twice.
    pub(crate) fn weight(&self) -> usize {
        match self {
            Self::Str(text) => size_of::<Self>() + text.len(),
            Self::Bytes(bytes) => size_of::<Self>() + bytes.len(),
            Self::List(list) => list.weight(),
            Self::Map(map) => map.weight(),
            Self::Optional(Some(value)) => value.weight(),
            _ => size_of::<Self>(),
        }
    }

    /// The order of two values, if they have one. Numbers of different types do.
    pub(crate) fn order(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => Some(a.cmp(b)),
            (Self::Int(a), Self::Int(b)) | (Self::Duration(a), Self::Duration(b)) => Some(a.cmp(b)),
            (Self::Uint(a), Self::Uint(b)) => Some(a.cmp(b)),
            (Self::Int(a), Self::Uint(b)) => Some(i128::from(*a).cmp(&i128::from(*b))),
            (Self::Uint(a), Self::Int(b)) => Some(i128::from(*a).cmp(&i128::from(*b))),
            (Self::Str(a), Self::Str(b)) => Some(str::cmp(a, b)),
            (Self::Bytes(a), Self::Bytes(b)) => Some(a.cmp(b)),
            (Self::Timestamp(a), Self::Timestamp(b)) => Some(a.nanos().cmp(&b.nanos())),
            _ => self.as_double()?.partial_cmp(&other.as_double()?),
        }
    }

    pub(crate) fn as_double(&self) -> Option<f64> {
        match *self {
            Self::Int(number) => Some(number as f64),
            Self::Uint(number) => Some(number as f64),
            Self::Double(number) => Some(number),
            _ => None,
        }
    }
}

impl PartialEq for Val<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Str(a), Self::Str(b)) => **a == **b,
            (Self::Null, Self::Null) => true,
            (Self::List(a), Self::List(b)) => a == b,
            (Self::Map(a), Self::Map(b)) => a == b,
            (Self::Optional(a), Self::Optional(b)) => a == b,
            (Self::Type(a), Self::Type(b)) => a == b,
            (Self::Opaque(a), Self::Opaque(b)) => a == b,
            _ => self.order(other) == Some(Ordering::Equal),
        }
    }
}

impl From<bool> for Val<'_> {
    fn from(on: bool) -> Self {
        Self::Bool(on)
    }
}

impl<'a> From<&'a str> for Val<'a> {
    fn from(text: &'a str) -> Self {
        Self::Str(Text::Borrowed(text))
    }
}

impl From<Opaque> for Val<'_> {
    fn from(opaque: Opaque) -> Self {
        Self::Opaque(Rc::new(opaque))
    }
}

//! How a custom resource's schema makes its JSON look to an expression.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/cel/common`.

use crate::{Type, types::DURATION};
use std::{borrow::Cow, collections::BTreeMap};

const RESERVED: [&str; 21] = [
    "true",
    "false",
    "null",
    "in",
    "as",
    "break",
    "const",
    "continue",
    "else",
    "for",
    "function",
    "if",
    "import",
    "let",
    "loop",
    "package",
    "namespace",
    "return",
    "var",
    "void",
    "while",
];
const ESCAPES: [(&str, &str); 4] = [("__", "__underscores__"), (".", "__dot__"), ("-", "__dash__"), ("/", "__slash__")];

/// What a JSON value stands for.
#[allow(missing_docs)]
#[derive(Clone, Debug)]
pub enum SchemaType {
    /// Whatever the JSON is.
    Any,
    /// The same, in a constant of the expression itself.
    Literal,
    Bool,
    Int,
    Double,
    String,
    /// Base64 text.
    Bytes,
    Duration,
    /// A date, with or without a time.
    Timestamp,
    List(Box<SchemaType>, ListKind),
    Map(Box<SchemaType>),
    /// With its properties under their names in JSON.
    Object(BTreeMap<String, SchemaType>),
}

/// `x-kubernetes-list-type`, which decides how lists are compared and joined.
#[allow(missing_docs)]
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ListKind {
    #[default]
    Atomic,
    Set,
    /// With the keys.
    Map(Vec<String>),
}

impl SchemaType {
    /// The static type, whose objects are named by their path from `name`.
    pub fn to_type(&self, name: &str) -> Type {
        match self {
            Self::Any | Self::Literal => Type::Dyn,
            Self::Bool => Type::Bool,
            Self::Int => Type::Int,
            Self::Double => Type::Double,
            Self::String => Type::String,
            Self::Bytes => Type::Bytes,
            Self::Duration => Type::Opaque(DURATION),
            Self::Timestamp => Type::TIMESTAMP,
            Self::List(item, _) => Type::list(item.to_type(&format!("{name}.@idx"))),
            Self::Map(value) => Type::map(Type::String, value.to_type(&format!("{name}.@elem"))),
            Self::Object(properties) => {
                let mut fields = Vec::new();
                for (property, schema) in properties {
                    let of = schema.to_type(&format!("{name}.{property}"));
                    for spelling in spellings(property) {
                        fields.push((spelling, of.clone()));
                    }
                }
                Type::object(name, fields)
            }
        }
    }

    /// The schema of an item, or of the value under a key.
    pub(crate) fn inner(&self, key: &str) -> &Self {
        match self {
            Self::List(inner, _) | Self::Map(inner) => inner,
            Self::Object(properties) => properties.get(key).unwrap_or(&Self::Any),
            Self::Literal => self,
            _ => &Self::Any,
        }
    }
}

/// Whether an expression can use the name as it is.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|letter: char| !letter.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        && !RESERVED.contains(&name)
}

/// The names by which an expression can select a property of an object that has a schema. The first is the
pub fn spellings(property: &str) -> Vec<String> {
    let mut escaped = property.to_owned();
    for (plain, escape) in ESCAPES {
        escaped = escaped.replace(plain, escape);
    }
    if RESERVED.contains(&property) { vec![format!("__{property}__"), escaped] } else { vec![escaped] }
}

/// The name in JSON of the property that an expression calls `field`.
pub(crate) fn unescape(field: &str) -> Cow<'_, str> {
    if !field.contains("__") {
        return field.into();
    }
    match field.strip_prefix("__").and_then(|rest| rest.strip_suffix("__")) {
        Some(word) if RESERVED.contains(&word) => word.into(),
        _ => ESCAPES.iter().rev().fold(field.to_owned(), |name, (plain, escaped)| name.replace(escaped, plain)).into(),
    }
}

//! The types that the checker knows.

use kadmit_api::go;
use std::{collections::BTreeMap, fmt, sync::Arc};

/// The static type of an expression.
#[allow(missing_docs)]
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// Anything: it is checked when it runs.
    Dyn,
    /// Of an expression that did not check. It suits every use, so that one mistake is reported once.
    Error,
    Null,
    Bool,
    Int,
    Uint,
    Double,
    String,
    Bytes,
    /// A library's type, such as `kubernetes.Quantity`, or a duration or timestamp.
    Opaque(&'static str),
    /// `list`, `map`, `optional_type` or `type`, with its parameters.
    Generic(&'static str, Arc<[Type]>),
    Object(Arc<Object>),
    /// A type that is yet to be inferred.
    Unknown(usize),
}

/// A type with named fields. Two are the same if their names are.
#[derive(Debug)]
pub struct Object {
    name: String,
    /// None if any field is allowed.
    fields: Option<BTreeMap<String, Type>>,
}

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Object {
    pub(crate) fn field(&self, name: &str) -> Option<Type> {
        self.fields.as_ref().map_or(Some(Type::Dyn), |fields| fields.get(name).cloned())
    }
}

pub(crate) const LIST: &str = "list";
pub(crate) const MAP: &str = "map";
pub(crate) const OPTIONAL: &str = "optional_type";
pub(crate) const TYPE: &str = "type";
/// A scalar that may be null.
pub(crate) const WRAPPER: &str = "wrapper";
pub(crate) const ANY: &str = "google.protobuf.Any";
pub(crate) const EMPTY: &str = "google.protobuf.Empty";
pub(crate) const DURATION: &str = "google.protobuf.Duration";
pub(crate) const TIMESTAMP: &str = "google.protobuf.Timestamp";

const QUANTITY: &str = "kubernetes.Quantity";
const AUTHORIZER: &str = "kubernetes.authorization.Authorizer";
const RESOURCE_CHECK: &str = "kubernetes.authorization.ResourceCheck";

/// The libraries' types, which signatures call by the last word of their names.
const OPAQUE: [&str; 15] = [
    DURATION,
    TIMESTAMP,
    "kubernetes.URL",
    QUANTITY,
    "kubernetes.Semver",
    "kubernetes.NamedFormat",
    "net.IP",
    "net.CIDR",
    AUTHORIZER,
    "kubernetes.authorization.PathCheck",
    "kubernetes.authorization.GroupCheck",
    RESOURCE_CHECK,
    "kubernetes.authorization.Decision",
    ANY,
    EMPTY,
];

impl Type {
    /// A point in time.
    pub const TIMESTAMP: Self = Self::Opaque(TIMESTAMP);
    /// A length of time.
    pub const DURATION: Self = Self::Opaque(DURATION);
    /// Of a device's attribute. It suits every use, as `dyn` does, but cannot be the range of a comprehension.
    pub const ANY: Self = Self::Opaque(ANY);
    /// An amount of a resource.
    pub const QUANTITY: Self = Self::Opaque(QUANTITY);
    /// Of `authorizer`.
    pub const AUTHORIZER: Self = Self::Opaque(AUTHORIZER);
    /// Of `authorizer.requestResource`.
    pub const RESOURCE_CHECK: Self = Self::Opaque(RESOURCE_CHECK);

    /// A list of that.
    pub fn list(item: Self) -> Self {
        Self::Generic(LIST, [item].into())
    }

    /// A map from the one to the other.
    pub fn map(key: Self, value: Self) -> Self {
        Self::Generic(MAP, [key, value].into())
    }

    /// That, or nothing.
    pub fn optional(value: Self) -> Self {
        Self::Generic(OPTIONAL, [value].into())
    }

    /// An object with those fields and no others.
    pub fn object(name: &str, fields: impl IntoIterator<Item = (impl Into<String>, Self)>) -> Self {
        let fields = fields.into_iter().map(|(name, of)| (name.into(), of)).collect();
        Self::Object(Arc::new(Object { name: name.to_owned(), fields: Some(fields) }))
    }

    /// An object with any fields, as `Object` and `Object.spec` are in a mutation.
    pub fn open_object(name: &str) -> Self {
        Self::Object(Arc::new(Object { name: name.to_owned(), fields: None }))
    }

    /// One operation of a mutation's JSON patch.
    pub fn json_patch() -> Self {
        Self::object(
            "JSONPatch",
            [("op", Self::String), ("path", Self::String), ("from", Self::String), ("value", Self::Dyn)],
        )
    }

    /// What a policy's variable keeps of its expression's type: objects, optionals and libraries' types become `dyn`.
    pub fn of_variable(&self) -> Self {
        match self {
            Self::Generic(name @ (LIST | MAP), parts) => {
                Self::Generic(name, parts.iter().map(Self::of_variable).collect())
            }
            Self::Opaque(DURATION | TIMESTAMP) => self.clone(),
            Self::Generic(..) | Self::Opaque(_) | Self::Object(_) => Self::Dyn,
            _ => self.clone(),
        }
    }

    /// The name that values of this type have when they run.
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Dyn | Self::Unknown(_) => "dyn",
            Self::Error => "!error!",
            Self::Null => "null_type",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Uint => "uint",
            Self::Double => "double",
            Self::String => "string",
            Self::Bytes => "bytes",
            Self::Opaque(name) | Self::Generic(name, _) => name,
            Self::Object(object) => &object.name,
        }
    }

    /// The type as the checker's errors have it, where three names are shorter.
    pub(crate) fn brief(&self) -> String {
        match self {
            Self::Null => "null".to_owned(),
            Self::Opaque(ANY) => "any".to_owned(),
            Self::Opaque(DURATION) => "duration".to_owned(),
            Self::Opaque(TIMESTAMP) => "timestamp".to_owned(),
            Self::Generic(name, parts) => format!("{name}({})", go::join(parts.iter().map(Self::brief), ", ")),
            _ => self.name().to_owned(),
        }
    }

    /// The parameters, if this is that generic type.
    pub(crate) fn parts(&self, generic: &str) -> Option<&[Self]> {
        match self {
            Self::Generic(name, parts) if *name == generic => Some(parts),
            _ => None,
        }
    }

    /// Reads one type of a signature: `int`, `[A]`, `{A:B}`, `?A`, `#A` for a type, or `Quantity`. The letters stand
    /// for the unknowns from `first_unknown` on.
    pub(crate) fn read(word: &str, first_unknown: usize) -> Self {
        let read = |word| Self::read(word, first_unknown);
        match word.split_at(1) {
            ("A", "") => Self::Unknown(first_unknown),
            ("B", "") => Self::Unknown(first_unknown + 1),
            ("?", rest) => Self::optional(read(rest)),
            ("#", rest) => Self::Generic(TYPE, [read(rest)].into()),
            ("[", rest) => Self::list(read(&rest[..rest.len() - 1])),
            ("{", rest) => Self::Generic(MAP, rest[..rest.len() - 1].split(':').map(read).collect()),
            _ => [Self::Bool, Self::Int, Self::String, Self::Uint, Self::Double, Self::Bytes, Self::Dyn, Self::Null]
                .into_iter()
                .chain(OPAQUE.map(Self::Opaque))
                .find(|known| known.name().rsplit('.').next() == Some(word))
                .expect("signatures name only known types"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Generic(name, parts) => write!(f, "{name}({})", go::join(parts.iter(), ", ")),
            _ => f.write_str(self.name()),
        }
    }
}

//! What decoding can find wrong, and where.

use crate::{
    Change, Release,
    schema::{Field, FieldType, Struct},
};
use serde::Serialize;
use serde_json::{Number, Value};
use std::fmt;

/// A field's path names the embedded structs on the way. Case: `versions/v1-35-changes`.
const NAMES_EMBEDDED_STRUCTS: Change = Change::since(Release::V1_35);

/// The way from the top of a JSON value to a place inside it. It prints as `spec.containers[0].name`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Location(pub Vec<Step>);

/// One step of a [`Location`].
#[allow(missing_docs)]
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(untagged)]
pub enum Step {
    Key(String),
    Index(usize),
}

impl Location {
    /// Reads a path as field errors write it: `spec.containers[0].resources.limits[example.com/gpu]`.
    pub fn parse(path: &str) -> Self {
        let mut steps = Vec::new();
        let mut rest = path;
        while !rest.is_empty() {
            if let Some((subscript, after)) = rest.strip_prefix('[').and_then(|inside| inside.split_once(']')) {
                steps.push(subscript.parse().map_or_else(|_| Step::Key(subscript.to_owned()), Step::Index));
                rest = after;
                continue;
            }
            let name = rest.strip_prefix(['.', '[']).unwrap_or(rest);
            let (name, after) = name.split_at(name.find(['.', '[']).unwrap_or(name.len()));
            if !name.is_empty() {
                steps.push(Step::Key(name.to_owned()));
            }
            rest = after;
        }
        Self(steps)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (place, step) in self.0.iter().enumerate() {
            match step {
                Step::Key(key) if place == 0 => f.write_str(key)?,
                Step::Key(key) => write!(f, ".{key}")?,
                Step::Index(index) => write!(f, "[{index}]")?,
            }
        }
        Ok(())
    }
}

/// A value that Go would not decode. It prints as Go's JSON decoder words it.
#[derive(Debug)]
pub struct DecodeError {
    /// Where the value is.
    pub at: Location,
    /// What is wrong with it.
    pub kind: DecodeErrorKind,
    /// What belongs there.
    pub wanted: FieldType,
    /// Go's name for that.
    pub go_type: String,
    /// Go's name for the field, such as `EnvVar.spec.containers.env.value`.
    go_field: String,
}

/// What is wrong with a value.
#[derive(Debug)]
pub enum DecodeErrorKind {
    /// This JSON is of another type.
    WrongType(Value),
    /// This number is too large, or not whole.
    WrongNumber(Number),
    /// The base64 goes wrong at this byte.
    NotBase64(usize),
    /// A quantity or a time does not parse, for this reason.
    Unreadable(String),
}

impl DecodeError {
    pub(super) fn new(
        kind: DecodeErrorKind,
        wanted: FieldType,
        trail: &[(&Struct, &Field)],
        depth: usize,
        release: Release,
    ) -> Self {
        let mut path = String::new();
        for (_, field) in trail {
            let embedded_in = if NAMES_EMBEDDED_STRUCTS.is_in(release) { field.embedded_in } else { "" };
            path += &format!(".{embedded_in}{}", field.name);
        }
        let mut go_field = String::new();
        let mut named = None;
        if let Some((owner, field)) = trail.last() {
            go_field = format!("{}{path}", owner.short_name());
            named = Some(field.go_type);
        }
        for _ in 0..depth {
            named = named.and_then(element);
        }
        let go_type = match (wanted, named) {
            (FieldType::IntOrString, _) => "int32".to_owned(),
            (FieldType::Time | FieldType::MicroTime, _) => "string".to_owned(),
            (_, Some(named)) if !named.is_empty() => named.to_owned(),
            _ => plain_name(wanted),
        };
        Self { at: Location::default(), kind, wanted, go_type, go_field }
    }

    /// An annotation that stands for a field cannot be read, for that reason.
    pub fn in_annotations(why: String) -> Self {
        let error = Self::new(DecodeErrorKind::Unreadable(why), FieldType::String, &[], 0, Release::NEWEST);
        Self { at: Location::parse("metadata.annotations"), ..error }
    }

    /// A value of a custom resource that the server cannot read, with the whole of its complaint.
    pub fn unreadable(at: Location, why: String) -> Self {
        Self { at, ..Self::new(DecodeErrorKind::Unreadable(why), FieldType::Any, &[], 0, Release::NEWEST) }
    }

    /// The same error, as Go words it when the value is decoded by itself.
    pub fn out_of_context(self) -> Self {
        Self { go_field: String::new(), ..self }
    }

    /// Go's converter, unlike its JSON decoder, cuts a whole number down to 32 bits. If this error is about one, that
    /// mends it in the object.
    pub fn wrap_around(&self, object: &mut Value) -> bool {
        let (DecodeErrorKind::WrongNumber(number), FieldType::Int32) = (&self.kind, self.wanted) else { return false };
        let place = self.at.0.iter().try_fold(object, |value, step| match step {
            Step::Key(key) => value.get_mut(key),
            Step::Index(index) => value.get_mut(index),
        });
        let (Some(place), Some(number)) = (place, number.as_i64()) else { return false };
        *place = (number as i32).into();
        true
    }

    /// Whether Go stops here. Otherwise it goes on, and reports this error only if it is the first and none stops it.
    pub fn is_fatal(&self) -> bool {
        matches!(self.wanted, FieldType::Quantity | FieldType::IntOrString | FieldType::Time | FieldType::MicroTime)
    }
}

fn element(collection: &str) -> Option<&str> {
    if let Some(item) = collection.strip_prefix("[]") {
        return Some(item);
    }
    let (_key, value) = collection.strip_prefix("map[")?.split_once(']')?;
    Some(value)
}

fn plain_name(shape: FieldType) -> String {
    match shape {
        FieldType::List(item) => format!("[]{}", plain_name(*item)),
        FieldType::Map(item) => format!("map[string]{}", plain_name(*item)),
        FieldType::Struct(schema) => schema.name.rsplit('/').next().unwrap_or_default().to_owned(),
        FieldType::Bytes => "[]uint8".to_owned(),
        _ => format!("{shape:?}").to_lowercase(),
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let found = match &self.kind {
            DecodeErrorKind::Unreadable(why) => return f.write_str(why),
            DecodeErrorKind::NotBase64(at) => return write!(f, "illegal base64 data at input byte {at}"),
            DecodeErrorKind::WrongNumber(number) => &format!("number {number}"),
            DecodeErrorKind::WrongType(Value::Bool(_)) => "bool",
            DecodeErrorKind::WrongType(Value::Number(_)) => "number",
            DecodeErrorKind::WrongType(Value::Array(_)) => "array",
            DecodeErrorKind::WrongType(Value::Object(_)) => "object",
            DecodeErrorKind::WrongType(_) => "string",
        };
        let target =
            if self.go_field.is_empty() { "value".to_owned() } else { format!("struct field {}", self.go_field) };
        write!(f, "json: cannot unmarshal {found} into Go {target} of type {}", self.go_type)
    }
}

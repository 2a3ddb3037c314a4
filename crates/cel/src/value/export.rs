//! Values on their way out of an expression: as JSON for a patch, and as text for a message.

use super::{List, Map};
use crate::{Shape, Val, library::formats};
use base64::{Engine, engine::general_purpose::STANDARD};
use kadmit_api::go;
use serde_json::Value;
use std::fmt;

impl Val<'_> {
    /// The value as JSON, or why it has no such form.
    pub fn to_json(&self) -> Result<Value, String> {
        Ok(match self {
            Self::Null => Value::Null,
            Self::Bool(on) => (*on).into(),
            Self::Int(number) => (*number).into(),
            Self::Uint(number) => (*number).into(),
            Self::Double(number) if number.fract() == 0.0 && number.abs() < 1e15 => (*number as i64).into(),
            Self::Double(number) => (*number).into(),
            Self::Str(_) | Self::Duration(_) | Self::Timestamp(_) => self.to_string().into(),
            Self::Bytes(bytes) => STANDARD.encode(bytes).into(),
            Self::List(List::Json(items, _)) => (*items).into(),
            Self::Map(Map::Json(entries, _)) => (*entries).clone().into(),
            Self::List(list) => list.iter().map(|item| item.to_json()).collect::<Result<_, _>>()?,
            Self::Map(map) => {
                let entry = |(key, value): (Val, Val)| match key.as_str() {
                    Some(key) => Ok((key.to_owned(), value.to_json()?)),
                    None => Err(format!("map key {key} is of type {}, not string", key.type_name())),
                };
                Value::Object(map.iter().map(entry).collect::<Result<_, _>>()?)
            }
            Self::Optional(Some(value)) => value.to_json()?,
            Self::Optional(None) => return Err("optional.none() dereference".to_owned()),
            _ => return Err(format!("type conversion error from '{}' to JSON", self.type_name())),
        })
    }

    /// The value as an ApplyConfiguration. Below each initializer the server converts only one level of lists and maps,
    /// and takes null for zero. What it leaves unconverted fits no schema, and is given as the text that its error quotes.
    pub fn to_configuration(&self) -> Result<Value, String> {
        let is_object = self.is_object();
        let inner = |value: Self| {
            if value.is_literal() && !is_object { Ok(value.sketch().into()) } else { value.to_configuration() }
        };
        match self {
            Self::Null => Ok(0.into()),
            Self::List(list) if self.is_literal() => list.iter().map(inner).collect(),
            Self::Map(map) if self.is_literal() || is_object => {
                map.iter().map(|(key, value)| Ok((key.to_string(), inner(value)?))).collect()
            }
            _ => self.to_json(),
        }
    }

    fn is_object(&self) -> bool {
        matches!(self, Self::Map(map) if map.object_name().is_some())
    }

    /// Whether it is a plain list or map that the expression made.
    fn is_literal(&self) -> bool {
        match self {
            Self::List(List::Json(_, shape)) | Self::Map(Map::Json(_, shape)) => matches!(shape, Shape::Literal),
            Self::List(_) | Self::Map(_) => !self.is_object(),
            _ => false,
        }
    }

    fn sketch(&self) -> String {
        match self {
            Self::List(list) => format!("[{}]", go::join(list.iter().map(|item| item.sketch()), ", ")),
            Self::Map(map) => {
                format!("{{{}}}", go::join(map.iter().map(|(key, it)| format!("{key}: {}", it.sketch())), ", "))
            }
            _ => self.to_string(),
        }
    }

    /// A complaint for each initializer inside this one whose type is not named after the field that holds it.
    pub fn misnamed_objects(&self) -> Vec<String> {
        let mut complaints = Vec::new();
        if self.is_object() {
            self.find_misnamed(self.type_name(), &mut complaints);
        }
        complaints
    }

    /// Whether this is a list or a plain map with an initializer in it.
    pub fn holds_objects(&self) -> bool {
        let is_or_holds = |inner: Self| inner.is_object() || inner.holds_objects();
        match self {
            Self::List(list @ List::Built(..)) => list.iter().any(is_or_holds),
            Self::Map(map @ Map::Built(_)) => {
                map.object_name().is_none() && map.iter().any(|entry| is_or_holds(entry.1))
            }
            _ => false,
        }
    }

    /// The items, if this is a list.
    pub fn items(&self) -> Vec<Self> {
        if let Self::List(list) = self { list.iter().collect() } else { Vec::new() }
    }

    /// A field, if this is a map or object that has it.
    pub fn field(&self, name: &str) -> Option<Self> {
        if let Self::Map(map) = self { map.field(name) } else { None }
    }

    fn find_misnamed(&self, path: &str, complaints: &mut Vec<String>) {
        match self {
            Self::List(list @ List::Built(..)) => list.iter().for_each(|item| item.find_misnamed(path, complaints)),
            Self::Map(map @ Map::Built(_)) => {
                if let Some(name) = map.object_name().filter(|name| *name != path) {
                    complaints.push(format!(
                        "unexpected type name {}, expected {}, which matches field name path from root Object type",
                        go::quote(name),
                        go::quote(path)
                    ));
                }
                map.iter().for_each(|(key, value)| value.find_misnamed(&format!("{path}.{key}"), complaints));
            }
            _ => {}
        }
    }
}

/// What `string()` gives for a scalar; anything else prints as its type.
impl fmt::Display for Val<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(on) => on.fmt(f),
            Self::Int(number) => number.fmt(f),
            Self::Uint(number) => number.fmt(f),
            Self::Double(number) => f.write_str(&formats::float(*number)),
            Self::Str(text) => f.write_str(text),
            Self::Bytes(bytes) => String::from_utf8_lossy(bytes).fmt(f),
            Self::Duration(nanos) => {
                write!(f, "{}s", (nanos / 1_000_000_000) as f64 + (nanos % 1_000_000_000) as f64 / 1e9)
            }
            Self::Timestamp(time) => time.fmt(f),
            Self::Type(name) => f.write_str(name),
            _ => f.write_str(self.type_name()),
        }
    }
}

//! Values on their way out of an expression: as JSON for a patch, and as text for a message.

use super::{List, Map};
use crate::{SchemaType, Val, library::formats};
use base64::{Engine, engine::general_purpose::STANDARD};
use kadmit_api::go::{self, Foreign};
use serde_json::Value;
use std::fmt;

/// Protobuf's JSON writes a larger whole number as a string.
const MAX_EXACT: u64 = (1 << 53) - 1;

impl Val<'_> {
    /// The value as JSON, by protobuf's rules, or why it has no such form.
    pub fn to_json(&self) -> Result<Value, String> {
        Ok(match self {
            Self::Null => Value::Null,
            Self::Bool(on) => (*on).into(),
            Self::Int(number) if number.unsigned_abs() <= MAX_EXACT => (*number).into(),
            Self::Uint(number) if *number <= MAX_EXACT => (*number).into(),
            Self::Double(number) if !number.is_finite() => {
                let cause = "json: error calling MarshalJSON for type *structpb.Value: proto";
                return Err(format!("{cause}: google.protobuf.Value.number_value: invalid {self} value"));
            }
            Self::Double(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => (*number as i64).into(),
            Self::Double(number) => (*number).into(),
            Self::Int(_) | Self::Uint(_) | Self::Str(_) | Self::Duration(_) | Self::Timestamp(_) => {
                self.to_string().into()
            }
            Self::Bytes(bytes) => STANDARD.encode(bytes).into(),
            Self::List(list) => list.iter().map(|item| item.to_json()).collect::<Result<_, _>>()?,
            Self::Map(map) => {
                let entry = |(key, value): (Self, Self)| match key.as_str() {
                    Some(key) => Ok((key.to_owned(), value.to_json()?)),
                    None => Err(format!("unsupported type conversion from '{}' to string", key.type_name())),
                };
                Value::Object(map.iter().map(entry).collect::<Result<_, _>>()?)
            }
            Self::Optional(Some(value)) => value.to_json()?,
            Self::Optional(None) => return Err("optional.none() dereference".to_owned()),
            Self::Type(_) => return Err("type conversion not supported for 'type'".to_owned()),
            _ => {
                let name = self.type_name().rsplit('.').next().unwrap_or_default().trim_start_matches("Named");
                return Err(format!("type conversion error from '{name}' to '*structpb.Value'"));
            }
        })
    }

    /// The value as an ApplyConfiguration. Below each initializer the server converts only one level of lists and maps.
    /// What it leaves unconverted, and what JSON has no type for, is [`Foreign`].
    pub fn to_configuration(&self) -> Result<Value, String> {
        let foreign = |type_name: &str, plain: String, syntax: String| {
            Value::from(Foreign { type_name: type_name.to_owned(), plain, syntax })
        };
        let inner = |value: Self| {
            if value.is_literal() && !self.is_object() {
                let type_name = if let Self::List(_) = value { "[]ref.Val" } else { "map[ref.Val]ref.Val" };
                return Ok(foreign(type_name, value.sketch(), format!("{type_name}{}", value.sketch())));
            }
            value.to_configuration()
        };
        Ok(match self {
            Self::List(List::Json(items, _)) if !self.is_literal() => (*items).into(),
            Self::Map(Map::Json(entries, _)) if !self.is_literal() => (*entries).clone().into(),
            Self::List(list) => list.iter().map(inner).collect::<Result<_, _>>()?,
            Self::Map(map) => {
                let entry = |(key, value): (Self, Self)| match key.as_str() {
                    Some(key) => Ok((key.to_owned(), inner(value)?)),
                    None => Err(format!("map key {key} is of type {}, not string", key.type_name())),
                };
                Value::Object(map.iter().map(entry).collect::<Result<_, String>>()?)
            }
            Self::Int(number) => (*number).into(),
            Self::Type(name) => (*name).into(),
            Self::Optional(None) => Value::Null,
            Self::Optional(Some(value)) => value.to_configuration()?,
            Self::Bool(_) | Self::Double(_) | Self::Str(_) => self.to_json()?,
            Self::Null => foreign("structpb.NullValue", "NULL_VALUE".to_owned(), "0".to_owned()),
            Self::Uint(number) => foreign("uint64", number.to_string(), format!("{number:#x}")),
            Self::Bytes(bytes) => {
                let hexadecimal = go::join(bytes.iter().map(|byte| format!("{byte:#x}")), ", ");
                foreign("[]uint8", go::list(bytes.iter()), format!("[]uint8{{{hexadecimal}}}"))
            }
            Self::Duration(nanos) => foreign("time.Duration", self.to_string(), nanos.to_string()),
            _ => foreign(self.type_name(), self.to_string(), self.to_string()),
        })
    }

    /// Whether its JSON would take more than about that many bytes. A small value can refer to the object many times.
    pub fn is_larger_than(&self, bytes: usize) -> bool {
        self.room_left(bytes).is_none()
    }

    fn room_left(&self, room: usize) -> Option<usize> {
        let room = room.checked_sub(4)?;
        match self {
            Self::Str(text) => room.checked_sub(text.len()),
            Self::Bytes(bytes) => room.checked_sub(bytes.len()),
            Self::List(list) => list.iter().try_fold(room, |room, item| item.room_left(room)),
            Self::Map(map) => map.iter().try_fold(room, |room, (key, value)| value.room_left(key.room_left(room)?)),
            Self::Optional(Some(value)) => value.room_left(room),
            _ => Some(room),
        }
    }

    fn is_object(&self) -> bool {
        matches!(self, Self::Map(map) if map.object_name().is_some())
    }

    /// Whether it is a plain list or map that the expression made.
    fn is_literal(&self) -> bool {
        match self {
            Self::List(List::Json(_, schema)) | Self::Map(Map::Json(_, schema)) => {
                matches!(schema, SchemaType::Literal)
            }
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
                map.object_name().is_none() && map.iter().any(|(_, value)| is_or_holds(value))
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
            Self::List(list @ List::Built(..)) => {
                for item in list.iter() {
                    item.find_misnamed(path, complaints);
                }
            }
            Self::Map(map @ Map::Built(_)) => {
                if let Some(name) = map.object_name().filter(|name| *name != path) {
                    complaints.push(format!(
                        "unexpected type name {}, expected {}, which matches field name path from root Object type",
                        go::quote(name),
                        go::quote(path)
                    ));
                }
                for (key, value) in map.iter() {
                    value.find_misnamed(&format!("{path}.{key}"), complaints);
                }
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

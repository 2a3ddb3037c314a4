//! Reads a value as one of the format's types. `serde_json`'s own errors are only text, so this keeps the path to a
//! mistake, which gives its line, and the keys that would have been right.

use crate::read::{Node, Problem};
use kadmit_admission::flags::nearest;
use kadmit_api::{decode::Step, go};
use serde::{
    Deserializer,
    de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, MapAccess, SeqAccess, Visitor},
    forward_to_deserialize_any,
};
use serde_json::{Value, map};
use std::{fmt, iter::Enumerate, slice};

/// A longer string is not quoted in a message.
const LONGEST_QUOTED: usize = 40;

/// Reads the node, or names its first mistake.
pub(crate) fn parse<T: DeserializeOwned>(node: &Node) -> Result<T, Problem> {
    T::deserialize(ValueReader(&node.value)).map_err(|error| error.into_problem(node))
}

#[derive(Debug)]
struct FormatError {
    /// From the top of the node.
    path: Vec<Step>,
    kind: FormatErrorKind,
}

#[derive(Debug)]
enum FormatErrorKind {
    /// The value must be this, such as "a list".
    Wanted(String),
    /// The same, where a string would do.
    WantedString(String),
    UnknownKey {
        key: String,
        known: &'static [&'static str],
    },
    MissingKey(&'static str),
}

impl FormatError {
    fn new(kind: FormatErrorKind) -> Self {
        Self { path: Vec::new(), kind }
    }

    fn inside(mut self, step: Step) -> Self {
        self.path.insert(0, step);
        self
    }

    fn into_problem(self, node: &Node) -> Problem {
        let place = node.place.join(&self.path);
        let mut value = &node.value;
        for step in &self.path {
            value = match step {
                Step::Key(key) => &value[key],
                Step::Index(index) => &value[index],
            };
        }

        match self.kind {
            FormatErrorKind::WantedString(wanted) if value.is_boolean() || value.is_number() => {
                place.problem(format!("this must be {wanted}, not {value}")).hint("put it in quotes")
            }
            FormatErrorKind::Wanted(wanted) | FormatErrorKind::WantedString(wanted) => {
                place.problem(format!("this must be {wanted}, not {}", describe(value)))
            }
            FormatErrorKind::MissingKey(key) => place.problem(format!("the key `{key}` is missing")),
            FormatErrorKind::UnknownKey { key, known } => {
                let hint = match nearest(&key, known.iter().copied()) {
                    Some(near) => format!("did you mean `{near}`?"),
                    None => format!("the keys here are {}", known.join(", ")),
                };
                place.key(&key).problem(format!("unknown key `{key}`")).hint(hint)
            }
        }
    }
}

fn describe(value: &Value) -> String {
    match value {
        Value::Null => "empty".to_owned(),
        Value::Array(_) => "a list".to_owned(),
        Value::Object(_) => "a map".to_owned(),
        Value::String(text) if text.len() > LONGEST_QUOTED => "a string".to_owned(),
        scalar => scalar.to_string(),
    }
}

impl de::Error for FormatError {
    fn custom<T: fmt::Display>(wanted: T) -> Self {
        Self::new(FormatErrorKind::Wanted(wanted.to_string()))
    }

    fn invalid_type(_found: de::Unexpected, wanted: &dyn de::Expected) -> Self {
        Self::custom(wanted)
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self::new(FormatErrorKind::UnknownKey { key: key.to_owned(), known })
    }

    fn missing_field(key: &'static str) -> Self {
        Self::new(FormatErrorKind::MissingKey(key))
    }
}

impl fmt::Display for FormatError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

impl std::error::Error for FormatError {}

struct ValueReader<'a>(&'a Value);

impl<'de> Deserializer<'de> for ValueReader<'de> {
    type Error = FormatError;

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str bytes byte_buf unit unit_struct newtype_struct tuple
        tuple_struct identifier ignored_any
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FormatError> {
        match self.0 {
            Value::Null => visitor.visit_unit(),
            Value::Bool(boolean) => visitor.visit_bool(*boolean),
            Value::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(unsigned), _) => visitor.visit_u64(unsigned),
                (None, Some(signed)) => visitor.visit_i64(signed),
                (None, None) => visitor.visit_f64(number.as_f64().unwrap_or_default()),
            },
            Value::String(text) => visitor.visit_str(text),
            Value::Array(items) => visitor.visit_seq(ListReader(items.iter().enumerate())),
            Value::Object(entries) => visitor.visit_map(MapReader { entries: entries.iter(), current: None }),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FormatError> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FormatError> {
        self.deserialize_any(visitor).map_err(|mut error| {
            if error.path.is_empty()
                && let FormatErrorKind::Wanted(wanted) = error.kind
            {
                error.kind = FormatErrorKind::WantedString(wanted);
            }
            error
        })
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FormatError> {
        if self.0.is_array() { self.deserialize_any(visitor) } else { Err(de::Error::custom("a list")) }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FormatError> {
        if self.0.is_object() { self.deserialize_any(visitor) } else { Err(de::Error::custom("a map")) }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, FormatError> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        words: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, FormatError> {
        match self.0.as_str() {
            Some(word) if words.contains(&word) => visitor.visit_enum(word.into_deserializer()),
            _ => Err(de::Error::custom(go::join(words.iter().map(|word| format!("`{word}`")), " or "))),
        }
    }
}

struct ListReader<'a>(Enumerate<slice::Iter<'a, Value>>);

impl<'de> SeqAccess<'de> for ListReader<'de> {
    type Error = FormatError;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, FormatError> {
        let Some((index, item)) = self.0.next() else { return Ok(None) };
        seed.deserialize(ValueReader(item)).map(Some).map_err(|error| error.inside(Step::Index(index)))
    }
}

struct MapReader<'a> {
    entries: map::Iter<'a>,
    current: Option<(&'a String, &'a Value)>,
}

impl<'de> MapAccess<'de> for MapReader<'de> {
    type Error = FormatError;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, FormatError> {
        self.current = self.entries.next();
        let Some((key, _)) = self.current else { return Ok(None) };
        seed.deserialize(key.as_str().into_deserializer()).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, FormatError> {
        let (key, value) = self.current.expect("serde asks for a key before its value");
        seed.deserialize(ValueReader(value)).map_err(|error| error.inside(Step::Key(key.clone())))
    }
}

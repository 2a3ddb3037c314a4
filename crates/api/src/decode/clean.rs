//! Tells, without building a value, that decoding some JSON would find nothing to report. A large dump is checked so.

use super::leaf;
use crate::{
    Release,
    schema::{FieldType, Struct},
};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use std::fmt;

/// Whether the JSON surely has no wrong type, unknown field or repeated key. Whatever is unusual, such as a fraction,
/// an escape in a key or deep nesting, gives false, and is for a full reading to decide.
pub fn is_clean(json: &str, schema: &'static Struct, release: Release) -> bool {
    let expected = Expected { shape: FieldType::Struct(schema), release };
    expected.deserialize(&mut serde_json::Deserializer::from_str(json)).is_ok()
}

#[derive(Clone, Copy)]
struct Expected {
    shape: FieldType,
    release: Release,
}

impl Expected {
    fn leaf<E: Error>(self, mut value: Value) -> Result<(), E> {
        leaf::decode(&mut value, self.shape).map_err(|_| unclean())
    }
}

fn unclean<E: Error>() -> E {
    E::custom("it needs a full reading")
}

impl<'de> DeserializeSeed<'de> for Expected {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Expected {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value of the field's type")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<(), E> {
        self.leaf(value.into())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<(), E> {
        self.leaf(value.into())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<(), E> {
        self.leaf(value.into())
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<(), E> {
        match self.shape {
            FieldType::String | FieldType::Any => Ok(()),
            _ => self.leaf(value.into()),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let shape = match self.shape {
            FieldType::List(item) => *item,
            FieldType::Any => FieldType::Any,
            _ => return Err(unclean()),
        };
        while items.next_element_seed(Self { shape, ..self })?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        if !matches!(self.shape, FieldType::Struct(_) | FieldType::Map(_) | FieldType::Any) {
            return Err(unclean());
        }
        let mut keys: Vec<&str> = Vec::new();
        while let Some(key) = entries.next_key()? {
            keys.push(key);
            let shape = match self.shape {
                FieldType::Struct(schema) => schema.field(key, self.release).ok_or_else(unclean)?.shape,
                FieldType::Map(item) => *item,
                _ => FieldType::Any,
            };
            entries.next_value_seed(Self { shape, ..self })?;
        }
        keys.sort_unstable();
        if keys.windows(2).any(|pair| pair[0] == pair[1]) { Err(unclean()) } else { Ok(()) }
    }
}

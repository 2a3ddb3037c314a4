//! Builds a value from JSON within the nesting limit, and warns of each key that is written twice.

use super::{
    messages::{duplicate, too_deep},
    place::Place,
    problem::Problem,
    scalar,
    source::WARNING_LIMIT,
};
use kadmit_api::{decode::Step, go_json::NESTING_LIMIT};
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Deserializer, Map, Value, map};
use std::fmt;

/// Parses text whose syntax has been checked.
pub(super) fn parse(text: &str, place: &Place) -> Result<Value, Problem> {
    let mut deserializer = Deserializer::from_str(text);
    deserializer.disable_recursion_limit();
    let mut duplicates = Vec::new();
    let value = ValueBuilder { depth: 0, duplicates: &mut duplicates }.deserialize(&mut deserializer);
    for DuplicateKey { key, map_path } in duplicates {
        place.source().warn(|| place.join(&map_path).key(&key).problem(duplicate(&key)));
    }
    value.map_err(|error| place.problem(without_position(&error)))
}

pub(super) fn without_position(error: &serde_json::Error) -> String {
    let text = error.to_string();
    match text.rsplit_once(" at line ") {
        Some((cause, _)) => cause.to_owned(),
        None => text,
    }
}

struct DuplicateKey {
    key: String,
    /// It is filled in on the way out, so that JSON without duplicates costs no paths.
    map_path: Vec<Step>,
}

struct ValueBuilder<'a> {
    depth: usize,
    duplicates: &'a mut Vec<DuplicateKey>,
}

impl ValueBuilder<'_> {
    /// Reads an item of a list, or the value of an entry.
    fn child<T, E: de::Error>(
        &mut self,
        step: impl Fn() -> Step,
        read: impl FnOnce(ValueBuilder) -> Result<T, E>,
    ) -> Result<T, E> {
        if self.depth >= NESTING_LIMIT {
            return Err(E::custom(too_deep()));
        }
        let known = self.duplicates.len();
        let value = read(ValueBuilder { depth: self.depth + 1, duplicates: self.duplicates });
        for duplicate in &mut self.duplicates[known..] {
            duplicate.map_path.insert(0, step());
        }
        value
    }
}

impl<'de> DeserializeSeed<'de> for ValueBuilder<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ValueBuilder<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, boolean: bool) -> Result<Value, E> {
        Ok(boolean.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(scalar::number(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = self.child(|| Step::Index(items.len()), |child| list.next_element_seed(child))? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Value, A::Error> {
        let mut entries = Map::new();
        while let Some(key) = map.next_key::<String>()? {
            let value = self.child(|| Step::Key(key.clone()), |child| map.next_value_seed(child))?;
            match entries.entry(key) {
                map::Entry::Vacant(entry) => {
                    entry.insert(value);
                }
                map::Entry::Occupied(mut entry) => {
                    entry.insert(value);
                    if self.duplicates.len() <= WARNING_LIMIT {
                        self.duplicates.push(DuplicateKey { key: entry.key().clone(), map_path: Vec::new() });
                    }
                }
            }
        }
        Ok(Value::Object(entries))
    }
}

//! JSON, one document after another.

use super::{Document, Item, NESTING_LIMIT, Node, Place, Problem, Source, too_deep};
use kadmit_api::decode::Step;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Deserializer, Map, Value, value::RawValue};
use std::{fmt, ops::Range, sync::Arc};

pub(super) fn documents(source: &Arc<Source>, long: &str) -> Result<Vec<Document>, Problem> {
    let text = source.text();
    let range_of = |raw: &RawValue| -> Range<usize> {
        let start = raw.get().as_ptr().addr() - text.as_ptr().addr();
        start..start + raw.get().len()
    };
    let mut documents = Vec::new();
    let mut rest = text.trim_start();
    let mut deserializer = Deserializer::from_str(text);
    while !rest.is_empty() {
        let entries = de::Deserializer::deserialize_map(&mut deserializer, Entries { long });
        let (entries, items) = entries.map_err(|error| syntax_error(source, &error))?;
        // Only white space and brackets stand between the last value and the document's closing brace.
        let start = text.len() - rest.len();
        let values = entries.iter().map(|(_, raw)| raw).chain(items.iter().flatten());
        let last = values.map(|raw| range_of(raw).end).max().unwrap_or(start);
        let end = text[last..].find('}').map_or(text.len(), |at| last + at + 1);
        rest = text[end..].trim_start();

        let place = Place::new(source, start..end);
        let mut head = Map::new();
        for (key, raw) in entries {
            let value = value(raw.get(), &place.key(&key))?;
            if head.insert(key.clone(), value).is_some() {
                source.warn(|| place.key(&key).problem(super::duplicate(&key)));
            }
        }
        let items = items.map(|items| items.into_iter().map(|raw| Item::of_json(source, range_of(raw))).collect());
        documents.push(Document { head: Node { value: Value::Object(head), place }, items });
    }
    Ok(documents)
}

/// Parses text whose syntax has been checked.
pub(super) fn value(text: &str, place: &Place) -> Result<Value, Problem> {
    let mut deserializer = Deserializer::from_str(text);
    deserializer.disable_recursion_limit();
    let mut duplicates = Vec::new();
    let value = Builder { depth: 0, duplicates: &mut duplicates }.deserialize(&mut deserializer);
    for (key, mut path) in duplicates {
        path.reverse();
        place.source().warn(|| place.join(&path).problem(super::duplicate(&key)));
    }
    value.map_err(|error| place.problem(cause(&error)))
}

fn syntax_error(source: &Source, error: &serde_json::Error) -> Problem {
    let line: usize = source.text().split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    source.problem(line + error.column().saturating_sub(1), format!("this is not valid JSON: {}", cause(error)))
}

fn cause(error: &serde_json::Error) -> String {
    let text = error.to_string();
    text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause).to_owned()
}

/// Reads a document's entries without parsing their values.
struct Entries<'a> {
    long: &'a str,
}

impl<'de> Visitor<'de> for Entries<'_> {
    type Value = (Vec<(String, &'de RawValue)>, Option<Vec<&'de RawValue>>);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::new();
        let mut items = None;
        while let Some(key) = map.next_key::<String>()? {
            if key != self.long {
                entries.push((key, map.next_value()?));
            } else if items.replace(map.next_value::<Option<_>>()?.unwrap_or_default()).is_some() {
                return Err(de::Error::custom(format_args!("the key {key:?} is written twice")));
            }
        }
        Ok((entries, items))
    }
}

/// Builds a value within the nesting limit, and notes each duplicate key with its path, from the inside out.
struct Builder<'a> {
    depth: usize,
    duplicates: &'a mut Vec<(String, Vec<Step>)>,
}

impl Builder<'_> {
    fn child<T, E: de::Error>(
        &mut self,
        step: impl Fn() -> Step,
        read: impl FnOnce(Builder) -> Result<T, E>,
    ) -> Result<T, E> {
        if self.depth >= NESTING_LIMIT {
            return Err(E::custom(too_deep()));
        }
        let known = self.duplicates.len();
        let value = read(Builder { depth: self.depth + 1, duplicates: self.duplicates });
        self.duplicates[known..].iter_mut().for_each(|(_, path)| path.push(step()));
        value
    }
}

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($visit:ident: $type:ty),*) => {
        $(fn $visit<E>(self, scalar: $type) -> Result<Value, E> {
            Ok(scalar.into())
        })*
    };
}

impl<'de> Visitor<'de> for Builder<'_> {
    type Value = Value;

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_str: &str);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON")
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(super::number(number))
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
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
                serde_json::map::Entry::Vacant(entry) => drop(entry.insert(value)),
                serde_json::map::Entry::Occupied(mut entry) => {
                    entry.insert(value);
                    if self.duplicates.len() <= super::WARNING_LIMIT {
                        self.duplicates.push((entry.key().clone(), vec![Step::Key(entry.key().clone())]));
                    }
                }
            }
        }
        Ok(Value::Object(entries))
    }
}

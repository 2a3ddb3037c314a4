//! JSON, one document after another.

use super::{
    document::{Document, Item},
    json_value::{self, without_position},
    messages::duplicate,
    node::Node,
    place::Place,
    problem::Problem,
    source::Source,
};
use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde_json::{Map, Value, value::RawValue};
use std::{fmt, ops::Range, sync::Arc};

/// A document whose values have not been parsed.
#[derive(Default)]
struct RawDocument<'a> {
    entries: Vec<(String, &'a RawValue)>,
    long_list: Option<Vec<&'a RawValue>>,
}

pub(super) fn documents(source: &Arc<Source>, long_key: &str) -> Result<Vec<Document>, Problem> {
    let text = source.text();
    let mut deserializer = serde_json::Deserializer::from_str(text);
    let mut documents = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let raw = deserializer.deserialize_map(DocumentVisitor { long_key });
        let raw = raw.map_err(|error| syntax_error(source, &error))?;
        let start = text.len() - rest.len();
        let end = raw.end(text, start);
        documents.push(raw.parse(Place::new(source, start..end))?);
        rest = text[end..].trim_start();
    }
    Ok(documents)
}

impl RawDocument<'_> {
    /// Only white space and brackets stand between the last value and the document's closing brace.
    fn end(&self, text: &str, start: usize) -> usize {
        let mut last = start;
        if let Some((_, value)) = self.entries.last() {
            last = range_in(text, value).end;
        }
        if let Some([.., item]) = self.long_list.as_deref() {
            last = last.max(range_in(text, item).end);
        }
        text[last..].find('}').map_or(text.len(), |brace| last + brace + 1)
    }

    fn parse(self, place: Place) -> Result<Document, Problem> {
        let source = place.source().clone();
        let mut head = Map::new();
        for (key, raw) in self.entries {
            let value = json_value::parse(raw.get(), &place.key(&key))?;
            if head.insert(key.clone(), value).is_some() {
                source.warn(|| place.key(&key).problem(duplicate(&key)));
            }
        }
        let item = |raw| Item::of_json(&source, range_in(source.text(), raw));
        let items = self.long_list.map(|list| list.into_iter().map(item).collect());
        Ok(Document { head: Node { value: Value::Object(head), place }, items })
    }
}

/// Where a value is in the text that it borrows from.
fn range_in(text: &str, raw: &RawValue) -> Range<usize> {
    let start = raw.get().as_ptr().addr() - text.as_ptr().addr();
    start..start + raw.get().len()
}

fn syntax_error(source: &Source, error: &serde_json::Error) -> Problem {
    let earlier_lines = source.text().split_inclusive('\n').take(error.line().saturating_sub(1));
    let offset = earlier_lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    source.problem(offset, format!("this is not valid JSON: {}", without_position(error)))
}

struct DocumentVisitor<'a> {
    long_key: &'a str,
}

impl<'de> Visitor<'de> for DocumentVisitor<'_> {
    type Value = RawDocument<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut document = RawDocument::default();
        while let Some(key) = map.next_key::<String>()? {
            if key != self.long_key {
                document.entries.push((key, map.next_value()?));
                continue;
            }
            let items: Option<Vec<&RawValue>> = map.next_value()?;
            if document.long_list.is_some() {
                return Err(de::Error::custom(format_args!("the key {key:?} is written twice")));
            }
            document.long_list = Some(items.unwrap_or_default());
        }
        Ok(document)
    }
}

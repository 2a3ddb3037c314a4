//! Hides values in JSON text. Only whole strings are rewritten, so the document stays valid and keeps its layout.

use crate::{
    HIDDEN,
    index::{Reach, SpellingIndex},
    values,
};
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::{Value, value::RawValue};
use std::{borrow::Cow, fmt};

/// The keys of reports under which programs expect a name or one of a few words, and no message.
const IDENTIFIERS: &str = "apiVersion kind name namespace file uri verb operation stage outcome sort phase level \
    ruleId id status reason type version kubernetesVersion path form deniedBy mutatedBy by mutating validating gap";

/// What a JSON value is part of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum PartOf {
    /// A report, a Status or a review, in which any string may be a message.
    Report,
    /// A name, or an object that is no Secret.
    Object,
    /// A Secret's `metadata`, into which anyone may have copied a value.
    SecretMetadata,
    /// A Secret's `data`, which is hidden whatever it holds.
    SecretValue,
}

pub(crate) fn hide(text: String, index: &SpellingIndex, is_exempt: &dyn Fn(&[String]) -> bool) -> String {
    if index.is_empty() && !text.contains("\"Secret\"") {
        return text;
    }
    let Ok(whole) = serde_json::from_str::<&RawValue>(&text) else {
        return index.hide(&text, Reach::EveryValue).into_owned();
    };
    let mut rewriter = Rewriter { text: &text, index, is_exempt, path: Vec::new(), shown: String::new(), done: 0 };
    rewriter.value(whole, PartOf::Report);
    rewriter.shown + &text[rewriter.done..]
}

struct Rewriter<'a> {
    text: &'a str,
    index: &'a SpellingIndex,
    is_exempt: &'a dyn Fn(&[String]) -> bool,
    path: Vec<String>,
    shown: String,
    /// How much of `text` is in `shown`.
    done: usize,
}

struct RawEntry<'a> {
    key: String,
    written_key: &'a RawValue,
    value: &'a RawValue,
}

impl Rewriter<'_> {
    fn value(&mut self, value: &RawValue, part_of: PartOf) {
        let written = value.get();
        if written.starts_with('{') {
            self.object(value, part_of);
        } else if written.starts_with('[') {
            let items: Vec<&RawValue> = serde_json::from_str(written).unwrap_or_default();
            for (position, item) in items.into_iter().enumerate() {
                self.inside(position.to_string(), item, part_of);
            }
        } else if part_of != PartOf::SecretValue {
            self.string(value, part_of);
        } else if written != "null" && written != "\"\"" {
            self.replace(value, HIDDEN);
        }
    }

    fn object(&mut self, object: &RawValue, outer: PartOf) {
        let entries =
            serde_json::Deserializer::from_str(object.get()).deserialize_map(EntriesVisitor).unwrap_or_default();
        let get = |key: &str| entries.iter().find(|entry| entry.key == key).map(|entry| entry.value);
        // A row of a report has a `kind` too, but no `metadata`.
        let kind = if get("metadata").is_some() { get("kind").and_then(text_of) } else { None };
        let is_secret = kind.as_deref().is_some_and(values::is_secret_kind);
        let own = match kind.as_deref() {
            _ if outer == PartOf::SecretValue => outer,
            None => outer,
            Some("Status") => PartOf::Report,
            Some(_) if is_secret => PartOf::SecretMetadata,
            Some(_) => PartOf::Object,
        };

        // A change in a trace has its path, and the values `before` and `after`.
        let changes_string_data = get("path").is_some_and(|path| path.get().contains("\"stringData\""));
        for RawEntry { key, written_key, value } in &entries {
            let holds_values = (is_secret && values::holds_values(key))
                || (changes_string_data && matches!(key.as_str(), "before" | "after"))
                || (own == PartOf::SecretMetadata && values::is_copy(key, &text_of(value).unwrap_or_default()));
            let is_identifier = !value.get().starts_with('{') && IDENTIFIERS.split(' ').any(|name| name == key);
            let part_of = match own {
                _ if holds_values => PartOf::SecretValue,
                PartOf::Report | PartOf::SecretMetadata if is_identifier => PartOf::Object,
                _ => own,
            };
            self.string(written_key, PartOf::Object);
            self.inside(key.clone(), value, part_of);
        }
    }

    fn inside(&mut self, step: String, value: &RawValue, part_of: PartOf) {
        self.path.push(step);
        if !(self.is_exempt)(&self.path) {
            self.value(value, part_of);
        }
        self.path.pop();
    }

    fn string(&mut self, value: &RawValue, part_of: PartOf) {
        let Some(text) = text_of(value) else { return };
        let reach = if part_of == PartOf::Object { Reach::DistinctiveValues } else { Reach::EveryValue };
        if let Cow::Owned(shown) = self.index.hide(&text, reach) {
            self.replace(value, &shown);
        }
    }

    fn replace(&mut self, value: &RawValue, text: &str) {
        let start = value.get().as_ptr().addr() - self.text.as_ptr().addr();
        self.shown.push_str(&self.text[self.done..start]);
        self.shown.push_str(&Value::from(text).to_string());
        self.done = start + value.get().len();
    }
}

fn text_of(value: &RawValue) -> Option<String> {
    if value.get().starts_with('"') { serde_json::from_str(value.get()).ok() } else { None }
}

/// Reads an object's entries in their order, without parsing their values.
struct EntriesVisitor;

impl<'de> Visitor<'de> for EntriesVisitor {
    type Value = Vec<RawEntry<'de>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::new();
        while let Some((written_key, value)) = map.next_entry()? {
            entries.push(RawEntry { key: text_of(written_key).unwrap_or_default(), written_key, value });
        }
        Ok(entries)
    }
}

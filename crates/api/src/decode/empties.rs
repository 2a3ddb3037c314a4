//! The record of the lists and maps that were sent empty.

use serde_json::{Map, Value};
use std::{collections::BTreeMap, fmt::Display};

/// The lists and maps that an object was sent with as `[]` or `{}`, and that decoding dropped.
///
/// The server prints neither an empty list nor a nil one, but until the object is stored, or a patch takes it through
/// JSON, Go tells the two apart. Places are written as in errors: `spec.containers[0].ports`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Empties(BTreeMap<String, Empty>);

#[derive(Clone, Debug, PartialEq)]
enum Empty {
    List,
    Map,
    /// A struct, list or map that has empty ones somewhere inside.
    Holds(Empties),
}

impl Empties {
    /// The record of an object that was sent with none, or that comes from storage.
    pub const NONE: &'static Self = &Self(BTreeMap::new());

    /// Whether nothing was sent empty.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the list or map at that place was sent empty, where Go asks `!= nil`.
    pub fn has(&self, at: impl Display) -> bool {
        matches!(self.find(at), Some(Empty::List | Empty::Map))
    }

    /// Whether any at or below that place was, which Go's `reflect.DeepEqual` takes for a change of the stored value.
    pub fn has_within(&self, at: impl Display) -> bool {
        self.find(at).is_some()
    }

    /// The value at that place as it was sent, for an error to quote.
    pub fn restored(&self, at: impl Display, value: &Value) -> Value {
        let mut value = value.clone();
        if let Some(entry) = self.find(at) {
            entry.restore(&mut value);
        }
        value
    }

    /// Records a map that a default has found empty.
    pub fn add_map(&mut self, at: &str) {
        self.insert(at, Empty::Map);
    }

    /// Forgets all that lies outside one place, when only that part of the object is taken.
    pub fn keep_only(&mut self, at: &str) {
        let kept = self.find(at).cloned();
        self.0.clear();
        if let Some(entry) = kept {
            self.insert(at, entry);
        }
    }

    pub(super) fn add_field(&mut self, name: &str, dropped: &Value) {
        match dropped {
            Value::Array(_) => self.0.insert(name.to_owned(), Empty::List),
            Value::Object(_) => self.0.insert(name.to_owned(), Empty::Map),
            _ => None,
        };
    }

    pub(super) fn add_inner(&mut self, step: String, inner: Self) {
        self.0.insert(step, Empty::Holds(inner));
    }

    fn insert(&mut self, at: &str, entry: Empty) {
        let Some((first, rest)) = at.split_once('.') else {
            self.0.insert(at.to_owned(), entry);
            return;
        };
        let mut inner = match self.0.remove(first) {
            Some(Empty::Holds(inner)) => inner,
            _ => Self::default(),
        };
        inner.insert(rest, entry);
        self.add_inner(first.to_owned(), inner);
    }

    fn find(&self, at: impl Display) -> Option<&Empty> {
        if self.is_empty() {
            return None;
        }
        let at = at.to_string();
        let mut steps = at.split(['.', '[', ']']).filter(|step| !step.is_empty());
        let mut entry = self.0.get(steps.next()?)?;
        for step in steps {
            let Empty::Holds(inner) = entry else { return None };
            entry = inner.0.get(step)?;
        }
        Some(entry)
    }
}

impl Empty {
    /// What a plugin or a default has filled in since stays as it is.
    fn restore(&self, value: &mut Value) {
        match (self, value) {
            (Self::List, value @ Value::Null) => *value = Value::Array(Vec::new()),
            (Self::Map, value @ Value::Null) => *value = Value::Object(Map::new()),
            (Self::Holds(inner), Value::Array(items)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    if let Some(entry) = inner.0.get(&index.to_string()) {
                        entry.restore(item);
                    }
                }
            }
            (Self::Holds(inner), Value::Object(fields)) => {
                for (name, entry) in &inner.0 {
                    if fields.contains_key(name) || !matches!(entry, Self::Holds(_)) {
                        entry.restore(fields.entry(name).or_insert(Value::Null));
                    }
                }
                fields.sort_keys();
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Release, decode::decode, schema::Struct};
    use serde_json::json;

    #[test]
    fn decoding_records_what_it_drops_and_nothing_else() {
        let sent = json!({"ports": [], "resources": {"limits": {}}, "name": "b"});
        let mut pod = json!({"spec": {"containers": [{"name": "a", "args": null}, sent], "hostname": ""}});
        let mut empties = decode(&mut pod, Struct::named("core/v1.Pod").unwrap(), Release::default()).empties;
        let decoded = &pod["spec"]["containers"][1];
        assert_eq!(*decoded, json!({"name": "b", "resources": {}}));
        assert_eq!(empties.restored("spec.containers[1]", decoded), sent);
        assert!(empties.has("spec.containers[1].ports") && empties.has_within("spec.containers[1].resources"));
        assert!(!empties.has("spec.containers[1].resources") && !empties.has("spec.hostname"));
        assert!(!empties.has_within("spec.containers[0]"));
        empties.keep_only("spec.volumes");
        assert!(empties.is_empty());
    }
}

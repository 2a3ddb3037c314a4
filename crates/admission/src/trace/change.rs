//! The difference between two JSON values, as a list of edits.

use kadmit_api::{
    decode::{Location, Step},
    view,
};
use serde::Serialize;
use serde_json::{Map, Value};

/// How far ahead a list is searched for an item that has moved up, which keeps long lists linear.
const LOOKAHEAD: usize = 64;

/// One edit. A list index counts in the list as the edits before this one have left it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    /// Where.
    pub path: Location,
    /// What was there; none for an addition.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Value>,
    /// What is there now; none for a removal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Value>,
}

impl Change {
    /// Makes this edit, and says whether its place exists.
    pub fn apply(&self, root: &mut Value) -> bool {
        let Some((last, way)) = self.path.0.split_last() else {
            *root = self.after.clone().unwrap_or_default();
            return true;
        };
        let mut parent = root;
        for step in way {
            let child = match step {
                Step::Key(key) => parent.get_mut(key),
                Step::Index(index) => parent.get_mut(index),
            };
            let Some(child) = child else { return false };
            parent = child;
        }
        match (parent, last, self.after.clone()) {
            (Value::Object(entries), Step::Key(key), Some(after)) => {
                entries.insert(key.clone(), after);
            }
            (Value::Object(entries), Step::Key(key), None) => {
                entries.remove(key);
            }
            (Value::Array(items), &Step::Index(index), after) => {
                let end = index + usize::from(self.before.is_some());
                if end > items.len() {
                    return false;
                }
                items.splice(index..end, after);
            }
            _ => return false,
        }
        true
    }
}

/// The edits that turn `before` into `after`. List items are followed by value or by `name`, so an insertion is one
/// edit.
pub fn diff(before: &Value, after: &Value) -> Vec<Change> {
    let mut differ = Differ::default();
    differ.compare(Some(before), Some(after));
    differ.changes
}

#[derive(Default)]
struct Differ {
    changes: Vec<Change>,
}

impl Differ {
    /// Maps and lists are not tested for equality first, which would walk the whole object once more.
    fn compare(&mut self, before: Option<&Value>, after: Option<&Value>) {
        match (before, after) {
            (Some(Value::Object(before)), Some(Value::Object(after))) => self.maps(before, after),
            (Some(Value::Array(before)), Some(Value::Array(after))) => self.lists(before, after),
            _ if before == after => {}
            _ => {
                self.changes.push(Change { path: Location(Vec::new()), before: before.cloned(), after: after.cloned() })
            }
        }
    }

    /// Removals come first. Most maps have the same keys as they had, and are walked side by side.
    fn maps(&mut self, before: &Map<String, Value>, after: &Map<String, Value>) {
        if before.len() == after.len() && before.keys().eq(after.keys()) {
            for ((key, old), new) in before.iter().zip(after.values()) {
                self.at(|| Step::Key(key.clone()), Some(old), Some(new));
            }
        } else {
            for key in before.keys().filter(|key| !after.contains_key(*key)).chain(after.keys()) {
                self.at(|| Step::Key(key.clone()), before.get(key), after.get(key));
            }
        }
    }

    fn lists(&mut self, mut before: &[Value], after: &[Value]) {
        let comes_in =
            |item: &Value, list: &[Value]| list.iter().take(LOOKAHEAD).any(|other| is_same_item(item, other));
        let mut index = 0;
        loop {
            // Each turn pairs two items, or takes one alone: a new one as added, an old one as removed.
            let (old, new) = match (before.first(), after.get(index)) {
                (None, None) => return,
                (Some(old), Some(new)) if is_same_item(old, new) => (Some(old), Some(new)),
                (Some(old), Some(new)) if comes_in(old, &after[index..]) => (None, Some(new)),
                (Some(old), Some(new)) if comes_in(new, before) || old.get("name").is_some() => (Some(old), None),
                pair => pair,
            };
            self.at(|| Step::Index(index), old, new);
            before = &before[usize::from(old.is_some())..];
            index += usize::from(new.is_some());
        }
    }

    /// What is the same costs one comparison and no paths, since changes learn where they are on the way out.
    fn at(&mut self, step: impl Fn() -> Step, before: Option<&Value>, after: Option<&Value>) {
        if before == after {
            return;
        }
        let known = self.changes.len();
        self.compare(before, after);
        for change in &mut self.changes[known..] {
            change.path.0.insert(0, step());
        }
    }
}

fn is_same_item(one: &Value, other: &Value) -> bool {
    match view::get(one, "name") {
        Some(name) => view::get(other, "name") == Some(name),
        None => one == other,
    }
}

//! The places at which two objects differ.
//!
//! Upstream: `sigs.k8s.io/structured-merge-diff/typed/compare.go`.

use super::{
    fields::{Fields, named},
    schema::{Form, Schema},
};
use kadmit_api::{
    View, go,
    view::{self, List},
};
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Default)]
pub(super) struct Comparison {
    /// Added or modified.
    pub(super) written: Fields,
    pub(super) removed: Fields,
}

impl Comparison {
    pub(super) fn of(before: Option<&Value>, after: Option<&Value>, schema: Schema) -> Self {
        if before == after { Self::default() } else { Self::of_different(before, after, schema) }
    }

    fn of_different(before: Option<&Value>, after: Option<&Value>, schema: Schema) -> Self {
        let mut comparison = Self::default();
        if let (None, Some(added)) = (before, after) {
            comparison.written = Fields::all_of(added, schema);
            return comparison;
        }
        let forms = [before, after].map(|value| value.filter(|it| !it.is_null()).map(|it| schema.form(it)));
        let are_both_empty = before.is_none_or(go::is_empty) && after.is_none_or(go::is_empty);
        // A value that turns from a scalar into a map, or back, changes both whole and by its parts.
        let is_whole = forms.contains(&Some(Form::Whole)) || are_both_empty;
        comparison.written.set_member(is_whole && after.is_some());
        comparison.removed.set_member(after.is_none());
        let before = before.unwrap_or(&Value::Null);
        let after = after.unwrap_or(&Value::Null);
        if forms.contains(&Some(Form::Map)) {
            comparison.compare_entries(before, after, schema);
        } else if forms.contains(&Some(Form::List)) {
            comparison.compare_items(before, after, schema);
        }
        comparison
    }

    fn compare_entries(&mut self, before: &Value, after: &Value, schema: Schema) {
        for (key, new) in after.as_object().into_iter().flatten() {
            let old = view::get(before, key);
            if old != Some(new) {
                self.insert(named(key), Self::of_different(old, Some(new), schema.at(key)));
            }
        }
        for (key, old) in before.as_object().into_iter().flatten() {
            if view::get(after, key).is_none() {
                self.insert(named(key), Self::of_different(Some(old), None, schema.at(key)));
            }
        }
    }

    fn compare_items(&mut self, before: &Value, after: &Value, schema: Schema) {
        let mut by_element: BTreeMap<String, SameKey> = BTreeMap::new();
        for item in List::<&Value>::of(before) {
            by_element.entry(schema.element(item)).or_default().old.push(item);
        }
        for item in List::<&Value>::of(after) {
            by_element.entry(schema.element(item)).or_default().new.push(item);
        }
        for (element, SameKey { old, new }) in by_element {
            if old == new {
                continue;
            }
            // Items that share a key are owned together, as one value without parts.
            let mut child = Self::of(single(&old), single(&new), schema.item());
            if new.len() > 1 {
                child.written.set_member(true);
            } else if old.len() > 1 {
                child.removed.set_member(true);
            }
            self.insert(element, child);
        }
    }

    fn insert(&mut self, element: String, child: Self) {
        if !child.removed.is_empty() {
            self.removed.insert(element.clone(), child.removed);
        }
        self.written.insert(element, child.written);
    }
}

/// The items of two lists that have one key.
#[derive(Default)]
struct SameKey<'v> {
    old: Vec<&'v Value>,
    new: Vec<&'v Value>,
}

fn single<'v>(items: &[&'v Value]) -> Option<&'v Value> {
    match items {
        [only] => Some(only),
        _ => None,
    }
}

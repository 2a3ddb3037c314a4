//! The places at which two objects differ.

use super::{
    fields::{Fields, named},
    schema::{Form, Schema},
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
    pub(super) fn of<'v>(before: Option<&'v Value>, after: Option<&'v Value>, schema: Schema) -> Self {
        let mut comparison = Self::default();
        match (before, after) {
            (None, Some(new)) => return Self { written: Fields::all_of(new, schema), ..comparison },
            _ if before == after => return comparison,
            _ => {}
        }
        comparison.removed.member = after.is_none();
        let forms = [before, after].map(|value| value.filter(|it| !it.is_null()).map(|it| schema.form(it)));
        let is_empty = |value: Option<&Value>| value.is_none_or(kadmit_api::go::is_empty);
        // A value that turns from a scalar into a map, or back, changes both whole and by its parts.
        let is_whole = forms.contains(&Some(Form::Whole)) || is_empty(before) && is_empty(after);
        comparison.written.member = is_whole && after.is_some();
        if forms.contains(&Some(Form::Map)) {
            let entries = |value: Option<&'v Value>| value.and_then(Value::as_object).into_iter().flatten();
            for (key, [old, new]) in pairs(entries(before), entries(after)) {
                comparison.insert(named(key), Self::of(old, new, schema.at(key)));
            }
        } else if forms.contains(&Some(Form::List)) {
            let items = |value: Option<&'v Value>| {
                value.and_then(Value::as_array).into_iter().flatten().map(|it| (schema.element(it), it))
            };
            for (element, [old, new]) in pairs(items(before), items(after)) {
                comparison.insert(element, Self::of(old, new, schema.item()));
            }
        }
        comparison
    }

    fn insert(&mut self, element: String, child: Self) {
        if !child.removed.is_empty() {
            self.removed.insert(element.clone(), child.removed);
        }
        self.written.insert(element, child.written);
    }
}

fn pairs<'v, K: Ord, I: Iterator<Item = (K, &'v Value)>>(before: I, after: I) -> BTreeMap<K, [Option<&'v Value>; 2]> {
    let mut pairs: BTreeMap<K, [Option<&Value>; 2]> = BTreeMap::new();
    for (side, entries) in [before, after].into_iter().enumerate() {
        entries.for_each(|(key, value)| pairs.entry(key).or_default()[side] = Some(value));
    }
    pairs
}

//! Merges a configuration into an object, and takes out what was given up.
//!
//! Upstream: `sigs.k8s.io/structured-merge-diff/typed/merge.go`.

use super::{
    fields::{Fields, named},
    schema::{Form, Schema},
};
use serde_json::Value;
use std::collections::{HashMap, HashSet, VecDeque};

/// Merges maps by key and associative lists by item. Anything else in the configuration replaces what was there.
pub fn merge(target: &mut Value, configuration: &Value, schema: Schema) {
    match (schema.form(target), target, configuration) {
        (Form::Map, Value::Object(entries), Value::Object(wanted)) => {
            for (key, value) in wanted {
                merge(entries.entry(key).or_insert(Value::Null), value, schema.at(key));
            }
        }
        (Form::List, Value::Array(items), Value::Array(wanted)) => {
            *items = merge_items(std::mem::take(items), wanted, schema)
        }
        (Form::Map | Form::List, target, Value::Null) if !kadmit_api::go::is_empty(target) => {}
        (_, target, _) => *target = configuration.clone(),
    }
}

/// The configuration's items come in its order. Each of the others stays ahead of the shared item that it was ahead of.
fn merge_items(live: Vec<Value>, wanted: &[Value], schema: Schema) -> Vec<Value> {
    let wanted: Vec<(String, &Value)> = wanted.iter().map(|item| (schema.element(item), item)).collect();
    let wanted_elements: HashSet<&String> = wanted.iter().map(|(element, _)| element).collect();
    let mut shared = HashMap::new();
    let mut slots = VecDeque::new();
    for item in live {
        let element = schema.element(&item);
        if wanted_elements.contains(&element) {
            slots.push_back(Slot::Shared(element.clone()));
            shared.insert(element, item);
        } else {
            slots.push_back(Slot::LiveOnly(item));
        }
    }

    let mut upcoming: VecDeque<&String> =
        wanted.iter().map(|(element, _)| element).filter(|element| shared.contains_key(*element)).collect();
    let mut merged = Vec::new();
    for (element, item) in &wanted {
        let is_next_shared = |slot: &Slot| matches!(slot, Slot::Shared(held) if upcoming.front() == Some(&held));
        while let Some(slot) = slots.pop_front_if(|slot| !is_next_shared(slot)) {
            merged.extend(slot.into_live_only());
        }
        if upcoming.front() == Some(&element) {
            upcoming.pop_front();
            slots.pop_front();
        }
        let mut own = shared.remove(element).unwrap_or_default();
        merge(&mut own, item, schema.item());
        merged.push(own);
    }
    merged.extend(slots.into_iter().filter_map(Slot::into_live_only));
    merged
}

/// One place in the live list.
enum Slot {
    LiveOnly(Value),
    /// The configuration has this item too. Only its element is left here, to hold its place.
    Shared(String),
}

impl Slot {
    fn into_live_only(self) -> Option<Value> {
        match self {
            Self::LiveOnly(item) => Some(item),
            Self::Shared(_) => None,
        }
    }
}

/// Removes the places in `given_up` that are not `kept`. A declared field counts as owned by whoever owns anything in
/// it.
pub(super) fn prune(value: &mut Value, schema: Schema, given_up: &Fields, kept: &Fields, is_root: bool) {
    let stays = |element: String, declared: bool, inner: &mut Value, schema: Schema| {
        let given_up = given_up.child(&element);
        if given_up.is_empty() {
            return true;
        }
        let kept = kept.child(&element);
        let has = |fields: &Fields| fields.is_member() || declared && !fields.is_empty();
        // No one owns the name, so metadata would otherwise go with its last label.
        if has(given_up) && !has(kept) && !(is_root && element == "f:metadata") {
            return false;
        }
        let was_empty = kadmit_api::go::is_empty(inner);
        prune(inner, schema, given_up, kept, false);
        // Upstream leaves null where the last entry was, which a custom resource's schema may then refuse.
        if !was_empty && kadmit_api::go::is_empty(inner) {
            *inner = Value::Null;
        }
        true
    };
    match (schema.form(value), value) {
        (Form::Map, Value::Object(entries)) => {
            entries.retain(|key, inner| {
                stays(named(key), schema.child(key).is_some_and(|(_, declared)| declared), inner, schema.at(key))
            });
        }
        (Form::List, Value::Array(items)) => {
            items.retain_mut(|item| stays(schema.element(item), false, item, schema.item()))
        }
        _ => {}
    }
}

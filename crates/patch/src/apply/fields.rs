//! A set of places in an object.
//!
//! Upstream: `sigs.k8s.io/structured-merge-diff/fieldpath`.

use super::schema::{Form, Schema};
use kadmit_api::go;
use serde_json::{Map, Value};
use std::collections::BTreeMap;

/// A tree of path elements, spelt as in `managedFields`: `f:name`, `k:{"name":"app"}` or `v:"value"`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Fields {
    /// Whether this place itself is in the set, and not only places below it.
    pub(super) member: bool,
    pub(super) children: BTreeMap<String, Fields>,
}

pub(super) fn named(key: &str) -> String {
    let mut element = String::with_capacity(key.len() + 2);
    element.push_str("f:");
    element.push_str(key);
    element
}

fn is_member(json: &Value) -> bool {
    json.as_object().is_some_and(|elements| elements.is_empty() || elements.contains_key("."))
}

/// An element as messages print it: `.name`, `[name="app"]` or `[="value"]`.
pub(super) fn describe(element: &str) -> String {
    let (sort, text) = element.split_once(':').unwrap_or(("f", element));
    match (sort, serde_json::from_str(text)) {
        ("k", Ok(Value::Object(keys))) => {
            format!("[{}]", go::join(keys.iter().map(|(key, it)| format!("{key}={}", go::syntax(it))), ","))
        }
        ("v", _) => format!("[={text}]"),
        _ => format!(".{text}"),
    }
}

impl Fields {
    /// The places that a configuration sets. A declared struct is not one itself, unless it is empty.
    pub(super) fn of(value: &Value, schema: Schema) -> Self {
        let mut fields = Self::default();
        match (schema.form(value), value) {
            (Form::Map, Value::Object(entries)) => {
                for (key, inner) in entries {
                    let mut child = Self::of(inner, schema.at(key));
                    child.member |= inner.as_object().is_some_and(Map::is_empty)
                        || schema.child(key).is_none_or(|(_, declared)| !declared);
                    fields.insert(named(key), child);
                }
            }
            (Form::List, Value::Array(items)) => {
                for item in items {
                    fields.insert(schema.element(item), Self { member: true, ..Self::of(item, schema.item()) });
                }
            }
            _ => fields.member = true,
        }
        fields
    }

    /// Every place in a value that is new.
    pub(super) fn all_of(value: &Value, schema: Schema) -> Self {
        let mut children: BTreeMap<String, Self> = BTreeMap::new();
        match (value, schema.form(value)) {
            (Value::Object(entries), Form::Map) => {
                for (key, inner) in entries {
                    let child = match inner {
                        Value::Object(_) | Value::Array(_) => Self::all_of(inner, schema.at(key)),
                        _ => Self { member: true, children: BTreeMap::new() },
                    };
                    children.insert(named(key), child);
                }
            }
            (Value::Array(items), Form::List) => {
                for item in items {
                    children
                        .entry(schema.element(item))
                        // Items that share a key are owned together, as one value without parts.
                        .and_modify(|twin| twin.children.clear())
                        .or_insert_with(|| Self::all_of(item, schema.item()));
                }
            }
            _ => {}
        }
        Self { member: true, children }
    }

    /// The set of the one field at that path.
    pub(super) fn only(path: &[&str]) -> Self {
        match path.split_first() {
            Some((key, rest)) => Self { member: false, children: [(named(key), Self::only(rest))].into() },
            None => Self { member: true, children: BTreeMap::new() },
        }
    }

    pub(super) fn contains(&self, path: &[&str]) -> bool {
        match path.split_first() {
            Some((key, rest)) => self.children.get(&named(key)).is_some_and(|child| child.contains(rest)),
            None => self.member,
        }
    }

    pub(super) fn read(json: &Value) -> Self {
        let entries = json.as_object().into_iter().flatten().filter(|(element, _)| element.get(1..2) == Some(":"));
        let children: BTreeMap<String, Self> =
            entries.map(|(element, inner)| (element.clone(), Self::read(inner))).collect();
        Self { member: children.is_empty() || json.get(".").is_some(), children }
    }

    pub(super) fn into_json(self) -> Value {
        if self.children.is_empty() {
            return Map::new().into();
        }
        let mut json = Map::new();
        if self.member {
            json.insert(".".to_owned(), Map::new().into());
        }
        for (element, child) in self.children {
            json.insert(element, child.into_json());
        }
        json.into()
    }

    /// Whether all these places are in a set that is still JSON.
    pub(super) fn is_within(&self, json: &Value) -> bool {
        if self.member && !is_member(json) {
            return false;
        }
        self.children.iter().all(|(element, own)| json.get(element).is_some_and(|theirs| own.is_within(theirs)))
    }

    /// Whether any of these places is in a set that is still JSON.
    pub(super) fn overlaps(&self, json: &Value) -> bool {
        if self.member && is_member(json) {
            return true;
        }
        self.children.iter().any(|(element, own)| json.get(element).is_some_and(|theirs| own.overlaps(theirs)))
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.member && self.children.is_empty()
    }

    pub(super) fn insert(&mut self, element: String, child: Self) {
        if !child.is_empty() {
            self.children.insert(element, child);
        }
    }

    /// Takes out a field, given by its dotted path, and all below it.
    pub(super) fn remove(&mut self, path: &str) {
        let Some((first, rest)) = path.split_once('.') else {
            self.children.remove(&named(path));
            return;
        };
        if let Some(mut child) = self.children.remove(&named(first)) {
            child.remove(rest);
            self.insert(named(first), child);
        }
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.member |= other.member;
        for (element, child) in &other.children {
            self.children.entry(element.clone()).or_default().add(child);
        }
    }

    pub(super) fn subtract(&mut self, other: &Self) {
        self.member &= !other.member;
        self.children.retain(|element, child| {
            if let Some(theirs) = other.children.get(element) {
                child.subtract(theirs);
            }
            !child.is_empty()
        });
    }

    /// The paths that are in both sets. At each level, members come before what lies deeper.
    pub(super) fn shared_paths(&self, other: &Self) -> Vec<String> {
        let mut members = Vec::new();
        let mut deeper = Vec::new();
        for (element, own) in &self.children {
            let Some(theirs) = other.children.get(element) else { continue };
            let path = describe(element);
            deeper.extend(own.shared_paths(theirs).into_iter().map(|rest| format!("{path}{rest}")));
            if own.member && theirs.member {
                members.push(path);
            }
        }
        members.extend(deeper);
        members
    }
}

//! The place of one field in an object that is being edited.

use super::{Editor, key};
use serde_json::{Map, Value};
use std::marker::PhantomData;

/// A field that may or may not be there. `T` is its editing view, `Vec` of one for a list, [`Entries`] for a map, or
/// `()`.
///
/// Values that are put in must be in the server's form already: see [`crate::decode`].
pub struct Slot<'a, T> {
    parent: &'a mut Map<String, Value>,
    key: &'static str,
    pointer: bool,
    omit_empty: bool,
    holds: PhantomData<T>,
}

/// Marks the slot of a map.
pub enum Entries {}

impl<'a, T> Slot<'a, T> {
    pub(crate) fn new(parent: &'a mut Value, key: &'static str, pointer: bool, omit_empty: bool) -> Self {
        Self { parent: object(parent), key, pointer, omit_empty, holds: PhantomData }
    }

    /// Sets the field. A value that the server would not print, such as null or `None`, removes it.
    pub fn set(self, value: impl Into<Value>) {
        let value = value.into();
        if self.omit_empty && self.is_unset(&value) {
            key::remove(self.parent, self.key);
        } else {
            key::insert(self.parent, self.key, value);
        }
    }

    /// Sets the field if it is unset, as Go sees that: nil for a pointer, and otherwise zero or empty.
    pub fn or(self, default: impl Into<Value>) {
        if key::get(self.parent, self.key).is_none_or(|value| self.is_unset(value)) {
            self.set(default);
        }
    }

    /// Gives the field its zero value, and returns what it held.
    pub fn clear(self) -> Option<Value> {
        let held = key::remove(self.parent, self.key)?;
        if !self.omit_empty {
            let zero = match held {
                Value::String(_) if !self.pointer => "".into(),
                Value::Number(_) if !self.pointer => 0.into(),
                Value::Bool(_) if !self.pointer => false.into(),
                _ => Value::Null,
            };
            key::insert(self.parent, self.key, zero);
        }
        Some(held)
    }

    fn is_unset(&self, value: &Value) -> bool {
        value.is_null() || !self.pointer && crate::go::is_empty(value)
    }

    fn or_null(self) -> &'a mut Value {
        // Looking twice is cheaper than allocating the key for `entry`.
        if key::get(self.parent, self.key).is_none() {
            key::insert(self.parent, self.key, Value::Null);
        }
        key::get_mut(self.parent, self.key).expect("it was just put there")
    }
}

impl<'a, T: Editor<'a>> Slot<'a, T> {
    /// Edits the struct, which is created empty if it is absent.
    pub fn edit(self) -> T {
        let value = self.or_null();
        object(value);
        T::of(value)
    }

    /// Edits the struct if it is there.
    pub fn present(self) -> Option<T> {
        key::get_mut(self.parent, self.key).filter(|value| !value.is_null()).map(T::of)
    }
}

impl<'a, T> Slot<'a, Vec<T>> {
    /// Appends an item.
    pub fn push(self, item: impl Into<Value>) {
        match self.or_null() {
            Value::Array(items) => items.push(item.into()),
            other => *other = Value::Array(vec![item.into()]),
        }
    }

    /// Keeps only the items that pass.
    pub fn retain(self, keep: impl FnMut(&Value) -> bool) {
        if let Some(Value::Array(items)) = key::get_mut(self.parent, self.key) {
            items.retain(keep);
            if items.is_empty() {
                self.clear();
            }
        }
    }
}

impl<'a, T: Editor<'a>> Slot<'a, Vec<T>> {
    /// Edits each item.
    pub fn each(self) -> impl Iterator<Item = T> + use<'a, T> {
        key::get_mut(self.parent, self.key).and_then(Value::as_array_mut).into_iter().flatten().map(T::of)
    }
}

impl<'a> Slot<'a, Entries> {
    /// Sets one entry.
    pub fn insert(self, key: impl Into<String>, value: impl Into<Value>) {
        let entries = object(self.or_null());
        entries.insert(key.into(), value.into());
        entries.sort_keys();
    }

    /// Removes one entry, and returns what it held.
    pub fn remove(self, key: &str) -> Option<Value> {
        let entries = key::get_mut(self.parent, self.key)?.as_object_mut()?;
        let held = entries.remove(key);
        if entries.is_empty() {
            self.clear();
        }
        held
    }

    /// Edits each value in place.
    pub fn each(self) -> impl Iterator<Item = (&'a String, &'a mut Value)> {
        key::get_mut(self.parent, self.key).and_then(Value::as_object_mut).into_iter().flatten()
    }
}

#[inline]
fn object(value: &mut Value) -> &mut Map<String, Value> {
    if !value.is_object() {
        *value = Value::Object(Map::new());
    }
    value.as_object_mut().expect("it was just made an object")
}

//! Views of lists and maps.

use super::View;
use serde_json::Value;
use std::{iter, marker::PhantomData, slice};

/// A list, which is empty if absent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct List<'a, T>(&'a Value, PhantomData<T>);

impl<'a, T: View<'a>> View<'a> for List<'a, T> {
    fn of(value: &'a Value) -> Self {
        Self(value, PhantomData)
    }
}

impl<'a, T: View<'a>> List<'a, T> {
    /// The items.
    pub fn iter(self) -> <Self as IntoIterator>::IntoIter {
        self.into_iter()
    }

    /// The item at that place.
    pub fn get(self, index: usize) -> Option<T> {
        self.items().get(index).map(T::of)
    }

    /// The number of items.
    pub fn len(self) -> usize {
        self.items().len()
    }

    /// Whether there are no items.
    pub fn is_empty(self) -> bool {
        self.items().is_empty()
    }

    /// The items as JSON.
    pub fn items(self) -> &'a [Value] {
        self.0.as_array().map_or(&[], Vec::as_slice)
    }

    /// The JSON behind the view: null for an absent list.
    pub fn json(self) -> &'a Value {
        self.0
    }
}

impl<'a> List<'a, &'a str> {
    /// Whether that text is an item.
    pub fn contains(self, text: &str) -> bool {
        self.iter().any(|item| item == text)
    }
}

impl<'a, T: View<'a>> IntoIterator for List<'a, T> {
    type Item = T;
    type IntoIter = iter::Map<slice::Iter<'a, Value>, fn(&'a Value) -> T>;

    fn into_iter(self) -> Self::IntoIter {
        self.items().iter().map(T::of)
    }
}

/// A map with text keys, which is empty if absent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Map<'a, T>(&'a Value, PhantomData<T>);

impl<'a, T: View<'a>> View<'a> for Map<'a, T> {
    fn of(value: &'a Value) -> Self {
        Self(value, PhantomData)
    }
}

impl<'a, T: View<'a>> Map<'a, T> {
    /// The entries, sorted by key.
    pub fn iter(self) -> impl Iterator<Item = (&'a str, T)> {
        self.0.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), T::of(value)))
    }

    /// The keys, sorted.
    pub fn keys(self) -> impl Iterator<Item = &'a str> {
        self.0.as_object().into_iter().flatten().map(|(key, _)| key.as_str())
    }

    /// The value at that key.
    pub fn get(self, key: &str) -> Option<T> {
        super::get(self.0, key).map(T::of)
    }

    /// Whether the key is there.
    pub fn contains_key(self, key: &str) -> bool {
        super::get(self.0, key).is_some()
    }

    /// The number of entries.
    pub fn len(self) -> usize {
        self.0.as_object().map_or(0, serde_json::Map::len)
    }

    /// Whether there are no entries.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The JSON behind the view: null for an absent map.
    pub fn json(self) -> &'a Value {
        self.0
    }
}

//! A value with its place.

use super::place::Place;
use serde_json::Value;

/// A value and where it was written.
#[derive(Clone, Debug)]
pub struct Node {
    /// The value.
    pub value: Value,
    /// Its place.
    pub place: Place,
}

impl Node {
    /// Takes an entry out of this map. It is null if there is none.
    pub fn take(&mut self, key: &str) -> Self {
        let value = self.value.as_object_mut().and_then(|map| map.remove(key));
        Self { value: value.unwrap_or_default(), place: self.place.key(key) }
    }

    /// The items of this list; none if it is no list.
    pub(crate) fn into_items(self) -> Vec<Self> {
        let Value::Array(items) = self.value else { return Vec::new() };
        items.into_iter().enumerate().map(|(index, value)| Self { value, place: self.place.index(index) }).collect()
    }
}

//! A quicker way to look a field up.
//!
//! kadmit counts on a map's keys being sorted. They are not if any crate in a user's build turns on `serde_json`'s
//! `preserve_order`, so edits here and decoding call `sort_keys`, which otherwise compiles to nothing.

use ref_cast::RefCast;
use serde_json::{Map, Value};
use std::{borrow::Borrow, cmp::Ordering};

type Fields = Map<String, Value>;

// A pod's create reads a thousand fields. One copy of the search stays in the processor's cache, where a copy in each
// caller does not.

#[inline(never)]
pub(crate) fn get<'a>(fields: &'a Fields, key: &str) -> Option<&'a Value> {
    fields.get(Key::of(key))
}

#[inline(never)]
pub(crate) fn get_mut<'a>(fields: &'a mut Fields, key: &str) -> Option<&'a mut Value> {
    fields.get_mut(Key::of(key))
}

#[inline(never)]
pub(crate) fn insert(fields: &mut Fields, key: &str, value: Value) {
    fields.insert(key.to_owned(), value);
    fields.sort_keys();
}

#[inline(never)]
pub(crate) fn remove(fields: &mut Fields, key: &str) -> Option<Value> {
    fields.remove(Key::of(key)).inspect(|_| fields.sort_keys())
}

/// A map's key, in the order of `str`. Most keys differ in their first byte, which is compared in place: calling
/// `memcmp` for each key on the way was a fifth of the cost of a request.
#[derive(PartialEq, Eq, Hash, RefCast)]
#[repr(transparent)]
pub(crate) struct Key(str);

impl Key {
    #[inline]
    pub(crate) fn of(text: &str) -> &Self {
        Self::ref_cast(text)
    }
}

impl Ord for Key {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.0.as_bytes().first(), other.0.as_bytes().first()) {
            (Some(own), Some(others)) if own > others => Ordering::Greater,
            (Some(own), Some(others)) if own < others => Ordering::Less,
            _ => self.0.cmp(&other.0),
        }
    }
}

impl PartialOrd for Key {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Borrow<Key> for String {
    #[inline]
    fn borrow(&self) -> &Key {
        Key::of(self)
    }
}

//! A quicker way to look a field up.

use ref_cast::RefCast;
use std::{borrow::Borrow, cmp::Ordering};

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
        self.0.as_bytes().first().cmp(&other.0.as_bytes().first()).then_with(|| self.0.cmp(&other.0))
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

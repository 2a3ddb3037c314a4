//! Where in the schema each value comes from, which gives its size.
//!
//! Upstream: `github.com/google/cel-go/checker/cost.go`.

use super::{Count, Extent};
use crate::schema::unescape;
use std::num::Saturating;

#[derive(Clone, Copy)]
pub(super) enum PathElement<'a> {
    Field(&'a str),
    /// To an item, or to a map's value.
    Inner,
    Key,
    Index,
}

/// Some steps from `self`. The default has none, and stands for a value that was computed.
#[derive(Clone, Copy, Default)]
pub(super) struct Origin {
    trail: usize,
    length: usize,
}

/// The server keeps paths in Go slices, so a step from a path with room to spare overwrites any earlier step from it.
/// In
/// `self.a.all(x, x.b.all(y, y == x.c))` it so takes the size of `x.c` for that of `x.b`.
pub(super) struct Origins<'a> {
    root: &'a Extent,
    trails: Vec<Vec<PathElement<'a>>>,
}

impl<'a> Origins<'a> {
    pub(super) fn new(root: &'a Extent) -> Self {
        Self { root, trails: vec![Vec::new()] }
    }

    pub(super) fn step(&mut self, Origin { mut trail, length }: Origin, step: PathElement<'a>) -> Origin {
        if length == 0 || length.is_power_of_two() {
            self.trails.push(self.trails[trail][..length].to_vec());
            trail = self.trails.len() - 1;
        }
        match self.trails[trail].get_mut(length) {
            Some(earlier) => *earlier = step,
            None => self.trails[trail].push(step),
        }
        Origin { trail, length: length + 1 }
    }

    /// The first step is taken to be `self` whatever it is, so the items of a computed list have the size of `self`.
    pub(super) fn size(&self, origin: Origin) -> Option<Count> {
        self.extent(origin).map(|extent| Saturating(extent.size))
    }

    pub(super) fn item_size(&self, origin: Origin) -> Option<Count> {
        self.extent(origin)?.inner.as_ref().map(|item| Saturating(item.size))
    }

    fn extent(&self, Origin { trail, length }: Origin) -> Option<&'a Extent> {
        /// The server gives the keys of every map no size at all.
        static KEY: Extent =
            Extent { size: 0, inner: None, properties: std::collections::BTreeMap::new(), bounds_selection: false };
        self.trails[trail].get(1..length)?.iter().try_fold(self.root, |extent, step| match step {
            PathElement::Field(_) if extent.bounds_selection => extent.inner.as_deref(),
            PathElement::Field(name) => extent.properties.get(&*unescape(name)),
            PathElement::Inner => extent.inner.as_deref(),
            PathElement::Key => extent.inner.as_ref().map(|_| &KEY),
            PathElement::Index => None,
        })
    }
}

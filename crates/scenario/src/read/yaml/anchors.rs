//! The anchored values of a document, and the bound on what their aliases may grow to.

use crate::read::{NESTING_LIMIT, too_deep};
use serde_json::Value;
use std::collections::HashMap;

/// Aliases may stand for this many bytes in all, and for [`ALIAS_GROWTH`] more for each byte of the source.
const ALIAS_ALLOWANCE: usize = 64 << 20;
const ALIAS_GROWTH: usize = 100;

pub(super) struct Anchors {
    values: HashMap<usize, (Value, Extent)>,
    allowance: usize,
}

/// What a copy of a value costs.
#[derive(Clone, Copy)]
struct Extent {
    bytes: usize,
    depth: usize,
}

impl Anchors {
    /// For a source of that many bytes.
    pub(super) fn new(length: usize) -> Self {
        Self { values: HashMap::new(), allowance: ALIAS_ALLOWANCE.saturating_add(length.saturating_mul(ALIAS_GROWTH)) }
    }

    /// Forgets the anchors, but not what they have cost.
    pub(super) fn begin_document(&mut self) {
        self.values.clear();
    }

    pub(super) fn keep(&mut self, anchor: usize, value: &Value) -> Result<(), String> {
        let extent = Extent::of(value);
        self.spend(extent)?;
        self.values.insert(anchor, (value.clone(), extent));
        Ok(())
    }

    /// What an alias stands for, `depth` levels down.
    pub(super) fn copy(&mut self, anchor: Option<usize>, depth: usize) -> Result<Value, String> {
        let known = anchor.and_then(|id| Some((id, self.values.get(&id)?.1)));
        let (anchor, extent) = known.ok_or("this alias has no finished anchor before it in its document")?;
        if depth + extent.depth > NESTING_LIMIT {
            return Err(too_deep());
        }
        self.spend(extent).map(|()| self.values[&anchor].0.clone())
    }

    fn spend(&mut self, extent: Extent) -> Result<(), String> {
        let left = self.allowance.checked_sub(extent.bytes);
        self.allowance = left.ok_or("excessive aliasing: these aliases expand past kadmit's limit")?;
        Ok(())
    }
}

impl Extent {
    fn of(value: &Value) -> Self {
        let around = |own: usize, children: &mut dyn Iterator<Item = (usize, &Value)>| {
            children.fold(Self { bytes: own, depth: 1 }, |all, (key, child)| {
                let child = Self::of(child);
                Self { bytes: all.bytes + key + child.bytes, depth: all.depth.max(child.depth + 1) }
            })
        };
        match value {
            Value::Array(items) => around(32, &mut items.iter().map(|item| (0, item))),
            Value::Object(entries) => around(256, &mut entries.iter().map(|(key, value)| (key.len(), value))),
            scalar => Self { bytes: 32 + scalar.as_str().map_or(0, str::len), depth: 0 },
        }
    }
}

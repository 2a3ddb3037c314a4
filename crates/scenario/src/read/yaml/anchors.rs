//! The anchored values of a document, and the bound on what their aliases may grow to.

use crate::read::messages::too_deep;
use kadmit_api::go_json::NESTING_LIMIT;
use serde_json::Value;
use std::collections::HashMap;

/// Aliases may stand for this many bytes in all, and for [`ALIAS_GROWTH`] more for each byte of the source.
const ALIAS_ALLOWANCE: usize = 64 << 20;
const ALIAS_GROWTH: usize = 100;
/// About what a value takes in memory besides its text, and what a map does.
const VALUE_BYTES: usize = 32;
const MAP_BYTES: usize = 256;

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

    pub(super) fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub(super) fn keep(&mut self, anchor: usize, value: &Value) -> Result<(), String> {
        let extent = Extent::of(value);
        spend(&mut self.allowance, extent)?;
        self.values.insert(anchor, (value.clone(), extent));
        Ok(())
    }

    /// What an alias stands for, `depth` levels down.
    pub(super) fn copy(&mut self, anchor: Option<usize>, depth: usize) -> Result<Value, String> {
        let Some((value, extent)) = anchor.and_then(|anchor| self.values.get(&anchor)) else {
            return Err("this alias has no finished anchor before it in its document".to_owned());
        };
        if depth + extent.depth > NESTING_LIMIT {
            return Err(too_deep());
        }
        spend(&mut self.allowance, *extent)?;
        Ok(value.clone())
    }
}

fn spend(allowance: &mut usize, extent: Extent) -> Result<(), String> {
    if extent.bytes > *allowance {
        return Err("excessive aliasing: these aliases expand past kadmit's limit".to_owned());
    }
    *allowance -= extent.bytes;
    Ok(())
}

impl Extent {
    fn of(value: &Value) -> Self {
        match value {
            Value::Array(items) => {
                let mut extent = Self { bytes: VALUE_BYTES, depth: 1 };
                for item in items {
                    extent.add_child(item);
                }
                extent
            }
            Value::Object(entries) => {
                let mut extent = Self { bytes: MAP_BYTES, depth: 1 };
                for (key, entry) in entries {
                    extent.bytes += key.len();
                    extent.add_child(entry);
                }
                extent
            }
            Value::String(text) => Self { bytes: VALUE_BYTES + text.len(), depth: 0 },
            _ => Self { bytes: VALUE_BYTES, depth: 0 },
        }
    }

    fn add_child(&mut self, child: &Value) {
        let child = Self::of(child);
        self.bytes += child.bytes;
        self.depth = self.depth.max(child.depth + 1);
    }
}

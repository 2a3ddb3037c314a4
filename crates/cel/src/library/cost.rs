//! What calls cost, in the server's units.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/cel/library/cost.go`.

use crate::Val;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Cost {
    /// One unit.
    Flat,
    /// CEL's own rule, which holds only if the checker could tell which signature is meant.
    Standard(fn(&[Val]) -> u64),
    /// Kubernetes' rule, which holds only under strict costs.
    Library(fn(&[Val]) -> u64),
}

pub(super) fn size(value: &Val) -> u64 {
    value.size().unwrap_or(1) as u64
}

/// Ten letters or items make a unit.
pub(super) fn scan(values: &[Val]) -> u64 {
    size(&values[0]).div_ceil(10)
}

pub(super) fn rebuild(values: &[Val]) -> u64 {
    size(&values[0]).div_ceil(5)
}

pub(super) fn comparison(values: &[Val]) -> u64 {
    size(&values[0]).min(size(&values[1])).div_ceil(10)
}

pub(super) fn search(values: &[Val]) -> u64 {
    (1 + size(&values[0])).div_ceil(10) * size(&values[1]).div_ceil(4)
}

pub(super) fn traversal(values: &[Val]) -> u64 {
    match &values[0] {
        Val::Str(text) => text.len() as u64 / 10,
        Val::Bytes(bytes) => bytes.len() as u64 / 10,
        Val::List(list) => list.iter().map(|item| traversal(&[item])).sum(),
        Val::Map(map) => map.iter().map(|(key, value)| traversal(&[key]) + traversal(&[value])).sum(),
        _ => 1,
    }
}

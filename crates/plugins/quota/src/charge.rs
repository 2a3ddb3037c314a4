//! Keeps `status.used` true: counted in full when a quota changes, and by the difference when anything else does.
//!
//! Upstream: `pkg/controller/resourcequota`.

use crate::{
    scope,
    usage::{self, Usage},
};
use kadmit_api::{
    Editor, Features, Format, Quantity, View,
    views::core_v1::{ResourceQuota, ResourceQuotaMut},
};
use serde_json::Value;

/// How much of `name` one object of [`usage::counted_resource`] takes from that quota.
pub fn used(quota: ResourceQuota, name: &str, object: &Value, features: &Features) -> Quantity {
    let usage = Usage::new(usage::counted_resource(name).unwrap_or_default(), object, features);
    if scope::covers(quota, &usage) { usage.of(name) } else { Quantity::default() }
}

/// The difference that one write makes.
pub struct Charge<'a> {
    before: Option<Usage<'a>>,
    after: Option<Usage<'a>>,
}

impl<'a> Charge<'a> {
    /// For an object of `resource`. One that is created has no `before`, and one that is removed no `after`.
    pub fn new(resource: &'a str, before: Option<&'a Value>, after: Option<&'a Value>, features: &'a Features) -> Self {
        let usage = |object| Usage::new(resource, object, features);
        Self { before: before.map(usage), after: after.map(usage) }
    }

    /// The quota with the difference made, unless there is none.
    pub fn applied_to(&self, stored: &Value) -> Option<Value> {
        let quota = ResourceQuota::of(stored);
        let before = self.before.as_ref().filter(|usage| scope::covers(quota, usage));
        let after = self.after.as_ref().filter(|usage| scope::covers(quota, usage));

        let mut charged = None;
        for (name, used) in quota.status().used().iter() {
            let amount = |usage: Option<&Usage>| usage.map(|usage| usage.of(name)).unwrap_or_default();
            let difference = amount(after) - amount(before);
            if difference.is_zero() {
                continue;
            }
            let used = if difference.is_negative() { as_recounted(name, used + difference) } else { used + difference };
            let charged = charged.get_or_insert_with(|| stored.clone());
            ResourceQuotaMut::of(charged).status().used().insert(name, used);
        }
        charged
    }
}

/// Upstream sums the remaining objects afresh, so bytes print in their units again, and not in those of what has gone.
fn as_recounted(name: &str, left: Quantity) -> Quantity {
    let left = left.max(Quantity::default());
    if !["memory", "storage", "hugepages-"].iter().any(|bytes| name.contains(bytes)) {
        return left;
    }
    let spellings = [left.format(), Format::Decimal, Format::Binary].map(|it| Quantity::from_nanos(left.nanos(), it));
    spellings.into_iter().min_by_key(|spelling| spelling.to_string().len()).unwrap_or(left)
}

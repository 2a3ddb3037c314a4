//! The rules for compute resources: their names, their amounts, and requests against limits.
//!
//! Upstream: `pkg/apis/core/validation`.

use crate::check::FieldCheck;
use kadmit_api::{
    Change, Quantity, Release, View,
    field::Path,
    names,
    view::{Entries, Map, Slot},
};

/// The names of resources have a type of their own, which errors printed without quotes until they printed JSON.
/// Case: `versions/v1-24-rare-rules`.
const NAMES_ARE_TYPED: Change = Change::since(Release::V1_29);
/// A request above its limit names the limit, and a missing limit is `Required`. Case: `versions/v1-24-default-chain`.
const LIMIT_IS_QUOTED: Change = Change::since(Release::V1_29);

pub(crate) type ResourceList<'a> = Map<'a, Quantity>;

const FOR_QUOTA: &[&str] = &[
    "cpu",
    "memory",
    "ephemeral-storage",
    "requests.cpu",
    "requests.memory",
    "requests.storage",
    "requests.ephemeral-storage",
    "limits.cpu",
    "limits.memory",
    "limits.ephemeral-storage",
];
const COUNTED: &[&str] = &[
    "pods",
    "resourcequotas",
    "services",
    "replicationcontrollers",
    "secrets",
    "configmaps",
    "persistentvolumeclaims",
    "services.nodeports",
    "services.loadbalancers",
];

/// The default of every list of resources: amounts are rounded up to thousandths.
pub(crate) fn round(amounts: Slot<Entries>) {
    for (_, amount) in amounts.each() {
        // Only these suffixes, or an exponent, can make a canonical amount finer than that.
        if amount.as_str().is_some_and(|text| text.contains(['u', 'n', 'e', '.'])) {
            let exact = Quantity::of(amount);
            if exact.rounded_to_millis() != exact {
                *amount = exact.rounded_to_millis().into();
            }
        }
    }
}

pub(crate) fn is_huge_pages(name: &str) -> bool {
    name.starts_with("hugepages-")
}

pub(crate) fn is_native(name: &str) -> bool {
    !name.contains('/') || name.contains("kubernetes.io/")
}

pub(crate) fn can_overcommit(name: &str) -> bool {
    is_native(name) && !is_huge_pages(name)
}

pub(crate) fn is_for_quota(name: &str) -> bool {
    FOR_QUOTA.contains(&name) || COUNTED.contains(&name) || is_huge_pages(name.trim_start_matches("requests."))
}

pub(crate) fn is_extended(name: &str) -> bool {
    !is_native(name) && !name.starts_with("requests.") && names::qualified_name(&format!("requests.{name}")).is_empty()
}

impl FieldCheck<'_> {
    pub fn resource_name(&mut self, at: Path, name: &str) {
        let complaints = names::qualified_name(name);
        if complaints.is_empty() && !name.contains('/') && name != "storage" && !is_for_quota(name) {
            self.invalid_name(at, name, "must be a standard resource type or fully qualified");
        }
        for why in complaints.iter() {
            self.invalid_name(at, name, why);
        }
    }

    pub fn invalid_name(&mut self, at: Path, name: &str, why: &str) {
        let shown = self.typed_name(name);
        self.invalid(at, shown, why);
    }

    pub fn typed_name(&self, name: &str) -> kadmit_api::field::BadValue {
        let is_bare = self.has(NAMES_ARE_TYPED) && !self.has(crate::check::TERSE_MESSAGES);
        if is_bare { kadmit_api::field::BadValue::Raw(name.to_owned()) } else { name.into() }
    }

    /// For an amount of storage, which an error quotes in whole units.
    pub fn non_negative_units(&mut self, at: Path, amount: Quantity) {
        if amount.is_negative() {
            self.invalid(at, amount.value() as i64, "must be a valid resource quantity");
        }
    }

    pub fn container_resource_name(&mut self, at: Path, name: &str) {
        if matches!(name, "cpu" | "memory" | "ephemeral-storage") {
            return;
        }
        self.resource_name(at, name);
        if !name.contains('/') && !is_huge_pages(name) {
            self.invalid_name(at, name, "must be a standard resource for containers");
        } else if !is_native(name) && !is_extended(name) {
            self.invalid_name(at, name, "doesn't follow extended resource name standard");
        }
    }

    pub fn amount(&mut self, at: Path, name: &str, amount: Quantity) {
        self.non_negative_quantity(at, amount);
        if (COUNTED.contains(&name) || is_extended(name)) && amount.millis() % 1000 != 0 {
            let shown = self.go_quantity(amount);
            self.invalid(at, shown, "must be an integer");
        }
    }

    /// Requests and limits, with `name` as the rule for the names of resources.
    pub fn requirements(
        &mut self,
        at: Path,
        limits: ResourceList,
        requests: ResourceList,
        name: fn(&mut Self, Path, &str),
    ) {
        let limits_at = at.child("limits");
        let requests_at = at.child("requests");
        for (resource, limit) in limits.iter() {
            name(self, limits_at.key(resource), resource);
            self.amount(limits_at.key(resource), resource, limit);
            self.whole_pages(limits_at.key(resource), resource, limit);
        }

        for (resource, request) in requests.iter() {
            name(self, requests_at.key(resource), resource);
            self.amount(requests_at.key(resource), resource, request);
            let broken = match (limits.get(resource), can_overcommit(resource)) {
                (Some(limit), false) if request != limit => Some(("equal to", limit)),
                (Some(limit), true) if request > limit => Some(("less than or equal to", limit)),
                (None, false) => {
                    self.required(limits_at, "Limit must be set for non overcommitable resources");
                    None
                }
                _ => None,
            };
            if let Some((relation, limit)) = broken {
                let of = self.since(LIMIT_IS_QUOTED, format!(" of {limit}"), String::new());
                self.invalid(requests_at, request, format!("must be {relation} {resource} limit{of}"));
            }
            self.whole_pages(requests_at.key(resource), resource, request);
        }

        let named = || limits.keys().chain(requests.keys());
        if named().any(is_huge_pages) && !named().any(|name| matches!(name, "cpu" | "memory")) {
            self.forbidden(at, "HugePages require cpu or memory");
        }
    }

    fn whole_pages(&mut self, at: Path, name: &str, amount: Quantity) {
        let Some(size) = name.strip_prefix("hugepages-") else { return };
        let size = size.parse::<Quantity>().ok().filter(|size| size.millis() > 0 && size.millis() % 1000 == 0);
        if size.is_none_or(|size| amount.value() % size.value() != 0) {
            self.invalid(at, amount, format!("{amount} is not positive integer multiple of {name}"));
        }
    }

    /// A quantity where upstream quotes the struct and not its text, which older releases dump.
    pub fn go_quantity(&self, amount: Quantity) -> kadmit_api::field::BadValue {
        let dump = kadmit_api::field::BadValue::Raw(format!("resource.Quantity{{{amount}}}"));
        self.since(crate::check::TERSE_MESSAGES, amount.into(), dump)
    }
}

/// The warning about an amount such as `128m` of memory.
pub(crate) fn fractional_bytes(amounts: ResourceList, name: &str, at: Path) -> Option<String> {
    let amount = amounts.get(name).filter(|amount| amount.millis() % 1000 != 0)?;
    Some(format!("{}: fractional byte value \"{amount}\" is invalid, must be an integer", at.key(name)))
}

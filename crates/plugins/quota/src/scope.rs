//! Which objects a quota with scopes is about.
//!
//! Upstream: `pkg/quota/v1/evaluator/core`.

use crate::usage::Usage;
use kadmit_api::{
    Change, Gate, Release, View, pod,
    view::List,
    views::core_v1::{
        PersistentVolumeClaim, Pod, PodAffinityTerm, PodSpec, ResourceQuota, ScopedResourceSelectorRequirement,
    },
};
use serde_json::Value;

/// From 1.33 a quota can be about the claims of one VolumeAttributesClass. Case: `plugins/quota-devices-and-classes`.
const CLAIMS_HAVE_SCOPES: Change = Change::since(Release::V1_33);

/// One entry of `scopes` or of `scopeSelector`.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub name: &'a str,
    pub operator: &'a str,
    pub values: List<'a, &'a str>,
}

/// Whether the object is within all of the quota's scopes.
pub fn covers(quota: ResourceQuota, usage: &Usage) -> bool {
    Scope::all_of(quota).all(|scope| scope.holds(usage))
}

impl<'a> Scope<'a> {
    pub fn all_of(quota: ResourceQuota<'a>) -> impl Iterator<Item = Self> {
        let plain = |name| Self { name, operator: "Exists", values: List::of(&Value::Null) };
        let selected = quota.spec().scope_selector().match_expressions().iter().map(Self::selected);
        quota.spec().scopes().iter().map(plain).chain(selected)
    }

    pub fn selected(by: ScopedResourceSelectorRequirement<'a>) -> Self {
        Self { name: by.scope_name(), operator: by.operator(), values: by.values() }
    }

    pub fn holds(self, usage: &Usage) -> bool {
        let spec = Pod::of(usage.object).spec();
        match (usage.resource, self.name) {
            ("pods", "Terminating") => is_terminating(spec),
            ("pods", "NotTerminating") => !is_terminating(spec),
            ("pods", "BestEffort") => is_best_effort(usage),
            ("pods", "NotBestEffort") => !is_best_effort(usage),
            ("pods", "PriorityClass") => self.selects(spec.priority_class_name()),
            ("pods", "CrossNamespacePodAffinity") => reaches_other_namespaces(spec),
            ("persistentvolumeclaims", "VolumeAttributesClass") => {
                let on = usage.features.on(Gate::VolumeAttributesClass) && usage.features.has(CLAIMS_HAVE_SCOPES);
                on && self.selects_claim(PersistentVolumeClaim::of(usage.object))
            }
            _ => false,
        }
    }

    fn selects(self, class: &str) -> bool {
        match self.operator {
            "In" => !class.is_empty() && self.values.contains(class),
            "NotIn" => class.is_empty() || !self.values.contains(class),
            "Exists" => !class.is_empty(),
            _ => class.is_empty(),
        }
    }

    /// A claim that is changing its class counts under both.
    fn selects_claim(self, claim: PersistentVolumeClaim) -> bool {
        let classes = [
            claim.spec().volume_attributes_class_name().unwrap_or_default(),
            claim.status().current_volume_attributes_class_name().unwrap_or_default(),
            claim.status().modify_volume_status().target_volume_attributes_class_name(),
        ];
        if classes.iter().all(|class| class.is_empty()) {
            return self.selects("");
        }
        classes.iter().any(|class| !class.is_empty() && self.selects(class))
    }
}

pub fn is_terminating(spec: PodSpec) -> bool {
    spec.active_deadline_seconds().is_some_and(|seconds| seconds >= 0)
}

fn is_best_effort(usage: &Usage) -> bool {
    let pod = Pod::of(usage.object);
    match pod.status().qos_class() {
        "" => pod::is_best_effort(pod.spec(), usage.features),
        class => class == "BestEffort",
    }
}

fn reaches_other_namespaces(spec: PodSpec) -> bool {
    let affinity = spec.affinity().pod_affinity();
    let anti_affinity = spec.affinity().pod_anti_affinity();
    let mut terms: Vec<PodAffinityTerm> = Vec::new();
    terms.extend(affinity.required_during_scheduling_ignored_during_execution());
    terms.extend(anti_affinity.required_during_scheduling_ignored_during_execution());
    for weighted in affinity.preferred_during_scheduling_ignored_during_execution() {
        terms.push(weighted.pod_affinity_term());
    }
    for weighted in anti_affinity.preferred_during_scheduling_ignored_during_execution() {
        terms.push(weighted.pod_affinity_term());
    }
    terms.iter().any(|term| !term.namespaces().is_empty() || term.namespace_selector().present().is_some())
}

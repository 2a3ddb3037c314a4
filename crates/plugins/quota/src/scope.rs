//! Which objects a quota with scopes is about.

use crate::usage::Usage;
use kadmit_api::{
    Change, Gate, Release, View, pod,
    view::List,
    views::core_v1::{
        PersistentVolumeClaim, Pod, PodAffinityTerm, PodSpec, ResourceQuota, ScopedResourceSelectorRequirement,
    },
};
use serde_json::Value;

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
            ("pods", "BestEffort") => is_best_effort(Pod::of(usage.object)),
            ("pods", "NotBestEffort") => !is_best_effort(Pod::of(usage.object)),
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
        let mut named = classes.into_iter().filter(|class| !class.is_empty()).peekable();
        if named.peek().is_none() { self.selects("") } else { named.any(|class| self.selects(class)) }
    }
}

pub fn is_terminating(spec: PodSpec) -> bool {
    spec.active_deadline_seconds().is_some_and(|seconds| seconds >= 0)
}

fn is_best_effort(pod: Pod) -> bool {
    match pod.status().qos_class() {
        "" => pod::is_best_effort(pod.spec()),
        class => class == "BestEffort",
    }
}

fn reaches_other_namespaces(spec: PodSpec) -> bool {
    let with = spec.affinity().pod_affinity();
    let apart = spec.affinity().pod_anti_affinity();
    let required = [
        with.required_during_scheduling_ignored_during_execution(),
        apart.required_during_scheduling_ignored_during_execution(),
    ];
    let preferred = [
        with.preferred_during_scheduling_ignored_during_execution(),
        apart.preferred_during_scheduling_ignored_during_execution(),
    ];
    let reaches =
        |term: PodAffinityTerm| !term.namespaces().is_empty() || term.namespace_selector().present().is_some();
    required.into_iter().flatten().any(reaches)
        || preferred.into_iter().flatten().any(|it| reaches(it.pod_affinity_term()))
}

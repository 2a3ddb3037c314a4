//! The Priority plugin: resolves a pod's PriorityClass into a number, and keeps the cluster to one default class.
//!
//! Upstream: `plugin/pkg/admission/priority`.

mod pod_group;

use kadmit_admission::{About, Cluster, Phase, Plugin, Registration, Request, Verdict};
use kadmit_api::{
    Object, ObjectRef, RefusalKind, Status, View,
    view::Stored,
    views::{
        core_v1::{Pod, PodMut},
        scheduling_v1::PriorityClass,
        scheduling_v1alpha3::CompositePodGroup,
        scheduling_v1beta1::PodGroup,
    },
};
use std::sync::Arc;

/// The plugin.
pub const PRIORITY: Registration = Registration {
    name: "Priority",
    about: About {
        purpose: "Resolves a pod's PriorityClass into the number that the scheduler uses.",
        reads: "The PriorityClass that the pod names or, if it names none, the global default.",
        changes: "A new pod's `priority`, `preemptionPolicy` and, for the default class, `priorityClassName`.",
        refuses: "A pod whose class is missing or contradicts the pod's own values, and a second default class.",
    },
    start: |_| Ok(Arc::new(Priority)),
};

struct Priority;

impl Plugin for Priority {
    fn name(&self) -> &str {
        PRIORITY.name
    }

    fn phases(&self) -> &[Phase] {
        &[Phase::Mutating, Phase::Validating]
    }

    fn mutate(&self, request: &mut Request, cluster: &dyn Cluster) -> Verdict {
        if request.creates::<Pod>() {
            resolve_priority(request, cluster)?;
        } else if request.updates::<Pod>() {
            keep_stored_priority(request);
        } else if request.creates::<PodGroup>() || request.creates::<CompositePodGroup>() {
            pod_group::resolve_priority(request, cluster)?;
        }
        Ok(())
    }

    /// Refuses a second default class.
    fn validate(&self, request: &Request, cluster: &dyn Cluster) -> Verdict {
        let class: PriorityClass = request.view();
        if !request.is::<PriorityClass>() || !class.global_default() {
            return Ok(());
        }
        let Some(default) = global_default(cluster) else { return Ok(()) };
        let default_name = PriorityClass::of(&default).metadata().name();
        if request.updates::<PriorityClass>() && class.metadata().name() == default_name {
            return Ok(());
        }

        request.because_object(&default, "is the global default");
        let why = format!("PriorityClass {default_name} is already marked as default. Only one default can exist");
        Err(request.forbidden(why).with_source(ObjectRef::of(&default)).with_field("globalDefault"))
    }
}

/// Gives a new pod the values of its class. The pod may state them itself, but no others.
fn resolve_priority(request: &mut Request, cluster: &dyn Cluster) -> Verdict {
    let stored = class_named(request.view::<Pod>().spec().priority_class_name(), request, cluster)?;
    let class = stored.as_deref().map(PriorityClass::of);
    let priority = class.map_or(0, PriorityClass::value);
    let preemption_policy = class.map_or(Some("PreemptLowerPriority"), PriorityClass::preemption_policy);

    let spec = request.view::<Pod>().spec();
    if let Some(stated) = spec.priority()
        && stated != priority
    {
        return Err(contradiction(request, "integer value of priority", stated, priority).with_field("spec.priority"));
    }
    if let Some(stated) = spec.preemption_policy()
        && let Some(computed) = preemption_policy
        && stated != computed
    {
        let refusal = contradiction(request, "string value of PreemptionPolicy", stated, computed);
        return Err(refusal.with_field("spec.preemptionPolicy"));
    }

    let Some(mut pod) = request.edit::<PodMut>() else { return Ok(()) };
    let mut spec = pod.spec();
    spec.priority().set(priority);
    spec.preemption_policy().or(preemption_policy);
    spec.priority_class_name().or(class.map(|class| class.metadata().name()));
    Ok(())
}

/// The class of that name or, if the name is empty, the global default.
fn class_named(name: &str, request: &Request, cluster: &dyn Cluster) -> Result<Option<Object>, Status> {
    if name.is_empty() {
        let default = global_default(cluster);
        match &default {
            Some(class) => request.because_object(class, "is the global default"),
            None => request.because("the pod names no PriorityClass, and there is no global default"),
        }
        return Ok(default);
    }
    let Some(class) = cluster.get(PriorityClass::RESOURCE, "", name) else {
        let missing = ObjectRef::new("PriorityClass", "", name);
        request.because_missing(&missing);
        let refusal = request.forbidden(format_args!("no PriorityClass with name {name} was found"));
        return Err(refusal.with_kind(RefusalKind::MissingObject(missing)).with_field("spec.priorityClassName"));
    };
    request.because_of(&class);
    Ok(Some(class))
}

/// There can be several, if they were made while the plugin was off. The lowest wins.
fn global_default(cluster: &dyn Cluster) -> Option<Object> {
    let mut defaults = cluster.list(PriorityClass::RESOURCE, "");
    defaults.retain(|class| PriorityClass::of(class).global_default());
    defaults.into_iter().min_by_key(|class| PriorityClass::of(class).value())
}

fn contradiction<T: std::fmt::Display>(request: &Request, what: &str, stated: T, computed: T) -> Status {
    request.forbidden(format_args!(
        "the {what} ({stated}) must not be provided in pod spec; priority admission controller computed {computed} \
         from the given PriorityClass name"
    ))
}

/// Lets a client replace a pod with the manifest that it was made from, which lacks what this plugin added.
fn keep_stored_priority(request: &mut Request) {
    let new = request.view::<Pod>().spec();
    let old = request.old_view::<Pod>().spec();
    let drops_priority = new.priority().is_none() && old.priority().is_some();
    let drops_preemption_policy = new.preemption_policy().is_none() && old.preemption_policy().is_some();
    if !drops_priority && !drops_preemption_policy {
        return;
    }

    request.because("an update keeps the priority of the stored pod");
    let priority = old.priority();
    let preemption_policy = old.preemption_policy().map(String::from);
    if let Some(mut pod) = request.edit::<PodMut>() {
        pod.spec().priority().or(priority);
        pod.spec().preemption_policy().or(preemption_policy);
    }
}

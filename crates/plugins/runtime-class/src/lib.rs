//! The RuntimeClass plugin: fills in a pod's overhead, node selector and tolerations from its RuntimeClass.
//!
//! Upstream: `plugin/pkg/admission/runtimeclass`.

use kadmit_admission::{About, Cluster, Phase, Plugin, Registration, Request, Verdict};
use kadmit_api::{
    Object, ObjectRef, Quantity, RefusalKind, Status, View,
    go::quote,
    names,
    pod::tolerations,
    view::Stored,
    views::{
        core_v1::{Pod, PodMut, PodSpec, PodSpecMut},
        node_v1::RuntimeClass,
    },
};
use std::sync::Arc;

/// The plugin.
pub const RUNTIME_CLASS: Registration = Registration {
    name: "RuntimeClass",
    about: About {
        purpose: "Sends a pod to the nodes that have its runtime, and accounts for what that runtime costs.",
        reads: "The RuntimeClass that the pod names.",
        changes: "A new pod's `overhead`, `nodeSelector` and `tolerations`.",
        refuses: "A pod whose class is missing, or whose overhead or node selector contradicts the class.",
    },
    start: |_| Ok(Arc::new(RuntimeClassPlugin)),
};

const OVERHEAD_DIFFERS: &str = "pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead";
const OVERHEAD_WITHOUT_CLASS: &str =
    "pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead";

struct RuntimeClassPlugin;

impl Plugin for RuntimeClassPlugin {
    fn name(&self) -> &str {
        RUNTIME_CLASS.name
    }

    fn phases(&self) -> &[Phase] {
        &[Phase::Mutating, Phase::Validating]
    }

    fn mutate(&self, request: &mut Request, cluster: &dyn Cluster) -> Verdict {
        let Some(pod) = request.creating::<Pod>() else { return Ok(()) };
        let Some(stored) = class_of(pod.spec(), request, cluster)? else { return Ok(()) };
        request.because_of(&stored);

        let class = RuntimeClass::of(&stored);
        if let Some(conflict) = first_conflict(pod.spec(), class) {
            return Err(request.forbidden(conflict).with_source(ObjectRef::of(&stored)));
        }
        if let Some(mut pod) = request.edit::<PodMut>() {
            fill_in(&mut pod.spec(), class);
        }
        Ok(())
    }

    /// A webhook may have changed the overhead, or the class, since the mutating phase.
    fn validate(&self, request: &Request, cluster: &dyn Cluster) -> Verdict {
        let Some(pod) = request.creating::<Pod>() else { return Ok(()) };
        let overhead = pod.spec().overhead();
        let stored = class_of(pod.spec(), request, cluster)?;

        if let Some(class) = stored.as_deref().map(RuntimeClass::of)
            && class.overhead().present().is_some()
        {
            if !overhead.iter().eq(overhead_of(class)) {
                request.because_of(class.json());
                let refusal = request.forbidden(OVERHEAD_DIFFERS).with_field("spec.overhead");
                return Err(refusal.with_source(ObjectRef::of(class.json())));
            }
        } else if !overhead.is_empty() || request.empties.has("spec.overhead") {
            request.because("only a RuntimeClass may give a pod an overhead");
            return Err(request.forbidden(OVERHEAD_WITHOUT_CLASS).with_field("spec.overhead"));
        }
        Ok(())
    }
}

fn class_of(spec: PodSpec, request: &Request, cluster: &dyn Cluster) -> Result<Option<Object>, Status> {
    let Some(name) = spec.runtime_class_name() else { return Ok(None) };
    if let Some(class) = cluster.get(RuntimeClass::RESOURCE, "", name) {
        return Ok(Some(class));
    }
    // Upstream asks the API once more, and its client refuses some names before sending anything.
    if let Some(complaint) = names::unsendable(name) {
        request.because("`runtimeClassName` cannot be the name of a RuntimeClass");
        return Err(Status::bare(complaint));
    }
    let missing = ObjectRef::new("RuntimeClass", "", name);
    request.because_missing(&missing);
    let refusal = request.forbidden(format_args!("pod rejected: RuntimeClass {} not found", quote(name)));
    Err(refusal.with_kind(RefusalKind::MissingObject(missing)).with_field("spec.runtimeClassName"))
}

/// The pod may repeat what its class says, but not contradict it.
fn first_conflict(spec: PodSpec, class: RuntimeClass) -> Option<String> {
    if let Some(overhead) = class.overhead().present()
        && !spec.overhead().is_empty()
        && !spec.overhead().iter().eq(overhead.pod_fixed().iter())
    {
        return Some(OVERHEAD_DIFFERS.to_owned());
    }
    for (key, wanted) in class.scheduling().node_selector().iter() {
        if let Some(stated) = spec.node_selector().get(key)
            && stated != wanted
        {
            return Some(format!(
                "conflict: runtimeClass.scheduling.nodeSelector[{key}] = {wanted}; \
                 pod.spec.nodeSelector[{key}] = {stated}"
            ));
        }
    }
    None
}

fn fill_in(spec: &mut PodSpecMut, class: RuntimeClass) {
    for (name, amount) in overhead_of(class) {
        spec.overhead().insert(name, amount);
    }
    if let Some(scheduling) = class.scheduling().present() {
        for (key, value) in scheduling.node_selector().iter() {
            spec.node_selector().insert(key, value);
        }
        tolerations::merge(spec, scheduling.tolerations().items());
    }
}

/// A class may be finer than the thousandths in which a pod is stored.
fn overhead_of(class: RuntimeClass<'_>) -> impl Iterator<Item = (&str, Quantity)> {
    class.overhead().pod_fixed().iter().map(|(name, amount)| (name, amount.rounded_to_millis()))
}

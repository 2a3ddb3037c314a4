//! The RuntimeClass plugin: fills in a pod's overhead, node selector and tolerations from its RuntimeClass.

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
const OVERHEAD_UNCALLED_FOR: &str =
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
        let Some(spec) = request.creating::<Pod>().map(Pod::spec) else { return Ok(()) };
        let Some(class) = class_of(spec, request, cluster)? else { return Ok(()) };
        let class = RuntimeClass::of(&class);
        request.because_of(class.json());
        check_conflicts(spec, class).map_err(|why| request.forbidden(why).with_source(ObjectRef::of(class.json())))?;
        if let Some(mut pod) = request.edit::<PodMut>() {
            fill_in(&mut pod.spec(), class);
        }
        Ok(())
    }

    /// A webhook may have changed the overhead, or the class, since the mutating phase.
    fn validate(&self, request: &Request, cluster: &dyn Cluster) -> Verdict {
        let Some(spec) = request.creating::<Pod>().map(Pod::spec) else { return Ok(()) };
        let class = class_of(spec, request, cluster)?;
        match class.as_deref().map(RuntimeClass::of).filter(|class| class.overhead().present().is_some()) {
            Some(class) if !spec.overhead().iter().eq(overhead_of(class)) => {
                request.because_of(class.json());
                Err(request
                    .forbidden(OVERHEAD_DIFFERS)
                    .with_source(ObjectRef::of(class.json()))
                    .with_field("spec.overhead"))
            }
            None if !spec.overhead().is_empty() || request.empties.has("spec.overhead") => {
                request.because("only a RuntimeClass may give a pod an overhead");
                Err(request.forbidden(OVERHEAD_UNCALLED_FOR).with_field("spec.overhead"))
            }
            _ => Ok(()),
        }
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

fn check_conflicts(spec: PodSpec, class: RuntimeClass) -> Result<(), String> {
    let overhead = class.overhead().present().filter(|_| !spec.overhead().is_empty());
    if overhead.is_some_and(|overhead| !spec.overhead().iter().eq(overhead.pod_fixed().iter())) {
        return Err(OVERHEAD_DIFFERS.to_owned());
    }
    for (key, wanted) in class.scheduling().node_selector().iter() {
        if let Some(own) = spec.node_selector().get(key).filter(|own| *own != wanted) {
            return Err(format!(
                "conflict: runtimeClass.scheduling.nodeSelector[{key}] = {wanted}; pod.spec.nodeSelector[{key}] = {own}"
            ));
        }
    }
    Ok(())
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

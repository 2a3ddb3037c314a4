//! Refuses at once a resize that the pod's node could never carry out.
//!
//! Upstream: `plugin/pkg/admission/podresize`.

use crate::stateless;
use kadmit_admission::{About, Cluster, Operation, Registration, Request, Verdict};
use kadmit_api::{
    Object, ObjectRef, Status, View,
    go::quote,
    pod::{self, Amounts, Side},
    view::Stored,
    views::core_v1::{Node, Pod, PodSpec},
};

/// The PodResizeValidator plugin.
pub const POD_RESIZE_VALIDATOR: Registration = Registration {
    name: "PodResizeValidator",
    about: About {
        purpose: "Refuses a resize that the pod's node could never carry out.",
        reads: "The pod's node.",
        changes: "",
        refuses: "A resize of a pod whose node is missing, does not run Linux, or has less allocatable CPU or \
                  memory than the pod would request.",
    },
    start: |_| stateless::validating(POD_RESIZE_VALIDATOR.name, validate),
};

fn validate(request: &Request, cluster: &dyn Cluster) -> Verdict {
    if request.subresource() != "resize" {
        return Ok(());
    }
    let Some((spec, _)) = changed_bound_pod(request) else { return Ok(()) };
    let stored = node_of(spec, request, cluster)?;
    let node = Node::of(&stored);
    let refusal =
        |why: String, cause: &str| request.forbidden(why).with_cause(cause, "", "").with_source(ObjectRef::of(&stored));

    if let Some(os) = node.metadata().labels().get("kubernetes.io/os")
        && os != "linux"
    {
        request.because_object(&stored, "does not run Linux");
        let why =
            format!("pod resize is only supported on linux nodes, node {} is {}", quote(spec.node_name()), quote(os));
        return Err(refusal(why, "UnsupportedPlatform"));
    }
    let shortages = shortages(spec, node);
    if !shortages.is_empty() {
        request.because_object(&stored, "is too small");
        let why = format!("node didn't have enough allocatable resources: {}", shortages.join("; "));
        return Err(refusal(why, "NodeCapacity"));
    }
    request.because_object(&stored, "is large enough");
    Ok(())
}

/// What the pod requests beyond all that the node has. Other pods on the node do not count.
fn shortages(spec: PodSpec, node: Node) -> Vec<String> {
    let mut requests = pod::total(spec, Side::Requests, |container| Amounts::of(container.resources().requests()));
    requests.add(spec.overhead().iter());

    let mut shortages = Vec::new();
    for name in ["cpu", "memory"] {
        let requested = requests.get(name).unwrap_or_default();
        let allocatable = node.status().allocatable().get(name).unwrap_or_default();
        if requested > allocatable {
            let [requested, allocatable] =
                [requested, allocatable].map(|amount| if name == "cpu" { amount.millis() } else { amount.value() });
            shortages.push(format!("{name}, requested: {requested}, allocatable: {allocatable}"));
        }
    }
    shortages
}

/// The new and the old spec, if the request changes the spec of a pod that has a node.
pub(crate) fn changed_bound_pod<'a>(request: &'a Request) -> Option<(PodSpec<'a>, PodSpec<'a>)> {
    if request.operation != Operation::Update || request.resource() != Pod::RESOURCE {
        return None;
    }
    let pod: Pod = request.view();
    let old: Pod = request.old_view();
    if pod.spec().node_name().is_empty() || pod.metadata().generation() == old.metadata().generation() {
        return None;
    }
    Some((pod.spec(), old.spec()))
}

pub(crate) fn node_of(spec: PodSpec, request: &Request, cluster: &dyn Cluster) -> Result<Object, Status> {
    let name = spec.node_name();
    let Some(node) = cluster.get(Node::RESOURCE, "", name) else {
        request.because_missing(&ObjectRef::new("Node", "", name));
        return Err(request.forbidden(format_args!("node {} not found", quote(name))));
    };
    Ok(node)
}

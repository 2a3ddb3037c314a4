//! Keeps a running pod from being resized in a way that its node's kubelet does not know.
//!
//! Upstream: `plugin/pkg/admission/nodedeclaredfeatures`.

use crate::{
    pod_resize::{changed_bound_pod, node_of},
    stateless,
};
use kadmit_admission::{About, Cluster, Registration, Request, Skip, Verdict};
use kadmit_api::{
    Change, Gate, ObjectRef, Release, View,
    views::core_v1::{Container, Node, PodSpec},
};

/// The NodeDeclaredFeatureValidator plugin.
pub const NODE_DECLARED_FEATURE_VALIDATOR: Registration = Registration {
    name: "NodeDeclaredFeatureValidator",
    about: About {
        purpose: "Keeps a pod from being changed in a way that its node does not support.",
        reads: "The `status.declaredFeatures` of the pod's node.",
        changes: "",
        refuses: "A resize of a pod's own resources, or of a plain init container's, unless the node declares that \
                  feature.",
    },
    start: |_| stateless::validating(NODE_DECLARED_FEATURE_VALIDATOR.name, validate),
};

/// A node must declare that it can resize an init container. Case: `versions/v1-36-resize-on-nodes`.
const INIT_CONTAINERS_ARE_DECLARED: Change = Change::since(Release::V1_36);

fn validate(request: &Request, cluster: &dyn Cluster) -> Verdict {
    if !matches!(request.subresource(), "" | "resize") {
        return Ok(());
    }
    let Some((spec, old)) = changed_bound_pod(request) else { return Ok(()) };
    if !cluster.features().on(Gate::NodeDeclaredFeatures) {
        request.journal.skip(Skip::GateOff(Gate::NodeDeclaredFeatures));
        return Ok(());
    }

    let mut needed = Vec::new();
    if old.resources().present().is_some() && spec.resources().json() != old.resources().json() {
        needed.push("InPlacePodLevelResourcesVerticalScaling");
    }
    if resizes_init_container(spec, old) && cluster.features().has(INIT_CONTAINERS_ARE_DECLARED) {
        needed.push("InPlacePodVerticalScalingInitContainers");
    }
    if needed.is_empty() {
        return Ok(());
    }

    let node = node_of(spec, request, cluster)?;
    needed.retain(|feature| !Node::of(&node).status().declared_features().contains(feature));
    if needed.is_empty() {
        request.because_object(&node, "declares the features that this needs");
        return Ok(());
    }
    request.because_object(&node, "does not declare the features that this needs");
    let why = format!(
        "pod update requires features {} which are not available on node \"{}\"",
        needed.join(", "),
        spec.node_name()
    );
    Err(request.forbidden(why).with_source(ObjectRef::of(&node)))
}

fn resizes_init_container(spec: PodSpec, old: PodSpec) -> bool {
    let is_resized = |(new, old): (Container, Container)| {
        new.restart_policy() != Some("Always") && new.resources().json() != old.resources().json()
    };
    spec.init_containers().iter().zip(old.init_containers()).any(is_resized)
}

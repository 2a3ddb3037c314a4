//! Tells a pod in which zone and region its node is.
//!
//! Upstream: `plugin/pkg/admission/podtopologylabels`.

use crate::stateless;
use kadmit_admission::{About, Cluster, Operation, Registration, Request, Verdict};
use kadmit_api::{
    Change, Gate, Release,
    view::{Stored, metadata, metadata_mut},
    views::core_v1::{Binding, Node, Pod},
};

/// The PodTopologyLabels plugin.
pub const POD_TOPOLOGY_LABELS: Registration = Registration {
    name: "PodTopologyLabels",
    about: About {
        purpose: "Tells a pod its node's zone and region. It needs the gate `PodTopologyLabelsAdmission`.",
        reads: "The Node that a Binding or a new pod names.",
        changes: "The labels of that Binding or pod.",
        refuses: "",
    },
    start: |_| stateless::mutating(POD_TOPOLOGY_LABELS.name, mutate),
};

/// 1.33 copied labels that no node has. Case: `versions/v1-33-topology-labels`.
const USUAL_LABELS_COPIED: Change = Change::since(Release::V1_34);
const FIRST_LABELS: [&str; 2] = ["topology.k8s.io/zone", "topology.k8s.io/region"];
const LABELS: [&str; 2] = ["topology.kubernetes.io/zone", "topology.kubernetes.io/region"];

fn mutate(request: &mut Request, cluster: &dyn Cluster) -> Verdict {
    if request.operation != Operation::Create || !cluster.features().on(Gate::PodTopologyLabelsAdmission) {
        return Ok(());
    }
    let target = request.view::<Binding>().target();
    let name = match (request.resource(), request.subresource()) {
        (Pod::RESOURCE, "") => request.view::<Pod>().spec().node_name(),
        (Pod::RESOURCE, "binding") if target.kind() == "Node" => target.name(),
        _ => return Ok(()),
    };
    let Some(node) = cluster.get(Node::RESOURCE, "", name) else { return Ok(()) };
    request.because_of(&node);
    let copied = if cluster.features().has(USUAL_LABELS_COPIED) { LABELS } else { FIRST_LABELS };
    for (key, value) in metadata(&node).labels().iter().filter(|(key, _)| copied.contains(key)) {
        if let Some(object) = request.object_mut() {
            metadata_mut(object).labels().insert(key, value);
        }
    }
    Ok(())
}

//! Limits a kubelet to its own Node, and to the pods and other objects of that node.
//!
//! Upstream: `plugin/pkg/admission/noderestriction`.

mod nodes;
mod pods;
mod tokens;

use crate::{certificates, stateless};
use kadmit_admission::{About, Cluster, Operation, Registration, Request, Verdict};
use kadmit_api::{
    Change, Gate, Release,
    go::{self, quote},
    view::metadata_mut,
    views::{certificates_v1::CertificateSigningRequest, resource_v1::ResourceSlice},
};
use serde_json::Value;

/// The NodeRestriction plugin.
pub const NODE_RESTRICTION: Registration = Registration {
    name: "NodeRestriction",
    about: About {
        purpose: "Limits a kubelet, which is `system:node:NAME` in `system:nodes`, to the objects of its own node.",
        reads: "The node, and the pod that a request is about.",
        changes: "",
        refuses: "A kubelet's write to another node's objects, its change of taints or protected labels, a pod that \
                  is not its own mirror pod, and a token for a pod that it does not run.",
    },
    start: |_| stateless::mutating(NODE_RESTRICTION.name, mutate),
};

/// From 1.30 a kubelet may create and delete only the ResourceSlices of its node.
/// Case: `plugins/node-restriction-details`.
const SLICES_RESTRICTED: Change = Change::since(Release::V1_30);
/// From 1.31 a kubelet may ask for a certificate only in its own name.
/// Case: `plugins/node-restriction-other-resources`.
const CERTIFICATES_RESTRICTED: Change = Change::since(Release::V1_31);
const KUBELET_SIGNERS: [&str; 2] = ["kubernetes.io/kubelet-serving", "kubernetes.io/kube-apiserver-client-kubelet"];

fn mutate(request: &mut Request, cluster: &dyn Cluster) -> Verdict {
    let Some(node) = request.user.node() else { return Ok(()) };
    if request.operation == Operation::Connect {
        return Ok(());
    }
    if node.is_empty() {
        return Err(
            request.forbidden(format_args!("could not determine node from user {}", quote(&request.user.username)))
        );
    }
    request.because(format_args!("the user is the kubelet of node `{node}`"));

    let features = cluster.features();
    let violation = match (request.resource(), request.subresource()) {
        ("pods", _) => return pods::check(node, request, cluster),
        ("serviceaccounts", "token") => return tokens::check(node, request, cluster),
        ("nodes", _) => nodes::violation(node, request, features),
        ("persistentvolumeclaims", "status") => claim_violation(node, request, cluster),
        ("persistentvolumeclaims", _) => Some("may only update PVC status".to_owned()),
        ("leases.coordination.k8s.io", _) if request.namespace != "kube-node-lease" => {
            Some("can only access leases in the \"kube-node-lease\" system namespace".to_owned())
        }
        ("leases.coordination.k8s.io", _) => name_violation(node, request, "node lease"),
        ("csinodes.storage.k8s.io", _) => name_violation(node, request, "CSINode"),
        ("resourceslices.resource.k8s.io", _) if features.has(SLICES_RESTRICTED) => slice_violation(node, request),
        ("certificatesigningrequests.certificates.k8s.io", "")
            if features.has(CERTIFICATES_RESTRICTED)
                && !features.on(Gate::AllowInsecureKubeletCertificateSigningRequests) =>
        {
            certificate_violation(request)
        }
        ("podcertificaterequests.certificates.k8s.io", _) => {
            request.note("NodeRestriction's rules for a PodCertificateRequest are not modelled");
            None
        }
        _ => None,
    };
    match violation {
        Some(why) => Err(request.forbidden(why)),
        None => Ok(()),
    }
}

fn name_violation(node: &str, request: &Request, what: &str) -> Option<String> {
    if request.name == node {
        return None;
    }
    Some(format!("can only access {what} with the same name as the requesting node"))
}

/// An update needs no check, as the node's name cannot be changed.
fn slice_violation(node: &str, request: &Request) -> Option<String> {
    let (verb, slice): (_, ResourceSlice) = match request.operation {
        Operation::Create => ("create", request.view()),
        Operation::Delete => ("delete", request.old_view()),
        _ => return None,
    };
    // Before `resource.k8s.io/v1alpha3` a slice had no spec.
    let named = slice.spec().node_name().or(slice.json()["nodeName"].as_str());
    if named == Some(node) {
        return None;
    }
    Some(format!("can only {verb} ResourceSlice with the same NodeName as the requesting node"))
}

fn certificate_violation(request: &Request) -> Option<String> {
    let spec = request.creating::<CertificateSigningRequest>()?.spec();
    let user = &request.user.username;
    if !KUBELET_SIGNERS.contains(&spec.signer_name()) {
        return None;
    }
    match certificates::subject(spec.request()) {
        Some(subject) if subject.common_name == *user => None,
        Some(_) => Some(format!("can only create a node CSR with CN={user}")),
        None => Some("unable to parse csr: PEM block type must be CERTIFICATE REQUEST".to_owned()),
    }
}

/// A kubelet reports how a resize went, and nothing else.
fn claim_violation(node: &str, request: &Request, cluster: &dyn Cluster) -> Option<String> {
    let new = without_resize_report(request.view(), cluster);
    let old = without_resize_report(request.old_view(), cluster);
    if new == old {
        return None;
    }
    // Upstream goes on with a diff of its internal structs.
    let changed = go::join(kadmit_admission::diff(&old, &new).iter().map(|change| &change.path), ", ");
    let node = quote(node);
    Some(format!(
        "node {node} is not allowed to update fields other than status.quantity and status.conditions: {changed}"
    ))
}

fn without_resize_report(claim: &Value, cluster: &dyn Cluster) -> Value {
    let mut claim = claim.clone();
    metadata_mut(&mut claim).resource_version().clear();
    metadata_mut(&mut claim).managed_fields().clear();
    if let Some(Value::Object(status)) = claim.get_mut("status") {
        status.retain(|field, _| match field.as_str() {
            "capacity" | "conditions" | "resizeStatus" | "allocatedResourceStatuses" => false,
            "allocatedResources" => !cluster.features().on(Gate::RecoverVolumeExpansionFailure),
            _ => true,
        });
    }
    claim
}

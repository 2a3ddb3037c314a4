//! A kubelet may create mirror pods, and report on, evict and delete the pods that it runs.
//!
//! Upstream: `plugin/pkg/admission/noderestriction/admission.go`.

use kadmit_admission::{Cluster, Operation, Request, Verdict};
use kadmit_api::{
    Change, Features, Object, Release, Status, View,
    go::quote,
    pod::{self, MIRROR_ANNOTATION},
    view::{Stored, metadata},
    views::core_v1::{Node, Pod, PodSpec, Volume},
};

/// From 1.33 a mirror pod may not name a ResourceClaim. No case shows it, since a scenario cannot know the Node's uid.
const RESOURCE_CLAIMS_REFUSED: Change = Change::since(Release::V1_33);
/// From 1.34 every volume that names an object is refused, and not only the usual ones. No case shows it, since a
/// scenario cannot know the Node's uid.
const ALL_REFERENCES_REFUSED: Change = Change::since(Release::V1_34);

pub fn check(node: &str, request: &Request, cluster: &dyn Cluster) -> Verdict {
    let runs = |pod: Pod| pod.spec().node_name() == node;
    let new = request.view::<Pod>();
    let old = request.old_view::<Pod>();
    let who = quote(node);
    let why = match (request.subresource(), request.operation) {
        ("", Operation::Create) => return check_mirror(node, request, cluster),
        ("", Operation::Delete) if runs(old) => return Ok(()),
        ("", Operation::Delete) => format!("node {who} can only delete pods with spec.nodeName set to itself"),
        ("", _) => format!("unexpected operation \"UPDATE\", node {who} can only create and delete mirror pods"),
        ("status", _) if !runs(old) => {
            format!("node {who} can only update pod status for pods with spec.nodeName set to itself")
        }
        ("status", _) if new.metadata().labels() != old.metadata().labels() => {
            format!("node {who} cannot update labels through pod status")
        }
        ("status", _) if new.status().resource_claim_statuses() != old.status().resource_claim_statuses() => {
            format!("node {who} cannot update resource claim statues")
        }
        ("status", _)
            if new.status().extended_resource_claim_status() != old.status().extended_resource_claim_status() =>
        {
            format!("node {who} cannot update extended resource claim status")
        }
        ("status", _) => return Ok(()),
        ("eviction", _) if runs(Pod::of(&*existing(&request.name, request, cluster)?)) => return Ok(()),
        ("eviction", _) => format!("node {node} can only evict pods with spec.nodeName set to itself"),
        (other, _) => format!("unexpected pod subresource {}, only 'status' and 'eviction' are allowed", quote(other)),
    };
    Err(request.forbidden(why))
}

pub fn existing(name: &str, request: &Request, cluster: &dyn Cluster) -> Result<Object, Status> {
    cluster.get(Pod::RESOURCE, &request.namespace, name).ok_or_else(|| Status::not_found("pod", name))
}

fn check_mirror(node: &str, request: &Request, cluster: &dyn Cluster) -> Verdict {
    let pod = request.view::<Pod>();
    let who = quote(node);
    let refuse = |why: &str| Err(request.forbidden(format_args!("node {who} {why}")));
    if !pod::is_mirror(pod) {
        let why =
            format!("pod does not have \"{MIRROR_ANNOTATION}\" annotation, node {who} can only create mirror pods");
        return Err(request.forbidden(why));
    }
    if pod.spec().node_name() != node {
        return refuse("can only create pods with spec.nodeName set to itself");
    }

    let owners = pod.metadata().owner_references();
    if owners.len() > 1 {
        return refuse("can only create pods with a single owner reference set to itself");
    }
    let Some(owner) = owners.iter().find(|it| it.api_version() == "v1" && it.kind() == "Node" && it.name() == node)
    else {
        return refuse("can only create pods with an owner reference set to itself");
    };
    if owner.controller() != Some(true) {
        return refuse("can only create pods with a controller owner reference set to itself");
    }
    if owner.block_owner_deletion() == Some(true) {
        return refuse("must not set blockOwnerDeletion on an owner reference");
    }
    let stored = cluster.get(Node::RESOURCE, "", node).ok_or_else(|| Status::not_found("node", node))?;
    let stated = owner.uid();
    let uid = metadata(&stored).uid();
    if stated != uid {
        return Err(request.forbidden(format_args!("node {node} UID mismatch: expected {stated} got {uid}")));
    }
    match first_reference(pod.spec(), cluster.features()) {
        Some(what) => refuse(&format!("can not create pods that reference {what}")),
        None => Ok(()),
    }
}

/// The Node authorizer would let the kubelet read whatever its pod names.
fn first_reference(spec: PodSpec, features: &Features) -> Option<&'static str> {
    let all = features.has(ALL_REFERENCES_REFUSED);
    if !spec.service_account_name().is_empty() {
        return Some(if all { "serviceaccounts" } else { "a service account" });
    }
    if pod::secrets(spec).next().is_some() {
        return Some("secrets");
    }
    if pod::config_maps(spec).next().is_some() {
        return Some("configmaps");
    }
    if !spec.resource_claims().is_empty() && features.has(RESOURCE_CLAIMS_REFUSED) {
        return Some("resourceclaims");
    }
    spec.volumes().iter().find_map(|volume| reference_of(volume, all))
}

fn reference_of(volume: Volume, all: bool) -> Option<&'static str> {
    let mut sources = volume.projected().sources().iter();
    Some(match pod::volume_type(volume) {
        "persistentVolumeClaim" => "persistentvolumeclaims",
        "projected" if sources.clone().any(|it| it.cluster_trust_bundle().present().is_some()) => "clustertrustbundles",
        "projected" if sources.any(|it| it.pod_certificate().present().is_some()) => "podcertificates",
        "csi" if all => "csidrivers (via CSI volumes)",
        "ephemeral" if all => "persistentvolumeclaims (via ephemeral volumes)",
        "glusterfs" if all => "endpoints (via glusterFS volumes)",
        "azureFile" if all => "secrets (via azureFile volumes)",
        _ => return None,
    })
}

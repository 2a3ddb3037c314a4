//! A kubelet may change its own Node, but nothing by which it could draw pods to itself.
//!
//! Upstream: `plugin/pkg/admission/noderestriction/admission.go`.

use kadmit_admission::{Operation, Request};
use kadmit_api::{
    Change, Features, Release,
    go::{self, quote},
    views::core_v1::Node,
};
use std::collections::BTreeSet;

/// From 1.33 a kubelet may not change its Node's owners, by which it could have the Node deleted.
/// Case: `versions/v1-31-node-rights`.
const OWNERS_FIXED: Change = Change::since(Release::V1_33);

const KUBELET_LABELS: [&str; 10] = [
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/instance-type",
    "beta.kubernetes.io/os",
    "failure-domain.beta.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "kubernetes.io/arch",
    "kubernetes.io/hostname",
    "kubernetes.io/os",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
];

pub fn violation(node: &str, request: &Request, features: &Features) -> Option<String> {
    let new = request.view::<Node>();
    let old = request.old_view::<Node>();
    let source = new.spec().config_source().present();
    let labels = protected_changes(new, old);
    let action = match request.operation {
        _ if request.name != node => format!("modify node {}", quote(&request.name)),
        Operation::Create if source.is_some() => "create pods with a non-nil configSource".to_owned(),
        Operation::Create if !labels.is_empty() => format!("set the following labels: {labels}"),
        Operation::Update if source.is_some_and(|source| source != old.spec().config_source()) => {
            "update configSource to a new non-nil configSource".to_owned()
        }
        Operation::Update if new.spec().taints().items() != old.spec().taints().items() => "modify taints".to_owned(),
        Operation::Update
            if features.has(OWNERS_FIXED) && new.metadata().owner_references() != old.metadata().owner_references() =>
        {
            "modify ownerReferences".to_owned()
        }
        Operation::Update if !labels.is_empty() => return Some(format!("is not allowed to modify labels: {labels}")),
        _ => return None,
    };
    Some(format!("node {} is not allowed to {action}", quote(node)))
}

/// To upstream an empty label is as good as none, except on a new node.
fn protected_changes(new: Node, old: Node) -> String {
    let is_new = old.present().is_none();
    let new = new.metadata().labels();
    let old = old.metadata().labels();
    let is_changed = |key: &&str| is_new || new.get(key).unwrap_or_default() != old.get(key).unwrap_or_default();
    let changed: BTreeSet<&str> = new.keys().chain(old.keys()).filter(is_changed).collect();
    go::join(changed.into_iter().filter(|key| is_protected(key)), ", ")
}

fn is_protected(key: &str) -> bool {
    let domain = format!(".{}", key.split_once('/').map_or("", |(domain, _)| domain));
    let is_under = |parents: [&str; 2]| parents.iter().any(|parent| domain.ends_with(parent));
    is_under([".kubernetes.io", ".k8s.io"])
        && !is_under([".kubelet.kubernetes.io", ".node.kubernetes.io"])
        && !KUBELET_LABELS.contains(&key)
}

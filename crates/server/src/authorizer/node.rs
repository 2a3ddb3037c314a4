//! The Node authorizer: a kubelet may read what the pods on its node use. NodeRestriction limits what it may write.
//!
//! Upstream: `plugin/pkg/auth/authorizer/node`.

use super::{allowed, rbac, refused, roles};
use kadmit_api::{
    Access, Change, Decision, Features, Gate, Object, Release, User, View,
    field_selector::selects_node,
    go::quote,
    pod,
    view::{Map, Stored, read},
    views::{
        core_v1::{PersistentVolume, Pod, SecretReference},
        rbac_v1::ClusterRole,
    },
};
use kadmit_store::Store;

/// From 1.33 a kubelet's read of a service account has a refusal of its own. Case: `versions/v1-31-node-rights`.
const ACCOUNTS_READABLE: Change = Change::since(Release::V1_33);
const READS: [&str; 3] = ["get", "list", "watch"];
const OF_ONE_OBJECT: [&str; 5] = ["get", "create", "update", "patch", "delete"];

pub(super) fn decide(store: &Store, features: &Features, user: &User, access: &Access) -> Decision {
    let Some(node) = user.node() else { return refused("") };
    if node.is_empty() {
        return refused(format!("unknown node for user {}", quote(&user.username)));
    }
    let Access { verb, subresource, namespace, name, .. } = *access;
    let by_selectors = features.on(Gate::AuthorizeNodeWithSelectors) && READS.contains(&verb) && subresource.is_empty();
    let related = || if_related(store, node, access);
    match (access.group, access.resource) {
        ("", "secrets" | "configmaps") if !READS.contains(&verb) => refused("can only read resources of this type"),
        ("", "secrets" | "configmaps") if namespace.is_empty() => {
            refused("can only read namespaced object of this type")
        }
        ("", "secrets" | "configmaps") => related(),
        ("", "persistentvolumeclaims") if subresource == "status" => match verb {
            "update" | "patch" => related(),
            _ => refused("can only get/update/patch this type"),
        },
        ("", "persistentvolumeclaims" | "persistentvolumes")
        | ("storage.k8s.io", "volumeattachments")
        | ("resource.k8s.io", "resourceclaims") => match (verb, subresource) {
            ("get", "") => related(),
            ("get", _) => refused("cannot get subresource"),
            _ => refused("can only get individual resources of this type"),
        },
        ("", "serviceaccounts") => match (verb, subresource) {
            ("get", "") if features.on(Gate::KubeletServiceAccountTokenForCredentialProviders) => related(),
            ("get", "") if features.has(ACCOUNTS_READABLE) => refused("not allowed to get service accounts"),
            ("create", "token") => related(),
            _ => refused("can only create tokens for individual service accounts"),
        },
        ("coordination.k8s.io", "leases") if OF_ONE_OBJECT.contains(&verb) && namespace != "kube-node-lease" => {
            refused("can only access leases in the \"kube-node-lease\" system namespace")
        }
        ("coordination.k8s.io", "leases") => if_own(node, access, "node lease"),
        ("storage.k8s.io", "csinodes") => if_own(node, access, "CSINode"),
        ("resource.k8s.io", "resourceslices") if verb == "create" => allowed(),
        ("resource.k8s.io", "resourceslices") if matches!(verb, "list" | "watch" | "deletecollection") => {
            if selects_node(access.field_selector, node) || !features.on(Gate::AuthorizeNodeWithSelectors) {
                allowed()
            } else {
                refused("can only list/watch/deletecollection resourceslices with nodeName field selector")
            }
        }
        ("resource.k8s.io", "resourceslices") => related(),
        ("", "nodes") if by_selectors => match name {
            _ if name == node => allowed(),
            "" => refused(format!("node '{node}' cannot read all nodes, only its own Node object")),
            _ => refused(format!("node '{node}' cannot read '{name}', only its own Node object")),
        },
        ("", "pods") if by_selectors && verb != "get" && selects_node(access.field_selector, node) => allowed(),
        ("", "pods") if by_selectors && name.is_empty() => {
            refused("can only list/watch pods with spec.nodeName field selector")
        }
        ("", "pods") if by_selectors => related(),
        _ => {
            let role = roles::cluster_role("system:node", features.release());
            if ClusterRole::of(&role).rules().iter().any(|rule| rbac::allows(rule, access)) {
                allowed()
            } else {
                refused("")
            }
        }
    }
}

/// The name of an object that is being created is not in the URL, so NodeRestriction checks it.
fn if_own(node: &str, access: &Access, what: &str) -> Decision {
    match access.verb {
        verb if !OF_ONE_OBJECT.contains(&verb) => {
            refused(format!("can only get, create, update, patch, or delete a {what}"))
        }
        verb if verb == "create" || access.name == node => allowed(),
        _ => refused(format!("can only access {what} with the same name as the requesting node")),
    }
}

fn if_related(store: &Store, node: &str, access: &Access) -> Decision {
    let Access { resource, namespace, name, .. } = *access;
    if name.is_empty() {
        return refused("No Object name found");
    }
    // These three kinds all have `spec.nodeName`.
    let names_node =
        |resource| store.get(resource, namespace, name).is_some_and(|it| Pod::of(&it).spec().node_name() == node);
    let is_related = match resource {
        "pods" => names_node("pods"),
        "volumeattachments" => names_node("volumeattachments.storage.k8s.io"),
        "resourceslices" => names_node("resourceslices.resource.k8s.io"),
        _ => is_used_on(store, node, access),
    };
    if is_related { allowed() } else { refused(format!("no relationship found between node '{node}' and this object")) }
}

/// Whether a pod on the node uses the object, itself or through a volume that it claims.
fn is_used_on(store: &Store, node: &str, access: &Access) -> bool {
    let volumes = volumes(store, access);
    for (namespace, name) in store.find(Pod::RESOURCE, &format!("node:{node}")) {
        let Some(stored) = store.get(Pod::RESOURCE, &namespace, &name) else { continue };
        let pod = Pod::of(&stored);
        if pod::is_mirror(pod) {
            continue;
        }
        let uses_it = *namespace == *access.namespace && uses(pod, access.resource, access.name);
        if uses_it || volumes.iter().any(|volume| mounts(pod, PersistentVolume::of(volume))) {
            return true;
        }
    }
    false
}

fn uses(pod: Pod, resource: &str, name: &str) -> bool {
    let spec = pod.spec();
    match resource {
        "secrets" => pod::secrets(spec).any(|used| used == name),
        "configmaps" => pod::config_maps(spec).any(|used| used == name),
        "persistentvolumeclaims" => pod::claims(pod).any(|used| used == name),
        "serviceaccounts" => spec.service_account_name() == name,
        _ => {
            let made = pod.status().resource_claim_statuses().iter().map(|claim| claim.resource_claim_name());
            spec.resource_claims()
                .iter()
                .map(|claim| claim.resource_claim_name())
                .chain(made)
                .any(|used| used == Some(name))
        }
    }
}

/// The volume that is asked for, or those whose mounting needs the secret that is.
fn volumes(store: &Store, access: &Access) -> Vec<Object> {
    let needs_secret = |volume: &Object| {
        let sources = Map::<&serde_json::Value>::of(PersistentVolume::of(volume).spec().json());
        let keys = ["secretRef", "nodePublishSecretRef", "nodeStageSecretRef", "nodeExpandSecretRef"];
        let mut secrets = sources.iter().flat_map(|(_, source)| keys.map(|key| read::<SecretReference>(source, key)));
        secrets.any(|secret| secret.namespace() == access.namespace && secret.name() == access.name)
    };
    match access.resource {
        "persistentvolumes" => Vec::from_iter(store.get(PersistentVolume::RESOURCE, "", access.name)),
        "secrets" => {
            let all = store.list(PersistentVolume::RESOURCE, "");
            all.iter().map(|stored| stored.object()).filter(needs_secret).collect()
        }
        _ => Vec::new(),
    }
}

fn mounts(pod: Pod, volume: PersistentVolume) -> bool {
    let claim = volume.spec().claim_ref();
    claim.namespace() == pod.metadata().namespace() && pod::claims(pod).any(|name| name == claim.name())
}

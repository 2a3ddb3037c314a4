//! The objects that a fresh control plane has.

use crate::Server;
use serde_json::{Value, json};
use std::net::Ipv4Addr;

const NAMESPACES: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];

const PRIORITY_CLASSES: [(&str, i64, &str); 2] = [
    (
        "system-cluster-critical",
        2_000_000_000,
        "Used for system critical pods that must run in the cluster, but can be moved to another node if necessary.",
    ),
    (
        "system-node-critical",
        2_000_001_000,
        "Used for system critical pods that must not be moved from their current node.",
    ),
];

pub(super) fn populate(server: &Server) {
    let namespaces = NAMESPACES.iter().flat_map(|name| {
        [
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}, "spec": {"finalizers": ["kubernetes"]}, "status": {"phase": "Active"}}),
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": name}}),
        ]
    });
    let classes = PRIORITY_CLASSES.iter().map(|(name, value, description)| {
        json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name, "generation": 1}, "value": value, "description": description})
    });
    let catalog = server.catalog();
    for object in namespaces.chain(classes).chain([own_service(server)]) {
        let [version, kind] = ["apiVersion", "kind"].map(|key| object[key].as_str().unwrap_or_default());
        if let Some(served) = catalog.kind(version, kind) {
            server.restore(served, object).expect("the built-in objects are well formed");
        }
    }
    server.fixed.authorizer.bootstrap(server);
}

/// The Service by which pods reach the server, which has the first address of the range.
fn own_service(server: &Server) -> Value {
    let range = server.fixed.settings.service_cluster_ip_ranges.first();
    let base = range.and_then(|range| range.split('/').next()?.parse().ok()).unwrap_or(Ipv4Addr::new(10, 96, 0, 0));
    let address = Ipv4Addr::from_bits(base.to_bits() | 1).to_string();
    json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": "kubernetes", "namespace": "default", "labels": {"component": "apiserver", "provider": "kubernetes"}},
        "spec": {
            "clusterIP": address,
            "clusterIPs": [address],
            "ipFamilies": ["IPv4"],
            "ipFamilyPolicy": "SingleStack",
            "ports": [{"name": "https", "port": 443, "targetPort": 6443}],
        },
    })
}

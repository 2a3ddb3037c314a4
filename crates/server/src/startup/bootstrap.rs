//! The objects that a fresh control plane has.
//!
//! Upstream: `pkg/controlplane/controller`, `pkg/registry/scheduling/rest`.

use crate::{Server, ownership::APISERVER};
use kadmit_admission::Cluster;
use kadmit_api::{decode::Empties, view::read};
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

pub(super) fn populate(server: &Server, secure_port: u16) {
    for name in NAMESPACES {
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        store(server, namespace, &json!({"spec": {"finalizers": ["kubernetes"]}, "status": {"phase": "Active"}}));
        if server.fixed.has_controllers {
            let identity = json!({"name": "default", "namespace": name});
            store(server, json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": identity}), &json!({}));
        }
    }
    for (name, value, description) in PRIORITY_CLASSES {
        let class = json!({
            "apiVersion": "scheduling.k8s.io/v1",
            "kind": "PriorityClass",
            "metadata": {"name": name},
            "value": value,
            "description": description,
        });
        store(server, class, &json!({"metadata": {"generation": 1}}));
    }
    store_own_service(server, secure_port);
    if server.fixed.authorizer.has_rbac() {
        super::roles::store_all(server);
    }
    super::flow_control::store_all(server);
    super::service_cidr::store(server);
}

/// The Service by which pods reach the server, which has the first address of the range.
fn store_own_service(server: &Server, secure_port: u16) {
    let range = server.fixed.settings.service_cluster_ip_ranges.first();
    let base = range.and_then(|range| range.split('/').next()?.parse().ok()).unwrap_or(Ipv4Addr::new(10, 96, 0, 0));
    let address = Ipv4Addr::from_bits(base.to_bits() | 1).to_string();
    let labels = json!({"component": "apiserver", "provider": "kubernetes"});
    let service = json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": "kubernetes", "namespace": "default", "labels": labels},
        "spec": {
            "clusterIP": address,
            "ipFamilyPolicy": "SingleStack",
            "ports": [{"name": "https", "port": 443, "targetPort": secure_port}],
        },
    });
    store(server, service, &json!({"spec": {"clusterIPs": [address], "ipFamilies": ["IPv4"]}}));
}

/// Stores what the server would send itself, and owns, with what the kind's preparation would add, which no one owns.
/// That takes a fraction of a request's time.
fn store(server: &Server, mut sent: Value, prepared: &Value) {
    const WELL_FORMED: &str = "the built-in objects are well formed";
    let catalog = server.catalog();
    let Some(served) = catalog.kind(read(&sent, "apiVersion"), read(&sent, "kind")) else { return };
    server.decode(&served.resource, &mut sent).expect(WELL_FORMED);
    server.fill_defaults(&served.resource, &mut sent, &mut Empties::default());
    server.record_creation(served, APISERVER, &mut sent);
    kadmit_patch::merge(&mut sent, prepared);
    server.restore(served, sent).expect(WELL_FORMED);
}

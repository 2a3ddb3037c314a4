//! The ServiceCIDR that a server makes of its `--service-cluster-ip-range`. Case: `gaps/service-cidrs`.
//!
//! Upstream: `pkg/controlplane/controller/defaultservicecidr`.

use crate::{Server, ownership::APISERVER};
use kadmit_admission::Cluster;
use kadmit_api::{Gate, Time};
use kadmit_registry::DEFAULT_SERVICE_RANGE;
use kadmit_store::Stored;
use serde_json::{Value, json};

const NAME: &str = "kubernetes";
const API_VERSION: &str = "networking.k8s.io/v1";
const UID: &str = "00000000-0000-4000-8001-000000000000";

/// Few runs read it, so it is built only when one does.
pub(super) fn store(server: &Server) {
    let Some(resource) = server.resource(API_VERSION, "ServiceCIDR") else { return };
    if !server.features().on(Gate::MultiCIDRServiceAllocator) {
        return;
    }
    let mut ranges = server.fixed.settings.service_cluster_ip_ranges.clone();
    if ranges.is_empty() {
        ranges.push(DEFAULT_SERVICE_RANGE.to_owned());
    }

    let now = server.now();
    let mut commit = server.store.commit();
    let revision = commit.revision();
    commit.seed(resource.qualified, NAME, Stored::deferred(move || service_cidr(&ranges, revision, now)));
}

fn service_cidr(ranges: &[String], revision: u64, now: Time) -> Value {
    let now = Value::from(now);
    let owner = |manager: &str, operation: &str, fields: Value| {
        json!({
            "manager": manager,
            "operation": operation,
            "apiVersion": API_VERSION,
            "time": now,
            "fieldsType": "FieldsV1",
            "fieldsV1": fields,
        })
    };
    let spec_owner = owner(APISERVER, "Update", json!({"f:spec": {"f:cidrs": {}}}));
    let condition_fields = json!({".": {}, "f:lastTransitionTime": {}, "f:message": {}, "f:status": {}, "f:type": {}});
    let status_fields = json!({"f:status": {"f:conditions": {r#"k:{"type":"Ready"}"#: condition_fields}}});
    let mut status_owner = owner("kubernetes-service-cidr-controller", "Apply", status_fields);
    status_owner["subresource"] = "status".into();

    let mut object = json!({
        "apiVersion": API_VERSION,
        "kind": "ServiceCIDR",
        "metadata": {
            "name": NAME,
            "uid": UID,
            "resourceVersion": revision.to_string(),
            "creationTimestamp": now,
            "managedFields": [status_owner, spec_owner],
        },
        "spec": {"cidrs": ranges},
        "status": {"conditions": [{
            "type": "Ready",
            "status": "True",
            "reason": "",
            "message": "Kubernetes default Service CIDR is ready",
            "lastTransitionTime": now,
        }]},
    });
    object.sort_all_objects();
    object
}

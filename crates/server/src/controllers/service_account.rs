//! Keeps a ServiceAccount named `default` in every active namespace.
//!
//! Upstream: `pkg/controller/serviceaccount`.

use super::Controllers;
use crate::ApiRequest;
use kadmit_admission::Cluster;
use kadmit_api::{
    View,
    view::{Stored, metadata},
    views::core_v1::{Namespace, ServiceAccount},
};
use serde_json::{Value, json};

pub(super) fn provide(controllers: Controllers, namespace: &Value) {
    let name = metadata(namespace).name();
    let phase = Namespace::of(namespace).status().phase();
    if phase == "Active" && controllers.server.get(ServiceAccount::RESOURCE, name, "default").is_none() {
        let account =
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": name}});
        controllers.send(ApiRequest::create(account));
    }
}

pub(super) fn removed(controllers: Controllers, account: &Value) {
    if let Some(namespace) = controllers.server.get(Namespace::RESOURCE, "", metadata(account).namespace()) {
        provide(controllers, &namespace);
    }
}

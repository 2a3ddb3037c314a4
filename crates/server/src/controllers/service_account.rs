//! Keeps a ServiceAccount named `default` in every active namespace.

use crate::{ApiRequest, Server};
use kadmit_admission::Cluster;
use kadmit_api::{
    View,
    view::{Stored, metadata},
    views::core_v1::{Namespace, ServiceAccount},
};
use serde_json::{Value, json};

pub(super) fn provide(server: &Server, namespace: &Value) {
    let name = metadata(namespace).name();
    let phase = Namespace::of(namespace).status().phase();
    if phase == "Active" && server.get(ServiceAccount::RESOURCE, name, "default").is_none() {
        let account =
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": name}});
        super::send(server, ApiRequest::create(account));
    }
}

pub(super) fn removed(server: &Server, account: &Value) {
    if let Some(namespace) = server.get(Namespace::RESOURCE, "", metadata(account).namespace()) {
        provide(server, &namespace);
    }
}

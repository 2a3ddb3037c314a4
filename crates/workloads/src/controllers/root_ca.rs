//! Gives a new namespace the ConfigMap `kube-root-ca.crt`, which a quota on ConfigMaps counts.
//!
//! Upstream: `pkg/controller/certificates/rootcacertpublisher`.

use crate::{
    client::{Client, Sender},
    journal::Synced,
    key::Key,
};
use kadmit_api::view::metadata;
use kadmit_server::ApiRequest;
use serde_json::{Value, json};

const NAME: &str = "kube-root-ca.crt";
const DESCRIPTION: &str = "Contains a CA bundle that can be used to verify the kube-apiserver when using internal \
                           endpoints such as the internal service IP or kubernetes.default.svc. No other usage is \
                           guaranteed across distributions of Kubernetes clusters.";

pub(crate) fn publish(client: &mut Client, namespace: &Value) -> Synced {
    let namespace = metadata(namespace).name();
    if Key::new("configmaps", namespace, NAME).exists(client.server) {
        return Ok(());
    }
    let map = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"namespace": namespace, "name": NAME, "annotations": {"kubernetes.io/description": DESCRIPTION}},
        "data": {"ca.crt": client.options.root_certificate},
    });
    let request = Sender::controller("root-ca-cert-publisher").sign(ApiRequest::create(map.clone()));
    client.write("create", &map, "", request).map(drop)
}

//! Binds a pod. Scheduling itself is not modelled: a pod goes to the node that it is pinned to, or else to the first.
//!
//! Upstream: `pkg/scheduler/framework/plugins/defaultbinder`.

use super::{ASSUMED_NODE, intended_for};
use crate::{
    client::{Client, Sender},
    journal::Synced,
    key::NODES,
};
use kadmit_api::{User, views::core_v1::Pod};
use kadmit_server::ApiRequest;
use serde_json::json;

/// Returns the pod's node.
pub(super) fn bind(client: &mut Client, pod: Pod) -> Synced<String> {
    let mut node = intended_for(pod).to_owned();
    if !pod.spec().node_name().is_empty() {
        return Ok(node);
    }
    if node.is_empty() {
        node = client.server.store().first_name(NODES, "").as_deref().unwrap_or(ASSUMED_NODE).to_owned();
    }
    let identity = pod.metadata();
    let binding = json!({
        "apiVersion": "v1",
        "kind": "Binding",
        "metadata": {"namespace": identity.namespace(), "name": identity.name(), "uid": identity.uid()},
        "target": {"kind": "Node", "name": node},
    });
    let scheduler = Sender::new(User::impersonated("system:kube-scheduler", [""; 0]), "kube-scheduler");
    client.write("create", pod.json(), "binding", scheduler.sign(ApiRequest::create(binding)))?;
    Ok(node)
}

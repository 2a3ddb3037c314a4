//! What a kubelet would report, were every container to start, and to stop, at once.
//!
//! Upstream: `pkg/kubelet/status`.

use crate::{
    client::{Client, Sender},
    journal::Synced,
};
use kadmit_api::{
    User,
    views::core_v1::{Container, Pod},
};
use kadmit_server::PatchType;
use serde_json::{Value, json};

/// Reports a pod as running and ready or, if it `ends`, as having succeeded.
pub(super) fn run(client: &mut Client, pod: Pod, node: &str, ends: bool) -> Synced {
    let now = client.now().to_string();
    let condition = |name: &str, holds: bool| {
        let status = if holds { "True" } else { "False" };
        json!({"type": name, "status": status, "lastTransitionTime": now})
    };
    let is_sidecar = |container: Container| container.restart_policy() == Some("Always");
    let init_containers =
        pod.spec().init_containers().iter().map(|it| container_status(it, !ends && is_sidecar(it), &now));
    let containers = pod.spec().containers().iter().map(|container| container_status(container, !ends, &now));
    let status = json!({
        "phase": if ends { "Succeeded" } else { "Running" },
        "startTime": now,
        "conditions": [
            condition("Initialized", true),
            condition("Ready", !ends),
            condition("ContainersReady", !ends),
            condition("PodScheduled", true),
        ],
        "initContainerStatuses": init_containers.collect::<Value>(),
        "containerStatuses": containers.collect::<Value>(),
    });
    let patch = json!({"metadata": {"uid": pod.metadata().uid()}, "status": status});
    client.patch(&sender(client, node), pod.json(), "status", PatchType::Strategic, patch)
}

/// Ends the grace period of a deleted pod.
pub(super) fn stop(client: &mut Client, pod: Pod) -> Synced {
    if pod.metadata().deletion_grace_period_seconds().unwrap_or_default() == 0 {
        return Ok(());
    }
    client.delete(&sender(client, pod.spec().node_name()), pod.json(), json!({"gracePeriodSeconds": 0})).map(drop)
}

fn container_status(container: Container, is_running: bool, now: &str) -> Value {
    let state = if is_running {
        json!({"running": {"startedAt": now}})
    } else {
        json!({"terminated": {"exitCode": 0, "reason": "Completed", "startedAt": now, "finishedAt": now}})
    };
    json!({
        "name": container.name(),
        "image": container.image(),
        "ready": is_running,
        "started": is_running,
        "state": state,
    })
}

/// A cluster that authorizes without the Node authorizer must have given its kubelets their rights in another way.
fn sender(client: &Client, node: &str) -> Sender {
    let modes = client.server.flags().list("authorization-mode");
    let has_rights = modes.is_empty() || modes.contains(&"Node") || modes.contains(&"AlwaysAllow");
    let groups: &[&str] = if has_rights { &["system:nodes"] } else { &["system:nodes", "system:masters"] };
    Sender::new(User::impersonated(&format!("system:node:{node}"), groups.iter().copied()), "kubelet")
}

//! What nodes and provisioners would report, were every container to start, and every volume to bind, at once.

use super::{Address, Settled, Simulation};
use kadmit_admission::Internals;
use kadmit_api::{
    View,
    view::{Stored, metadata},
    views::core_v1::{Container, PersistentVolumeClaim, Pod},
};
use serde_json::{Value, json};

pub(super) const PODS: &str = Pod::RESOURCE;
pub(super) const CLAIMS: &str = PersistentVolumeClaim::RESOURCE;
const KUBELET: &str = "kadmit:kubelet";

impl Simulation {
    pub(super) fn start_up(&self, address: &Address, object: &Value) -> Settled {
        let status = match address.0 {
            PODS => started(Pod::of(object), &self.api.server.now().to_string()),
            CLAIMS => bound(PersistentVolumeClaim::of(object)),
            _ => None,
        };
        status.map_or(Ok(()), |status| self.patch(KUBELET, address, "status", object, json!({"status": status})))
    }

    /// Ends the grace period of a pod that is on a node.
    pub(super) fn stop_pod(&self, address: &Address, object: &Value) -> Settled {
        let waits = address.0 == PODS && metadata(object).deletion_grace_period_seconds().is_some_and(|it| it > 0);
        if waits { self.delete(KUBELET, address, json!({"gracePeriodSeconds": 0})) } else { Ok(()) }
    }
}

/// A pod that is not always restarted runs to its end. One whose containers have a status already is left as it is.
fn started(pod: Pod, now: &str) -> Option<Value> {
    let (spec, status) = (pod.spec(), pod.status());
    if !status.container_statuses().is_empty() || !spec.scheduling_gates().is_empty() || status.phase() == "Failed" {
        return None;
    }
    let runs = spec.restart_policy() == "Always";
    let container = |container: Container, runs: bool| {
        let ended = json!({"exitCode": 0, "reason": "Completed", "startedAt": now, "finishedAt": now});
        let state = if runs { json!({"running": {"startedAt": now}}) } else { json!({"terminated": ended}) };
        json!({"name": container.name(), "image": container.image(), "ready": runs, "started": runs, "state": state})
    };
    let condition = |(name, holds): (&str, bool)| json!({"type": name, "status": if holds { "True" } else { "False" }, "lastTransitionTime": now});
    let conditions = [("Initialized", true), ("Ready", runs), ("ContainersReady", runs), ("PodScheduled", true)];
    let initial = spec.init_containers().iter().map(|it| container(it, runs && it.restart_policy() == Some("Always")));
    Some(json!({
        "phase": if runs { "Running" } else { "Succeeded" },
        "startTime": now,
        "conditions": conditions.map(condition),
        "initContainerStatuses": initial.collect::<Value>(),
        "containerStatuses": spec.containers().iter().map(|it| container(it, runs)).collect::<Value>(),
    }))
}

fn bound(claim: PersistentVolumeClaim) -> Option<Value> {
    let (modes, capacity) = (claim.spec().access_modes().json(), claim.spec().resources().requests().json());
    (claim.status().phase() == "Pending").then(|| json!({"phase": "Bound", "accessModes": modes, "capacity": capacity}))
}

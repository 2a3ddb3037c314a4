//! What `--wait` reads. A deployer who may write a release, but not read this, fails after all of it has been sent.
//!
//! Upstream: `pkg/kube/statuswait.go` (Helm 4) and `pkg/kube/ready.go` (Helm 3) of helm/helm.

use super::Version;
use crate::session::{Item, Refused, Session, Task};
use kadmit_api::{Status, view::metadata};
use std::collections::HashSet;

const PODS: (&str, &str) = ("", "pods");
const REPLICA_SETS: (&str, &str) = ("apps", "replicasets");

pub(super) fn check_access(session: &mut Session, version: Version, items: &[Item]) {
    let mut seen = HashSet::new();
    for item in items {
        let (resource, namespace, _) = item.identity();
        if session.stored(item).is_some() && seen.insert((resource, namespace)) {
            session.precheck(item, if version == Version::Four { watch } else { poll });
        }
    }
}

/// Helm 4 watches every kind of the release. A workload whose dependents it cannot list never counts as ready.
fn watch(task: &mut Task) -> Result<(), Refused> {
    task.permit("list")?;
    task.permit("watch")?;
    let (group, resource) = match task.item.kind() {
        "Deployment" => REPLICA_SETS,
        "StatefulSet" | "ReplicaSet" => PODS,
        _ => return Ok(()),
    };
    let Err(status) = task.authorize("list", group, resource) else { return Ok(()) };
    let identity = metadata(&task.item.object);
    let object = format!("{}/{}/{}", task.item.kind(), identity.namespace(), identity.name());
    let why = format!("resource {object} not ready. status: Unknown, because {}", status.message);
    Err(task.refuse_as_unauthorized(Status::new(403, "Forbidden", why)))
}

/// Helm 3 gets each workload again and again, which it has been allowed to do before.
fn poll(task: &mut Task) -> Result<(), Refused> {
    let (group, resource) = match task.item.kind() {
        "Deployment" => REPLICA_SETS,
        "ReplicaSet" | "ReplicationController" => PODS,
        _ => return Ok(()),
    };
    task.authorize("list", group, resource).map_err(|status| task.refuse_as_unauthorized(status))
}

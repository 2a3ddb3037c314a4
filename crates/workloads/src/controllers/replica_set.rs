//! Keeps a number of like pods, for a ReplicaSet or a ReplicationController. The two have the same fields for that.
//!
//! Upstream: `pkg/controller/replicaset` and `pkg/controller/replication`.

use crate::{
    client::{Client, Sender},
    conditions::{self, Condition},
    journal::{Obstacle, Progress, Synced},
    key::{PODS, REPLICA_SETS},
    template,
};
use kadmit_api::{
    Editor, View,
    view::metadata,
    views::apps_v1::{ReplicaSet, ReplicaSetMut},
};
use serde_json::Value;

/// The condition of a workload whose pods are refused.
pub(super) const REPLICA_FAILURE: &str = "ReplicaFailure";

pub(crate) fn sender(resource: &str) -> Sender {
    Sender::controller(if resource == REPLICA_SETS { "replicaset-controller" } else { "replication-controller" })
}

pub(super) fn sync(client: &mut Client, set: &Value) -> Synced {
    let sender = sender(client.key.resource);
    let scaled = scale(client, &sender, set);
    let reported = report(client, &sender, set, scaled.as_ref().err().map(Box::as_ref));
    scaled.and(reported)
}

fn scale(client: &mut Client, sender: &Sender, set: &Value) -> Synced {
    client.adopt(sender, set, PODS)?;
    let wanted = template::count(ReplicaSet::of(set).spec().replicas());
    let mut pods = client.active_pods_of(set);
    for existing in pods.len()..wanted {
        client.create_pod(sender, template::pod(set, template::of(set)), existing, "Error creating")?;
    }
    // The pods that are not ready are the first to go.
    pods.sort_by_key(|pod| !client.is_ready(pod));
    for surplus in pods.iter().skip(wanted) {
        client.delete_pod(sender, &surplus.key)?;
    }
    Ok(())
}

fn report(client: &mut Client, sender: &Sender, set: &Value, obstacle: Option<&Obstacle>) -> Synced {
    let wanted = template::count(ReplicaSet::of(set).spec().replicas());
    let pods = client.active_pods_of(set);
    let ready = client.count_ready(&pods);
    client.report_progress(Progress { wanted, created: pods.len().min(wanted), ..Progress::default() });
    let now = client.now();
    client.update(sender, set, "status", |edited| {
        let mut editor = ReplicaSetMut::of(edited);
        let mut status = editor.status();
        status.observed_generation().set(metadata(set).generation());
        status.replicas().set(pods.len());
        status.fully_labeled_replicas().set(pods.len());
        status.ready_replicas().set(ready);
        status.available_replicas().set(ready);
        let Some(obstacle) = obstacle else { return conditions::remove(edited, REPLICA_FAILURE) };
        let reason = if pods.len() < wanted { "FailedCreate" } else { "FailedDelete" };
        let message = obstacle.status().map_or(&obstacle.message, |status| &status.message);
        conditions::set(edited, &Condition { name: REPLICA_FAILURE, status: "True", reason, message }, now);
    })
}

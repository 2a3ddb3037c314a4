//! A Deployment's status, which `kubectl rollout status` and Helm wait on.
//!
//! Upstream: `pkg/controller/deployment/progress.go`.

use super::{
    RollingUpdateLimits,
    replica_sets::{REVISION, ReplicaSets},
    sender, wanted,
};
use crate::{
    client::Client,
    conditions::{self, Condition},
    controllers::replica_set::REPLICA_FAILURE,
    journal::{Obstacle, Progress, Synced},
    key::REPLICA_SETS,
};
use kadmit_api::{
    Editor, Time, go,
    view::{metadata, metadata_mut, read},
    views::apps_v1::{Deployment, DeploymentMut},
};
use serde_json::Value;

pub(super) fn report(client: &mut Client, deployment: Deployment, obstacle: Option<&Obstacle>) -> Synced {
    let sets = ReplicaSets::of(client, deployment);
    report_progress(client, deployment, &sets);
    let now = client.now();
    client.update(&sender(), deployment.json(), "status", |edited| {
        if let Some(current) = &sets.current {
            metadata_mut(edited).annotations().insert(REVISION, current.revision.to_string());
        }
        count(edited, deployment, &sets);
        set_available(edited, deployment, &sets, now);
        set_progressing(edited, deployment, &sets, obstacle, now);
        copy_replica_failure(edited, &sets, now);
    })
}

fn report_progress(client: &mut Client, deployment: Deployment, sets: &ReplicaSets) {
    if sets.current.is_none() && deployment.spec().paused() {
        client.note_idle(deployment.json(), "is paused");
        return client.report_progress(Progress::default());
    }
    let current = sets.current.as_ref();
    client.report_progress(Progress {
        wanted: wanted(deployment),
        created: current.map_or(0, |set| set.pods.len().min(wanted(deployment))),
        outdated: sets.old.iter().flat_map(|old| &old.pods).map(|pod| pod.key.clone()).collect(),
        current_set: current.map(|set| client.key.sibling(REPLICA_SETS, metadata(&set.object).name())),
    });
}

fn count(edited: &mut Value, deployment: Deployment, sets: &ReplicaSets) {
    let ready: usize = sets.all().map(|set| set.ready).sum();
    let asked_for: usize = sets.all().map(|set| set.replicas).sum();
    let mut editor = DeploymentMut::of(edited);
    let mut status = editor.status();
    status.observed_generation().set(deployment.metadata().generation());
    status.replicas().set(sets.all().map(|set| set.pods.len()).sum::<usize>());
    status.updated_replicas().set(sets.current.as_ref().map_or(0, |set| set.pods.len()));
    status.ready_replicas().set(ready);
    status.available_replicas().set(ready);
    status.unavailable_replicas().set(asked_for.saturating_sub(ready));
}

fn set_available(edited: &mut Value, deployment: Deployment, sets: &ReplicaSets, now: Time) {
    let ready: usize = sets.all().map(|set| set.ready).sum();
    let (status, reason, message) = if ready + RollingUpdateLimits::of(deployment).max_unavailable >= wanted(deployment)
    {
        ("True", "MinimumReplicasAvailable", "Deployment has minimum availability.")
    } else {
        ("False", "MinimumReplicasUnavailable", "Deployment does not have minimum availability.")
    };
    conditions::set(edited, &Condition { name: "Available", status, reason, message }, now);
}

fn set_progressing(
    edited: &mut Value,
    deployment: Deployment,
    sets: &ReplicaSets,
    obstacle: Option<&Obstacle>,
    now: Time,
) {
    let name = sets.current.as_ref().map(|set| go::quote(metadata(&set.object).name())).unwrap_or_default();
    let (status, reason, message) = match (&sets.current, obstacle) {
        _ if deployment.spec().paused() => ("Unknown", "DeploymentPaused", "Deployment is paused".to_owned()),
        (None, Some(obstacle)) => ("False", "ReplicaSetCreateError", obstacle.message.clone()),
        _ if sets.is_complete(deployment) => {
            ("True", "NewReplicaSetAvailable", format!("ReplicaSet {name} has successfully progressed."))
        }
        (Some(current), _) if current.pods.is_empty() => {
            ("True", "NewReplicaSetCreated", format!("Created new replica set {name}"))
        }
        (Some(_), _) => ("True", "ReplicaSetUpdated", format!("ReplicaSet {name} is progressing.")),
        (None, None) => (
            "True",
            "ReplicaSetUpdated",
            format!("Deployment {} is progressing.", go::quote(deployment.metadata().name())),
        ),
    };
    conditions::set(edited, &Condition { name: "Progressing", status, reason, message: &message }, now);
}

fn copy_replica_failure(edited: &mut Value, sets: &ReplicaSets, now: Time) {
    let mut newest_first = sets.current.iter().chain(&sets.old);
    let Some(failure) = newest_first.find_map(|set| conditions::find(&set.object, REPLICA_FAILURE)) else {
        return conditions::remove(edited, REPLICA_FAILURE);
    };
    let condition = Condition {
        name: REPLICA_FAILURE,
        status: "True",
        reason: read(failure, "reason"),
        message: read(failure, "message"),
    };
    conditions::set(edited, &condition, now);
}

//! Moves a Deployment's pods from its old ReplicaSets to that of its present template. Each sync takes one step, and
//! the ReplicaSets' answer to it leads to the next.
//!
//! Upstream: `pkg/controller/deployment`.

pub(crate) mod replica_sets;

mod status;

use crate::{
    client::{Client, Sender},
    journal::Synced,
    key::REPLICA_SETS,
    template,
};
use kadmit_api::{View, views::apps_v1::Deployment};
use replica_sets::ReplicaSets;
use serde_json::Value;

/// How far a rolling update may go above and below the wanted number of pods.
#[derive(Clone, Copy, Default)]
struct RollingUpdateLimits {
    max_surge: usize,
    max_unavailable: usize,
}

impl RollingUpdateLimits {
    fn of(deployment: Deployment) -> Self {
        let wanted = wanted(deployment);
        let strategy = deployment.spec().strategy();
        if strategy.type_() == "Recreate" || wanted == 0 {
            return Self::default();
        }
        let max_surge = template::hundredths(strategy.rolling_update().max_surge(), wanted).div_ceil(100);
        let max_unavailable = template::hundredths(strategy.rolling_update().max_unavailable(), wanted) / 100;
        // With neither, the update could never begin.
        let least = usize::from(max_surge == 0);
        Self { max_surge, max_unavailable: max_unavailable.clamp(least, wanted) }
    }
}

fn sender() -> Sender {
    Sender::controller("deployment-controller")
}

fn wanted(deployment: Deployment) -> usize {
    template::count(deployment.spec().replicas())
}

pub(super) fn sync(client: &mut Client, object: &Value) -> Synced {
    let deployment = Deployment::of(object);
    let stepped = take_step(client, deployment);
    let reported = status::report(client, deployment, stepped.as_ref().err().map(Box::as_ref));
    stepped.and(reported)
}

fn take_step(client: &mut Client, deployment: Deployment) -> Synced {
    client.adopt(&sender(), deployment.json(), REPLICA_SETS)?;
    let sets = ReplicaSets::of(client, deployment);
    // A change of `replicas` comes before a change of the template, even in the same update.
    if let Some(only) = sets.only_active_or_latest()
        && (deployment.spec().paused() || only.was_scaled_for_other_than(wanted(deployment)))
    {
        return only.scale(client, deployment, wanted(deployment));
    }
    if deployment.spec().paused() {
        return Ok(());
    }
    if let Some(current) = &sets.current
        && current.renew(client, deployment, &sets)?
    {
        return Ok(());
    }
    match deployment.spec().strategy().type_() {
        "Recreate" => recreate(client, deployment, &sets)?,
        _ => roll(client, deployment, &sets)?,
    }
    if sets.is_complete(deployment) { sets.forget_oldest(client, deployment) } else { Ok(()) }
}

/// All the old pods go before the first new one comes.
fn recreate(client: &mut Client, deployment: Deployment, sets: &ReplicaSets) -> Synced {
    for old in sets.old.iter().filter(|old| old.replicas > 0) {
        old.scale(client, deployment, 0)?;
    }
    if sets.old.iter().any(|old| old.replicas > 0 || !old.pods.is_empty()) {
        return Ok(());
    }
    match &sets.current {
        Some(current) => current.scale(client, deployment, wanted(deployment)),
        None => sets.create_current(client, deployment, wanted(deployment)),
    }
}

/// New pods come as far as the surge allows, and old ones go as far as availability does.
fn roll(client: &mut Client, deployment: Deployment, sets: &ReplicaSets) -> Synced {
    let wanted = wanted(deployment);
    let limits = RollingUpdateLimits::of(deployment);
    let room = (wanted + limits.max_surge).saturating_sub(sets.all().map(|set| set.replicas).sum());
    let Some(current) = &sets.current else { return sets.create_current(client, deployment, room.min(wanted)) };
    let replicas = (current.replicas + room).min(wanted);
    if replicas != current.replicas {
        return current.scale(client, deployment, replicas);
    }

    let must_stay = if client.activity().ignores_availability { 0 } else { wanted - limits.max_unavailable };
    let old_replicas: usize = sets.old.iter().map(|old| old.replicas).sum();
    let mut may_go = (old_replicas + current.ready.min(current.replicas)).saturating_sub(must_stay);
    let mut ready_may_go = sets.all().map(|set| set.ready).sum::<usize>().saturating_sub(must_stay);
    for old in &sets.old {
        // A pod that is not ready can go without making the Deployment any less available.
        let unready = old.replicas.saturating_sub(old.ready).min(may_go);
        let ready = (old.replicas - unready).min(ready_may_go).min(may_go - unready);
        may_go -= unready + ready;
        ready_may_go -= ready;
        if unready + ready > 0 {
            old.scale(client, deployment, old.replicas - unready - ready)?;
        }
    }
    Ok(())
}

//! What becomes of a pod once it exists: the scheduler binds it, and the kubelet starts, finishes or stops it.

pub(crate) mod fit;

mod kubelet;
mod scheduler;

use crate::{
    client::Client,
    controllers::{ephemeral_volume, job},
    journal::Synced,
    key::{JOBS, Key, controller_of},
    options::PodLifecycle,
};
use kadmit_api::{View, pod, views::core_v1::Pod};
use serde_json::Value;

/// The node of a cluster whose state has none.
pub(crate) const ASSUMED_NODE: &str = "node";

pub(crate) fn sync(client: &mut Client, key: &Key, object: &Value) -> Synced {
    let pod = Pod::of(object);
    if pod.metadata().deletion_timestamp().is_some() {
        job::release_if_orphaned(client, key, object)?;
        return kubelet::stop(client, pod);
    }
    if pod::is_finished(pod) {
        return job::release_if_orphaned(client, key, object);
    }
    ephemeral_volume::create_claims(client, key, pod)?;
    let can_end = pod.spec().restart_policy() != "Always";
    let must_end = can_end && is_told_to_finish(client, key, object);
    let is_new = pod.status().container_statuses().is_empty();
    let is_started = match client.options.pods {
        PodLifecycle::Pending => false,
        PodLifecycle::FirstStarts => is_new && !client.activity().has_started_a_pod,
        PodLifecycle::AllRun => is_new,
    };
    if !(must_end || is_started) || !pod.spec().scheduling_gates().is_empty() {
        return Ok(());
    }
    let node = scheduler::bind(client, pod)?;
    let ends = must_end || can_end && client.options.pods == PodLifecycle::AllRun;
    kubelet::run(client, pod, &node, ends)?;
    client.activity().has_started_a_pod = true;
    Ok(())
}

/// The node that a pod is on, or that a DaemonSet has pinned it to; empty for any other pod.
pub(crate) fn intended_for(pod: Pod<'_>) -> &str {
    if !pod.spec().node_name().is_empty() {
        return pod.spec().node_name();
    }
    let terms = fit::required_affinity(pod.spec()).node_selector_terms();
    let pinned = terms.iter().flat_map(|term| term.match_fields()).find(|field| field.operator() == "In");
    pinned.and_then(|field| field.values().get(0)).unwrap_or_default()
}

fn is_told_to_finish(client: &Client, key: &Key, pod: &Value) -> bool {
    let job = controller_of(pod).filter(|owner| owner.kind() == "Job").map(|owner| key.sibling(JOBS, owner.name()));
    client.finishing.contains(key) || job.is_some_and(|job| client.finishing.contains(&job))
}

//! The cells that sum up a pod's containers.

use super::cells::{NONE, has_condition, is_deleted, since};
use crate::json_path::first;
use kadmit_api::{
    View,
    views::core_v1::{ContainerStatus, Pod},
};
use serde_json::Value;

/// Sidecars count as containers.
pub(super) fn ready(object: &Value) -> String {
    let pod = Pod::of(object);
    let mut names: Vec<&str> = pod.spec().containers().iter().map(|container| container.name()).collect();
    for container in pod.spec().init_containers() {
        if container.restart_policy() == Some("Always") {
            names.push(container.name());
        }
    }
    let ready = statuses(pod).filter(|status| status.ready() && names.contains(&status.name())).count();
    format!("{ready}/{}", names.len())
}

pub(super) fn status(object: &Value) -> String {
    let status = Pod::of(object).status();
    if is_deleted(object) && !matches!(status.phase(), "Succeeded" | "Failed") {
        return "Terminating".to_owned();
    }

    let init_statuses = status.init_container_statuses();
    if !has_condition(object, "Initialized")
        && let Some((index, unfinished)) = init_statuses.iter().enumerate().find(|(_, init)| !is_initialized(*init))
    {
        return match reason(unfinished) {
            None | Some("PodInitializing") => format!("Init:{index}/{}", init_statuses.len()),
            Some(reason) => format!("Init:{reason}"),
        };
    }

    if let Some(reason) = status.container_statuses().iter().find_map(reason) {
        return reason.to_owned();
    }
    if status.conditions().iter().any(|condition| condition.reason() == "SchedulingGated") {
        return "SchedulingGated".to_owned();
    }
    if status.reason().is_empty() { status.phase().to_owned() } else { status.reason().to_owned() }
}

pub(super) fn restarts(object: &Value) -> String {
    let pod = Pod::of(object);
    let count = statuses(pod).map(ContainerStatus::restart_count).fold(0, i64::saturating_add);
    let ends = statuses(pod).map(|status| first(status.json(), "lastState.terminated.finishedAt"));
    match ends.max_by_key(|time| time.as_str()).and_then(since) {
        Some(age) if count > 0 => format!("{count} ({age} ago)"),
        _ => count.to_string(),
    }
}

pub(super) fn readiness_gates(object: &Value) -> String {
    let gates = Pod::of(object).spec().readiness_gates();
    if gates.is_empty() {
        return NONE.to_owned();
    }
    let open = gates.iter().filter(|gate| has_condition(object, gate.condition_type())).count();
    format!("{open}/{}", gates.len())
}

fn statuses(pod: Pod<'_>) -> impl Iterator<Item = ContainerStatus<'_>> {
    pod.status().init_container_statuses().iter().chain(pod.status().container_statuses())
}

/// Whether an init container has succeeded or, as a sidecar, has started.
fn is_initialized(status: ContainerStatus) -> bool {
    let has_succeeded = status.state().terminated().present().is_some_and(|end| end.exit_code() == 0);
    has_succeeded || status.started() == Some(true)
}

fn reason(status: ContainerStatus<'_>) -> Option<&str> {
    match (status.state().waiting().reason(), status.state().terminated().reason()) {
        ("", "") => None,
        ("", reason) | (reason, _) => Some(reason),
    }
}

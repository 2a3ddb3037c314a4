//! The cells that sum up a pod's containers.

use super::cells::{NONE, holds, is_deleted, number, since, texts};
use crate::json_path::{all, first, text};
use serde_json::Value;

/// Sidecars count as containers.
pub(super) fn ready(pod: &Value) -> String {
    let sidecars = texts(pod, "spec.initContainers[?(@.restartPolicy==Always)].name");
    let names = [texts(pod, "spec.containers[*].name"), sidecars].concat();
    let ready = statuses(pod).filter(|status| status["ready"] == true && names.contains(&text(&status["name"])));
    format!("{}/{}", ready.count(), names.len())
}

pub(super) fn status(pod: &Value) -> String {
    let phase = text(&pod["status"]["phase"]);
    if is_deleted(pod) && phase != "Succeeded" && phase != "Failed" {
        return "Terminating".to_owned();
    }
    let initial = all(pod, "status.initContainerStatuses[*]");
    let unfinished = initial.iter().position(|it| first(it, "state.terminated.exitCode") != 0 && it["started"] != true);
    if let Some(index) = unfinished.filter(|_| !holds(pod, "Initialized")) {
        let reason = reason(initial[index]).filter(|reason| reason != "PodInitializing");
        return format!("Init:{}", reason.unwrap_or(format!("{index}/{}", initial.len())));
    }
    let of_container = all(pod, "status.containerStatuses[*]").into_iter().find_map(reason);
    let gated = texts(pod, "status.conditions[?(@.reason==SchedulingGated)].reason").pop();
    of_container.or(gated).or(texts(pod, "status.reason").pop()).unwrap_or(phase)
}

pub(super) fn restarts(pod: &Value) -> String {
    let count = statuses(pod).map(|status| number(status, "restartCount")).fold(0, i64::saturating_add);
    let last =
        statuses(pod).map(|status| first(status, "lastState.terminated.finishedAt")).max_by_key(|it| it.as_str());
    last.filter(|_| count > 0).and_then(since).map_or_else(|| count.to_string(), |age| format!("{count} ({age} ago)"))
}

pub(super) fn readiness_gates(pod: &Value) -> String {
    let gates = texts(pod, "spec.readinessGates[*].conditionType");
    let open = gates.iter().filter(|gate| holds(pod, gate)).count();
    if gates.is_empty() { NONE.to_owned() } else { format!("{open}/{}", gates.len()) }
}

fn statuses(pod: &Value) -> impl Iterator<Item = &Value> {
    ["status.initContainerStatuses[*]", "status.containerStatuses[*]"].into_iter().flat_map(|path| all(pod, path))
}

fn reason(status: &Value) -> Option<String> {
    ["state.waiting.reason", "state.terminated.reason"].iter().find_map(|path| texts(status, path).pop())
}

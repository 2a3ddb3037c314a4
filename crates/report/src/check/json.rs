//! The report for programs. Keys may be added; none may change.

use kadmit_analysis::check::{Check, Checked};
use kadmit_scenario::read::Problem;
use kadmit_workloads::Rollout;
use serde_json::{Value, json};

/// The whole result, with the warnings about its input.
pub fn json(check: &Check, warnings: &[Problem]) -> Value {
    json!({
        "passed": check.passed(),
        "upgrade": check.is_upgrade,
        "whatIf": check.is_what_if,
        "kubernetesVersion": check.release.to_string(),
        "objects": check.objects.iter().map(object).collect::<Value>(),
        "workloads": check.workloads().map(|(object, rollout)| workload(object, rollout)).collect::<Value>(),
        "quotas": check.quotas,
        "skipped": check.skipped.iter().map(|it| json!({"kind": it.kind, "name": it.name})).collect::<Value>(),
        "notEvaluated": check.not_evaluated,
        "notes": check.notes,
        "inputWarnings": warnings,
    })
}

fn object(object: &Checked) -> Value {
    let response = &object.response;
    let own = json!({
        "operation": object.target.verb,
        "allowed": response.is_allowed(),
        "code": response.code,
        "warnings": response.warnings,
        "trace": response.trace.as_ref().filter(|_| object.is_explained),
    });
    row(object, own, (!response.is_allowed()).then_some("message"))
}

fn workload(object: &Checked, rollout: &Rollout) -> Value {
    let pod = rollout.refused().or(rollout.first_pod()).filter(|_| object.is_explained);
    let trace = pod.and_then(|pod| pod.response.trace.as_ref().or(object.fault.as_ref()?.trace.as_ref()));
    let own =
        json!({"wanted": rollout.wanted, "created": rollout.created, "warnings": rollout.warnings, "trace": trace});
    row(object, own, Some("refusal"))
}

/// Adds what names the object and, if its message has a key here, its fault. What is empty is left out.
fn row(Checked { target, place, fault, .. }: &Checked, mut row: Value, message: Option<&str>) -> Value {
    let name = json!({
        "apiVersion": target.api_version,
        "kind": target.kind,
        "namespace": target.namespace,
        "name": target.name,
        "file": place.source().name(),
        "line": place.line(),
    });
    let fault = fault.as_ref().zip(message).map(|(fault, key)| {
        json!({key: fault.message, "line": fault.line, "deniedBy": fault.denied_by, "causes": fault.causes, "further": fault.further, "hints": fault.hints})
    });
    if let Some(entries) = row.as_object_mut() {
        entries.extend([name].into_iter().chain(fault).filter_map(|it| it.as_object().cloned()).flatten());
        entries.retain(|key, value| !(value.is_null() || *value == json!([]) || key == "namespace" && value == ""));
    }
    row
}

//! The report for programs. Keys may be added; none may change.

use crate::unknown::Doubt;
use kadmit_analysis::{
    check::{Check, Checked},
    diagnosis::Diagnosis,
    unknown::{Conclusion, Unknown},
};
use kadmit_install::ObjectRole;
use kadmit_workloads::Rollout;
use serde_json::{Map, Value, json};

/// The whole result.
pub fn json(check: &Check) -> Value {
    json!({
        "passed": check.verdict() == Conclusion::Ok,
        "verdict": check.verdict().to_string(),
        "installer": check.installer.to_string(),
        "installerRecorded": check.installer.is_recorded(),
        "release": check.release_name,
        "upgrade": check.is_upgrade,
        "whatIf": check.is_what_if,
        "kubernetesVersion": check.release.to_string(),
        "stops": check.stop,
        "objects": check.objects.iter().map(object).collect::<Value>(),
        "workloads": check.workloads().map(|(object, rollout)| workload(object, rollout)).collect::<Value>(),
        "quotas": check.quotas,
        "skipped": check.skipped.iter().map(|it| json!({"kind": it.kind, "name": it.name})).collect::<Value>(),
        "unknown": check.doubts.unknowns.iter().map(unknown).collect::<Value>(),
        "notEvaluated": check.doubts.not_evaluated,
        "assumedAllowed": check.doubts.assumed_allowed,
        "notes": check.notes,
        "inert": check.inert.iter().map(ToString::to_string).collect::<Vec<String>>(),
        "inputWarnings": check.input_warnings,
    })
}

fn object(object: &Checked) -> Value {
    let response = &object.response;
    let role = match object.role {
        ObjectRole::Release => "release",
        ObjectRole::Hook => "hook",
        ObjectRole::Removed => "removed",
        ObjectRole::Own => "installer",
    };
    let mut parts = vec![
        identity(object),
        json!({
            "role": role,
            "operation": object.target.verb,
            "reached": object.is_reached,
            "allowed": response.is_allowed(),
            "code": response.code,
            "warnings": object.warnings,
        }),
    ];
    if object.is_explained {
        parts.push(json!({"trace": response.trace}));
    }
    if let Some(refusal) = &object.diagnosis
        && !response.is_allowed()
    {
        parts.push(diagnosis(refusal, "message"));
    }
    row(parts)
}

fn workload(object: &Checked, rollout: &Rollout) -> Value {
    let mut parts = vec![
        identity(object),
        json!({
            "wanted": rollout.wanted,
            "created": rollout.created,
            "warnings": rollout.warnings,
            "nextPod": object.next_pod.as_ref().map(|refusal| row(vec![diagnosis(refusal, "refusal")])),
        }),
    ];
    if object.is_explained {
        let own_trace = rollout.refused().or(rollout.first_pod()).and_then(|pod| pod.response.trace.as_ref());
        parts.push(
            json!({"trace": own_trace.or(object.diagnosis.as_ref().and_then(|diagnosis| diagnosis.trace.as_ref()))}),
        );
    }
    parts.extend(object.diagnosis.as_ref().map(|refusal| diagnosis(refusal, "refusal")));
    row(parts)
}

fn identity(Checked { target, place, template, .. }: &Checked) -> Value {
    json!({
        "apiVersion": target.api_version,
        "kind": target.kind,
        "namespace": if target.namespace.is_empty() { None } else { Some(&target.namespace) },
        "name": target.name,
        "file": place.as_ref().map(|place| place.source().name()),
        "line": place.as_ref().map(|place| place.line()),
        "template": template,
    })
}

/// `key` is that of its message.
fn diagnosis(diagnosis: &Diagnosis, key: &str) -> Value {
    json!({
        key: diagnosis.message,
        "line": diagnosis.line,
        "deniedBy": diagnosis.denied_by,
        "causes": diagnosis.causes,
        "further": diagnosis.further,
        "hints": diagnosis.hints,
        "inDoubt": if diagnosis.is_in_doubt { Some(true) } else { None },
    })
}

fn unknown(unknown: &Unknown) -> Value {
    let Doubt { message, supply } = Doubt::of(&unknown.cause);
    json!({"message": message, "supply": supply, "objects": unknown.objects})
}

/// The keys of all the parts, without those that are null or an empty list.
fn row(parts: Vec<Value>) -> Value {
    let mut row = Map::new();
    for part in parts {
        let Value::Object(entries) = part else { continue };
        row.extend(entries.into_iter().filter(|(_, value)| !value.is_null() && *value != json!([])));
    }
    row.into()
}

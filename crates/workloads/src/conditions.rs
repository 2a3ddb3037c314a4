//! The `status.conditions` of a workload or a namespace.

use kadmit_api::{
    Time,
    view::{List, read},
};
use serde_json::{Value, json};

/// One condition, without its times.
pub(crate) struct Condition<'a> {
    pub(crate) name: &'a str,
    pub(crate) status: &'a str,
    pub(crate) reason: &'a str,
    pub(crate) message: &'a str,
}

/// Adds or replaces a condition. One that has the same status and reason already is left as it is.
pub(crate) fn set(object: &mut Value, condition: &Condition, now: Time) {
    let Condition { name, status, reason, message } = *condition;
    if find(object, name).is_some_and(|old| old["status"] == status && old["reason"] == reason) {
        return;
    }
    let now = now.to_string();
    let mut entry = json!({"type": name, "status": status, "reason": reason, "message": message});
    entry["lastTransitionTime"] = now.as_str().into();
    match read(object, "kind") {
        "Deployment" => entry["lastUpdateTime"] = now.into(),
        "Job" => entry["lastProbeTime"] = now.into(),
        _ => {}
    }
    let mut conditions = others(object, name);
    conditions.push(entry);
    object["status"]["conditions"] = conditions.into();
}

pub(crate) fn remove(object: &mut Value, name: &str) {
    if find(object, name).is_some() {
        object["status"]["conditions"] = others(object, name).into();
    }
}

pub(crate) fn is_true(object: &Value, name: &str) -> bool {
    find(object, name).is_some_and(|condition| condition["status"] == "True")
}

pub(crate) fn find<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    all(object).iter().find(|condition| condition["type"] == name)
}

fn others(object: &Value, name: &str) -> Vec<Value> {
    all(object).iter().filter(|condition| condition["type"] != name).cloned().collect()
}

fn all(object: &Value) -> &[Value] {
    read::<List<&Value>>(read::<&Value>(object, "status"), "conditions").items()
}

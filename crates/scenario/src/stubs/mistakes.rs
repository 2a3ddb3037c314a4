//! Finds what would make a stub allow every request without a word: a reply that never applies, or one that was meant
//! to refuse and does not.

use crate::{
    format::{StubMap, StubReply},
    partial,
    read::{Node, Place, Problem},
    unknown_fields,
};
use kadmit_admission::{WebhookCall, flags::nearest};
use kadmit_api::view::read;
use serde_json::{Map, Value, json};
use std::collections::HashMap;

/// The fields of an AdmissionReview's `request`, and then those of an ImageReview's `spec` and a ConversionReview's
/// `request`.
const REQUEST_FIELDS: &[&str] = &[
    "uid",
    "kind",
    "resource",
    "subResource",
    "requestKind",
    "requestResource",
    "requestSubResource",
    "name",
    "namespace",
    "operation",
    "userInfo",
    "object",
    "oldObject",
    "dryRun",
    "options",
    "containers",
    "annotations",
    "desiredAPIVersion",
    "objects",
];
const STATUS_FIELDS: &[&str] = &["apiVersion", "kind", "metadata", "status", "message", "reason", "details", "code"];
const OPERATIONS: [&str; 4] = ["CREATE", "UPDATE", "DELETE", "CONNECT"];

/// For each webhook, the `apiVersion` and `kind` of the objects that it has been asked about.
#[derive(Default)]
pub(crate) struct ReviewedKinds(HashMap<String, Vec<Value>>);

/// Refuses what cannot be meant, and warns of what is seldom meant.
pub(super) fn check(stubs: &StubMap, written: &Node) -> Result<(), Problem> {
    for (webhook, replies) in stubs {
        let place = written.place.key(webhook);
        if webhook.contains(['*', '?']) {
            let problem = place.problem(format!("the stub {webhook:?} answers for no webhook"));
            return Err(problem.hint("a stub has the whole name of one webhook, and is no pattern"));
        }

        let replies = replies.as_deref().unwrap_or_default();
        for (index, reply) in replies.iter().enumerate() {
            check_no_empty_key(&written.value[webhook][index], &place.index(index))?;
            warn_of_conditions(reply, &place.index(index));
            warn_of_status(reply, &place.index(index));
        }

        if let Some(index) = replies.iter().position(|reply| reply.when.is_none() && reply.unless.is_none())
            && index + 1 < replies.len()
        {
            let message = "this reply is never used, since the one before it always applies";
            warn(place.index(index + 1), message, Some("put the reply without `when` last".to_owned()));
        }
    }
    Ok(())
}

/// These keys decide whether a request is refused, so their default must not be taken for a value that was left out.
fn check_no_empty_key(reply: &Value, place: &Place) -> Result<(), Problem> {
    for key in ["allowed", "when", "unless"] {
        let Some(value) = reply.get(key) else { continue };
        if value.is_null() || (key == "unless" && *value == json!({})) {
            return Err(place.key(key).problem(format!("this `{key}` is empty")).hint("fill it in, or leave it out"));
        }
    }
    Ok(())
}

fn warn_of_conditions(reply: &StubReply, place: &Place) {
    for (key, condition) in conditions(reply) {
        let place = place.key(key);
        warn_of_unknown_fields(condition, "request", REQUEST_FIELDS, &place);
        if let Some(Value::String(operation)) = condition.get("operation")
            && !OPERATIONS.contains(&operation.as_str())
        {
            let hint = format!("the operations are {}", OPERATIONS.join(", "));
            warn(place.key("operation"), format!("no request has the operation {operation:?}"), Some(hint));
        }
    }
}

fn warn_of_status(reply: &StubReply, place: &Place) {
    let Some(status) = &reply.status else { return };
    warn_of_unknown_fields(status, "Status", STATUS_FIELDS, &place.key("status"));
    if reply.allowed.is_none() {
        let hint = "write `allowed: false`, or `allowed: true` if that is meant".to_owned();
        warn(place.key("status"), "this reply has a `status`, but allows the request", Some(hint));
    }
}

fn warn_of_unknown_fields(fields: &Map<String, Value>, owner: &str, known: &[&'static str], place: &Place) {
    for field in fields.keys().filter(|field| !known.contains(&field.as_str())) {
        let hint = nearest(field, known.iter().copied()).map(|near| format!("did you mean `{near}`?"));
        warn(place.key(field), format!("no {owner} has a field `{field}`"), hint);
    }
}

fn warn(place: Place, message: impl Into<String>, hint: Option<String>) {
    place.source().warn(|| place.problem(message).hints(hint));
}

/// A reply's `when` and `unless`, each with its key.
fn conditions(reply: &StubReply) -> Vec<(&'static str, &Map<String, Value>)> {
    let mut conditions = Vec::new();
    if let Some(when) = &reply.when {
        conditions.push(("when", when));
    }
    if let Some(unless) = &reply.unless {
        conditions.push(("unless", unless));
    }
    conditions
}

impl ReviewedKinds {
    pub(crate) fn add(&mut self, calls: &[WebhookCall]) {
        for call in calls {
            let request: &Value = read(&call.review, "request");
            let object = if request["object"].is_null() { &request["oldObject"] } else { &request["object"] };
            let kind = json!({"apiVersion": object["apiVersion"], "kind": object["kind"]});
            let kinds = self.0.entry(call.webhook.clone()).or_default();
            if !kinds.contains(&kind) {
                kinds.push(kind);
            }
        }
    }
}

pub(super) fn warn_of_misspelt_conditions(stubs: &StubMap, place: &Place, reviewed: &ReviewedKinds) {
    for (webhook, kinds) in &reviewed.0 {
        let Some(Some(replies)) = stubs.get(webhook) else { continue };
        for (index, reply) in replies.iter().enumerate() {
            for (key, condition) in conditions(reply) {
                let place = place.key(webhook).index(index).key(key);
                for (field, pattern) in condition {
                    if field == "object" || field == "oldObject" {
                        warn_of_misspelt_fields(pattern, &place.key(field), kinds);
                    }
                }
            }
        }
    }
}

fn warn_of_misspelt_fields(pattern: &Value, place: &Place, kinds: &[Value]) {
    for at in partial::paths(pattern, &|_part| true) {
        let place = place.join(&at.0);
        let mut problems: Vec<Problem> =
            kinds.iter().filter_map(|kind| unknown_fields::misspelling(kind, &at, &place)).collect();
        if problems.len() == kinds.len() {
            place.source().warn(|| problems.remove(0));
        }
    }
}

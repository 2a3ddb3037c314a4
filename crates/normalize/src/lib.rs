//! Removes from an answer what differs between two correct runs, so that what remains can be compared exactly. The
//! recorder does this to the real server's answers, and the conformance tests to kadmit's.

use regex::Regex;
use serde_json::{Map, Value, json};
use std::sync::LazyLock;

/// A pattern, and what stands for each of its matches.
type Mask = (Regex, &'static str);

const SUFFIX: &str = "[bcdfghjklmnpqrstvwxz2456789]{5}";
const MANAGER_IDENTITY: [&str; 4] = ["manager", "operation", "apiVersion", "subresource"];
const ALLOCATED_KEYS: [&str; 4] = ["clusterIP", "clusterIPs", "nodePort", "healthCheckNodePort"];
const DROPPED_ANNOTATIONS: [&str; 5] = [
    "authorization.k8s.io/",
    "apiserver.latency.k8s.io/",
    "authentication.k8s.io/",
    "authentication.kubernetes.io/",
    "apiserver.k8s.io/",
];

static MASKS: LazyLock<[Mask; 9]> = LazyLock::new(|| {
    [
        (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "<uid>"),
        (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", "<time>"),
        (&format!("kube-api-access-{SUFFIX}"), "kube-api-access-<random>"),
        (r#"(?s)failed to call webhook: Post ".*"#, "failed to call webhook: <transport error>"),
        (r"(?s)(pod updates may not change fields other than ).*", "${1}<list and diff>"),
        (
            r"(?s)(Invalid value: )(&?[a-z][a-z0-9]*\.[A-Z]\w*|\[\][\w.]+|map\[\w+\][\w. {}]*)\{.*\}(: )",
            "${1}<go value>${3}",
        ),
        (r"(?s)(is immutable after creation[^\n]*|may not be changed)\n.*", "${1}"),
        (r#"(?s) in scheme ".*"#, ""),
        (r"eyJ[\w-]+\.[\w-]+\.[\w-]+", "<token>"),
    ]
    .map(|(pattern, replacement)| (Regex::new(pattern).unwrap(), replacement))
});
static STRUCT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"(?:Invalid|Duplicate) value: (\[?\{")"#).unwrap());
static PREFIX: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""generateName":"([^"]{1,58})"#).unwrap());

/// One step's answer. `written` is the step as the scenario has it.
pub fn step(step: &Value, written: &Value) -> Value {
    let mut masks = Vec::new();
    for prefix in PREFIX.captures_iter(&written.to_string()) {
        let generated_name = format!(r"\b({}){SUFFIX}\b", regex::escape(&prefix[1]));
        masks.push((Regex::new(&generated_name).expect("the prefix is escaped"), "${1}<random>"));
    }

    let mut response = step["response"].clone();
    if let Some(annotations) = response["auditAnnotations"].as_object_mut() {
        annotations.retain(|key, _| !DROPPED_ANNOTATIONS.iter().any(|prefix| key.starts_with(prefix)));
        for value in annotations.values_mut() {
            // An annotation that holds JSON is compared as JSON.
            if let Some(text) = value.as_str()
                && text.starts_with(['[', '{'])
                && let Ok(json) = text.parse()
            {
                *value = json;
            }
        }
    }

    // Validating webhooks are called in parallel, so their calls, and all warnings, have no fixed order.
    if let Some(warnings) = response["warnings"].as_array_mut() {
        warnings.sort_by_key(|warning| warning.as_str().map(String::from));
    }
    let all_calls = step["webhookCalls"].as_array().cloned().unwrap_or_default();
    let (mut calls, mut validating): (Vec<Value>, Vec<Value>) =
        all_calls.into_iter().partition(|call| call["phase"] == "mutating");
    validating.sort_by_key(|call| call["webhook"].as_str().map(String::from));
    calls.append(&mut validating);

    let mut step = scrub(json!({"response": response, "webhookCalls": calls}), &masks);
    step["name"] = written["name"].as_str().unwrap_or_default().into();
    step
}

/// A message, such as that of a server which does not start.
pub fn text(text: &str) -> String {
    masked(text, &[])
}

fn masked(text: &str, more: &[Mask]) -> String {
    let mut text = text.to_owned();
    for (pattern, replacement) in MASKS.iter().chain(more) {
        text = pattern.replace_all(&text, *replacement).into_owned();
    }
    // Field errors quote whole objects in the layout of the server's internal types, which is no part of its API.
    while let Some(start) = STRUCT.captures(&text).and_then(|found| found.get(1)).map(|it| it.start()) {
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>();
        let Some(Ok(_)) = values.next() else { break };
        text.replace_range(start..start + values.byte_offset(), "<object>");
    }
    text
}

fn scrub(value: Value, masks: &[Mask]) -> Value {
    match value {
        Value::String(own) => masked(&own, masks).into(),
        Value::Array(items) => items.into_iter().map(|item| scrub(item, masks)).collect(),
        Value::Object(entries) => {
            let kept = entries.into_iter().filter(|(key, _)| key != "resourceVersion");
            kept.map(|(key, value)| (masked(&key, masks), scrub_entry(&key, value, masks)))
                .collect::<Map<_, _>>()
                .into()
        }
        other => other,
    }
}

fn scrub_entry(key: &str, mut value: Value, masks: &[Mask]) -> Value {
    if ALLOCATED_KEYS.contains(&key) && value != "None" && value != json!(["None"]) {
        return "<allocated>".into();
    }
    if key == "f:clientConfig" {
        // The recorder points each webhook at its own stubs, which changes the fields that the sender owns there.
        return "<routed>".into();
    }
    if let ("managedFields", Value::Array(entries)) = (key, &mut value) {
        // The server sorts them by their times.
        entries.sort_by_key(|entry| MANAGER_IDENTITY.map(|name| entry[name].as_str().unwrap_or_default().to_owned()));
    }
    scrub(value, masks)
}

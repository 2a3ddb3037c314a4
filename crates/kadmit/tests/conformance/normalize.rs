//! Removes from an answer what the recorder removes from the real server's. It must stay in step with
//! `fixtures/conformance/reference/normalize.py`, and may remove nothing more.

use regex::Regex;
use serde_json::{Map, Value, json};
use std::sync::LazyLock;

type Rule = (Regex, &'static str);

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

static RULES: LazyLock<[Rule; 9]> = LazyLock::new(|| {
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

pub fn step(step: &Value, written: &Value) -> Value {
    let random =
        |prefix: &str| (Regex::new(&format!(r"\b({}){SUFFIX}\b", regex::escape(prefix))).unwrap(), "${1}<random>");
    let rules: Vec<Rule> = PREFIX.captures_iter(&written.to_string()).map(|found| random(&found[1])).collect();
    let mut response = step["response"].clone();
    let annotations = response["auditAnnotations"].as_object_mut().unwrap();
    annotations.retain(|key, _| !DROPPED_ANNOTATIONS.iter().any(|prefix| key.starts_with(prefix)));
    for value in annotations.values_mut() {
        let json = value.as_str().filter(|text| text.starts_with(['[', '{'])).and_then(|text| text.parse().ok());
        *value = json.unwrap_or(value.take());
    }
    response["warnings"].as_array_mut().unwrap().sort_by_key(|warning| warning.as_str().map(String::from));
    let mut calls = step["webhookCalls"].as_array().unwrap().clone();
    calls.sort_by_key(|call| (call["phase"] != "mutating").then(|| call["webhook"].as_str().map(String::from)));
    let mut step = scrub(json!({"response": response, "webhookCalls": calls}), &rules);
    step["name"] = written["name"].as_str().unwrap_or_default().into();
    step
}

pub fn text(text: &str, more: &[Rule]) -> String {
    let replace = |text: String, (pattern, replacement): &Rule| pattern.replace_all(&text, *replacement).into_owned();
    let mut text = RULES.iter().chain(more).fold(text.to_owned(), replace);
    while let Some(start) = STRUCT.captures(&text).and_then(|found| found.get(1)).map(|it| it.start()) {
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>();
        let Some(Ok(_)) = values.next() else { break };
        text.replace_range(start..start + values.byte_offset(), "<object>");
    }
    text
}

fn scrub(value: Value, rules: &[Rule]) -> Value {
    match value {
        Value::String(own) => text(&own, rules).into(),
        Value::Array(items) => items.into_iter().map(|item| scrub(item, rules)).collect(),
        Value::Object(entries) => {
            let kept = entries.into_iter().filter(|(key, _)| key != "resourceVersion");
            kept.map(|(key, value)| (text(&key, rules), scrub_entry(&key, value, rules))).collect::<Map<_, _>>().into()
        }
        other => other,
    }
}

fn scrub_entry(key: &str, mut value: Value, rules: &[Rule]) -> Value {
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
    scrub(value, rules)
}

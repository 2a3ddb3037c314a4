//! The server refuses a definition whose rules could cost too much on the largest object that its schema allows.

use super::{EMBEDDED, INT_OR_STRING, entries, items};
use kadmit_api::{
    Change, Features, Release,
    field::{Errors, Path},
    view::{List, read},
};
use kadmit_cel::Extent;
use serde_json::Value;
use std::cmp::Reverse;

const REQUEST_BYTES: u64 = 3 << 20;
/// All of a request but two quotes or brackets.
const CONTENT_BYTES: u64 = REQUEST_BYTES - 2;
const BYTES_OF_A_LETTER: u64 = 4;
const RULE_LIMIT: u64 = 10_000_000;
const SCHEMA_LIMIT: u64 = 100_000_000;
const MOST_CULPRITS: usize = 4;
const BOUNDS_INT_OR_STRING: Change = Change::since(Release::V1_34);

/// The estimates for one schema, each with the place of its expression.
#[derive(Default)]
pub(super) struct Costs(Vec<(String, u64)>);

impl Costs {
    /// `field` is `rule` or `messageExpression`.
    pub(super) fn add(&mut self, rule: Path, field: &str, cost: u64, errors: &mut Errors) {
        if cost > RULE_LIMIT {
            errors.forbidden(rule.child(field), excess(&format!("estimated {field} cost"), cost, RULE_LIMIT));
        }
        self.0.push((rule.child(field).to_string(), cost));
    }

    pub(super) fn check_total(mut self, at: Path, errors: &mut Errors) {
        let total = self.0.iter().fold(0_u64, |total, own| total.saturating_add(own.1));
        if total <= SCHEMA_LIMIT {
            return;
        }
        self.0.sort_by_key(|own| Reverse(own.1));
        for (at, _) in self.0.iter().filter(|own| own.1 >= SCHEMA_LIMIT / 100).take(MOST_CULPRITS) {
            errors.forbidden(
                at,
                "contributed to estimated rule cost total exceeding cost limit for entire OpenAPIv3 schema",
            );
        }
        let subject = "x-kubernetes-validations estimated rule cost total for entire OpenAPIv3 schema";
        errors.forbidden(at, excess(subject, total, SCHEMA_LIMIT));
    }
}

fn excess(subject: &str, cost: u64, limit: u64) -> String {
    let factor = match cost as f64 / limit as f64 {
        factor @ ..1.5 => format!("{factor:.6}"),
        factor @ ..=100.0 => format!("{factor:.1}"),
        _ => "more than 100".to_owned(),
    };
    format!(
        "{subject} exceeds budget by factor of {factor}x (try simplifying the rule, or adding maxItems, maxProperties, and maxLength where arrays, maps, and strings are declared)"
    )
}

/// How often a value can occur in a request, if the lists and maps above it set no bound.
pub(super) fn most_occurrences(schema: &Value) -> u64 {
    REQUEST_BYTES / (least_bytes(schema) + 1)
}

/// How large a value and its parts can be.
pub(super) fn extent(schema: &Value, is_resource: bool, features: &Features) -> Extent {
    let below = |schema: &Value| extent(schema, schema[EMBEDDED] == true, features);
    let sized = |size| Extent { size, ..Extent::default() };
    let collection = |bound: &str, inner: &Value, punctuation: u64| Extent {
        inner: Some(below(inner).into()),
        ..sized(schema[bound].as_u64().unwrap_or_else(|| CONTENT_BYTES / (least_bytes(inner) + punctuation)))
    };
    let length = schema["maxLength"].as_u64();
    let bytes = length.map(|letters| letters.saturating_mul(BYTES_OF_A_LETTER));
    match (read(schema, "type"), read(schema, "format")) {
        _ if schema[INT_OR_STRING] == true => {
            sized(bytes.filter(|_| features.has(BOUNDS_INT_OR_STRING)).unwrap_or(CONTENT_BYTES))
        }
        ("string", "byte") => sized(length.unwrap_or(CONTENT_BYTES)),
        ("string", "date") => sized(12),
        ("string", "duration" | "date-time") => sized(32),
        ("string", _) => {
            let longest = items(&schema["enum"]).iter().map(|word| word.as_str().map_or(0, str::len) as u64).max();
            sized(bytes.or(longest).unwrap_or(CONTENT_BYTES))
        }
        ("array", _) => collection("maxItems", &schema["items"], 1),
        ("object", _) if schema["additionalProperties"].is_object() => {
            collection("maxProperties", &schema["additionalProperties"], 6)
        }
        _ => {
            let properties = entries(&schema["properties"]).map(|(key, own)| (key.clone(), below(own))).collect();
            let mut object = Extent { properties, ..sized(0) };
            if is_resource && !declares_identity(schema) {
                let texts = |names: [&str; 2]| names.map(|name| (name.to_owned(), sized(CONTENT_BYTES)));
                let metadata = Extent { properties: texts(["name", "generateName"]).into(), ..sized(0) };
                object
                    .properties
                    .extend(texts(["apiVersion", "kind"]).into_iter().chain([("metadata".into(), metadata)]));
            }
            object
        }
    }
}

/// A `maxLength` on the name counts only if the schema declares all four of these.
fn declares_identity(schema: &Value) -> bool {
    let own = &schema["properties"];
    let metadata = &schema["properties"]["metadata"]["properties"];
    [&own["apiVersion"], &own["kind"], &metadata["name"], &metadata["generateName"]].iter().all(|it| it.is_object())
}

/// The length of the shortest JSON that a schema allows.
fn least_bytes(schema: &Value) -> u64 {
    match (read(schema, "type"), read(schema, "format")) {
        ("" | "integer" | "number", _) => 1,
        ("boolean", _) => 4,
        ("string", "duration") => 3,
        ("string", "date") => 12,
        ("string", "date-time") => 21,
        _ => {
            let required = read::<List<&str>>(schema, "required");
            let needed = entries(&schema["properties"]).filter(|(key, own)| {
                required.contains(key) && own["default"].is_null() && super::rules::shape(own, false).is_some()
            });
            2 + needed.map(|(key, own)| key.len() as u64 + least_bytes(own) + 4).sum::<u64>()
        }
    }
}

//! Fills in the defaults of a custom resource's schema.
//!
//! Upstream: `apiextensions-apiserver/pkg/apiserver/schema/defaulting`.

use super::{entries, field_schema, items};
use serde_json::Value;

/// Defaults inside defaults multiply. This much is more than etcd takes, so no server could store the result.
pub(super) const MOST_ADDED_BYTES: usize = 3 << 19;

/// It leaves the object as it is if its defaults [are too large](are_too_large).
pub(super) fn fill(object: &mut Value, schema: &Value) {
    let mut added = 0;
    measure(object, schema, &mut added);
    if (1..=MOST_ADDED_BYTES).contains(&added) {
        fill_at(object, schema);
    }
}

pub(super) fn are_too_large(object: &Value, schema: &Value) -> bool {
    let mut added = 0;
    measure(object, schema, &mut added);
    added > MOST_ADDED_BYTES
}

fn fill_at(value: &mut Value, schema: &Value) {
    if takes_default(value, schema) {
        value.clone_from(&schema["default"]);
    }
    match value {
        Value::Object(fields) => {
            for (key, own) in defaulted_properties(schema) {
                fields.entry(key).or_insert_with(|| own["default"].clone());
            }
            for (key, inner) in fields {
                if let Some(own) = field_schema(schema, key) {
                    fill_at(inner, own);
                }
            }
        }
        Value::Array(items) => {
            for item in items {
                fill_at(item, &schema["items"]);
            }
        }
        _ => {}
    }
}

/// Counts the bytes of JSON that [`fill_at`] would add, and stops past the limit.
fn measure(value: &Value, schema: &Value, added: &mut usize) {
    if *added > MOST_ADDED_BYTES {
        return;
    }
    if takes_default(value, schema) {
        return measure_default("", schema, added);
    }
    for item in items(value) {
        measure(item, &schema["items"], added);
    }
    let Some(fields) = value.as_object() else { return };
    for (key, own) in defaulted_properties(schema) {
        if !fields.contains_key(key) {
            measure_default(key, own, added);
        }
    }
    for (key, inner) in fields {
        if let Some(own) = field_schema(schema, key) {
            measure(inner, own, added);
        }
    }
}

fn measure_default(key: &str, schema: &Value, added: &mut usize) {
    *added += key.len() + schema["default"].to_string().len();
    measure(&schema["default"], schema, added);
}

/// A null that is not allowed counts as absent.
fn takes_default(value: &Value, schema: &Value) -> bool {
    value.is_null() && schema["nullable"] != true && !schema["default"].is_null()
}

fn defaulted_properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    entries(&schema["properties"]).filter(|(_, own)| !own["default"].is_null())
}

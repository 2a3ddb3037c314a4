//! Fills in the defaults of a custom resource's schema.
//!
//! Upstream: `staging/src/k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting`.

use super::{items, schema::Schema};
use serde_json::Value;

/// Defaults inside defaults multiply. This much is more than etcd takes, so no server could store the result.
pub(super) const MOST_ADDED_BYTES: usize = 3 << 19;

/// It leaves the object as it is if its defaults [are too large](are_too_large).
pub(super) fn fill(object: &mut Value, schema: Schema) {
    let mut added = 0;
    measure(object, schema, &mut added);
    if (1..=MOST_ADDED_BYTES).contains(&added) {
        fill_at(object, schema);
    }
}

pub(super) fn are_too_large(object: &Value, schema: Schema) -> bool {
    let mut added = 0;
    measure(object, schema, &mut added);
    added > MOST_ADDED_BYTES
}

fn fill_at(value: &mut Value, schema: Schema) {
    if takes_default(value, schema) {
        value.clone_from(schema.default());
    }
    match value {
        Value::Object(fields) => {
            for (key, own) in defaulted_properties(schema) {
                fields.entry(key).or_insert_with(|| own.default().clone());
            }
            for (key, inner) in fields {
                if let Some(own) = schema.field(key) {
                    fill_at(inner, own);
                }
            }
        }
        Value::Array(items) => {
            for item in items {
                fill_at(item, schema.items());
            }
        }
        _ => {}
    }
}

/// Counts the bytes of JSON that [`fill_at`] would add, and stops past the limit.
fn measure(value: &Value, schema: Schema, added: &mut usize) {
    if *added > MOST_ADDED_BYTES {
        return;
    }
    if takes_default(value, schema) {
        return measure_default("", schema, added);
    }
    for item in items(value) {
        measure(item, schema.items(), added);
    }

    let Some(fields) = value.as_object() else { return };
    for (key, own) in defaulted_properties(schema) {
        if !fields.contains_key(key) {
            measure_default(key, own, added);
        }
    }
    for (key, inner) in fields {
        if let Some(own) = schema.field(key) {
            measure(inner, own, added);
        }
    }
}

fn measure_default(key: &str, schema: Schema, added: &mut usize) {
    *added += key.len() + schema.default().to_string().len();
    measure(schema.default(), schema, added);
}

/// A null that is not allowed counts as absent.
fn takes_default(value: &Value, schema: Schema) -> bool {
    value.is_null() && !schema.is_nullable() && !schema.default().is_null()
}

fn defaulted_properties(schema: Schema<'_>) -> impl Iterator<Item = (&str, Schema<'_>)> {
    schema.properties().iter().filter(|(_, own)| !own.default().is_null())
}

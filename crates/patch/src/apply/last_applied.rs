//! The way from kubectl's client-side apply, which keeps the last configuration in an annotation, to server-side apply.
//!
//! Upstream: `staging/src/k8s.io/apimachinery/pkg/util/managedfields/internal/lastappliedmanager.go`.

use super::{compare::Comparison, fields::Fields, schema::Schema};
use kadmit_api::{
    go,
    view::{metadata, metadata_mut},
};
use serde_json::Value;

/// The manager that `kubectl apply --server-side` is by default.
pub(super) const KUBECTL: &str = "kubectl";
const ANNOTATION: &str = "kubectl.kubernetes.io/last-applied-configuration";
const MAX_ANNOTATION_BYTES: usize = 256 << 10;

/// The fields that kubectl set last time and that no one has changed since. It may take them without a conflict.
pub(super) fn unchanged(live: &Value, schema: Schema) -> Option<Fields> {
    let last = kadmit_api::go_json::from_slice(metadata(live).annotations().get(ANNOTATION)?.as_bytes()).ok()?;
    if last.get("apiVersion") != live.get("apiVersion") || schema.check(&last).is_err() {
        return None;
    }
    let mut fields = Fields::of(&last, schema);
    let changes = Comparison::of(Some(&last), Some(live), schema);
    fields.subtract(&changes.written);
    fields.subtract(&changes.removed);
    Some(fields)
}

/// Keeps the annotation, if the object has it, true to the new configuration, so that there is a way back.
pub(super) fn renew(object: &mut Value, configuration: &Value) {
    if metadata(object).annotations().get(ANNOTATION).is_none_or(str::is_empty) {
        return;
    }
    let mut configuration = configuration.clone();
    if let Some(Value::Object(annotations)) = configuration.pointer_mut("/metadata/annotations") {
        annotations.remove(ANNOTATION);
    }
    metadata_mut(object).annotations().insert(ANNOTATION, go::json(&configuration) + "\n");
    let size: usize = metadata(object).annotations().iter().map(|(key, value)| key.len() + value.len()).sum();
    if size > MAX_ANNOTATION_BYTES {
        metadata_mut(object).annotations().remove(ANNOTATION);
    }
}

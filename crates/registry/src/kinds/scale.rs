//! The Scale that stands for a workload.
//!
//! Upstream: `pkg/apis/autoscaling/validation`, `pkg/registry/apps/deployment/storage`.

use crate::{
    check::{FieldCheck, SPEC},
    rules::{Rules, copy_metadata},
};
use kadmit_api::{
    Editor, Status, View, go, names, view,
    views::{
        apps_v1::ReplicaSet,
        autoscaling_v1::{Scale, ScaleMut},
        core_v1::ReplicationController,
        meta_v1::LabelSelector,
    },
};
use serde_json::{Value, json};
use std::collections::BTreeSet;

pub(super) static RULES: Rules = Rules { validate, ..Rules::NONE };

fn validate(object: &Value, _: Option<&Value>, check: &mut FieldCheck) {
    check.metadata(object, names::dns_subdomain);
    check.non_negative(SPEC.child("replicas"), Scale::of(object).spec().replicas());
}

pub(crate) fn of(workload: &Value) -> Result<Value, Status> {
    // Every workload has these fields where a ReplicaSet does.
    let replica_set = ReplicaSet::of(workload);
    let selector = if view::kind(workload) == "ReplicationController" {
        let labels = ReplicationController::of(workload).spec().selector();
        go::join(labels.iter().map(|(key, value)| format!("{key}={value}")), ",")
    } else {
        selector_text(replica_set.spec().selector())
    };

    let mut scale = with_metadata_of(workload);
    let mut editor = ScaleMut::of(&mut scale);
    editor.spec().replicas().set(replica_set.spec().replicas().unwrap_or_default());
    editor.status().replicas().set(replica_set.status().replicas());
    editor.status().selector().set(selector);
    Ok(scale)
}

/// A Scale that says only which object it stands for.
pub(crate) fn with_metadata_of(object: &Value) -> Value {
    let mut scale = json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {}});
    copy_metadata(&mut scale, object, &["name", "namespace", "uid", "resourceVersion", "creationTimestamp"]);
    scale
}

fn selector_text(selector: LabelSelector) -> String {
    let mut parts: Vec<_> =
        selector.match_labels().iter().map(|(key, value)| (key, format!("{key}={value}"))).collect();
    for expression in selector.match_expressions() {
        let key = expression.key();
        let values = go::join(BTreeSet::from_iter(expression.values()), ",");
        let text = match expression.operator() {
            "In" => format!("{key} in ({values})"),
            "NotIn" => format!("{key} notin ({values})"),
            "Exists" => key.to_owned(),
            _ => format!("!{key}"),
        };
        parts.push((key, text));
    }
    parts.sort_by_key(|(key, _)| *key);
    go::join(parts.iter().map(|(_, text)| text), ",")
}

//! The Scale that stands for a workload.

use crate::{
    check::{Check, SPEC},
    rules::{Rules, copy_field},
};
use kadmit_api::{
    Editor, Status, View, go, names,
    view::{Map, read},
    views::{
        autoscaling_v1::{Scale, ScaleMut},
        meta_v1::LabelSelector,
    },
};
use serde_json::{Value, json};
use std::collections::BTreeSet;

pub(super) static RULES: Rules = Rules { validate, ..Rules::NONE };

fn validate(object: &Value, _: Option<&Value>, check: &mut Check) {
    check.metadata(object, names::dns_subdomain);
    check.non_negative(SPEC.child("replicas"), Scale::of(object).spec().replicas());
}

pub(crate) fn of(workload: &Value) -> Result<Value, Status> {
    let mut scale = json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {}});
    for field in ["name", "namespace", "uid", "resourceVersion", "creationTimestamp"] {
        copy_field(&mut scale["metadata"], &workload["metadata"], field);
    }
    let selector = &workload["spec"]["selector"];
    let mut editor = ScaleMut::of(&mut scale);
    editor.spec().replicas().set(read::<i64>(&workload["spec"], "replicas"));
    editor.status().replicas().set(read::<i64>(&workload["status"], "replicas"));
    editor.status().selector().set(if workload["kind"] == "ReplicationController" {
        go::join(Map::<&str>::of(selector).iter().map(|(key, value)| format!("{key}={value}")), ",")
    } else {
        selector_text(LabelSelector::of(selector))
    });
    Ok(scale)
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

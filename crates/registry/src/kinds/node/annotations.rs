//! The alpha annotations of a Node, which the server still checks.
//!
//! Upstream: `pkg/apis/core/validation`. Case: `gaps/annotations-with-rules`.

use crate::{
    check::FieldCheck,
    embedded_json::{self, field},
};
use kadmit_api::{
    View,
    field::Path,
    go_json,
    view::{List, Map},
};
use serde_json::Value;

const ANNOTATIONS: Path = Path::new("metadata.annotations");
const TAINTS: &str = "scheduler.alpha.kubernetes.io/taints";
const AVOIDED_PODS: &str = "scheduler.alpha.kubernetes.io/preferAvoidPods";

pub(super) fn validate(annotations: Map<&str>, check: &mut FieldCheck) {
    if let Some(text) = annotations.get(TAINTS)
        && !text.is_empty()
    {
        match embedded_json::list_of("Taint", text, check.context.features.release()) {
            Ok(taints) => super::taints(View::of(&taints), ANNOTATIONS.child(TAINTS), check),
            Err(why) => check.invalid(ANNOTATIONS, TAINTS, why),
        }
    }
    if let Some(text) = annotations.get(AVOIDED_PODS)
        && !text.is_empty()
    {
        avoided_pods(text, check);
    }
}

fn avoided_pods(text: &str, check: &mut FieldCheck) {
    if let Some(why) = go_json::object_error(text.as_bytes(), "v1.AvoidPods") {
        return check.invalid(ANNOTATIONS.child("AvoidPods"), AVOIDED_PODS, why);
    }
    let avoided = go_json::parse(text.as_bytes()).unwrap_or_default();
    for (index, entry) in List::<&Value>::of(field(&avoided, "preferAvoidPods")).iter().enumerate() {
        let at = ANNOTATIONS.item(AVOIDED_PODS, index);
        let owner = field(field(entry, "podSignature"), "podController");
        if owner.is_null() {
            check.required(at.child("PodSignature"), "");
        } else if *field(owner, "controller") != true {
            check.invalid(at.child("PodSignature.PodController.Controller"), false, "must point to a controller");
        }
    }
}

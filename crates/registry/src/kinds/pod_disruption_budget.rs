//! PodDisruptionBudgets.
//!
//! Upstream: `pkg/apis/policy/validation`, `pkg/registry/policy/poddisruptionbudget`.

use crate::{
    check::{FieldCheck, SPEC, STATUS, quoted},
    rules::{GenerationRule, NEEDS_VERSION, Rules},
    workload,
};
use kadmit_api::Features;
use kadmit_api::{Editor, Resource, View, views::policy_v1::*};
use serde_json::{Value, json};

/// An empty selector means every pod in `v1` and none in `v1beta1`, so each version spells the other's with this key.
const EMPTY_SELECTOR_KEY: &str = "pdb.kubernetes.io/deprecated-v1beta1-empty-selector-match";

pub(super) static RULES: Rules = Rules {
    endpoint_options: NEEDS_VERSION,
    generation: GenerationRule::Spec,
    validate,
    validate_status,
    convert,
    ..Rules::NONE
};

fn validate(object: &Value, _: Option<&Value>, check: &mut FieldCheck) {
    let spec = PodDisruptionBudget::of(object).spec();
    if spec.min_available().is_some() && spec.max_unavailable().is_some() {
        check.invalid(SPEC, quoted(spec.json()), "minAvailable and maxUnavailable cannot be both set");
    }
    for field in ["minAvailable", "maxUnavailable"] {
        check.count_or_percent(SPEC.child(field), &spec.json()[field]);
        check.at_most_all(SPEC.child(field), &spec.json()[field]);
    }
    check.selector(SPEC.child("selector"), spec.selector());
    let policy = spec.unhealthy_pod_eviction_policy();
    check.one_of(SPEC.child("unhealthyPodEvictionPolicy"), policy, &["AlwaysAllow", "IfHealthyBudget"]);
}

fn validate_status(object: &Value, _: &Value, check: &mut FieldCheck) {
    check.conditions(STATUS.child("conditions"), PodDisruptionBudget::of(object).status().conditions());
    if check.context.resource.version == "v1" {
        workload::counts(
            object,
            &["disruptionsAllowed", "currentHealthy", "desiredHealthy", "expectedPods"],
            &[],
            check,
        );
    }
}

fn convert(object: &mut Value, to: &Resource, _: &Features) {
    let marker = |operator| json!({"matchExpressions": [{"key": EMPTY_SELECTOR_KEY, "operator": operator}]});
    let (theirs, ours) = if to.version == "v1" { ("DoesNotExist", "Exists") } else { ("Exists", "DoesNotExist") };
    let mut budget = PodDisruptionBudgetMut::of(object);
    match budget.view().spec().selector().json() {
        selector if *selector == json!({}) => budget.spec().selector().set(marker(ours)),
        selector if *selector == marker(theirs) => budget.spec().selector().set(json!({})),
        _ => {}
    }
}

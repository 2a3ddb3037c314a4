//! Deployments.
//!
//! Upstream: `pkg/apis/apps/validation`, `pkg/registry/apps/deployment`.

use crate::{
    check::{FieldCheck, SPEC},
    pod::defaults,
    rules::{GenerationRule, Rules, copy_metadata},
    workload::{self, number},
};
use kadmit_api::{
    Editor, Features, View, go, names,
    view::{metadata, read},
    views::apps_v1::*,
};
use serde_json::Value;

/// It stands for a field that only the beta API had.
const ROLLBACK_TO: &str = "deprecated.deployment.rollback.to";

pub(super) static RULES: Rules = Rules {
    generation: GenerationRule::SpecAndAnnotations,
    unconvertible,
    default,
    prepare: workload::drop_disabled,
    prepare_status: |object, old, context| {
        copy_metadata(object, old, &["labels"]);
        workload::drop_disabled_status(object, old, context);
    },
    validate,
    validate_status,
    warnings: workload::warnings,
    ..Rules::NONE
};

fn unconvertible(object: &Value) -> Option<String> {
    let text = metadata(object).annotations().get(ROLLBACK_TO).filter(|text| !text.is_empty())?;
    let why = go::parse_int(text).err()?;
    Some(format!("failed to parse annotation[{ROLLBACK_TO}]={text} as int64: {why}"))
}

fn default(object: &mut Value, features: &Features) {
    let mut deployment = DeploymentMut::of(object);
    let mut spec = deployment.spec();
    spec.replicas().or(1);
    spec.revision_history_limit().or(10);
    spec.progress_deadline_seconds().or(600);
    defaults::template(spec.template(), features);
    let mut strategy = spec.strategy();
    strategy.type_().or("RollingUpdate");
    if strategy.view().type_() == "RollingUpdate" {
        let mut rolling = strategy.rolling_update().edit();
        rolling.max_unavailable().or("25%");
        rolling.max_surge().or("25%");
    }
}

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let spec = Deployment::of(object).spec();
    check.metadata_or_update(object, old, names::dns_subdomain);
    check.non_negative(SPEC.child("replicas"), spec.replicas());
    workload::replicated(spec.json(), check);
    strategy(spec.strategy(), check);
    check.all_non_negative(SPEC, spec.json(), &["minReadySeconds", "revisionHistoryLimit"]);
    let revision = metadata(object).annotations().get(ROLLBACK_TO).and_then(|text| go::parse_int(text).ok());
    check.non_negative(SPEC.child("rollback.version"), revision);
    check.non_negative(SPEC.child("progressDeadlineSeconds"), spec.progress_deadline_seconds());
    if let Some(deadline) = spec.progress_deadline_seconds()
        && deadline <= spec.min_ready_seconds()
    {
        check.invalid(SPEC.child("progressDeadlineSeconds"), deadline, "must be greater than minReadySeconds");
    }
    if let Some(old) = old {
        check.immutable_in_spec(object, old, &["selector"]);
    }
}

fn strategy(strategy: DeploymentStrategy, check: &mut FieldCheck) {
    let at = SPEC.child("strategy.rollingUpdate");
    let rolling = strategy.rolling_update().json();
    match strategy.type_() {
        "Recreate" if rolling.is_null() => {}
        "Recreate" => check.forbidden(at, "may not be specified when strategy `type` is 'Recreate'"),
        "RollingUpdate" => {
            let unavailable = read(rolling, "maxUnavailable");
            let surge = read(rolling, "maxSurge");
            check.count_or_percent(at.child("maxUnavailable"), unavailable);
            check.count_or_percent(at.child("maxSurge"), surge);
            if number(unavailable) == 0 && number(surge) == 0 {
                let shown = check.int_or_string(unavailable);
                check.invalid(at.child("maxUnavailable"), shown, "may not be 0 when `maxSurge` is 0");
            }
            check.at_most_all(at.child("maxUnavailable"), unavailable);
        }
        other => {
            let shown = workload::strategy_dump(other, rolling, check);
            check.not_supported(SPEC.child("strategy"), shown, &["Recreate", "RollingUpdate"]);
        }
    }
}

fn validate_status(object: &Value, old: &Value, check: &mut FieldCheck) {
    let fields = [
        "observedGeneration",
        "replicas",
        "updatedReplicas",
        "readyReplicas",
        "availableReplicas",
        "unavailableReplicas",
        "terminatingReplicas",
        "collisionCount",
    ];
    let bounds = [
        ("updatedReplicas", "replicas", "status.replicas"),
        ("readyReplicas", "replicas", "status.replicas"),
        ("availableReplicas", "replicas", "status.replicas"),
        ("availableReplicas", "readyReplicas", "readyReplicas"),
    ];
    workload::counts(object, &fields, &bounds, check);
    workload::collisions_only_grow(object, old, check);
}

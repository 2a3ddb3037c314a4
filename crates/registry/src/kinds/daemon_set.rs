//! DaemonSets, which count the generations of their template in an annotation.
//!
//! Upstream: `pkg/apis/apps/validation`, `pkg/registry/apps/daemonset`.

use crate::{
    Context,
    check::{FieldCheck, SPEC, quoted, same},
    pod::{self, defaults},
    rules::{GenerationRule, Rules},
    selectors,
    workload::{self, TEMPLATE, VALIDATES_ONCE, number},
};
use kadmit_api::{
    Editor, Features, Status, View, go, names,
    selector::Selector,
    view::{metadata, metadata_mut, read},
    views::apps_v1::*,
};
use serde_json::Value;

const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

pub(super) static RULES: Rules = Rules {
    generation: GenerationRule::Spec,
    unconvertible: |object| go::parse_int(metadata(object).annotations().get(TEMPLATE_GENERATION)?).err(),
    default,
    prepare,
    prepare_status: |object, old, _| set_template_generation(object, template_generation(old)),
    validate,
    validate_status,
    warnings: workload::template_warnings,
    ..Rules::NONE
};

fn default(object: &mut Value, features: &Features) {
    set_template_generation(object, template_generation(object));
    let mut set = DaemonSetMut::of(object);
    let mut spec = set.spec();
    spec.revision_history_limit().or(10);
    defaults::template(spec.template(), features);
    let mut strategy = spec.update_strategy();
    strategy.type_().or("RollingUpdate");
    if strategy.view().type_() == "RollingUpdate" {
        strategy.rolling_update().edit().max_unavailable().or(1);
    }
    if let Some(mut rolling) = strategy.rolling_update().present() {
        rolling.max_unavailable().or(0);
        rolling.max_surge().or(0);
    }
}

fn template_generation(object: &Value) -> i64 {
    metadata(object).annotations().get(TEMPLATE_GENERATION).and_then(|text| text.parse().ok()).unwrap_or_default()
}

fn set_template_generation(object: &mut Value, generation: i64) {
    metadata_mut(object).annotations().insert(TEMPLATE_GENERATION, generation.to_string());
}

fn prepare(object: &mut Value, old: Option<&Value>, context: &Context) -> Result<(), Status> {
    workload::drop_disabled(object, old, context)?;
    let template = |object| DaemonSet::of(object).spec().template().json();
    let generation = match old {
        None => template_generation(object).max(1),
        Some(old) if same(template(object), template(old)) => template_generation(old),
        Some(old) => template_generation(old).saturating_add(1),
    };
    set_template_generation(object, generation);
    Ok(())
}

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    if old.is_some() && !check.has(VALIDATES_ONCE) {
        validate(object, None, check);
    }
    let spec = DaemonSet::of(object).spec();
    check.metadata_or_update(object, old, names::dns_subdomain);
    if check.has(VALIDATES_ONCE)
        && let Some(old) = old
    {
        check.immutable_in_spec(object, old, &["selector"]);
    }

    let at = SPEC.child("selector");
    let selector = spec.selector();
    check.selector(at, selector);
    if let Ok(selector) = Selector::compile(selector) {
        workload::selects(&selector, spec.template(), TEMPLATE, check);
    }
    if selector.present().is_some_and(selectors::is_empty) {
        check.invalid(at, quoted(selector.json()), "empty selector is invalid for daemonset");
    }

    pod::spec::template(spec.template(), &[], TEMPLATE, check);
    workload::disks_are_read_only(spec.template(), check);
    workload::validate_long_running(spec.template(), "DaemonSet", check);
    check.non_negative(SPEC.child("minReadySeconds"), spec.min_ready_seconds());
    strategy(spec.update_strategy(), check);
    check.non_negative(SPEC.child("revisionHistoryLimit"), spec.revision_history_limit());
    if !check.has(VALIDATES_ONCE)
        && let Some(old) = old
    {
        check.immutable_in_spec(object, old, &["selector"]);
    }
}

fn strategy(strategy: DaemonSetUpdateStrategy, check: &mut FieldCheck) {
    let at = SPEC.child("updateStrategy.rollingUpdate");
    let rolling = strategy.rolling_update().json();
    match strategy.type_() {
        "OnDelete" => return,
        "RollingUpdate" => {}
        other => {
            let shown = workload::strategy_dump(other, rolling, check);
            return check.not_supported(SPEC.child("updateStrategy"), shown, &["RollingUpdate", "OnDelete"]);
        }
    }

    let unavailable = read(rolling, "maxUnavailable");
    let unavailable_at = at.child("maxUnavailable");
    let surge = read(rolling, "maxSurge");
    let surge_at = at.child("maxSurge");
    check.count_or_percent(unavailable_at, unavailable);
    check.count_or_percent(surge_at, surge);
    check.at_most_all(unavailable_at, unavailable);
    check.at_most_all(surge_at, surge);
    match (number(unavailable), number(surge)) {
        (0, 0) => check.required(unavailable_at, "cannot be 0 when maxSurge is 0"),
        (0, _) | (_, 0) => {}
        _ => {
            let shown = check.int_or_string(surge);
            check.invalid(surge_at, shown, "may not be set when maxUnavailable is non-zero");
        }
    }
}

fn validate_status(object: &Value, old: &Value, check: &mut FieldCheck) {
    let fields = [
        "currentNumberScheduled",
        "numberMisscheduled",
        "desiredNumberScheduled",
        "numberReady",
        "observedGeneration",
        "updatedNumberScheduled",
        "numberAvailable",
        "numberUnavailable",
        "collisionCount",
    ];
    workload::counts(object, &fields, &[], check);
    workload::collisions_only_grow(object, old, check);
}

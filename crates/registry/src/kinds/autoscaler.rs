//! HorizontalPodAutoscalers. Every version is defaulted and validated as `v2`.
//!
//! Upstream: `pkg/apis/autoscaling/validation`, `pkg/registry/autoscaling/horizontalpodautoscaler`.

mod versions;

use crate::{
    check::{FieldCheck, NOT_POSITIVE, SPEC, same_spec},
    formats,
    rules::{Rules, drop_gated},
    workload,
};
use kadmit_api::{
    Change, Editor, Features, Gate, Release, View,
    decode::Empties,
    field::Path,
    names,
    view::{metadata, metadata_mut, read},
    views::autoscaling_v2::*,
};
use serde_json::{Value, json};

/// Autoscalers are no longer stored as `v1`, which moves the CPU metric to the end.
/// Case: `versions/v1-24-autoscaler-versions`.
const STORED_AS_V2: Change = Change::since(Release::V1_29);
/// The target's `apiVersion` is checked. Case: `versions/corners-1-33`.
const TARGET_VERSION_CHECKED: Change = Change::since(Release::V1_34);

/// `maxReplicas` and a metric's type are `Required`, where they were invalid. Case: `versions/v1-37-changes`.
const MISSING_IS_REQUIRED: Change = Change::since(Release::V1_36);

/// Each type of metric with the field that describes it, in the order that they are checked.
const SOURCES: [(&str, &str); 5] = [
    ("Object", "object"),
    ("External", "external"),
    ("Pods", "pods"),
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
];

pub(super) static RULES: Rules = Rules {
    default_nil: |object, empties| default_behavior(object, empties),
    default,
    prepare,
    validate,
    validate_status: |object, _, check| workload::counts(object, &["currentReplicas", "desiredReplicas"], &[], check),
    convert: |object, to, features| versions::convert(object, to.version, features.release()),
    read_back,
    ..Rules::NONE
};

fn default(object: &mut Value, features: &Features) {
    let version = versions::of(object);
    versions::convert(object, "v2", features.release());
    let mut autoscaler = HorizontalPodAutoscalerMut::of(object);
    let mut spec = autoscaler.spec();
    spec.min_replicas().or(1);
    if spec.view().metrics().is_empty() {
        spec.metrics().push(versions::default_metric());
    }
    versions::convert(object, version, features.release());
}

/// An empty list of policies stays empty, and is refused. A behavior in an annotation gets no defaults.
fn default_behavior(object: &mut Value, empties: &Empties) {
    let mut autoscaler = HorizontalPodAutoscalerMut::of(object);
    let mut spec = autoscaler.spec();
    let Some(mut behavior) = spec.behavior().present() else { return };
    let mut up = behavior.scale_up().edit();
    up.stabilization_window_seconds().or(0);
    up.select_policy().or("Max");
    behavior.scale_down().edit().select_policy().or("Max");
    let policy = |type_: &str, value: i64| json!({"type": type_, "value": value, "periodSeconds": 15});
    if !empties.has("spec.behavior.scaleUp.policies") {
        behavior.scale_up().edit().policies().or(json!([policy("Pods", 4), policy("Percent", 100)]));
    }
    if !empties.has("spec.behavior.scaleDown.policies") {
        behavior.scale_down().edit().policies().or(json!([policy("Percent", 100)]));
    }
}

fn read_back(object: &mut Value, features: &Features) {
    let version = versions::of(object);
    let stored_version = if features.has(STORED_AS_V2) { "v2" } else { "v1" };
    versions::convert(object, stored_version, features.release());
    if stored_version == "v2" {
        default_behavior(object, Empties::NONE);
    }
    versions::convert(object, version, features.release());
}

fn prepare(object: &mut Value, old: Option<&Value>, context: &crate::Context) -> Result<(), kadmit_api::Status> {
    versions::keep_status(object, old);
    if !context.features.on(Gate::HPAContainerMetrics) {
        drop_gated(object, old, &["spec.metrics.*.containerResource"]);
    }
    if !context.features.on(Gate::HPAConfigurableTolerance) {
        drop_gated(object, old, &["spec.behavior.scaleUp.tolerance"]);
        drop_gated(object, old, &["spec.behavior.scaleDown.tolerance"]);
    }
    if context.features.on(Gate::HPAGeneration) {
        count_generation(object, old);
    }
    Ok(())
}

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    check.metadata_or_update(object, old, names::dns_subdomain);
    let mut object = object.clone();
    versions::convert(&mut object, "v2", check.context.features.release());
    let spec = HorizontalPodAutoscaler::of(&object).spec();
    let least = spec.min_replicas().unwrap_or(1);
    let most = spec.max_replicas();
    // Every version has the two fields that are read of the stored spec.
    let old_spec = old.map(|old| HorizontalPodAutoscaler::of(old).spec());
    let was_zero = old_spec.is_some_and(|old| old.min_replicas() == Some(0));
    let floor = if check.on(Gate::HPAScaleToZero) || was_zero { 0 } else { 1 };
    if least < floor {
        check.invalid(SPEC.child("minReplicas"), least, format!("must be greater than or equal to {floor}"));
    }

    if most == 0 && check.has(MISSING_IS_REQUIRED) {
        check.required(SPEC.child("maxReplicas"), "must be set and greater than 0");
    } else if most < 1 && check.has(MISSING_IS_REQUIRED) {
        check.invalid(SPEC.child("maxReplicas"), most, "must be greater than or equal to 1");
    } else if most < 1 {
        check.invalid(SPEC.child("maxReplicas"), most, "must be greater than 0");
    }
    if most < least {
        check.invalid(SPEC.child("maxReplicas"), most, "must be greater than or equal to `minReplicas`");
    }
    let target = spec.scale_target_ref();
    let at = SPEC.child("scaleTargetRef");
    reference(target, at, check);
    if check.has(TARGET_VERSION_CHECKED) && old_spec.is_none_or(|old| old.scale_target_ref() != target) {
        target_version(target, at.child("apiVersion"), check);
    }

    for (index, it) in spec.metrics().iter().enumerate() {
        metric(it, SPEC.item("metrics", index), check);
    }
    if least == 0 && !spec.metrics().iter().any(|it| matches!(it.type_(), "Object" | "External")) {
        check.forbidden(
            SPEC.child("metrics"),
            "must specify at least one Object or External metric to support scaling to zero replicas",
        );
    }
    scaling(spec.behavior().scale_up(), SPEC.child("behavior.scaleUp"), check);
    scaling(spec.behavior().scale_down(), SPEC.child("behavior.scaleDown"), check);
}

fn reference(reference: CrossVersionObjectReference, at: Path, check: &mut FieldCheck) {
    check.required_format(at.child("kind"), reference.kind(), formats::path_segment);
    check.required_format(at.child("name"), reference.name(), formats::path_segment);
}

fn target_version(target: CrossVersionObjectReference, at: Path, check: &mut FieldCheck) {
    let version = target.api_version();
    let has_group = !kadmit_api::Kind::split(version).0.is_empty();
    if parses_as_version(version, at, check) && !has_group && target.kind() != "ReplicationController" {
        check.invalid(at, version, "apiVersion must specify API group");
    }
}

fn parses_as_version(version: &str, at: Path, check: &mut FieldCheck) -> bool {
    let parses = version.matches('/').count() <= 1;
    if !parses {
        check.invalid(at, version, format!("unexpected GroupVersion string: {version}"));
    }
    parses
}

fn metric(metric: MetricSpec, at: Path, check: &mut FieldCheck) {
    let mut types = SOURCES.map(|(type_, _)| type_);
    types.sort_unstable();
    if metric.type_().is_empty() {
        check.required(at.child("type"), "must specify a metric source type");
    }
    check.one_of(at.child("type"), metric.type_(), &types);
    let given: Vec<&str> =
        SOURCES.iter().map(|(_, field)| *field).filter(|field| !metric.json()[field].is_null()).collect();
    if let Some(first) = given.first() {
        source(first, &metric.json()[first], at.child(first), check);
    }

    let expected = SOURCES.iter().find(|(type_, _)| *type_ == metric.type_()).map(|(_, field)| *field);
    match expected {
        Some(field) if !given.contains(&field) => {
            let is_gated = field == "containerResource" && !check.on(Gate::HPAContainerMetrics);
            let gate = if is_gated { " (only allowed when HPAContainerMetrics feature is enabled)" } else { "" };
            check.required(at.child(field), format!("must populate information for the given metric source{gate}"))
        }
        Some(_) => {}
        None => check.not_supported(at.child("type"), metric.type_(), &types),
    }

    for field in given.iter().filter(|field| given.len() > 1 && Some(**field) != expected) {
        check.forbidden(at.child(field), "must populate the given metric source only");
    }
}

fn source(field: &str, source: &Value, at: Path, check: &mut FieldCheck) {
    let target: MetricTarget = read(source, "target");
    let value = target.value().is_some();
    let average = target.average_value().is_some();
    let utilization = target.average_utilization().is_some();
    if field == "object" {
        let described = read(source, "describedObject");
        reference(described, at.child("describedObject"), check);
        if check.has(TARGET_VERSION_CHECKED) {
            parses_as_version(described.api_version(), at.child("describedObject.apiVersion"), check);
        }
    }

    let identifier = ObjectMetricSource::of(source).metric().present();
    let resource = ContainerResourceMetricSource::of(source);
    match (identifier.map(MetricIdentifier::name), resource.name()) {
        (Some(""), _) => check.required(at.child("metric.name"), "must specify a metric name"),
        (Some(name), _) => check.format(at.child("metric.name"), name, formats::path_segment),
        (None, "") => check.required(at.child("name"), "must specify a resource name"),
        (None, name) if field == "containerResource" => check.container_resource_name(at.child("name"), name),
        (None, _) => {}
    }
    if field == "containerResource" {
        match resource.container() {
            "" => check.required(at.child("container"), "must specify a container"),
            name => check.format(at.child("container"), name, names::dns_label),
        }
    }

    let at = at.child("target");
    self::target(target, at, check);
    match field {
        "object" if !value && !average => {
            check.required(at.child("averageValue"), "must set either a target value or averageValue")
        }
        "pods" if !average => check.required(at.child("averageValue"), "must specify a positive target averageValue"),
        "external" if !value && !average => {
            check.required(at.child("averageValue"), "must set either a target value for metric or a per-pod target");
        }
        "external" if value && average => {
            check.forbidden(at.child("value"), "may not set both a target value for metric and a per-pod target");
        }
        "resource" | "containerResource" if !utilization && !average => {
            check
                .required(at.child("averageUtilization"), "must set either a target raw value or a target utilization");
        }
        "resource" | "containerResource" if utilization && average => {
            check.forbidden(at.child("averageValue"), "may not set both a target raw value and a target utilization");
        }
        _ => {}
    }
}

fn target(target: MetricTarget, at: Path, check: &mut FieldCheck) {
    if target.type_().is_empty() {
        check.required(at.child("type"), "must specify a metric target type");
    }
    if !matches!(target.type_(), "Utilization" | "Value" | "AverageValue") {
        check.invalid(at.child("type"), target.type_(), "must be either Utilization, Value, or AverageValue");
    }
    for (field, amount) in [("value", target.value()), ("averageValue", target.average_value())] {
        if let Some(amount) = amount
            && amount.nanos() <= 0
        {
            let shown = check.go_quantity(amount);
            check.invalid(at.child(field), shown, "must be positive");
        }
    }

    if let Some(percent) = target.average_utilization()
        && percent < 1
    {
        check.invalid(at.child("averageUtilization"), percent, "must be greater than 0");
    }
}

fn scaling(rules: HPAScalingRules, at: Path, check: &mut FieldCheck) {
    match rules.stabilization_window_seconds() {
        Some(seconds @ ..0) => {
            check.invalid(at.child("stabilizationWindowSeconds"), seconds, "must be greater than or equal to zero")
        }
        Some(seconds @ 3601..) => {
            check.invalid(at.child("stabilizationWindowSeconds"), seconds, "must be less than or equal to 3600")
        }
        _ => {}
    }

    check.one_of(at.child("selectPolicy"), rules.select_policy(), &["Disabled", "Max", "Min"]);
    if rules.present().is_some() && rules.policies().is_empty() {
        check.required(at.child("policies"), "must specify at least one Policy");
    }
    for (index, policy) in rules.policies().iter().enumerate() {
        let at = at.item("policies", index);
        check.one_of(at.child("type"), policy.type_(), &["Percent", "Pods"]);
        if policy.value() <= 0 {
            check.invalid(at.child("value"), policy.value(), NOT_POSITIVE);
        }
        match policy.period_seconds() {
            seconds @ ..=0 => check.invalid(at.child("periodSeconds"), seconds, NOT_POSITIVE),
            seconds @ 1801.. => check.invalid(at.child("periodSeconds"), seconds, "must be less than or equal to 1800"),
            _ => {}
        }
    }

    if let Some(tolerance) = rules.tolerance() {
        check.non_negative_quantity(at.child("tolerance"), tolerance);
    }
}

/// The spec is compared as `v2`, since older versions keep part of it in annotations.
fn count_generation(object: &mut Value, old: Option<&Value>) {
    let as_v2 = |object: &Value| {
        let mut converted = object.clone();
        versions::convert(&mut converted, "v2", Release::NEWEST);
        converted
    };
    let generation = match old {
        None => 1,
        Some(old) if same_spec(&as_v2(object), &as_v2(old)) => metadata(old).generation(),
        Some(old) => metadata(old).generation().saturating_add(1),
    };
    metadata_mut(object).generation().set(generation);
}

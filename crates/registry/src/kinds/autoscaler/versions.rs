//! An autoscaler's versions. `v2beta2` is `v2`; `v2beta1` has flat metrics, and its behavior in an annotation; `v1` has
//! one CPU target, and all else in annotations.
//!
//! Upstream: `pkg/apis/autoscaling/v1/conversion.go`.

use kadmit_api::{Change, Editor, Quantity, views::autoscaling_v2::HorizontalPodAutoscalerMut};
use kadmit_api::{
    Release, go,
    schema::{FieldType, Struct},
    view::{metadata, metadata_mut, read},
};
use serde_json::{Map, Value, json};

const METRICS: &str = "autoscaling.alpha.kubernetes.io/metrics";
const CURRENT_METRICS: &str = "autoscaling.alpha.kubernetes.io/current-metrics";
const CONDITIONS: &str = "autoscaling.alpha.kubernetes.io/conditions";
const BEHAVIOR: &str = "autoscaling.alpha.kubernetes.io/behavior";

/// The last release that served the flat metrics, which annotations still hold.
const FLAT_RELEASE: Release = Release::V1_24;

/// A flat field, and the struct and field that it is in `v2`.
struct Move {
    flat: &'static str,
    holder: &'static str,
    field: &'static str,
}

/// The `targetValue` of zero that `v1` shows beside an object's average is not read back.
/// Case: `versions/v1-36-behind-gates`.
const AVERAGES_HAVE_NO_VALUE: Change = Change::since(Release::V1_36);

/// For each source, where a flat field is in `v2`. A status has `current` for `target`, on both sides.
const FLAT: &[(&str, &[Move])] = &[
    ("object", &[NAME, SELECTOR, VALUE, OBJECT_AVERAGE]),
    ("pods", &[NAME, SELECTOR, AVERAGE]),
    ("external", &[NAME, EXTERNAL_SELECTOR, VALUE, AVERAGE]),
    ("resource", &[AVERAGE, UTILIZATION]),
    ("containerResource", &[AVERAGE, UTILIZATION]),
];
const NAME: Move = Move { flat: "metricName", holder: "metric", field: "name" };
const SELECTOR: Move = Move { flat: "selector", holder: "metric", field: "selector" };
const EXTERNAL_SELECTOR: Move = Move { flat: "metricSelector", ..SELECTOR };
const VALUE: Move = Move { flat: "targetValue", holder: "target", field: "value" };
const AVERAGE: Move = Move { flat: "targetAverageValue", holder: "target", field: "averageValue" };
const OBJECT_AVERAGE: Move = Move { flat: "averageValue", ..AVERAGE };
const UTILIZATION: Move = Move { flat: "targetAverageUtilization", holder: "target", field: "averageUtilization" };

/// The metrics of the spec, or those of the status.
struct MetricList {
    parent: &'static str,
    field: &'static str,
    /// Where `v1` keeps the list.
    annotation: &'static str,
    /// The field of `v1` for CPU.
    cpu: &'static str,
    /// The word with which the names of its amounts begin.
    amounts: &'static str,
}

const LISTS: [MetricList; 2] = [
    MetricList {
        parent: "spec",
        field: "metrics",
        annotation: METRICS,
        cpu: "targetCPUUtilizationPercentage",
        amounts: "target",
    },
    MetricList {
        parent: "status",
        field: "currentMetrics",
        annotation: CURRENT_METRICS,
        cpu: "currentCPUUtilizationPercentage",
        amounts: "current",
    },
];

pub(super) fn of(object: &Value) -> &'static str {
    let version = kadmit_api::view::api_version(object).strip_prefix("autoscaling/");
    ["v1", "v2beta1", "v2beta2"].into_iter().find(|known| Some(*known) == version).unwrap_or("v2")
}

pub(super) fn default_metric() -> Value {
    let target = json!({"type": "Utilization", "averageUtilization": 80});
    json!({"type": "Resource", "resource": {"name": "cpu", "target": target}})
}

pub(super) fn convert(object: &mut Value, to: &str, release: Release) {
    let from = of(object);
    if matches!(from, "v1" | "v2beta1") {
        upgrade(object, from);
        if AVERAGES_HAVE_NO_VALUE.is_in(release) {
            drop_values_of_averages(object);
        }
    }
    if matches!(to, "v1" | "v2beta1") {
        downgrade(object, to, release);
    }
    object["apiVersion"] = format!("autoscaling/{to}").into();
    if (from, to) != ("v2", "v2")
        && let Some(schema) = Struct::named(&format!("autoscaling/{to}.HorizontalPodAutoscaler"))
    {
        kadmit_api::decode::decode(object, schema, if to.contains("beta") { FLAT_RELEASE } else { release });
    }
}

/// Part of the status of `v1` is in annotations, in which a client has no more say than in the rest.
pub(super) fn keep_status(object: &mut Value, old: Option<&Value>) {
    for key in [CURRENT_METRICS, CONDITIONS] {
        match old.and_then(|old| metadata(old).annotations().get(key)) {
            Some(text) => metadata_mut(object).annotations().insert(key, text),
            None => {
                metadata_mut(object).annotations().remove(key);
            }
        }
    }
}

fn upgrade(object: &mut Value, from: &str) {
    for MetricList { parent, field, annotation, cpu, amounts } in LISTS {
        let listed = if from == "v1" { unpack(object, annotation) } else { take(&mut object[parent], field) };
        let mut metrics: Vec<Value> = listed.as_array().into_iter().flatten().map(|it| nested(it, amounts)).collect();
        // A status's annotation lists the CPU metric too.
        if (parent == "spec" || metrics.is_empty())
            && let Some(percent) = take(&mut object[parent], cpu).as_i64()
        {
            let resource = json!({"name": "cpu", format!("{amounts}AverageUtilization"): percent});
            let flat = json!({"type": "Resource", "resource": resource});
            metrics.push(nested(&flat, amounts));
        }
        // For `v1` this is part of the conversion, and not a default. Case: `custom/apply-across-built-in-versions`.
        if from == "v1" && parent == "spec" && metrics.is_empty() {
            metrics.push(default_metric());
        }
        put(&mut object[parent], field, metrics.into());
    }

    let behavior = unpack(object, BEHAVIOR);
    let conditions = unpack(object, CONDITIONS);
    put(&mut object["spec"], "behavior", with_lower_case_keys(behavior));
    put(&mut object["status"], "conditions", conditions);
    if let Some(schema) = Struct::named("autoscaling/v2.HorizontalPodAutoscaler") {
        kadmit_api::decode::decode(object, schema, Default::default());
    }
}

fn drop_values_of_averages(object: &mut Value) {
    for mut metric in HorizontalPodAutoscalerMut::of(object).spec().metrics().each() {
        let target = metric.view().object().target();
        if target.average_value().is_some() && target.value().is_some_and(Quantity::is_zero) {
            metric.object().edit().target().value().clear();
        }
    }
}

fn downgrade(object: &mut Value, to: &str, release: Release) {
    for MetricList { parent, field, annotation, cpu, amounts } in LISTS {
        let listed = take(&mut object[parent], field);
        let mut metrics: Vec<Value> = listed.as_array().into_iter().flatten().map(|it| flat(it, amounts)).collect();
        if to != "v1" {
            put(&mut object[parent], field, metrics.into());
            continue;
        }
        let utilization = format!("{amounts}AverageUtilization");
        let percent = |metric: &Value| {
            let resource: &Value = read(metric, "resource");
            if read::<&str>(resource, "name") == "cpu" { read::<Option<i64>>(resource, &utilization) } else { None }
        };
        put(&mut object[parent], cpu, metrics.iter().find_map(percent).into());
        metrics.retain(|it| parent == "status" || percent(it).is_none());
        let schema =
            if parent == "spec" { "autoscaling/v2beta1.MetricSpec" } else { "autoscaling/v2beta1.MetricStatus" };
        pack(object, annotation, &metrics.into(), schema, FLAT_RELEASE);
    }

    let behavior = take(&mut object["spec"], "behavior");
    pack(object, BEHAVIOR, &behavior, "autoscaling/v2.HorizontalPodAutoscalerBehavior", release);
    if to == "v1" {
        let conditions = take(&mut object["status"], "conditions");
        pack(object, CONDITIONS, &conditions, "autoscaling/v2.HorizontalPodAutoscalerCondition", release);
    }
}

fn nested(flat: &Value, amounts: &str) -> Value {
    let mut metric = json!({"type": flat["type"]});
    for (field, moves) in FLAT.iter().filter(|(field, _)| flat[field].is_object()) {
        let mut rest = flat[field].clone();
        let mut source = json!({});
        put(&mut source, "describedObject", take(&mut rest, "target"));
        for Move { flat: old, holder, field: new } in *moves {
            let value = take(&mut rest, &old.replace("target", amounts));
            source[holder.replace("target", amounts)][new] = value;
        }
        let types = [("averageUtilization", "Utilization"), ("averageValue", "AverageValue"), ("value", "Value")];
        let type_ = types
            .iter()
            .find(|(amount, _)| !source[amounts][amount].is_null())
            .map_or("AverageValue", |(_, type_)| type_);
        source[amounts]["type"] = type_.into();
        for key in ["name", "container"] {
            put(&mut source, key, take(&mut rest, key));
        }
        metric[field] = source;
    }
    metric
}

fn flat(nested: &Value, amounts: &str) -> Value {
    let mut metric = json!({"type": nested["type"]});
    for (field, moves) in FLAT.iter().filter(|(field, _)| nested[field].is_object()) {
        let source = &nested[field];
        let mut flat = json!({});
        put(&mut flat, "target", source["describedObject"].clone());
        for key in ["name", "container"] {
            put(&mut flat, key, source[key].clone());
        }
        for Move { flat: old, holder, field: new } in *moves {
            put(&mut flat, &old.replace("target", amounts), source[holder.replace("target", amounts)][new].clone());
        }
        metric[field] = flat;
    }
    metric
}

fn take(parent: &mut Value, field: &str) -> Value {
    parent.as_object_mut().and_then(|fields| fields.remove(field)).unwrap_or_default()
}

fn put(parent: &mut Value, field: &str, value: Value) {
    if !value.is_null() && value != json!([]) {
        parent[field] = value;
    }
}

/// An annotation that cannot be read is dropped.
fn unpack(object: &mut Value, key: &str) -> Value {
    let text = metadata_mut(object).annotations().remove(key);
    text.and_then(|text| serde_json::from_str(text.as_str()?).ok()).unwrap_or_default()
}

fn pack(object: &mut Value, key: &str, value: &Value, schema: &str, release: Release) {
    if !go::is_empty(value)
        && let Some(schema) = Struct::named(schema)
    {
        metadata_mut(object)
            .annotations()
            .insert(key, marshal(value, FieldType::Struct(schema), key == BEHAVIOR, release));
    }
}

/// JSON in the order of its struct. An `internal` struct has no tags: every field is printed, under its Go name.
fn marshal(value: &Value, shape: FieldType, internal: bool, release: Release) -> String {
    match (value, shape) {
        (Value::Array(items), FieldType::List(&item) | item) => {
            format!("[{}]", go::join(items.iter().map(|it| marshal(it, item, internal, release)), ","))
        }
        (Value::Object(_), FieldType::Struct(schema)) => {
            let mut fields: Vec<_> =
                schema.fields(release).filter(|it| internal || !it.omit_empty || !value[it.name].is_null()).collect();
            fields.sort_by_key(|field| field.order);
            let printed = fields.iter().map(|field| {
                let name =
                    if internal { field.name[..1].to_uppercase() + &field.name[1..] } else { field.name.to_owned() };
                format!("\"{name}\":{}", marshal(&value[field.name], field.shape, internal, release))
            });
            format!("{{{}}}", go::join(printed, ","))
        }
        (Value::Null, FieldType::Quantity) if !internal => "\"0\"".to_owned(),
        _ => go::json(value),
    }
}

fn with_lower_case_keys(value: Value) -> Value {
    let lowered =
        |key: String| key.split_at_checked(1).map_or(key.clone(), |(first, rest)| first.to_lowercase() + rest);
    match value {
        Value::Array(items) => items.into_iter().map(with_lower_case_keys).collect(),
        Value::Object(fields) => {
            Map::from_iter(fields.into_iter().map(|(key, it)| (lowered(key), with_lower_case_keys(it)))).into()
        }
        other => other,
    }
}

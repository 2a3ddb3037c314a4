//! What an autoscaler measures, beside what it aims for.

use super::cells::{NONE, joined, with_more};
use crate::json_path::{all, first, text};
use serde_json::Value;

const METRICS_SHOWN: usize = 2;
/// The keys under which a metric of `autoscaling/v2` has its target, and its status has the current value.
const SOURCES: [&str; 5] = ["resource", "containerResource", "pods", "object", "external"];

pub(super) fn targets(autoscaler: &Value) -> String {
    // `autoscaling/v1` has only this metric.
    let percent = first(autoscaler, "spec.targetCPUUtilizationPercentage");
    if !percent.is_null() {
        return format!("cpu: {}", ratio(first(autoscaler, "status.currentCPUUtilizationPercentage"), percent, "%"));
    }

    let metrics = all(autoscaler, "spec.metrics[*]");
    let measurements = first(autoscaler, "status.currentMetrics");
    let mut shown = Vec::new();
    for (index, metric) in metrics.iter().take(METRICS_SHOWN).enumerate() {
        shown.push(target(metric, &measurements[index]));
    }
    with_more(joined(shown, ", ", NONE), metrics.len().saturating_sub(METRICS_SHOWN))
}

fn target(metric: &Value, measured: &Value) -> String {
    let Some(source) = SOURCES.into_iter().find(|source| metric[source].is_object()) else {
        return "<unknown type>".to_owned();
    };
    let wanted = &metric[source]["target"];
    let current = &measured[source]["current"];
    let ratio_of = |key: &str, unit| ratio(&current[key], &wanted[key], unit);
    let is_average = !wanted["averageValue"].is_null();
    let resource = text(&metric[source]["name"]);
    match source {
        "pods" => ratio_of("averageValue", ""),
        "object" | "external" if is_average => ratio_of("averageValue", "") + " (avg)",
        "object" | "external" => ratio_of("value", ""),
        _ if is_average => format!("{resource}: {}", ratio_of("averageValue", "")),
        _ => format!("{resource}: {}", ratio_of("averageUtilization", "%")),
    }
}

fn ratio(current: &Value, wanted: &Value, unit: &str) -> String {
    let current = if current.is_null() { "<unknown>".to_owned() } else { text(current) + unit };
    format!("{current}/{}{unit}", text(wanted))
}

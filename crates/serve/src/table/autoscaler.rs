//! What an autoscaler measures, beside what it aims for.

use super::cells::{NONE, joined};
use crate::json_path::{all, text};
use serde_json::Value;

const SHOWN: usize = 2;

pub(super) fn targets(autoscaler: &Value) -> String {
    let spec = &autoscaler["spec"];
    let status = &autoscaler["status"];
    if let Some(percent) = spec.get("targetCPUUtilizationPercentage") {
        return format!("cpu: {}", ratio(&status["currentCPUUtilizationPercentage"], percent, "%"));
    }
    let metrics = all(spec, "metrics[*]");
    let shown = metrics.iter().take(SHOWN).enumerate().map(|(index, it)| target(it, &status["currentMetrics"][index]));
    let more = metrics.len().saturating_sub(SHOWN);
    joined(shown.collect(), ", ", NONE) + &if more > 0 { format!(" + {more} more...") } else { String::new() }
}

fn target(metric: &Value, measured: &Value) -> String {
    let sources = ["resource", "containerResource", "pods", "object", "external"];
    let Some(source) = sources.into_iter().find(|it| metric[it].is_object()) else {
        return "<unknown type>".to_owned();
    };
    let wanted = &metric[source]["target"];
    let current = &measured[source]["current"];
    let of = |key: &str, unit| ratio(&current[key], &wanted[key], unit);
    match (source, wanted["averageValue"].is_null()) {
        ("pods", _) => of("averageValue", ""),
        ("object" | "external", true) => of("value", ""),
        ("object" | "external", false) => of("averageValue", "") + " (avg)",
        (_, true) => format!("{}: {}", text(&metric[source]["name"]), of("averageUtilization", "%")),
        (_, false) => format!("{}: {}", text(&metric[source]["name"]), of("averageValue", "")),
    }
}

fn ratio(current: &Value, wanted: &Value, unit: &str) -> String {
    let current = if current.is_null() { "<unknown>".to_owned() } else { text(current) + unit };
    format!("{current}/{}{unit}", text(wanted))
}

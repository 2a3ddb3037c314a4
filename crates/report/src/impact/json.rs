//! The report for programs. Keys may be added; none may change.

use super::words;
use crate::unknown::Doubt;
use kadmit_analysis::{
    impact::{Affected, Impact},
    unknown::Conclusion,
};
use serde_json::{Value, json};

/// The whole result.
pub fn json(impact: &Impact) -> Value {
    let (idle, running): (Vec<&Affected>, Vec<&Affected>) = impact.affected.iter().partition(|it| it.is_idle);
    json!({
        "passed": impact.verdict() == Conclusion::Ok,
        "verdict": impact.verdict().to_string(),
        "affected": running.into_iter().map(row).collect::<Value>(),
        "idle": idle.into_iter().map(row).collect::<Value>(),
        "newlyAllowed": impact.newly_allowed,
        "refusedAlready": impact.refused_already,
        "inert": impact.inert.iter().map(ToString::to_string).collect::<Vec<String>>(),
        "requests": impact.requests,
        "kubernetesVersion": impact.releases.map(ToString::to_string),
        "whatIf": impact.is_what_if,
        "unknown": impact.doubts.unknowns.iter().map(|unknown| Doubt::of(&unknown.cause)).collect::<Vec<Doubt>>(),
        "notEvaluated": impact.doubts.not_evaluated,
        "assumedAllowed": impact.doubts.assumed_allowed,
        "change": impact.change.as_ref().map(crate::check::json),
    })
}

fn row(affected: &Affected) -> Value {
    json!({
        "kind": affected.owner.kind,
        "namespace": affected.owner.namespace,
        "name": affected.owner.name,
        "effect": affected.effect,
        "rule": affected.rule,
        "request": words::probe(affected),
        "requests": affected.requests,
        "messages": affected.messages,
        "causes": affected.causes,
        "fields": affected.fields,
    })
}

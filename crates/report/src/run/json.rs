//! `--output json`. Programs depend on its keys: add to them, and change none.

use super::{Report, Summary, Totals};
use crate::Output;
use kadmit_admission::{Phase, Trace, WebhookCall};
use kadmit_analysis::coverage::{Counts, CoveredItem};
use kadmit_scenario::{Failure, Scenario, ScenarioResult, StepResult, Target, read::Problem};
use serde::Serialize;
use serde_json::{Value, value::RawValue};
use std::collections::BTreeMap;

/// One JSON document.
pub struct Json {
    /// Whether each step has its trace.
    pub traces: bool,
}

/// A scenario's steps, and then the scenario in their place.
#[derive(Default)]
pub struct Part {
    written: Vec<Box<RawValue>>,
    is_self_contained: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct StepJson<'a> {
    name: &'a str,
    line: usize,
    passed: bool,
    request: &'a Target,
    response: ResponseJson<'a>,
    webhook_calls: &'a [WebhookCall],
    #[serde(skip_serializing_if = "Option::is_none")]
    pods: Option<PodsJson<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    denied_by: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    failures: &'a [Failure],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    notes: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    trace: Option<&'a Trace>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ResponseJson<'a> {
    code: u16,
    body: &'a Value,
    warnings: &'a [String],
    audit_annotations: &'a BTreeMap<String, String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ScenarioJson<'a> {
    file: &'a str,
    name: &'a str,
    passed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    startup_error: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a Problem>,
    #[serde(skip_serializing_if = "Option::is_none")]
    chain: Option<ChainJson<'a>>,
    what_if: bool,
    notes: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    failures: &'a [Failure],
    #[serde(skip_serializing_if = "Option::is_none")]
    steps: Option<Vec<Box<RawValue>>>,
}

#[derive(Serialize)]
struct ChainJson<'a> {
    mutating: Vec<&'a str>,
    validating: Vec<&'a str>,
}

#[derive(Serialize)]
struct PodsJson<'a> {
    created: usize,
    refusal: Option<&'a str>,
    wanted: usize,
}

#[derive(Serialize)]
struct RunJson<'a> {
    scenarios: Vec<Box<RawValue>>,
    errors: &'a [Problem],
    totals: &'a Totals,
    #[serde(skip_serializing_if = "Option::is_none")]
    coverage: Option<Vec<CoverageJson<'a>>>,
}

#[derive(Serialize)]
struct CoverageJson<'a> {
    #[serde(flatten)]
    item: &'a CoveredItem,
    #[serde(flatten)]
    counts: &'a Counts,
    gap: Option<&'a str>,
}

impl Report for Json {
    type Part = Part;

    fn step(&self, part: &mut Part, step: &StepResult) {
        let response = &step.response;
        let pods = step.rollout.as_ref().map(|rollout| PodsJson {
            created: rollout.created,
            refusal: rollout.refusal.as_deref(),
            wanted: rollout.wanted,
        });
        part.push(&StepJson {
            name: &step.name,
            line: step.place.line(),
            passed: step.failures.is_empty(),
            request: &step.target,
            pods,
            response: ResponseJson {
                code: response.code,
                body: &response.body,
                warnings: &response.warnings,
                audit_annotations: &response.audit_annotations,
            },
            webhook_calls: &response.webhook_calls,
            denied_by: response.denied_by(),
            failures: &step.failures,
            notes: &response.notes,
            trace: if self.traces { response.trace.as_ref() } else { None },
        });
    }

    fn scenario(&self, part: &mut Part, scenario: &Scenario, result: &ScenarioResult) {
        let steps = std::mem::take(&mut part.written);
        part.is_self_contained = result.is_self_contained;
        let chain = result.server.as_ref().map(|server| ChainJson {
            mutating: server.chain().names(Phase::Mutating),
            validating: server.chain().names(Phase::Validating),
        });
        part.push(&ScenarioJson {
            file: scenario.place.source().name(),
            name: &scenario.name,
            passed: result.passed(),
            startup_error: result.startup_error.as_ref().map(|error| error.message.as_str()),
            error: result.problem.as_ref(),
            chain,
            what_if: result.is_what_if(),
            notes: &result.notes,
            failures: &result.failures,
            steps: if result.startup_error.is_none() { Some(steps) } else { None },
        });
    }

    fn finish(&self, parts: Vec<Part>, summary: &Summary) -> Output {
        let self_contained: Vec<bool> = parts.iter().map(|part| part.is_self_contained).collect();
        let scenarios = parts.into_iter().flat_map(|part| part.written).collect();
        let row = |(item, counts, gap)| CoverageJson { item, counts, gap };
        let coverage = summary.coverage.as_ref().map(|coverage| coverage.items().map(row).collect());
        let run = RunJson { scenarios, errors: &summary.problems, totals: &summary.totals, coverage };
        let text = serde_json::to_string(&run).expect("all keys are strings");
        Output::json_with_exemption(text, Box::new(move |path| is_own_answer(path, &self_contained)))
    }
}

/// Programs compare answers and reviews with a real server's. Those of a self-contained scenario are exact, since they
/// hold no value that is not in the scenario's own file.
fn is_own_answer(path: &[String], self_contained: &[bool]) -> bool {
    let [scenarios, index, steps, _, key] = path else { return false };
    let is_answer = scenarios == "scenarios" && steps == "steps" && (key == "response" || key == "webhookCalls");
    is_answer && index.parse().is_ok_and(|index: usize| self_contained[index])
}

impl Part {
    fn push(&mut self, value: &impl Serialize) {
        self.written.push(serde_json::value::to_raw_value(value).expect("all keys are strings"));
    }
}

//! One request and its answer, as the viewer shows them.

use super::stages::{StageOutcome, TraceView};
use kadmit_analysis::explain::{Cause, ControllerRequest, Explanation, Pods};
use kadmit_scenario::{Failure, Target};
use kadmit_server::Response;
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RequestView {
    /// The index of its scenario.
    scenario: usize,
    /// The number of its step, from 1.
    step: usize,
    /// Its number among the requests that a controller sent for that step, from 1.
    controller_request: Option<usize>,
    name: String,
    /// Such as `create Pod shop/web`.
    target: String,
    line: Option<usize>,
    outcome: RequestOutcome,
    code: u16,
    denied_by: Vec<String>,
    message: String,
    warnings: Vec<String>,
    causes: Vec<String>,
    notes: Vec<String>,
    has_expect: bool,
    failures: Vec<Failure>,
    pods: Option<PodsView>,
    #[serde(flatten)]
    trace: TraceView,
}

/// The most serious thing that can be said of an answer. Only the last means that all is well.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
enum RequestOutcome {
    Refused,
    /// A workload is stored, and its controller is refused.
    PodsRefused,
    NotEvaluated,
    FailedOpen,
    /// It met something that kadmit does not model.
    Noted,
    Warned,
    Allowed,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PodsView {
    wanted: usize,
    created: usize,
    refusal: Option<String>,
    is_preview: bool,
}

impl RequestView {
    pub(super) fn new(scenario: usize, step: usize, target: &Target, response: &Response, causes: &[Cause]) -> Self {
        let trace = response.trace.as_ref().map(TraceView::of).unwrap_or_default();
        Self {
            scenario,
            step,
            controller_request: None,
            name: target.to_string(),
            target: target.to_string(),
            line: None,
            outcome: outcome(response, &trace),
            code: response.code,
            denied_by: response.denied_by().to_vec(),
            message: response.message().to_owned(),
            warnings: response.warnings.clone(),
            causes: causes.iter().map(|cause| cause.text.clone()).collect(),
            notes: response.notes.clone(),
            has_expect: false,
            failures: Vec::new(),
            pods: None,
            trace,
        }
    }

    pub(super) fn of_step(scenario: usize, number: usize, explanation: &Explanation, pods: Option<&Pods>) -> Self {
        let step = &explanation.step;
        let mut view = Self {
            name: step.name.clone(),
            line: Some(step.place.line()),
            has_expect: step.has_expect,
            failures: step.failures.clone(),
            ..Self::new(scenario, number, &step.target, &step.response, &explanation.causes)
        };
        if let Some(pods) = pods {
            view.add_pods(pods);
        }
        view
    }

    pub(super) fn of_controller(scenario: usize, step: usize, number: usize, request: &ControllerRequest) -> Self {
        let ControllerRequest { target, response, causes } = request;
        Self {
            controller_request: Some(number),
            name: format!("its controller: {} {}", target.verb, target.kind),
            ..Self::new(scenario, step, target, response, causes)
        }
    }

    fn add_pods(&mut self, pods: &Pods) {
        if pods.refusal.is_some() {
            self.outcome = RequestOutcome::PodsRefused;
        } else if !pods.not_evaluated.is_empty() {
            self.outcome = RequestOutcome::NotEvaluated;
        }
        if let Some(refused) = pods.requests.iter().find(|request| !request.response.is_allowed()) {
            self.causes.extend(refused.causes.iter().map(|cause| cause.text.clone()));
        }
        self.warnings.extend_from_slice(&pods.warnings);
        // A step that simulates its workload has these notes already.
        if pods.is_preview {
            self.notes.extend_from_slice(&pods.notes);
        }
        self.pods = Some(PodsView {
            wanted: pods.wanted,
            created: pods.created,
            refusal: pods.refusal.clone(),
            is_preview: pods.is_preview,
        });
    }
}

fn outcome(response: &Response, trace: &TraceView) -> RequestOutcome {
    if !response.is_allowed() {
        RequestOutcome::Refused
    } else if !response.not_evaluated.is_empty() {
        RequestOutcome::NotEvaluated
    } else if trace.stages.iter().any(|stage| stage.outcome == StageOutcome::FailedOpen) {
        RequestOutcome::FailedOpen
    } else if !response.notes.is_empty() {
        RequestOutcome::Noted
    } else if !response.warnings.is_empty() {
        RequestOutcome::Warned
    } else {
        RequestOutcome::Allowed
    }
}

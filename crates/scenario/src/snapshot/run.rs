//! Follows one scenario as it runs, to compare its answers with a snapshot or to make one of them.

use super::comparison;
use crate::{
    failure::Failure, format::API_VERSION, overrides::Overrides, print, run::ScenarioResult, scenario::Scenario,
    stable, step_result::StepResult,
};
use kadmit_admission::Trace;
use kadmit_api::view::{self, metadata_mut};
use kadmit_secrets::Secrets;
use kadmit_workloads::is_workload;
use serde_json::{Value, json};
use std::collections::{BTreeMap, VecDeque};

pub(super) const UPDATE_HINT: &str = "if the change is meant, run again with --update";

/// The answers of one scenario as it runs, and those that they should equal.
pub struct SnapshotRun {
    /// The answers that are still to come, by step name; none while updating.
    wanted: Option<BTreeMap<String, VecDeque<Value>>>,
    /// The answers so far, while updating.
    answers: Vec<Value>,
    /// Of this scenario alone, so that its snapshot does not depend on which others run.
    secrets: Secrets,
    is_self_contained: bool,
    /// Whether a step so far had `simulateWorkloads`.
    has_simulated: bool,
}

impl SnapshotRun {
    pub(super) fn new(wanted: Option<&[Value]>, scenario: &Scenario, overrides: &Overrides) -> Self {
        Self {
            wanted: wanted.map(by_step_name),
            answers: Vec::new(),
            secrets: overrides.secrets.scope(),
            is_self_contained: scenario.is_self_contained(overrides),
            has_simulated: false,
        }
    }

    /// What the scenario's server must tell of its Secrets.
    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// Adds a step, whose response has a trace, and fails it if it differs from its snapshot.
    pub fn step(&mut self, step: &mut StepResult) {
        self.has_simulated |= step.rollout.is_some();
        let is_simulated = self.has_simulated && is_workload(&step.target.api_version, &step.target.kind);
        let mut actual = answer(step);
        if is_simulated {
            remove_controllers_writes(&mut actual);
        }

        let Some(wanted) = &mut self.wanted else {
            self.answers.push(actual);
            return;
        };
        let Some(mut wanted) = wanted.get_mut(&step.name).and_then(VecDeque::pop_front) else {
            step.failures.push(self.failure(step, "this step has no snapshot", None, &actual));
            return;
        };
        if is_simulated {
            remove_controllers_writes(&mut wanted);
        }

        let digest = wanted.as_object_mut().and_then(|keys| keys.remove("digest"));
        let is_alike = comparison::matches(&wanted, &actual) || wanted == self.secrets.hide_value(&actual);
        if !is_alike || digest.is_some_and(|digest| digest != comparison::digest(&actual)) {
            step.failures.push(self.failure(step, "the answer differs from its snapshot", Some(&wanted), &actual));
        }
    }

    /// Fails a scenario that has lost a step. While updating, gives the new snapshot of one that ran to its end.
    pub fn finish(self, scenario: &Scenario, result: &mut ScenarioResult) -> Option<Value> {
        if result.problem.is_some() {
            return None;
        }
        let Some(mut lost) = self.wanted else {
            let steps: Vec<Value> = self.answers.iter().map(|answer| self.as_written(answer)).collect();
            let metadata = json!({"name": scenario.name});
            return Some(json!({"apiVersion": API_VERSION, "kind": "Snapshot", "metadata": metadata, "steps": steps}));
        };

        lost.retain(|_, answers| !answers.is_empty());
        if !lost.is_empty() {
            let names: Vec<String> = lost.into_keys().collect();
            let problem = scenario.place.problem("the snapshot has steps that did not run").hint(UPDATE_HINT);
            result.failures.push(Failure::new(problem, names.join("\n"), "no such step"));
        }
        None
    }

    fn failure(&self, step: &StepResult, message: &str, wanted: Option<&Value>, actual: &Value) -> Failure {
        let wanted = wanted.map(|wanted| print::yaml(&self.secrets.hide_value(wanted))).unwrap_or_default();
        let actual = print::yaml(&self.secrets.hide_value(actual));
        if wanted == actual {
            let problem = step.place.problem(format!("{message} in the value of a Secret"));
            return Failure::of_test(problem.hint(UPDATE_HINT));
        }
        Failure { problem: step.place.problem(message).hint(UPDATE_HINT), wanted, actual, is_long: true }
    }

    /// A digest pins what is hidden, but only where it gives away nothing that the scenario's own file does not: a weak
    /// password can be guessed from its digest.
    fn as_written(&self, answer: &Value) -> Value {
        let mut hidden = self.secrets.hide_value(answer);
        if self.is_self_contained && hidden != *answer {
            hidden["digest"] = comparison::digest(answer).into();
        }
        hidden
    }
}

fn by_step_name(answers: &[Value]) -> BTreeMap<String, VecDeque<Value>> {
    let mut by_name: BTreeMap<String, VecDeque<Value>> = BTreeMap::new();
    for answer in answers {
        let name: &str = view::read(answer, "name");
        by_name.entry(name.to_owned()).or_default().push_back(answer.clone());
    }
    by_name
}

/// What a snapshot keeps of a step.
fn answer(StepResult { name, target, response, rollout, .. }: &StepResult) -> Value {
    let mut answer = json!({"name": name, "code": response.code});
    if !response.denied_by().is_empty() {
        answer["deniedBy"] = json!(response.denied_by());
    }
    let mutated_by = response.trace.as_ref().map(Trace::mutated_by).unwrap_or_default();
    if !mutated_by.is_empty() {
        answer["mutatedBy"] = json!(mutated_by);
    }
    if !response.warnings.is_empty() {
        answer["warnings"] = response.warnings.iter().map(|warning| stable::text(warning, target)).collect();
    }
    if let Some(rollout) = rollout {
        answer["pods"] = rollout.created.into();
    }
    if response.is_allowed() {
        answer["object"] = stable::object(&response.body, target);
    } else {
        answer["message"] = stable::text(response.message(), target).into();
    }
    answer
}

/// What a simulated controller has written to its workload is the simulation's, and not what a snapshot is to pin.
fn remove_controllers_writes(answer: &mut Value) {
    let Some(object) = answer.get_mut("object") else { return };
    let Some(fields) = object.as_object_mut() else { return };
    fields.remove("status");
    metadata_mut(object).annotations().remove("deployment.kubernetes.io/revision");
}

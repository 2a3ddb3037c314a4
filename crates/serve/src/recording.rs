//! Keeps the writes as the steps of a scenario. A replay has other uids and versions, so the steps leave those out.

mod expectation;
mod step;

use crate::json::without_empty;
use expectation::{expectation, stable_part};
use kadmit_api::{
    go,
    view::{metadata, metadata_mut},
};
use kadmit_scenario::{Target, format, print};
use kadmit_secrets::{Secrets, StandIns};
use kadmit_server::{ApiRequest, Response, Served, Verb};
use parking_lot::Mutex;
use serde_json::{Value, json};
use step::PendingStep;

/// A scenario that grows.
pub struct Recording {
    /// The YAML before `steps`.
    head: String,
    /// The YAML of each step.
    steps: Mutex<Vec<String>>,
    secrets: Secrets,
    stand_ins: Mutex<StandIns>,
}

impl Recording {
    /// Begins a scenario with these keys, such as `server` and `given`. Empty ones are left out. Unless `secrets` are
    /// shown, each value of a Secret gets a stand-in, and no step expects a message to quote one.
    pub fn new(keys: impl IntoIterator<Item = (&'static str, Value)>, secrets: Secrets) -> Self {
        let mut stand_ins = StandIns::default();
        let mut head = entry("apiVersion", json!(format::API_VERSION)) + &entry("kind", json!("Scenario"));
        for (key, value) in keys {
            let mut value = without_empty(value);
            if !secrets.are_shown()
                && let Value::Array(objects) = &mut value
            {
                for object in objects {
                    stand_ins.replace_in_object(object);
                }
            }
            if !go::is_empty(&value) {
                head += &entry(key, value);
            }
        }
        Self { head, steps: Mutex::default(), secrets, stand_ins: Mutex::new(stand_ins) }
    }

    /// The scenario so far, in YAML.
    pub fn text(&self) -> String {
        let steps = self.steps.lock();
        format!("{}steps:{}\n{}", self.head, if steps.is_empty() { " []" } else { "" }, steps.concat())
    }

    /// Makes a step expect that its workload's pods are refused, which was not known when it was answered.
    pub fn expect_pod_refusal(&self, index: usize, reason: &str) {
        let reason = stable_part(reason, &Target::default(), &self.secrets);
        if let Some(step) = self.steps.lock().get_mut(index) {
            step.extend(entry("podRefusal", json!(reason)).lines().map(|line| format!("      {line}\n")));
        }
    }

    /// None for a read or a review, which change nothing.
    pub(crate) fn begin_step(
        &self,
        request: &ApiRequest,
        served: &Served,
        target: &Target,
        simulates_workloads: bool,
    ) -> Option<PendingStep> {
        if request.verb == Verb::Get || target.kind.ends_with("Review") {
            return None;
        }
        PendingStep::new(request, served, target.clone(), simulates_workloads)
    }

    pub(crate) fn finish_step(&self, mut step: PendingStep, response: &Response) {
        // A write that lost a race would win in a replay.
        if step.is_conditional && response.status().is_some_and(|status| status.reason == "Conflict") {
            return;
        }
        // Later steps know the object by the name that it was given.
        if step.target.is_generated && response.is_allowed() {
            let name = metadata(&response.body).name();
            metadata_mut(&mut step.object).name().set(name);
            step.target.name = name.to_owned();
            step.target.is_generated = false;
        }

        let mut expect = expectation(&step.target, response, &self.secrets);
        if step.target.kind == "Secret" && !self.secrets.are_shown() {
            let mut stand_ins = self.stand_ins.lock();
            stand_ins.replace(&mut step.object);
            if let Some(operations) = step.modifiers.get_mut("jsonPatch") {
                stand_ins.replace(operations);
            }
            // The server warns of a stand-in where it expects a certificate.
            expect.remove("warnings");
        }

        let text = list_item(step, expect.into());
        self.steps.lock().push(text);
    }
}

/// A step as an item of `steps`.
fn list_item(PendingStep { target, object, modifiers, .. }: PendingStep, expect: Value) -> String {
    let mut keys = entry("name", json!(target.to_string())) + &entry(target.verb, object);
    for (key, value) in modifiers {
        keys += &entry(&key, value);
    }
    keys += &entry("expect", expect);

    let mut item = String::new();
    for line in keys.lines() {
        let indent = if item.is_empty() { "  - " } else { "    " };
        item += &format!("{indent}{line}\n");
    }
    item
}

fn entry(key: &str, value: Value) -> String {
    print::yaml(&json!({key: value}))
}

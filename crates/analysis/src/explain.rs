//! Runs steps with their traces, and finds what lies behind each answer. Whatever can be taken away counts as a cause
//! only if the refusal is gone, or is another, when the request is sent again without it.

mod address;
mod cause;
mod evidence;
mod history;
mod holders;
mod immutable;
mod mutators;
mod pods;
mod settings;
mod trial;
mod words;

pub use cause::{Cause, CauseKind};
pub use pods::{ControllerRequest, Pods};

use crate::{replay::Replay, story::Story};
use history::History;
use kadmit_scenario::{ScenarioStep, StepResult, Target};
use kadmit_server::{ApiRequest, Response, Server};
use trial::Trial;

/// Explains the steps of one scenario, in their order.
#[derive(Default)]
pub struct Explainer {
    history: History,
}

/// A step's result, with its trace, and what is behind it.
pub struct Explanation {
    /// The result.
    pub step: StepResult,
    /// What led to its refusal, or to its warnings.
    pub causes: Vec<Cause>,
}

impl Explainer {
    /// Runs a step. To find the cause of a refusal it sends the request again, to forks of the server.
    pub fn explain(&mut self, server: &Server, step: ScenarioStep) -> Explanation {
        let before = server.fork();
        let request = step.request.clone();
        before.advance(step.advance);
        let step = step.run(server, true);

        let replay = Replay { server: &before, request: &request, target: &step.target };
        let mut causes = find_causes(replay, &step.response, &self.history);
        causes.extend(holders::of_deleted_object(server, &step.target, &self.history));
        if server.store().revision() != before.store().revision() {
            self.history.remember(&step);
        }
        Explanation { step, causes }
    }
}

/// What led to a traced response's refusal. `before` is the server as the request found it.
pub fn causes(before: &Server, request: &ApiRequest, target: &Target, response: &Response) -> Vec<Cause> {
    find_causes(Replay { server: before, request, target }, response, &History::default())
}

fn find_causes(replay: Replay, response: &Response, history: &History) -> Vec<Cause> {
    let Some(trace) = &response.trace else { return Vec::new() };
    let story = Story::of(trace);
    let Some(refusal) = response.refusals.first() else { return evidence::of_warnings(trace, replay.target) };
    let trial = Trial::new(replay, refusal);

    let mut causes = Vec::from_iter(evidence::of_refusal(trace, &refusal.by, replay.target));
    causes.extend(mutators::causes(&trial, &story));
    if let Some(update) = trial.as_plain_update() {
        causes.extend(immutable::causes(&update));
        causes.extend(history.causes(&update));
    }
    causes.extend(holders::of_quota(replay.server, refusal));
    causes.extend(settings::causes(&trial));
    causes
}

//! What becomes of the pods of a workload that a step writes. Most plugins check pods, and not their workload.

use super::{Cause, causes};
use kadmit_scenario::{ScenarioStep, Target};
use kadmit_server::{Response, Server};
use kadmit_workloads::{Attempt, Rollout};

/// How far a workload's controller came.
pub struct Pods {
    /// How many the workload should have.
    pub wanted: usize,
    /// How many it has.
    pub created: usize,
    /// Why the controller gets no further, as its event words it.
    pub refusal: Option<String>,
    /// Such as a rolling update that quota slows down.
    pub warnings: Vec<String>,
    /// What was assumed or not modelled.
    pub notes: Vec<String>,
    /// The webhooks that matched a request of the controller's, and were skipped.
    pub not_evaluated: Vec<String>,
    /// Whether the step lacks `simulateWorkloads`, so that later steps do not see these pods.
    pub is_preview: bool,
    /// The controller's requests up to the first pod's, and then any that was refused.
    pub requests: Vec<ControllerRequest>,
}

/// One request of a workload's controller.
pub struct ControllerRequest {
    /// What it does to what.
    pub target: Target,
    /// The answer.
    pub response: Response,
    /// What led to its refusal, or to its warnings.
    pub causes: Vec<Cause>,
}

impl Pods {
    /// Tries a step out on a fork of the server. There are none unless it stores a workload.
    pub fn of(server: &Server, step: &ScenarioStep) -> Option<Self> {
        let trial = step.with_workload_simulated()?;
        let server = server.fork();
        let Rollout { wanted, created, refusal, warnings, notes, not_evaluated, attempts, .. } =
            trial.run(&server, true).rollout?;

        let requests = attempts.into_iter().map(|attempt| ControllerRequest::of(&server, attempt)).collect();
        let is_preview = !step.simulates_workloads;
        Some(Self { wanted, created, refusal, warnings, notes, not_evaluated, is_preview, requests })
    }
}

impl ControllerRequest {
    fn of(server: &Server, attempt: Attempt) -> Self {
        let target = Target {
            subresource: attempt.subresource.to_owned(),
            user: attempt.request.sender().username.clone(),
            ..Target::new(attempt.verb, &attempt.subject)
        };
        // A refusal ends the rollout, so the server is still as that request found it.
        let causes = causes(server, &attempt.request, &target, &attempt.response);
        Self { target, response: attempt.response, causes }
    }
}

//! Warns of a scenario's policies and webhooks that do nothing, since its steps then pass for the wrong reason.

use kadmit_analysis::lint;
use kadmit_api::{ObjectRef, decode::Location};
use kadmit_scenario::{
    Scenario, StepResult,
    read::{Place, Problem},
};
use kadmit_server::Server;

const GROUP: &str = "admissionregistration.k8s.io/";

/// What a scenario's steps have done to policies, bindings and webhook configurations.
#[derive(Default)]
pub(super) struct InertPolicies {
    written: Vec<(ObjectRef, Place)>,
    /// A scenario that deletes a binding means to leave its policy without one.
    has_deleted: bool,
}

impl InertPolicies {
    pub(super) fn follow(&mut self, step: &StepResult) {
        let target = &step.target;
        if target.api_version.starts_with(GROUP) && step.response.is_allowed() {
            self.has_deleted |= target.verb == "delete";
            self.written.push((ObjectRef::new(&target.kind, "", &target.name), step.place.clone()));
        }
    }

    /// `server` is as the last step has left it.
    pub(super) fn warnings(&self, scenario: &Scenario, server: &Server) -> Vec<Problem> {
        let findings = if self.has_deleted { Vec::new() } else { lint::inert(server) };
        if findings.is_empty() {
            return Vec::new();
        }
        let given = scenario.given().unwrap_or_default();
        let mut warnings = Vec::new();
        for finding in findings {
            let in_step = self.written.iter().rfind(|(object, _)| *object == finding.object);
            let place = match (in_step, given.iter().find(|node| ObjectRef::of(&node.value) == finding.object)) {
                (Some((_, place)), _) => place.clone(),
                (None, Some(node)) => node.place.join(&Location::parse(&finding.field).0),
                (None, None) => scenario.place.clone(),
            };
            warnings.push(place.problem(format!("{}: {}", finding.object, finding.message)));
        }
        warnings
    }
}

//! Sends one step, and checks its answer.

use crate::{expect::Expect, failure::Failure, read::Place, step::ScenarioStep, target::Target, unknown_fields};
use kadmit_api::{Object, view::metadata};
use kadmit_server::{Response, Server};
use kadmit_workloads::{Controllers, Rollout};
use serde_json::Value;

/// One step's answer, and what does not hold of it.
pub struct StepResult {
    /// The step's name.
    pub name: String,
    /// Where it was written.
    pub place: Place,
    /// What it does to what.
    pub target: Target,
    /// The answer.
    pub response: Response,
    /// What became of the workload's pods, under `simulateWorkloads`.
    pub rollout: Option<Rollout>,
    /// Whether anything was expected of it.
    pub has_expect: bool,
    /// What does not hold.
    pub failures: Vec<Failure>,
}

impl ScenarioStep {
    /// Moves the clock, sends the request and checks the answer.
    pub fn run(self, server: &Server, traced: bool) -> StepResult {
        server.advance(self.advance);
        let unknown_fields = self.notes_on_unknown_fields(server);
        let Self { name, place, target, request, simulates_workloads, expect, .. } = self;
        if let Some(expect) = &expect
            && target.kind == "Secret"
        {
            server.secrets().learn(expect.object());
        }

        let old_workload = if simulates_workloads { stored(server, &target, &target.name) } else { None };
        let needs_trace = traced || expect.as_ref().is_some_and(Expect::needs_trace);
        let mut response = server.handle(request.traced(needs_trace));

        let mut rollout = None;
        if simulates_workloads
            && response.is_allowed()
            && let Some(workload) = stored(server, &target, metadata(&response.body).name())
        {
            rollout = roll_out(server, &workload, old_workload.as_deref(), traced);
        }
        if let Some(rollout) = &rollout {
            response.notes.extend(rollout.notes.iter().cloned());
        }
        response.notes.extend(unknown_fields);

        let mut failures = Vec::new();
        if let Some(expect) = &expect {
            failures = expect.check(&response);
            if simulates_workloads {
                failures.extend(expect.check_pods(rollout.as_ref().unwrap_or(&Rollout::default())));
            }
        }
        StepResult { name, place, target, response, rollout, has_expect: expect.is_some(), failures }
    }

    /// A step without `expect` is shown with its warnings, which name those fields already.
    fn notes_on_unknown_fields(&self, server: &Server) -> Vec<String> {
        let (Some(_), Some(place)) = (&self.expect, &self.unchecked_body) else { return Vec::new() };
        let body = self.request.body();
        let unknown = match self.target.verb {
            "delete" => unknown_fields::in_delete_options(body, place),
            "patch" if self.target.subresource != "scale" => {
                unknown_fields::in_patch(server, &self.target, body, place)
            }
            _ => unknown_fields::in_object(server, body, place),
        };
        unknown.iter().map(|field| field.problem.to_string()).collect()
    }
}

fn stored(server: &Server, target: &Target, name: &str) -> Option<Object> {
    let resource = server.catalog().kind(&target.api_version, &target.kind)?.resource;
    let namespace = if target.namespace.is_empty() { "default" } else { &target.namespace };
    server.store().get(resource.qualified, namespace, name)
}

/// An update that stalls is forced, so that the later steps can test its new pods. The note fails `--strict`.
fn roll_out(server: &Server, workload: &Value, old: Option<&Value>, traced: bool) -> Option<Rollout> {
    let mut controllers = Controllers::new(server, kadmit_workloads::Options { traced, ..Default::default() });
    let rollout = controllers.roll_out(workload, old)?;
    if !rollout.has_stalled() || workload["kind"] == "StatefulSet" {
        return Some(rollout);
    }
    let mut forced = controllers.force_update(workload)?;
    let name = metadata(workload).name();
    forced.notes.push(format!("the update of `{name}` stalls on a real cluster; here its old pods were removed first"));
    Some(forced)
}

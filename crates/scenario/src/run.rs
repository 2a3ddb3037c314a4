//! Runs a scenario's steps, and judges each.

use crate::{
    Failure, Overrides, Scenario, Started, Step, Target,
    read::{Place, Problem},
    stubs::{configured_webhooks, webhook_names},
    unknown_fields::{self, UnknownField},
};
use kadmit_admission::StartupError;
use kadmit_api::view::metadata;
use kadmit_server::{Response, Server};
use kadmit_workloads::{Controllers, Rollout};
use serde_json::Value;
use std::collections::{BTreeSet, HashSet};

/// How scenarios are run.
#[derive(Clone, Default)]
pub struct RunOptions {
    /// What the command line says about the server.
    pub overrides: Overrides,
    /// Whether every response has a trace.
    pub traced: bool,
    /// Whether a note fails the scenario.
    pub strict: bool,
    /// Whether the answers are compared with a snapshot, or are about to become one.
    pub has_snapshot: bool,
}

/// One step's answer, and how it was judged.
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
    pub judged: bool,
    /// What does not hold.
    pub failures: Vec<Failure>,
}

/// How a scenario ended. Its steps have been reported already.
#[derive(Default)]
pub struct Outcome {
    /// The server as the last step left it, if it started.
    pub server: Option<Server>,
    /// The server's refusal to start, expected or not.
    pub startup_error: Option<StartupError>,
    /// How many steps ran.
    pub steps: usize,
    /// How many of those failed.
    pub failed_steps: usize,
    /// What does not hold of the scenario as a whole.
    pub failures: Vec<Failure>,
    /// The mistake in its input that ended it.
    pub problem: Option<Problem>,
    /// What was not modelled, without repeats.
    pub notes: Vec<String>,
    /// As [`Scenario::is_self_contained`].
    pub is_self_contained: bool,
}

impl Scenario {
    /// Runs it on a fresh server. `report` is given each step's result, which is then dropped, and may add failures to it.
    pub fn run(&self, options: &RunOptions, report: &mut dyn FnMut(&mut StepResult, &Server)) -> Outcome {
        let mut outcome =
            Outcome { is_self_contained: self.is_self_contained(&options.overrides), ..Outcome::default() };
        outcome.problem = self.replay(options, report, &mut outcome).err();
        if options.strict && !outcome.notes.is_empty() {
            let wanted = "no note".to_owned();
            let actual = outcome.notes.join("\n");
            outcome.failures.push(Failure::new(&self.place, "what --strict asks for", wanted, actual));
        }
        outcome
    }

    fn replay(
        &self,
        options: &RunOptions,
        report: &mut dyn FnMut(&mut StepResult, &Server),
        outcome: &mut Outcome,
    ) -> Result<(), Problem> {
        let started = self.start(&options.overrides)?;
        outcome.startup_error = started.as_ref().err().cloned();
        if let Some(text) = self.startup_error.value.as_str() {
            let actual = outcome.startup_error.as_ref().map(|error| error.message.as_str());
            if !actual.is_some_and(|message| message.contains(text)) {
                let wanted = format!("a refusal that contains: {text}");
                let actual = actual.unwrap_or("the server starts");
                outcome.failures.push(Failure::new(
                    &self.startup_error.place,
                    "`startupError`",
                    wanted,
                    actual.to_owned(),
                ));
            }
            if started.is_err() {
                return self.check_unsent_steps(outcome);
            }
        }
        let Started { server, notes, misspellings, .. } =
            started.map_err(|error| self.server.problem(&error, &options.overrides))?;
        outcome.notes = notes;
        outcome.failures.extend(misspellings.into_iter().map(Failure::of));
        let ran = self.send_steps(&server, options, report, outcome);
        let mut seen = HashSet::new();
        outcome.notes.retain(|note| seen.insert(note.clone()));
        outcome.server = Some(server);
        ran
    }

    fn send_steps(
        &self,
        server: &Server,
        options: &RunOptions,
        report: &mut dyn FnMut(&mut StepResult, &Server),
        outcome: &mut Outcome,
    ) -> Result<(), Problem> {
        let mut webhooks = webhook_names(server);
        let mut notes = HashSet::new();
        let mut is_judged = options.has_snapshot;
        for step in self.steps() {
            let step = step?;
            webhooks.extend(configured_webhooks(step.request.body()));
            let mut result = step.run(server, options.traced);
            report(&mut result, server);
            outcome.notes.extend(result.response.notes.into_iter().filter(|note| notes.insert(note.clone())));
            outcome.steps += 1;
            outcome.failed_steps += usize::from(!result.failures.is_empty());
            is_judged |= result.judged;
        }
        if outcome.steps == 0 && self.startup_error.value.is_null() {
            let problem = self.place.problem("this scenario has no steps, so it tests nothing");
            outcome.failures.push(Failure::of(problem));
        } else if outcome.steps > 0 && !is_judged {
            outcome.notes.push("no step has an `expect` and there is no snapshot, so nothing is tested".to_owned());
        }
        webhooks.extend(webhook_names(server));
        self.check_stubs(&webhooks, options, outcome);
        Ok(())
    }

    /// A stub for no webhook may be left over. If a webhook has nothing to answer for it, it was surely meant for that.
    fn check_stubs(&self, webhooks: &BTreeSet<String>, options: &RunOptions, outcome: &mut Outcome) {
        let has_stub = |webhook: &String| self.stubs.names().any(|name| name == webhook);
        let lacks_stub = options.overrides.live.is_none() && !webhooks.iter().all(has_stub);
        for stray in self.stubs.strays(webhooks) {
            if lacks_stub {
                outcome.failures.push(Failure::of(stray));
            } else {
                outcome.notes.push(stray.to_string());
            }
        }
    }

    /// No step is sent to a server that refuses to start, so none may expect anything.
    fn check_unsent_steps(&self, outcome: &mut Outcome) -> Result<(), Problem> {
        for step in self.steps() {
            let step = step?;
            if step.expect.is_some() {
                let problem = step.place.problem("this step tests nothing, since the server refuses to start");
                outcome.failures.push(Failure::of(problem.hint("move it to a scenario of its own")));
            }
        }
        Ok(())
    }
}

impl Step {
    /// Moves the clock, sends the request and judges the answer.
    pub fn run(self, server: &Server, traced: bool) -> StepResult {
        let Self { name, place, target, advance, request, simulates_workloads, expect, unchecked_object } = self;
        server.advance(advance);
        let stored = |name: &str| {
            let resource = server.catalog().kind(&target.api_version, &target.kind)?.resource;
            let namespace = if target.namespace.is_empty() { "default" } else { &target.namespace };
            server.store().get(resource.qualified, namespace, name)
        };
        let before = simulates_workloads.then(|| stored(&target.name)).flatten();
        let mut unknown = Vec::new();
        if let Some(expect) = &expect {
            if target.kind == "Secret" {
                server.secrets().learn(expect.object());
            }
            if let Some(place) = unchecked_object {
                unknown = unknown_fields::find(server, request.body(), &place);
            }
        }
        let mut response = server.handle(request.traced(traced || expect.as_ref().is_some_and(|it| it.needs_trace())));
        let mut rollout = None;
        if simulates_workloads
            && response.is_allowed()
            && let Some(workload) = stored(metadata(&response.body).name())
        {
            rollout = roll_out(server, &workload, before.as_deref(), traced);
        }
        response.notes.extend(rollout.iter().flat_map(|rollout| rollout.notes.iter().cloned()));
        for UnknownField::Misspelt(problem) | UnknownField::Dropped(problem) in unknown {
            response.notes.push(problem.to_string());
        }
        let mut failures = expect.as_ref().map(|expect| expect.judge(&response)).unwrap_or_default();
        if let Some(expect) = expect.as_ref().filter(|_| simulates_workloads) {
            failures.extend(expect.judge_pods(rollout.as_ref().unwrap_or(&Rollout::default())));
        }
        StepResult { name, place, target, response, rollout, judged: expect.is_some(), failures }
    }
}

/// An update that stalls is taken on, so that the later steps can test its new pods. The note fails `--strict`.
fn roll_out(server: &Server, workload: &Value, before: Option<&Value>, traced: bool) -> Option<Rollout> {
    let mut controllers = Controllers::new(server, kadmit_workloads::Options { traced, ..Default::default() });
    let rollout = controllers.roll_out(workload, before)?;
    if !rollout.has_stalled() || workload["kind"] == "StatefulSet" {
        return Some(rollout);
    }
    let mut forced = controllers.force_update(workload)?;
    let name = metadata(workload).name();
    forced.notes.push(format!("the update of `{name}` stalls on a real cluster; here its old pods were removed first"));
    Some(forced)
}

impl Outcome {
    /// Whether plugins ran in an order that no real server has.
    pub fn is_what_if(&self) -> bool {
        self.server.as_ref().is_some_and(|server| server.chain().is_what_if())
    }

    /// Whether it ran to its end, and all that was expected holds.
    pub fn passed(&self) -> bool {
        self.problem.is_none() && self.failures.is_empty() && self.failed_steps == 0
    }
}

//! Runs a scenario's steps, and judges each.

use crate::{
    Failure, Overrides, Scenario, Started, Step, Target,
    read::{Place, Problem},
};
use kadmit_admission::StartupError;
use kadmit_api::view::metadata;
use kadmit_server::{Expansion, Response, Rollout, Server};
use std::collections::HashSet;

/// How scenarios are run.
#[derive(Clone, Default)]
pub struct RunOptions {
    /// What the command line says about the server.
    pub overrides: Overrides,
    /// Whether every response has a trace.
    pub traced: bool,
    /// Whether a note fails the scenario.
    pub strict: bool,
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
}

impl Scenario {
    /// Runs it on a fresh server. `report` is given each step's result, which is then dropped, and may add failures to it.
    pub fn run(&self, options: &RunOptions, report: &mut dyn FnMut(&mut StepResult, &Server)) -> Outcome {
        let mut outcome = Outcome::default();
        outcome.problem = self.replay(options, report, &mut outcome).err();
        if options.strict && !outcome.notes.is_empty() {
            let (wanted, actual) = ("no note".to_owned(), outcome.notes.join("\n"));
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
                let (wanted, actual) =
                    (format!("a refusal that contains: {text}"), actual.unwrap_or("the server starts"));
                outcome.failures.push(Failure::new(
                    &self.startup_error.place,
                    "`startupError`",
                    wanted,
                    actual.to_owned(),
                ));
            }
            if started.is_err() {
                return self.steps().try_for_each(|step| step.map(drop));
            }
        }
        let Started { server, notes, .. } = started.map_err(|error| self.server.problem(&error, &options.overrides))?;
        let mut seen = HashSet::new();
        let mut note = |notes: &[String], outcome: &mut Outcome| {
            outcome.notes.extend(notes.iter().filter(|note| seen.insert(note.to_string())).cloned());
        };
        note(&notes, outcome);
        let ran = self.steps().try_for_each(|step| {
            let mut result = step?.run(&server, options.traced);
            report(&mut result, &server);
            note(&result.response.notes, outcome);
            outcome.steps += 1;
            outcome.failed_steps += usize::from(!result.failures.is_empty());
            Ok(())
        });
        outcome.server = Some(server);
        ran
    }
}

impl Step {
    /// Moves the clock, sends the request and judges the answer.
    pub fn run(self, server: &Server, traced: bool) -> StepResult {
        let Self { name, place, target, advance, request, simulates_workloads, expect } = self;
        server.advance(advance);
        let stored = |name: &str| {
            let resource = server.catalog().kind(&target.api_version, &target.kind)?.resource;
            let namespace = if target.namespace.is_empty() { "default" } else { &target.namespace };
            server.store().get(resource.qualified, namespace, name)
        };
        let before = simulates_workloads.then(|| stored(&target.name)).flatten();
        let mut response = server.handle(request.traced(traced || expect.as_ref().is_some_and(|it| it.needs_trace())));
        let workload =
            (simulates_workloads && response.is_allowed()).then(|| stored(metadata(&response.body).name())).flatten();
        let rollout = workload.and_then(|it| server.expand(&it, &Expansion { before, traced, ..Expansion::default() }));
        response.notes.extend(rollout.iter().flat_map(|rollout| rollout.notes.iter().cloned()));
        let mut failures = expect.as_ref().map(|expect| expect.judge(&response)).unwrap_or_default();
        if let Some(expect) = expect.as_ref().filter(|_| simulates_workloads) {
            failures.extend(expect.judge_pods(rollout.as_ref().unwrap_or(&Rollout::default())));
        }
        StepResult { name, place, target, response, rollout, judged: expect.is_some(), failures }
    }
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

//! Runs a whole scenario.

use crate::{
    failure::Failure,
    given::Started,
    overrides::Overrides,
    read::Problem,
    scenario::Scenario,
    server_spec::StartError,
    step_result::StepResult,
    stubs::ReviewedKinds,
    webhooks::{configured_webhooks, webhook_names},
};
use kadmit_admission::StartupError;
use kadmit_server::Server;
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

/// How a scenario ended. Its steps have been reported already.
#[derive(Default)]
pub struct ScenarioResult {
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

/// Is given each step's result, which is then dropped. It may add failures to it.
type OnStep<'a> = &'a mut dyn FnMut(&mut StepResult, &Server);

/// One scenario while it runs.
struct ScenarioRunner<'a> {
    scenario: &'a Scenario,
    options: &'a RunOptions,
    result: ScenarioResult,
    seen_notes: HashSet<String>,
}

impl Scenario {
    /// Runs it on a fresh server. `on_step` is given each step's result, and may add failures to it.
    pub fn run(&self, options: &RunOptions, on_step: OnStep) -> ScenarioResult {
        let mut runner =
            ScenarioRunner { scenario: self, options, result: ScenarioResult::default(), seen_notes: HashSet::new() };
        let problem = runner.run(on_step).err();

        let is_self_contained = self.is_self_contained(&options.overrides);
        let mut result = ScenarioResult { problem, is_self_contained, ..runner.result };
        if options.strict && !result.notes.is_empty() {
            let problem = self.place.problem("what --strict asks for is not as expected");
            result.failures.push(Failure::new(problem, "no note", result.notes.join("\n")));
        }
        result
    }
}

impl ScenarioRunner<'_> {
    fn run(&mut self, on_step: OnStep) -> Result<(), Problem> {
        let Started { server, notes, misspellings, .. } = match self.scenario.try_start(&self.options.overrides) {
            Ok(started) => started,
            Err(StartError::Input(problem)) => return Err(problem),
            Err(StartError::Refused(error)) => return self.end_with_refusal(error),
        };
        self.check_startup_error(None);
        self.add_notes(notes);
        self.result.failures.extend(misspellings.into_iter().map(Failure::of_test));

        let sent = self.send_steps(&server, on_step);
        self.result.server = Some(server);
        sent
    }

    fn end_with_refusal(&mut self, error: StartupError) -> Result<(), Problem> {
        self.result.startup_error = Some(error.clone());
        if self.scenario.startup_error.is_none() {
            return Err(self.scenario.server.problem(error, &self.options.overrides));
        }
        self.check_startup_error(Some(&error.message));

        for step in self.scenario.steps() {
            let step = step?;
            if step.expect.is_some() {
                let problem = step.place.problem("this step tests nothing, since the server refuses to start");
                self.result.failures.push(Failure::of_test(problem.hint("move it to a scenario of its own")));
            }
        }
        Ok(())
    }

    fn check_startup_error(&mut self, refusal: Option<&str>) {
        let Some(text) = &self.scenario.startup_error else { return };
        if refusal.is_some_and(|message| message.contains(text)) {
            return;
        }
        let place = self.scenario.place.key("expect").key("startupError");
        let wanted = format!("a refusal that contains: {text}");
        let actual = refusal.unwrap_or("the server starts");
        self.result.failures.push(Failure::of_key(&place, "startupError", wanted, actual));
    }

    fn send_steps(&mut self, server: &Server, on_step: OnStep) -> Result<(), Problem> {
        let mut webhooks = webhook_names(server);
        let mut reviewed_kinds = ReviewedKinds::default();
        let mut tests_something = self.options.has_snapshot;
        for step in self.scenario.steps() {
            let step = step?;
            webhooks.extend(configured_webhooks(step.request.body()));
            let mut step_result = step.run(server, self.options.traced);
            reviewed_kinds.add(&step_result.response.webhook_calls);
            on_step(&mut step_result, server);

            self.add_notes(step_result.response.notes);
            self.result.steps += 1;
            if !step_result.failures.is_empty() {
                self.result.failed_steps += 1;
            }
            tests_something |= step_result.has_expect;
        }

        if self.result.steps == 0 && self.scenario.startup_error.is_none() {
            let problem = self.scenario.place.problem("this scenario has no steps, so it tests nothing");
            self.result.failures.push(Failure::of_test(problem));
        } else if self.result.steps > 0 && !tests_something {
            self.add_notes(["no step has an `expect` and there is no snapshot, so nothing is tested".to_owned()]);
        }

        webhooks.extend(webhook_names(server));
        self.check_stub_names(&webhooks);
        self.scenario.stubs.warn_of_misspelt_conditions(&reviewed_kinds);
        Ok(())
    }

    /// A stub for no webhook may be left over. If a webhook has nothing to answer for it, it was surely meant for that.
    fn check_stub_names(&mut self, webhooks: &BTreeSet<String>) {
        let stubs = &self.scenario.stubs;
        let all_are_answered = self.options.overrides.live.is_some() || webhooks.iter().all(|name| stubs.has(name));
        for stray in stubs.strays(webhooks) {
            if all_are_answered {
                self.add_notes([stray.to_string()]);
            } else {
                self.result.failures.push(Failure::of_test(stray));
            }
        }
    }

    fn add_notes(&mut self, notes: impl IntoIterator<Item = String>) {
        for note in notes {
            if self.seen_notes.insert(note.clone()) {
                self.result.notes.push(note);
            }
        }
    }
}

impl ScenarioResult {
    /// Whether plugins ran in an order that no real server has.
    pub fn is_what_if(&self) -> bool {
        self.server.as_ref().is_some_and(|server| server.chain().is_what_if())
    }

    /// Whether it ran to its end, and all that was expected holds.
    pub fn passed(&self) -> bool {
        self.problem.is_none() && self.failures.is_empty() && self.failed_steps == 0
    }
}

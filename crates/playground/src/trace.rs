//! The answer that follows each edit.

use crate::{diagnostic::Diagnostic, editor::Editor, server::ServerView};
use kadmit_analysis::explain::{Explainer, Pods};
use kadmit_api::Release;
use kadmit_report::{Output, html::Html};
use kadmit_scenario::{Scenario, ScenarioResult};
use serde::Serialize;

/// The most steps that are traced. The others run too.
const TRACE_LIMIT: usize = 200;

/// All but the traces.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    diagnostics: Vec<Diagnostic>,
    /// Whether `kadmit run` would pass.
    passed: bool,
    is_manifest: bool,
    scenario_count: usize,
    /// The refusals to start that scenarios expect.
    startup_errors: Vec<String>,
    releases: Vec<String>,
    /// That of the first scenario.
    server: Option<ServerView>,
}

struct Tracer<'a> {
    editor: &'a Editor,
    summary: Summary,
    html: Html,
    traced_steps: usize,
}

pub(crate) fn answer(editor: &Editor) -> String {
    let releases = Release::all().rev().map(|release| release.to_string()).collect();
    let summary = Summary { releases, ..Summary::default() };
    let mut tracer = Tracer { editor, summary, html: Html::default(), traced_steps: 0 };
    match editor.scenarios() {
        Ok(scenarios) => tracer.add_scenarios(&scenarios),
        Err(problem) => tracer.summary.diagnostics.push(Diagnostic::error(problem)),
    }

    let summary = editor.render(Output::json(&tracer.summary));
    let viewer = editor.render(tracer.html.data());
    format!(r#"{{"summary": {summary}, "viewer": {viewer}}}"#)
}

impl Tracer<'_> {
    fn add_scenarios(&mut self, scenarios: &[Scenario]) {
        self.summary.passed = true;
        self.summary.scenario_count = scenarios.len();
        self.summary.is_manifest = scenarios.iter().any(Scenario::is_manifest);
        let mut warnings = self.editor.source.take_warnings();

        for (index, scenario) in scenarios.iter().enumerate() {
            let result = self.run(scenario);
            warnings.extend(self.editor.source.take_warnings());
            if index == 0 {
                self.summary.server = ServerView::of(self.editor, scenario, &result);
            }
            if result.server.is_some() {
                self.trace(scenario, &result);
            }
            // Tracing reads the text once more.
            self.editor.source.take_warnings();
        }
        self.summary.diagnostics.extend(warnings.into_iter().map(Diagnostic::warning));
    }

    /// Runs a scenario as `kadmit run` does, which finds more mistakes than `explain` looks for.
    fn run(&mut self, scenario: &Scenario) -> ScenarioResult {
        let diagnostics = &mut self.summary.diagnostics;
        let result = scenario.run(&self.editor.run_options(), &mut |step, _| {
            diagnostics.extend(step.failures.iter().map(Diagnostic::failure));
        });
        diagnostics.extend(result.failures.iter().map(Diagnostic::failure));

        if let Some(problem) = &result.problem {
            diagnostics.push(Diagnostic::error(problem.clone()));
        } else if let Some(error) = &result.startup_error {
            self.summary.startup_errors.push(error.message.clone());
        }
        self.summary.passed &= result.passed();
        result
    }

    /// Traces the steps up to the first that cannot be read, which `result` has reported.
    fn trace(&mut self, scenario: &Scenario, result: &ScenarioResult) {
        let Ok(started) = scenario.start(&self.editor.overrides) else { return };
        self.html.add_scenario(&scenario.name, &scenario.description, &started.server, &started.notes);
        self.html.add_failures(&result.failures);

        let mut explainer = Explainer::default();
        for (index, step) in scenario.steps().map_while(Result::ok).enumerate() {
            if self.traced_steps == TRACE_LIMIT {
                let problem = step.place.problem(format!("only the first {TRACE_LIMIT} steps are traced here"));
                self.summary.diagnostics.push(Diagnostic::warning(problem.hint("`kadmit explain` traces them all")));
                return;
            }
            let pods = Pods::of(&started.server, &step);
            let explanation = explainer.explain(&started.server, step);
            self.html.add_step(index + 1, &explanation, pods.as_ref());
            self.traced_steps += 1;
        }
    }
}

//! `kadmit explain`.

use super::{
    Ending, console,
    server_args::ServerArgs,
    steps::{StepArgs, StepVisitor},
};
use clap::ValueEnum;
use kadmit_admission::{Entry, Trace};
use kadmit_analysis::explain::{Explainer, Explanation, Pods};
use kadmit_report::{explain, html::Html, terminal::Page, trace::Detail};
use kadmit_scenario::{Overrides, Scenario, ScenarioStep, Started, read::Problem};
use kadmit_server::Server;
use serde_json::{Value, json};
use std::collections::BTreeSet;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    steps: StepArgs,
    /// The format: text, JSON, or one self-contained page
    #[arg(short, long, value_enum, default_value_t = Output::Text)]
    output: Output,
    /// Print the final object with the author of each line, in place of the stages
    #[arg(long)]
    blame: bool,
    /// Show the changes of decoding, defaulting and preparation too
    #[arg(long, conflicts_with = "blame")]
    all: bool,
    /// Print only the AdmissionReviews that this webhook is sent, as JSON
    #[arg(long, value_name = "WEBHOOK", conflicts_with_all = ["output", "blame", "all"])]
    review: Option<String>,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Output {
    Text,
    Json,
    Html,
}

#[derive(Default)]
struct Explanations {
    explainer: Explainer,
    scenarios: Vec<ExplainedScenario>,
}

struct ExplainedScenario {
    name: String,
    is_what_if: bool,
    notes: Vec<String>,
    steps: Vec<Explanation>,
}

pub(super) fn main(args: &Args) -> Result<Ending, Problem> {
    if args.output == Output::Html {
        return print_page(args);
    }

    let mut explanations = Explanations::default();
    args.server.with_overrides(|overrides| {
        let overrides = Overrides { skips_unanswered_webhooks: args.review.is_some(), ..overrides.clone() };
        args.steps.examine(&overrides, &mut explanations)
    })?;
    let scenarios = &explanations.scenarios;
    if let Some(webhook) = &args.review {
        print_reviews(scenarios, webhook)?;
    } else if args.output == Output::Json {
        console::print_json(&to_json(scenarios))?;
    } else {
        console::print(text(scenarios, args))?;
    }
    Ok(Ending::passed(all_steps(scenarios).all(|explanation| explanation.step.failures.is_empty())))
}

impl StepVisitor for Explanations {
    fn scenario(&mut self, scenario: &Scenario, started: &Started) {
        self.explainer = Explainer::default();
        self.scenarios.push(ExplainedScenario {
            name: scenario.name.clone(),
            is_what_if: started.server.chain().is_what_if(),
            notes: started.notes.clone(),
            steps: Vec::new(),
        });
    }

    fn step(&mut self, server: &Server, step: ScenarioStep, is_shown: bool) {
        let explanation = self.explainer.explain(server, step);
        if is_shown && let Some(scenario) = self.scenarios.last_mut() {
            scenario.steps.push(explanation);
        }
    }
}

fn all_steps(scenarios: &[ExplainedScenario]) -> impl Iterator<Item = &Explanation> {
    scenarios.iter().flat_map(|scenario| &scenario.steps)
}

fn text(scenarios: &[ExplainedScenario], args: &Args) -> Page {
    let detail = match (args.blame, args.all) {
        (true, _) => None,
        (false, true) => Some(Detail::All),
        (false, false) => Some(Detail::Stages),
    };
    let mut page = Page::default();
    for scenario in scenarios {
        explain::scenario(&mut page, &scenario.name, scenario.is_what_if, &scenario.notes);
        for step in &scenario.steps {
            explain::step(&mut page, step, detail);
        }
    }
    page
}

fn to_json(scenarios: &[ExplainedScenario]) -> Value {
    let mut headings = Vec::new();
    let mut steps = Vec::new();
    for scenario in scenarios {
        headings.push(json!({"name": scenario.name, "whatIf": scenario.is_what_if, "notes": scenario.notes}));
        steps.extend(scenario.steps.iter().map(|step| explain::step_json(&scenario.name, step)));
    }
    json!({"scenarios": headings, "steps": steps})
}

/// The steps as the viewer shows them.
#[derive(Default)]
struct ViewerPage {
    explainer: Explainer,
    html: Html,
    /// How many steps of the current scenario have run.
    steps: usize,
    has_failure: bool,
}

fn print_page(args: &Args) -> Result<Ending, Problem> {
    let mut page = ViewerPage::default();
    page.html.opens_on_blame = args.blame;
    args.server.with_overrides(|overrides| args.steps.examine(overrides, &mut page))?;
    console::print(page.html)?;
    Ok(Ending::passed(!page.has_failure))
}

impl StepVisitor for ViewerPage {
    fn scenario(&mut self, scenario: &Scenario, started: &Started) {
        self.explainer = Explainer::default();
        self.steps = 0;
        self.html.add_scenario(&scenario.name, &scenario.description, &started.server, &started.notes);
    }

    fn step(&mut self, server: &Server, step: ScenarioStep, is_shown: bool) {
        self.steps += 1;
        let pods = if is_shown { Pods::of(server, &step) } else { None };
        let explanation = self.explainer.explain(server, step);
        if is_shown {
            self.has_failure |= !explanation.step.failures.is_empty();
            self.html.add_step(self.steps, &explanation, pods.as_ref());
        }
    }
}

/// One JSON document for each call.
fn print_reviews(scenarios: &[ExplainedScenario], webhook: &str) -> Result<(), Problem> {
    let traces = all_steps(scenarios).filter_map(|explanation| explanation.step.response.trace.as_ref());
    let calls: Vec<&Entry> = traces.flat_map(Trace::walk).filter(|entry| entry.review.is_some()).collect();
    let called: BTreeSet<&str> = calls.iter().map(|call| call.name.as_str()).collect();
    if !called.contains(webhook) {
        let problem = Problem::new(format!("--review: the webhook {webhook:?} is not called"));
        let others = called.iter().map(|name| format!("the webhook {name:?} is"));
        return Err(problem.hints(others).hint("without --review, the trace says why a webhook is skipped"));
    }
    for call in calls.iter().filter(|call| call.name == webhook) {
        console::print_json(&call.review)?;
    }
    Ok(())
}

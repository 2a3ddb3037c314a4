//! `kadmit interactions`.

use super::{
    Ending, console,
    server_args::ServerArgs,
    steps::{StepArgs, StepVisitor},
};
use clap::ValueEnum;
use kadmit_analysis::interactions::Interactions;
use kadmit_report::{explain, interactions, terminal::Page};
use kadmit_scenario::{Scenario, ScenarioStep, Started, read::Problem};
use kadmit_server::Server;
use serde::Serialize;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    steps: StepArgs,
    /// The format of the results
    #[arg(short, long, value_enum, default_value_t = Output::Text)]
    output: Output,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    Text,
    Json,
}

#[derive(Default, Serialize)]
struct Findings {
    scenarios: Vec<Examined>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Examined {
    name: String,
    what_if: bool,
    notes: Vec<String>,
    steps: Vec<Interactions>,
}

pub(super) fn main(args: &Args) -> Result<Ending, Problem> {
    let mut findings = Findings::default();
    args.server.with_overrides(|overrides| args.steps.examine(overrides, &mut findings))?;
    match args.output {
        Output::Json => console::print_json(&findings)?,
        Output::Text => {
            let mut page = Page::default();
            for scenario in &findings.scenarios {
                explain::scenario(&mut page, &scenario.name, scenario.what_if, &scenario.notes);
                for step in &scenario.steps {
                    interactions::step(&mut page, step);
                }
            }
            console::print(page)?;
        }
    }
    let mut steps = findings.scenarios.iter().flat_map(|scenario| &scenario.steps);
    Ok(Ending::passed(!steps.any(Interactions::needs_attention)))
}

impl StepVisitor for Findings {
    fn scenario(&mut self, scenario: &Scenario, started: &Started) {
        let what_if = started.server.chain().is_what_if();
        let notes = started.notes.clone();
        self.scenarios.push(Examined { name: scenario.name.clone(), what_if, notes, steps: Vec::new() });
    }

    fn step(&mut self, server: &Server, step: ScenarioStep, is_shown: bool) {
        match self.scenarios.last_mut() {
            Some(scenario) if is_shown => scenario.steps.push(Interactions::of(server, step)),
            _ => drop(step.run(server, false)),
        }
    }
}

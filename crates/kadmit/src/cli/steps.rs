//! What `explain` and `interactions` examine: a file's scenarios, or a plain manifest as a scenario of creations.

use super::{console, state};
use kadmit_scenario::{
    Overrides, Scenario, ScenarioStep, Started,
    read::{Problem, Source},
};
use kadmit_server::Server;
use std::{path::PathBuf, sync::Arc};

/// When `--step` names none.
const MOST_STEPS_LISTED: usize = 30;

#[derive(clap::Args)]
pub(super) struct StepArgs {
    /// A scenario file, a plain manifest, or - for standard input
    file: PathBuf,
    /// Show only the step of this name, number or part of a name. Those before it still run
    #[arg(long, value_name = "NAME")]
    step: Option<String>,
    /// The cluster's objects, as a dump or by hand: files or folders. A manifest's objects that it has are applied
    #[arg(long, value_name = "PATH")]
    state: Vec<PathBuf>,
}

/// What a command does with each scenario and step.
pub(super) trait StepVisitor {
    /// Comes before the first step of a scenario that is shown.
    fn scenario(&mut self, scenario: &Scenario, started: &Started);

    /// Runs a step, and shows it or not.
    fn step(&mut self, server: &Server, step: ScenarioStep, is_shown: bool);
}

/// The ways in which `--step` names a step.
#[derive(Clone, Copy)]
enum StepSelector<'a> {
    Name(&'a str),
    Number(&'a str),
    PartOfName(&'a str),
}

impl StepArgs {
    pub(super) fn examine(&self, overrides: &Overrides, visitor: &mut dyn StepVisitor) -> Result<(), Problem> {
        let source = Source::open(&self.file)?;
        let scenarios = Scenario::read_or_wrap(&source)?;
        let names: Vec<Vec<String>> = scenarios.iter().map(step_names).collect::<Result<_, _>>()?;
        console::warnings(&source.take_warnings());
        let selector = self.selector(&names).map_err(|why| Problem::in_file(source.name(), why))?;

        let mut overrides = overrides.clone();
        if !self.state.is_empty() {
            let state = state::read(&self.state)?;
            // A scenario says for itself what its server is.
            if scenarios.iter().all(Scenario::is_manifest) {
                overrides = overrides.on_top_of(&state);
            }
            overrides.state = Some(Arc::new(state));
            overrides.skips_unanswered_webhooks = true;
        }

        for (scenario, names) in scenarios.iter().zip(&names) {
            let Some(last) = selector.last_selected(names) else { continue };
            let started = scenario.start(&overrides)?;
            console::warnings(&started.misspellings);
            visitor.scenario(scenario, &started);
            for (index, step) in scenario.steps().enumerate().take(last + 1) {
                let mut step = step?;
                if overrides.state.is_some() && scenario.is_manifest() {
                    step.apply_if_stored(&started.server);
                }
                visitor.step(&started.server, step, selector.selects(index, &names[index]));
            }
        }
        Ok(())
    }

    /// The first way that selects any step. Without `--step`, the empty text is part of every name.
    fn selector(&self, names: &[Vec<String>]) -> Result<StepSelector<'_>, String> {
        let wanted = self.step.as_deref().unwrap_or_default();
        for selector in [StepSelector::Name(wanted), StepSelector::Number(wanted), StepSelector::PartOfName(wanted)] {
            if names.iter().any(|names| selector.last_selected(names).is_some()) {
                return Ok(selector);
            }
        }

        if names.iter().all(Vec::is_empty) {
            return Err("this file has no step or object".to_owned());
        }
        let mut message = format!("no step is called {wanted:?}; there are:");
        for (index, name) in names.iter().flat_map(|names| names.iter().enumerate()).take(MOST_STEPS_LISTED) {
            message.push_str(&format!("\n{} {name}", index + 1));
        }
        Err(message)
    }
}

impl StepSelector<'_> {
    fn selects(self, index: usize, name: &str) -> bool {
        match self {
            Self::Name(wanted) => name == wanted,
            Self::Number(wanted) => wanted.parse() == Ok(index + 1),
            Self::PartOfName(wanted) => name.contains(wanted),
        }
    }

    fn last_selected(self, names: &[String]) -> Option<usize> {
        (0..names.len()).rfind(|index| self.selects(*index, &names[*index]))
    }
}

fn step_names(scenario: &Scenario) -> Result<Vec<String>, Problem> {
    scenario.steps().map(|step| Ok(step?.name)).collect()
}

//! What `explain` and `interactions` examine: a file's scenarios, or a plain manifest as a scenario of creations.

use super::console;
use kadmit_scenario::{
    Overrides, Scenario, Started, Step,
    read::{Problem, Source},
};
use kadmit_server::Server;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(super) struct Subject {
    /// A scenario file, a plain manifest, or - for standard input
    file: PathBuf,
    /// Show only the step of this name, number or part of a name. Those before it still run
    #[arg(long, value_name = "NAME")]
    step: Option<String>,
}

/// What a command does with each scenario and step.
pub(super) trait Examiner {
    /// Comes before the first step of a scenario that is shown.
    fn scenario(&mut self, scenario: &Scenario, started: &Started);

    /// Runs a step, and shows it or not.
    fn step(&mut self, server: &Server, step: Step, is_shown: bool);
}

impl Subject {
    pub(super) fn examine(&self, overrides: &Overrides, examiner: &mut dyn Examiner) -> Result<(), Problem> {
        let source = Source::open(&self.file)?;
        let scenarios = Scenario::read_or_wrap(&source)?;
        let names =
            |scenario: &Scenario| scenario.steps().map(|step| Ok(step?.name)).collect::<Result<Vec<String>, Problem>>();
        let names = scenarios.iter().map(names).collect::<Result<Vec<_>, Problem>>()?;
        source.take_warnings().iter().for_each(console::warning);
        let is_shown = self.selection(&names).map_err(|problem| Problem::in_file(source.name(), problem))?;
        for (scenario, names) in scenarios.iter().zip(&names) {
            let last = (0..names.len()).rfind(|index| is_shown(*index, &names[*index]));
            let Some(last) = last else { continue };
            let started = scenario.start(overrides)?.map_err(|error| scenario.server.problem(&error, overrides))?;
            started.misspellings.iter().for_each(console::warning);
            examiner.scenario(scenario, &started);
            for (index, step) in scenario.steps().enumerate().take(last + 1) {
                examiner.step(&started.server, step?, is_shown(index, &names[index]));
            }
        }
        Ok(())
    }

    /// A whole name comes before a number, and a number before part of a name.
    fn selection(&self, names: &[Vec<String>]) -> Result<impl Fn(usize, &str) -> bool, String> {
        const WAYS: [fn(&str, usize, &str) -> bool; 3] = [
            |wanted, _, name| name == wanted,
            |wanted, index, _| wanted.parse() == Ok(index + 1),
            |wanted, _, name| name.contains(wanted),
        ];
        let all = || names.iter().flat_map(|names| names.iter().enumerate());
        let wanted = self.step.as_deref().unwrap_or_default();
        let way = WAYS.into_iter().find(|way| all().any(|(index, name)| way(wanted, index, name)));
        let listed = || all().take(30).map(|(index, name)| format!("\n{} {name}", index + 1)).collect::<String>();
        match way {
            Some(way) => Ok(move |index: usize, name: &str| way(wanted, index, name)),
            None if all().next().is_none() => Err("this file has no step or object".to_owned()),
            None => Err(format!("no step is called {wanted:?}; there are:{}", listed())),
        }
    }
}

//! `--output junit`: a suite for each scenario, and a test case for each step.

use super::{Report, Summary, text};
use crate::{
    Output,
    junit::{Case, Ending, Suite},
    terminal::Page,
};
use kadmit_scenario::{Failure, Scenario, ScenarioResult, StepResult, read::Problem};

/// JUnit XML.
pub struct Junit;

#[derive(Default)]
pub struct Part {
    cases: Vec<Case>,
    suite: Option<Suite>,
}

impl Report for Junit {
    type Part = Part;

    fn step(&self, part: &mut Part, step: &StepResult) {
        part.cases.push(judged(&step.name, &step.failures));
    }

    fn scenario(&self, part: &mut Part, scenario: &Scenario, outcome: &ScenarioResult) {
        let mut cases = std::mem::take(&mut part.cases);
        if let Some(problem) = &outcome.problem {
            cases.push(broken(&scenario.name, problem));
        } else if cases.is_empty() || !outcome.failures.is_empty() {
            cases.push(judged(&scenario.name, &outcome.failures));
        }
        let what_if = outcome.is_what_if().then(|| crate::WHAT_IF.to_owned());
        let notes: Vec<String> = what_if.into_iter().chain(outcome.notes.iter().cloned()).collect();
        let file = scenario.place.source().name().to_owned();
        part.suite = Some(Suite { name: scenario.name.clone(), file, cases, notes });
    }

    fn finish(&self, parts: Vec<Part>, summary: &Summary) -> Output {
        let mut suites: Vec<Suite> = parts.into_iter().filter_map(|part| part.suite).collect();
        for problem in &summary.problems {
            let cases = vec![broken("reading", problem)];
            suites.push(Suite { name: problem.file.clone(), file: problem.file.clone(), cases, notes: Vec::new() });
        }
        Output::junit(suites)
    }
}

fn judged(name: &str, failures: &[Failure]) -> Case {
    let name = name.to_owned();
    let Some(first) = failures.first() else { return Case { name, ending: Ending::Passed } };
    let mut page = Page::default();
    text::failures(&mut page, 0, failures);
    Case { name, ending: Ending::Failed { summary: first.problem.message.clone(), details: page.plain() } }
}

fn broken(name: &str, problem: &Problem) -> Case {
    let ending = Ending::Error { summary: problem.message.clone(), details: problem.to_string() };
    Case { name: name.to_owned(), ending }
}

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
        part.cases.push(case(&step.name, &step.failures));
    }

    fn scenario(&self, part: &mut Part, scenario: &Scenario, result: &ScenarioResult) {
        let mut cases = std::mem::take(&mut part.cases);
        if let Some(problem) = &result.problem {
            cases.push(error_case(&scenario.name, problem));
        } else if cases.is_empty() || !result.failures.is_empty() {
            cases.push(case(&scenario.name, &result.failures));
        }

        let mut notes = Vec::new();
        if result.is_what_if() {
            notes.push(crate::WHAT_IF.to_owned());
        }
        notes.extend_from_slice(&result.notes);

        let file = scenario.place.source().name().to_owned();
        part.suite = Some(Suite { name: scenario.name.clone(), file, cases, notes });
    }

    fn finish(&self, parts: Vec<Part>, summary: &Summary) -> Output {
        let mut suites: Vec<Suite> = parts.into_iter().filter_map(|part| part.suite).collect();
        for problem in &summary.problems {
            let cases = vec![error_case("reading", problem)];
            suites.push(Suite { name: problem.file.clone(), file: problem.file.clone(), cases, notes: Vec::new() });
        }
        Output::junit(suites)
    }
}

fn case(name: &str, failures: &[Failure]) -> Case {
    let name = name.to_owned();
    let Some(first) = failures.first() else { return Case { name, ending: Ending::Passed } };
    let mut page = Page::default();
    text::failures(&mut page, 0, failures);
    Case { name, ending: Ending::Failed { summary: first.problem.message.clone(), details: page.plain() } }
}

fn error_case(name: &str, problem: &Problem) -> Case {
    let ending = Ending::Error { summary: problem.message.clone(), details: problem.to_string() };
    Case { name: name.to_owned(), ending }
}

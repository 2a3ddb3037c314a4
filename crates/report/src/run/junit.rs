//! `--output junit`: a suite for each scenario, and a test case for each step.

use super::{Report, Summary, text};
use crate::{
    junit::{self, Ending},
    terminal::Page,
};
use kadmit_scenario::{Failure, Outcome, Scenario, StepResult, read::Problem};
use quick_junit::{TestCase, TestSuite};
use std::io::{self, Write};

/// JUnit XML.
pub struct Junit;

#[derive(Default)]
pub struct Part {
    cases: Vec<TestCase>,
    suite: Option<TestSuite>,
}

impl Report for Junit {
    type Part = Part;

    fn step(&self, part: &mut Part, step: &StepResult) {
        part.cases.push(judged(&step.name, &step.failures));
    }

    fn scenario(&self, part: &mut Part, scenario: &Scenario, outcome: &Outcome) {
        let mut cases = std::mem::take(&mut part.cases);
        if let Some(problem) = &outcome.problem {
            cases.push(broken(&scenario.name, problem));
        } else if cases.is_empty() || !outcome.failures.is_empty() {
            cases.push(judged(&scenario.name, &outcome.failures));
        }
        let what_if = outcome.is_what_if().then(|| crate::WHAT_IF.to_owned());
        let notes: Vec<String> = what_if.into_iter().chain(outcome.notes.iter().cloned()).collect();
        part.suite = Some(junit::suite(&scenario.name, scenario.place.source().name(), cases, &notes));
    }

    fn write(&self, out: &mut dyn Write, parts: Vec<Part>, summary: &Summary) -> io::Result<()> {
        let unread = summary.problems.iter().map(|it| junit::suite(&it.file, &it.file, [broken("reading", it)], &[]));
        junit::write(out, parts.into_iter().filter_map(|part| part.suite).chain(unread))
    }
}

fn judged(name: &str, failures: &[Failure]) -> TestCase {
    let Some(first) = failures.first() else { return junit::case(name, Ending::Passed) };
    let mut page = Page::default();
    text::failures(&mut page, 0, failures);
    junit::case(name, Ending::Failed(&first.problem.message, &page.plain()))
}

fn broken(name: &str, problem: &Problem) -> TestCase {
    junit::case(name, Ending::Error(&problem.message, &problem.to_string()))
}

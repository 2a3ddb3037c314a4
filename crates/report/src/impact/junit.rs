//! JUnit XML: a suite for each rule, and a case for each workload or object. Only a refusal is a failure.

use super::words;
use crate::{
    Output,
    junit::{Case, Ending, Suite},
    unknown::Doubt,
};
use kadmit_analysis::impact::{Effect, Impact};

/// The report for CI systems.
pub fn junit(impact: &Impact) -> Output {
    let mut suites = vec![overall(impact)];
    for group in words::groups(impact) {
        let mut suite = Suite { name: group.title.clone(), file: group.title, cases: Vec::new(), notes: Vec::new() };
        for affected in group.members {
            let name = words::name(&affected.owner);
            let summary = format!("{}: {}", words::probe(affected), words::effect(affected.effect));
            let details = words::details(affected).join("\n");
            if affected.effect == Effect::Refused && !affected.is_idle {
                suite.cases.push(Case { name, ending: Ending::Failed { summary, details } });
            } else {
                suite.notes.push(format!("{name}: {summary}: {details}"));
                suite.cases.push(Case { name, ending: Ending::Passed });
            }
        }
        suites.push(suite);
    }
    Output::junit(suites)
}

fn overall(impact: &Impact) -> Suite {
    let mut cases = Vec::new();
    for object in impact.change.iter().flat_map(|check| &check.objects) {
        if let Some(refusal) = object.certain_refusal() {
            let ending =
                Ending::Failed { summary: "the change is refused".to_owned(), details: refusal.message.clone() };
            cases.push(Case { name: object.target.to_string(), ending });
        }
    }
    for unknown in &impact.doubts.unknowns {
        let Doubt { message, supply } = Doubt::of(&unknown.cause);
        let ending = Ending::Error { summary: format!("UNKNOWN: {message}"), details: supply };
        cases.push(Case { name: "all was evaluated".to_owned(), ending });
    }
    if impact.doubts.unknowns.is_empty() {
        cases.push(Case { name: "all was evaluated".to_owned(), ending: Ending::Passed });
    }
    let mut notes = vec![words::basis(impact)];
    notes.extend(words::remarks(impact));
    Suite { name: "impact".to_owned(), file: "impact".to_owned(), cases, notes }
}

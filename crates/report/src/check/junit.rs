//! JUnit XML: a suite for each file, and a case for each object. What was not evaluated is an error, and never a pass.

use super::words;
use crate::{
    Output,
    junit::{Case, Ending, Suite},
    unknown::Doubt,
};
use kadmit_analysis::check::{Check, Checked};
use std::collections::{BTreeMap, HashMap};

/// The suite of what is in no file.
const RELEASE: &str = "kadmit";

/// The report for CI systems.
pub fn junit(check: &Check) -> Output {
    let mut files = BTreeMap::<&str, Vec<Case>>::new();
    let mut doubts: HashMap<usize, Vec<Doubt>> = HashMap::new();
    for unknown in &check.doubts.unknowns {
        for index in &unknown.objects {
            doubts.entry(*index).or_default().push(Doubt::of(&unknown.cause));
        }
        if unknown.objects.is_empty() {
            let ending = undecided(&[Doubt::of(&unknown.cause)]);
            files.entry(RELEASE).or_default().push(Case { name: "the release".to_owned(), ending });
        }
    }
    let of_the_whole = check.doubts.unknowns.iter().find(|unknown| unknown.objects.is_empty());
    for (index, object) in check.objects.iter().enumerate() {
        let file = object.place.as_ref().map_or(RELEASE, |place| place.source().name());
        let mut own_doubts = doubts.remove(&index).unwrap_or_default();
        own_doubts.extend(of_the_whole.map(|unknown| Doubt::of(&unknown.cause)));
        let ending = ending(check, object, &own_doubts);
        files.entry(file).or_default().push(Case { name: words::name(&object.target), ending });
    }
    if check.strict && !check.notes.is_empty() {
        let ending = Ending::Failed { summary: "something was assumed".to_owned(), details: check.notes.join("\n") };
        files.entry(RELEASE).or_default().push(Case { name: "--strict".to_owned(), ending });
    }
    if check.fails_on_warnings && !check.input_warnings.is_empty() {
        let details = kadmit_api::go::join(&check.input_warnings, "\n");
        let ending = Ending::Failed { summary: "the input draws warnings".to_owned(), details };
        files.entry(RELEASE).or_default().push(Case { name: "--fail-on-warnings".to_owned(), ending });
    }
    let mut notes = [words::remarks(check), check.notes.clone()].concat();
    let mut suites = Vec::new();
    for (file, cases) in files {
        suites.push(Suite { name: file.to_owned(), file: file.to_owned(), cases, notes: std::mem::take(&mut notes) });
    }
    Output::junit(suites)
}

fn ending(check: &Check, object: &Checked, doubts: &[Doubt]) -> Ending {
    if let Some(diagnosis) = &object.diagnosis {
        let details = [vec![words::headline(object, diagnosis)], words::details(diagnosis)].concat().join("\n");
        if diagnosis.is_in_doubt {
            return Ending::Error { summary: format!("UNKNOWN: {}", diagnosis.message), details };
        }
        return Ending::Failed { summary: diagnosis.message.clone(), details };
    }
    if check.fails_on_warnings && object.has_warnings() {
        let mut lines = object.warnings.clone();
        if let Some(diagnosis) = &object.next_pod {
            lines.push(words::next_pod_headline(diagnosis));
            lines.extend(words::details(diagnosis));
        }
        return Ending::Failed { summary: lines[0].clone(), details: lines.join("\n") };
    }
    if doubts.is_empty() { Ending::Passed } else { undecided(doubts) }
}

fn undecided(doubts: &[Doubt]) -> Ending {
    let lines: Vec<String> = doubts.iter().map(|doubt| format!("{}\n{}", doubt.message, doubt.supply)).collect();
    Ending::Error { summary: format!("UNKNOWN: {}", doubts[0].message), details: lines.join("\n") }
}

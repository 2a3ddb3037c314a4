//! `kadmit check`, for people and for programs.

mod json;
mod sarif;
mod text;

pub use json::json;
pub use sarif::sarif;
pub use text::text;

use crate::{
    Output,
    junit::{Case, Ending, Suite},
    terminal::{Page, count},
};
use kadmit_analysis::check::{Check, Checked};
use kadmit_api::view::metadata_mut;
use kadmit_scenario::Target;
use serde_json::Value;
use std::collections::BTreeMap;

/// The admitted objects as they would be stored, a YAML document each.
pub fn yaml(check: &Check) -> Output {
    let admitted = check.objects.iter().filter(|object| object.response.is_allowed());
    let document = |object: &Checked| {
        let mut stored = Value::clone(&object.response.body);
        metadata_mut(&mut stored).managed_fields().clear();
        stored
    };
    Output::yaml(admitted.map(document).collect())
}

/// JUnit XML: a suite for each file, and a case for each object.
pub fn junit(check: &Check) -> Output {
    let mut files = BTreeMap::<&str, Vec<Case>>::new();
    for object in &check.objects {
        let details = text::problem(&mut Page::default(), object).plain();
        let ending = match &object.fault {
            Some(fault) => Ending::Failed { summary: fault.message.clone(), details },
            None => Ending::Passed,
        };
        files.entry(object.place.source().name()).or_default().push(Case { name: name(&object.target), ending });
    }
    let mut notes = remarks(check);
    if check.fails_for_notes() {
        let ending = Ending::Failed { summary: "not everything was modelled".to_owned(), details: notes.join("\n") };
        files.entry("kadmit").or_default().push(Case { name: "--strict".to_owned(), ending });
    }
    let mut suites = Vec::new();
    for (file, cases) in files {
        suites.push(Suite { name: file.to_owned(), file: file.to_owned(), cases, notes: std::mem::take(&mut notes) });
    }
    Output::junit(suites)
}

/// Such as `Deployment shop/web`.
fn name(target: &Target) -> String {
    let slash = if target.namespace.is_empty() { "" } else { "/" };
    format!("{} {}{slash}{}", target.kind, target.namespace, target.name)
}

/// Such as `1 of 3 pods, refused by ResourceQuota`.
fn headline(object: &Checked) -> String {
    let by = object.fault.as_ref().map(|fault| fault.denied_by.join(" > ")).filter(|by| !by.is_empty());
    let refused = by.map_or_else(|| "refused".to_owned(), |by| format!("refused by {by}"));
    match &object.rollout {
        Some(rollout) => format!("{} of {}, {refused}", rollout.created, count(rollout.wanted, "pod")),
        None if object.target.verb == "update" => format!("update {refused}"),
        None => refused,
    }
}

/// All that qualifies the verdict.
fn remarks(check: &Check) -> Vec<String> {
    let unevaluated = check.not_evaluated.iter().map(|webhook| format!("the webhook {webhook} was not evaluated"));
    let what_if = check.is_what_if.then(|| crate::WHAT_IF.to_owned());
    what_if.into_iter().chain(unevaluated).chain(check.notes.iter().cloned()).collect()
}

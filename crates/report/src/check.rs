//! `kadmit check`, for people and for programs.

mod json;
mod sarif;
mod text;

pub use json::json;
pub use sarif::sarif;
pub use text::text;

use crate::{
    junit::{self, Ending},
    terminal::{Page, count},
};
use kadmit_analysis::check::{Check, Checked};
use kadmit_api::view::metadata_mut;
use kadmit_scenario::{Target, print};
use serde_json::Value;
use std::{
    collections::BTreeMap,
    io::{self, Write},
};

/// The admitted objects as they would be stored, a YAML document each.
pub fn yaml(check: &Check) -> String {
    let admitted = check.objects.iter().filter(|object| object.response.is_allowed());
    let document = |object: &Checked| {
        let mut stored = Value::clone(&object.response.body);
        metadata_mut(&mut stored).managed_fields().clear();
        format!("---\n{}", print::yaml(&stored))
    };
    admitted.map(document).collect()
}

/// JUnit XML: a suite for each file, and a case for each object.
pub fn junit(out: &mut dyn Write, check: &Check) -> io::Result<()> {
    let mut files = BTreeMap::<&str, Vec<_>>::new();
    for object in &check.objects {
        let details = text::problem(&mut Page::default(), object).plain();
        let ending = object.fault.as_ref().map_or(Ending::Passed, |fault| Ending::Failed(&fault.message, &details));
        files.entry(object.place.source().name()).or_default().push(junit::case(&name(&object.target), ending));
    }
    let mut notes = remarks(check);
    if check.fails_for_notes() {
        let case = junit::case("--strict", Ending::Failed("not everything was modelled", &notes.join("\n")));
        files.entry("kadmit").or_default().push(case);
    }
    junit::write(
        out,
        files.into_iter().map(|(file, cases)| junit::suite(file, file, cases, &std::mem::take(&mut notes))),
    )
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

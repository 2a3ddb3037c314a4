//! The verdict first, then each problem, and then what qualifies them.

use super::words::{self, name};
use crate::{
    explain::write_blame,
    run::text::{answer, verdict},
    terminal::{ASIDE, BAD, FAINT, NOTABLE, PLAIN, Page, STRONG, count},
    trace::{self, Detail},
    unknown::{Doubt, style_of},
};
use kadmit_analysis::{
    check::{Check, Checked, Demand, QuotaUse},
    diagnosis::Diagnosis,
    story::Story,
};
use kadmit_api::go;
use kadmit_install::ObjectRole;
use kadmit_scenario::Target;

use std::collections::BTreeMap;

/// The report for people. The notes, which cannot change the verdict, are shown if `is_verbose` or if they fail it.
pub fn text(check: &Check, is_verbose: bool) -> Page {
    let mut page = Page::default();
    summary(&mut page, check);
    write_problems(&mut page, check);
    for unknown in &check.doubts.unknowns {
        let names: Vec<String> = unknown.objects.iter().map(|index| name(&check.objects[*index].target)).collect();
        Doubt::of(&unknown.cause).write(page.end(), &names);
    }
    for used in &check.quotas {
        quota(page.end(), used);
    }
    for object in check.objects.iter().filter(|object| object.is_explained) {
        explain(&mut page, object, check.shows_blame);
    }
    remarks(&mut page, check, is_verbose || check.strict);
    page
}

/// The refusals, and then the warnings.
pub(crate) fn write_problems(page: &mut Page, check: &Check) {
    let lacks_definition = |object: &&Checked| !object.is_served && object.response.notes.is_empty();
    for object in check.objects.iter().filter(|object| !lacks_definition(object)) {
        if let Some(diagnosis) = &object.diagnosis {
            heading(page.end(), check, object, diagnosis.line)
                .put(PLAIN, ": ")
                .put(BAD, words::headline(object, diagnosis))
                .end();
            details(page, diagnosis);
            warnings(page, object);
        }
    }
    missing_definitions(page, check, check.objects.iter().filter(lacks_definition));
    for object in check.objects.iter().filter(|object| object.diagnosis.is_none() && object.has_warnings()) {
        heading(page.end(), check, object, None);
        if let Some(diagnosis) = &object.next_pod {
            page.put(PLAIN, ": ").put(NOTABLE, words::next_pod_headline(diagnosis)).end();
            details(page, diagnosis);
        } else {
            page.end();
        }
        warnings(page, object);
    }
}

fn summary(page: &mut Page, check: &Check) {
    page.put(style_of(check.verdict()), check.verdict()).gap(2).put(STRONG, counts(check).join(", ")).gap(2);
    let occasion = if check.is_upgrade { "upgrade" } else { "install" };
    let basis = if check.installer.is_recorded() { "" } else { ", modelled from source," };
    let cluster = if check.has_state { "" } else { ", with no state" };
    page.put(
        FAINT,
        format_args!("({occasion} with {}{basis} on Kubernetes {}{cluster})", check.installer, check.release),
    );
    page.end();
    if check.is_what_if {
        page.line(0, NOTABLE, crate::WHAT_IF);
    }
}

fn counts(check: &Check) -> Vec<String> {
    let is_counted = |object: &&Checked| object.is_written() || !object.response.is_allowed();
    let objects = check.objects.iter().filter(is_counted).count();
    let refused = check.objects.iter().filter(|object| !object.response.is_allowed()).count();
    let mut parts = vec![match refused {
        0 => format!("{} admitted", count(objects, "object")),
        _ => format!("{refused} of {} refused", count(objects, "object")),
    }];
    let is_deleted = |object: &&Checked| object.role == ObjectRole::Removed && object.response.is_allowed();
    let deleted = check.objects.iter().filter(is_deleted).count();
    if deleted > 0 {
        parts.push(format!("{deleted} deleted"));
    }
    let short = check.workloads().filter(|(object, _)| object.diagnosis.is_some()).count();
    if short > 0 {
        parts.push(format!("{} short of pods", count(short, "workload")));
    }
    let wanted: usize = check.workloads().map(|(_, rollout)| rollout.wanted).sum();
    if wanted > 0 {
        let created: usize = check.workloads().map(|(_, rollout)| rollout.created).sum();
        parts.push(format!("{created} of {} created", count(wanted, "pod")));
    }
    if !check.doubts.not_evaluated.is_empty() {
        parts.push(format!("{} not evaluated", count(check.doubts.not_evaluated.len(), "webhook")));
    }
    if check.fails_for_strictness() {
        parts.push("--strict allows no notes".to_owned());
    }
    if check.fails_for_warnings() {
        parts.push("--fail-on-warnings allows no warnings".to_owned());
    }
    parts
}

fn heading<'a>(page: &'a mut Page, check: &Check, object: &Checked, line: Option<usize>) -> &'a mut Page {
    page.put(PLAIN, format_args!("{}: ", position(check, object, line))).put(STRONG, name(&object.target))
}

/// A line of piped input is in no file, so the template that it came from is named too.
fn position(check: &Check, object: &Checked, line: Option<usize>) -> String {
    let Some(place) = &object.place else { return words::origin(check, object) };
    let position = format!("{}:{}", place.source().name(), line.unwrap_or_else(|| place.line()));
    match &object.template {
        Some(template) if place.source().path().is_none() => format!("{position} ({template})"),
        _ => position,
    }
}

fn details(page: &mut Page, diagnosis: &Diagnosis) {
    for line in diagnosis.message.lines() {
        page.line(2, PLAIN, line);
    }
    for cause in &diagnosis.causes {
        page.labelled(2, NOTABLE.bold(), "cause", cause);
    }
    for further in &diagnosis.further {
        page.labelled(2, BAD, "then", &format!("{}: {}", further.denied_by.join(" > "), further.message));
    }
    for hint in &diagnosis.hints {
        page.labelled(2, ASIDE, "hint", hint);
    }
}

fn warnings(page: &mut Page, object: &Checked) {
    for warning in &object.warnings {
        page.labelled(2, NOTABLE, "warning", warning);
    }
}

fn missing_definitions<'a>(page: &mut Page, check: &Check, objects: impl Iterator<Item = &'a Checked>) {
    let mut kinds = BTreeMap::<&str, Vec<&Checked>>::new();
    for object in objects {
        kinds.entry(object.response.message()).or_default().push(object);
    }
    if kinds.is_empty() {
        return;
    }
    page.end().line(0, BAD, "kinds that the server does not have");
    for (message, objects) in kinds {
        page.gap(2).put(PLAIN, format_args!("{}: {message}", position(check, objects[0], None)));
        page.gap(2).put(FAINT, format_args!("({})", count(objects.len(), "object"))).end();
    }
    let hint = "their CustomResourceDefinitions must be in the cluster first, or in a chart's crds/, which `helm \
                template` prints only with --include-crds";
    page.labelled(2, ASIDE, "hint", hint);
}

fn quota(page: &mut Page, quota: &QuotaUse) {
    page.line(0, STRONG, format_args!("ResourceQuota {}/{}", quota.namespace, quota.name));
    let width = |cell: fn(&Demand) -> &str| quota.resources.iter().map(|it| cell(it).len()).max().unwrap_or_default();
    let names = width(|demand| &demand.resource);
    let needs = width(|demand| &demand.need);
    for Demand { resource, need, headroom, hard, fits } in &quota.resources {
        let row = format!("{resource:<names$}  needs {need:>needs$}, with {headroom} of {hard} free");
        if *fits {
            page.line(2, PLAIN, row);
        } else {
            page.line(2, BAD, row + ": too little");
        }
    }
}

fn explain(page: &mut Page, object: &Checked, shows_blame: bool) {
    let mut exchanges = vec![(object.target.clone(), &object.response)];
    for attempt in object.rollout.iter().flat_map(|rollout| &rollout.attempts) {
        exchanges.push((Target::new(attempt.verb, &attempt.subject), &attempt.response));
    }
    let survey = object.diagnosis.as_ref().and_then(|diagnosis| diagnosis.trace.as_ref());
    for (target, response) in exchanges {
        page.end().line(0, STRONG, target);
        let trace = if response.is_allowed() { response.trace.as_ref() } else { response.trace.as_ref().or(survey) };
        match trace {
            Some(trace) if shows_blame => write_blame(page, 2, &Story::of(trace)),
            Some(trace) => trace::write(page, 2, trace, Detail::Stages),
            None => {}
        }
        verdict(page.gap(2), response).end();
        answer(page, 4, response);
    }
}

fn remarks(page: &mut Page, check: &Check, shows_notes: bool) {
    let mut lines: Vec<(&str, String)> = Vec::new();
    lines.extend(words::stop(check).map(|stop| ("on a real cluster", stop)));
    if !check.skipped.is_empty() {
        lines.push(("skipped", go::join(check.skipped.iter().map(name), ", ")));
    }
    if !check.doubts.assumed_allowed.is_empty() {
        lines.push(("assumed to allow", check.doubts.assumed_allowed.join(", ")));
    }
    lines.extend(check.inert.iter().map(|finding| ("in the cluster", finding.to_string())));
    if shows_notes {
        lines.extend(check.notes.iter().map(|note| ("note", note.clone())));
    }
    if !lines.is_empty() {
        page.end();
    }
    for (label, text) in lines {
        page.labelled(0, ASIDE, label, &text);
    }
}

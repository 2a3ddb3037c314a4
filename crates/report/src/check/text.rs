//! The verdict first, then each problem, and then what qualifies them.

use super::{headline, name};
use crate::{
    run::text::{answer, verdict},
    terminal::{ASIDE, BAD, FAINT, GOOD, NOTABLE, PLAIN, Page, STRONG, count},
    trace::{self, Detail},
};
use kadmit_admission::Trace;
use kadmit_analysis::check::{Check, Checked, Demand, QuotaUse};
use kadmit_api::go;
use kadmit_scenario::Target;
use kadmit_server::Response;
use std::collections::BTreeMap;

/// The report for people.
pub fn text(check: &Check) -> Page {
    let mut page = Page::default();
    summary(&mut page, check);
    let lacks_definition = |object: &&Checked| !object.is_served && object.response.notes.is_empty();
    for object in check.objects.iter().filter(|object| object.fault.is_some() && !lacks_definition(object)) {
        problem(page.end(), object);
    }
    missing_definitions(&mut page, check.objects.iter().filter(lacks_definition));
    for object in check.objects.iter().filter(|object| object.fault.is_none() && object.warnings().next().is_some()) {
        heading(page.end(), object, object.place.line()).end();
        warnings(&mut page, object);
    }
    check.quotas.iter().for_each(|it| quota(page.end(), it));
    check.objects.iter().filter(|object| object.is_explained).for_each(|object| explain(&mut page, object));
    remarks(&mut page, check);
    page
}

fn summary(page: &mut Page, check: &Check) {
    let refused = check.objects.iter().filter(|object| !object.response.is_allowed()).count();
    let short = check.workloads().filter(|(object, _)| object.fault.is_some()).count();
    let (created, wanted) = check.workloads().fold((0, 0), |sum, (_, it)| (sum.0 + it.created, sum.1 + it.wanted));
    let mut parts = vec![match refused {
        0 => format!("{} admitted", count(check.objects.len(), "object")),
        _ => format!("{refused} of {} refused", count(check.objects.len(), "object")),
    }];
    parts.extend((short > 0).then(|| format!("{} short of pods", count(short, "workload"))));
    parts.extend((wanted > 0).then(|| format!("{created} of {} created", count(wanted, "pod"))));
    parts.extend(
        (!check.not_evaluated.is_empty())
            .then(|| format!("{} not evaluated", count(check.not_evaluated.len(), "webhook"))),
    );
    parts.extend(check.fails_for_notes().then(|| "--strict allows no notes".to_owned()));
    let (style, mark) = if check.passed() { (GOOD, "ok") } else { (BAD, "FAIL") };
    let occasion = if check.is_upgrade { "upgrade" } else { "install" };
    page.put(style.bold(), mark).gap(2).put(STRONG, parts.join(", ")).gap(2);
    page.put(FAINT, format_args!("({occasion} on Kubernetes {})", check.release)).end();
    if check.is_what_if {
        page.line(0, NOTABLE, crate::WHAT_IF);
    }
}

/// Adds an object's refusal, or its pods', if it has one.
pub(super) fn problem<'a>(page: &'a mut Page, object: &Checked) -> &'a mut Page {
    let Some(fault) = &object.fault else { return page };
    heading(page, object, fault.line).put(PLAIN, ": ").put(BAD, headline(object)).end();
    fault.message.lines().for_each(|line| _ = page.line(2, PLAIN, line));
    fault.causes.iter().for_each(|cause| _ = page.labelled(2, NOTABLE.bold(), "cause", cause));
    for further in &fault.further {
        page.labelled(2, BAD, "then", &format!("{}: {}", further.denied_by.join(" > "), further.message));
    }
    fault.hints.iter().for_each(|hint| _ = page.labelled(2, ASIDE, "hint", hint));
    warnings(page, object);
    page
}

fn heading<'a>(page: &'a mut Page, object: &Checked, line: usize) -> &'a mut Page {
    page.put(PLAIN, format_args!("{}:{line}: ", object.place.source().name())).put(STRONG, name(&object.target))
}

fn warnings(page: &mut Page, object: &Checked) {
    object.warnings().for_each(|warning| _ = page.labelled(2, NOTABLE, "warning", warning));
}

fn missing_definitions<'a>(page: &mut Page, objects: impl Iterator<Item = &'a Checked>) {
    let mut kinds = BTreeMap::<&str, Vec<&Checked>>::new();
    objects
        .for_each(|object| kinds.entry(object.fault.as_ref().map_or("", |it| &it.message)).or_default().push(object));
    if kinds.is_empty() {
        return;
    }
    page.end().line(0, BAD, "kinds that the server does not have");
    for (message, objects) in kinds {
        let first = &objects[0].place;
        page.gap(2).put(PLAIN, format_args!("{}:{}: {message}", first.source().name(), first.line()));
        page.gap(2).put(FAINT, format_args!("({})", count(objects.len(), "object"))).end();
    }
    page.labelled(
        2,
        ASIDE,
        "hint",
        "add their CustomResourceDefinitions to -f or --state; `helm template` needs --include-crds",
    );
}

fn quota(page: &mut Page, quota: &QuotaUse) {
    page.line(0, STRONG, format_args!("ResourceQuota {}/{}", quota.namespace, quota.name));
    let width = |cell: fn(&Demand) -> &str| quota.resources.iter().map(|it| cell(it).len()).max().unwrap_or_default();
    let names = width(|it| &it.resource);
    let needs = width(|it| &it.need);
    for Demand { resource, need, headroom, hard, fits } in &quota.resources {
        let row = format!("{resource:<names$}  needs {need:>needs$}, with {headroom} of {hard} free");
        page.line(2, if *fits { PLAIN } else { BAD }, row + if *fits { "" } else { ": too little" });
    }
}

fn explain(page: &mut Page, object: &Checked) {
    exchange(page, &object.target, &object.response, None);
    for attempt in object.rollout.iter().flat_map(|rollout| &rollout.attempts) {
        let survey =
            object.fault.as_ref().and_then(|fault| fault.trace.as_ref()).filter(|_| !attempt.response.is_allowed());
        exchange(page, &Target::new(attempt.verb, &attempt.subject), &attempt.response, survey);
    }
}

fn exchange(page: &mut Page, target: &Target, response: &Response, survey: Option<&Trace>) {
    page.end().line(0, STRONG, target);
    response.trace.as_ref().or(survey).into_iter().for_each(|it| trace::write(page, 2, it, Detail::Stages));
    verdict(page.gap(2), response).end();
    answer(page, 4, response);
}

fn remarks(page: &mut Page, check: &Check) {
    if check.skipped.len() + check.not_evaluated.len() + check.notes.len() > 0 {
        page.end();
    }
    if !check.skipped.is_empty() {
        page.labelled(0, ASIDE, "hooks skipped", &go::join(check.skipped.iter().map(name), ", "));
    }
    if !check.not_evaluated.is_empty() {
        page.labelled(0, NOTABLE, "not evaluated", &check.not_evaluated.join(", "));
        page.labelled(2, ASIDE, "hint", "--stubs FILE or --webhook NAME=URL answers for a webhook");
    }
    check.notes.iter().for_each(|note| _ = page.labelled(0, ASIDE, "note", note));
}

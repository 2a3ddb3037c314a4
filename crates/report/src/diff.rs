//! `kadmit diff`, as text and as JSON.

use crate::{
    interactions::reordered,
    terminal::{ASIDE, BAD, FAINT, GOOD, NOTABLE, PLAIN, Page, STRONG, count},
    trace::write_change,
    unknown::Doubt,
};
use kadmit_analysis::diff::{Comparison, Difference, ResponseSummary};
use kadmit_api::schema::FieldType;
use kadmit_scenario::read::Problem;
use serde_json::{Value, json};

/// The differences of all that was compared, and their count.
pub fn text(comparisons: &[Comparison]) -> Page {
    let mut page = Page::default();
    for comparison in comparisons {
        let has_remarks = !comparison.notes.is_empty() || !comparison.unknowns.is_empty() || comparison.what_if;
        if has_remarks || !comparison.differences.is_empty() {
            write_comparison(&mut page, comparison);
        }
    }
    write_total(&mut page, comparisons);
    page
}

/// The differences of one comparison and their count, without its heading and its notes.
pub fn differences(comparison: &Comparison) -> Page {
    let mut page = Page::default();
    for difference in &comparison.differences {
        write_difference(&mut page, difference);
    }
    write_total(&mut page, std::slice::from_ref(comparison));
    page
}

/// The differences for programs. What was out of reach is among each comparison's `notes`.
pub fn json(comparisons: &[Comparison], errors: &[Problem]) -> Value {
    let mut rows = Vec::new();
    for comparison in comparisons {
        let mut row = json!(comparison);
        row["notes"] = notes(comparison).into();
        rows.push(row);
    }
    json!({"comparisons": rows, "errors": errors})
}

fn notes(comparison: &Comparison) -> Vec<String> {
    let mut notes = comparison.notes.clone();
    for cause in &comparison.unknowns {
        let message = Doubt::of(cause).message;
        if !notes.contains(&message) {
            notes.push(message);
        }
    }
    notes
}

fn write_comparison(page: &mut Page, comparison: &Comparison) {
    page.line(0, STRONG.underline(), &comparison.name);
    if comparison.what_if {
        page.line(0, NOTABLE, crate::WHAT_IF);
    }
    for difference in &comparison.differences {
        write_difference(page, difference);
    }
    for note in notes(comparison) {
        page.labelled(2, ASIDE, "note", &note);
    }
    page.end();
}

fn write_total(page: &mut Page, comparisons: &[Comparison]) {
    let requests = count(comparisons.iter().map(|comparison| comparison.requests).sum(), "request");
    let differences: Vec<&Difference> = comparisons.iter().flat_map(|comparison| &comparison.differences).collect();
    if differences.is_empty() {
        page.line(0, GOOD.bold(), format_args!("no difference in {requests}"));
        return;
    }
    let verdicts = || differences.iter().flat_map(|difference| &difference.verdict);
    let refused = verdicts().filter(|verdicts| verdicts.from.allowed && !verdicts.to.allowed).count();
    let allowed = verdicts().filter(|verdicts| !verdicts.from.allowed && verdicts.to.allowed).count();
    let turns = format!("{refused} newly refused, {allowed} newly allowed");
    page.line(0, STRONG, format_args!("{} of {requests} answered differently: {turns}", differences.len()));
}

fn write_difference(page: &mut Page, difference: &Difference) {
    page.gap(2).put(STRONG, &difference.name);
    page.gap(2).put(FAINT, format_args!("{}:{}", difference.file, difference.line)).end();
    if let Some(verdicts) = &difference.verdict {
        page.labelled(4, FAINT, "from", &verdict(&verdicts.from));
        page.labelled(4, FAINT, "to  ", &verdict(&verdicts.to));
    }
    for warning in &difference.warnings {
        let (style, sign) = if warning.added { (GOOD, '+') } else { (BAD, '-') };
        page.gap(4).put(style, format_args!("{sign} warning by {}: ", warning.by)).put(PLAIN, &warning.text).end();
    }
    for author in &difference.responsible {
        let fields: Vec<_> = difference.fields.iter().filter(|it| it.by == *author).map(|it| &it.field).collect();
        if !fields.is_empty() {
            page.line(4, NOTABLE, format_args!("by {author}"));
        }
        for field in fields {
            write_change(page, 6, &field.field, FieldType::Any, field.before.as_ref(), field.after.as_ref());
        }
    }
    reordered(page, 4, &difference.reordered_lists);
}

fn verdict(summary: &ResponseSummary) -> String {
    let ResponseSummary { allowed, code, denied_by, message } = summary;
    if *code == 0 {
        message.clone()
    } else if *allowed {
        format!("allowed ({code})")
    } else if denied_by.is_empty() {
        format!("refused ({code}): {message}")
    } else {
        format!("refused by {} ({code}): {message}", denied_by.join(" > "))
    }
}

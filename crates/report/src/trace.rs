//! A trace as text: the stages in order, with each change as a diff.

use crate::terminal::{ASIDE, BAD, FAINT, GOOD, NOTABLE, PLAIN, Page, STRONG, count};
use anstyle::Style;
use kadmit_admission::{Entry, Outcome, Stage, Trace};
use kadmit_analysis::story::{Edit, Moment, Story};
use kadmit_api::schema::FieldType;
use kadmit_scenario::print;
use serde_json::Value;

const WIDTH: usize = 120;

/// How much of a trace is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// Those who changed, warned or refused, and the webhooks that were called.
    Changes,
    /// Every stage; the server's own changes only by their number.
    Stages,
    /// Every stage and every change.
    All,
}

/// Adds a trace.
pub fn write(page: &mut Page, indent: usize, trace: &Trace, detail: Detail) {
    write_story(page, indent, &Story::of(trace), detail);
}

pub(crate) fn write_story(page: &mut Page, indent: usize, story: &Story, detail: Detail) {
    let mut idle = Vec::new();
    let mut last_heading = None;
    for moment in story.moments.iter().filter(|moment| is_shown(moment, detail)) {
        let entry = moment.entry;
        let heading = heading(moment, story.second_round);
        let is_idle = moment.depth == 0 && heading.is_some() && is_idle(entry);
        if !is_idle || heading != last_heading {
            write_idle(page, indent + 2, &mut idle);
        }
        if moment.depth == 0 && heading != last_heading {
            if let Some(heading) = &heading {
                page.line(indent, STRONG, heading);
            }
            last_heading = heading;
        }
        if is_idle {
            idle.push(entry.name.as_str());
        } else {
            let indent = indent + 2 * (moment.depth + usize::from(last_heading.is_some()));
            write_moment(page, indent, moment, &story.object, detail);
        }
    }
    write_idle(page, indent + 2, &mut idle);
}

/// The name of the phase that a plugin runs in.
pub(crate) fn heading(moment: &Moment, second_round: Option<&str>) -> Option<String> {
    match (moment.entry.stage, moment.entry.round) {
        (Stage::Mutating, 1) => Some("mutating".to_owned()),
        (Stage::Mutating, _) => Some(format!("mutating, round two: {}", second_round.unwrap_or_default())),
        (Stage::Validating, _) => Some("validating".to_owned()),
        _ => None,
    }
}

/// Whether it ran, and neither did nor said anything.
pub(crate) fn is_idle(entry: &Entry) -> bool {
    entry.outcome == Outcome::Passed
        && entry.reasons.is_empty()
        && entry.warnings.is_empty()
        && entry.children.is_empty()
}

fn is_shown(moment: &Moment, detail: Detail) -> bool {
    let entry = moment.entry;
    if entry.walk().any(|inner| inner.outcome == Outcome::Refused || !inner.warnings.is_empty()) {
        return true;
    }
    let is_admission = matches!(entry.stage, Stage::Validating | Stage::Binding | Stage::Rule);
    let is_servers_own = moment.author.mutator().is_none() && !is_admission && entry.stage != Stage::Patch;
    let is_called = |inner: &Entry| inner.stage == Stage::Webhook && inner.outcome != Outcome::Skipped;
    match detail {
        Detail::Changes => (entry.outcome == Outcome::Changed && !is_servers_own) || entry.walk().any(is_called),
        Detail::Stages | Detail::All => !(is_servers_own && moment.depth > 0 && is_idle(entry)),
    }
}

fn write_idle(page: &mut Page, indent: usize, names: &mut Vec<&str>) {
    let mut line = String::new();
    for (index, name) in names.iter().enumerate() {
        if !line.is_empty() && indent + line.len() + name.len() > WIDTH {
            page.line(indent, FAINT, format_args!("· {}", std::mem::take(&mut line).trim_end()));
        }
        line.push_str(name);
        line.push_str(if index + 1 < names.len() { ", " } else { "" });
    }
    if !std::mem::take(names).is_empty() {
        page.line(indent, FAINT, format_args!("· {line}"));
    }
}

fn write_moment(page: &mut Page, indent: usize, moment: &Moment, object: &Value, detail: Detail) {
    let entry = moment.entry;
    let shows_edits = detail == Detail::All || moment.author.mutator().is_some() || entry.stage == Stage::Patch;
    let (style, mark, word) = match entry.outcome {
        Outcome::Refused if entry.stage == Stage::Rule => (BAD, "✗", "failed".to_owned()),
        Outcome::Refused => (BAD, "✗", "refused".to_owned()),
        Outcome::Changed if !shows_edits => (FAINT, "~", count(moment.edits.len(), "field")),
        Outcome::Changed => (NOTABLE, "~", String::new()),
        Outcome::Skipped => (FAINT, "○", "skipped".to_owned()),
        _ => (FAINT, "·", String::new()),
    };
    page.gap(indent).put(style, format_args!("{mark} {}", entry.name));
    let reasons = entry.reasons.iter().map(ToString::to_string);
    let remarks: Vec<String> = std::iter::once(word.clone()).chain(reasons).filter(|it| !it.is_empty()).collect();
    if let Some((first, rest)) = remarks.split_first() {
        let separator = if word.is_empty() { "; " } else { ": " };
        let rest = if rest.is_empty() { String::new() } else { format!("{separator}{}", rest.join("; ")) };
        page.gap(2).put(if style == FAINT { FAINT } else { ASIDE }, format_args!("{first}{rest}"));
    }
    page.end();
    if shows_edits {
        for edit in &moment.edits {
            write_edit(page, indent + 4, edit, object);
        }
    }
    for warning in &entry.warnings {
        page.labelled(indent + 4, NOTABLE, "warning", warning);
    }
}
fn write_edit(page: &mut Page, indent: usize, edit: &Edit, object: &Value) {
    let shape = print::shape_at(object, &edit.change.path.0);
    write_change(page, indent, &edit.field, [&edit.change.before, &edit.change.after], shape);
    if !edit.overwrites.is_empty() {
        page.line(indent + 2, FAINT, format_args!("(overwrites what {} wrote)", edit.overwrites.join(" and ")));
    }
}

/// Adds a field's value before and after, as the lines of a diff.
pub(crate) fn write_change(page: &mut Page, indent: usize, field: &str, values: [&Option<Value>; 2], shape: FieldType) {
    let [before, after] = values;
    if let Some(before) = before {
        write_value(page, indent, (BAD, '-'), field, before, shape);
    }
    if let Some(after) = after {
        write_value(page, indent, (GOOD, '+'), field, after, shape);
    }
}
fn write_value(
    page: &mut Page,
    indent: usize,
    (style, sign): (Style, char),
    field: &str,
    value: &Value,
    shape: FieldType,
) {
    let inline = format!("{sign} {field}: {}", print::flow(value, shape));
    if indent + inline.len() <= WIDTH || !(value.is_object() || value.is_array()) {
        page.line(indent, style, inline);
        return;
    }
    page.line(indent, style, format_args!("{sign} {field}:"));
    for line in print::compact(value, shape, WIDTH.saturating_sub(indent + 4)) {
        page.gap(indent).put(style, sign).put(PLAIN, "   ").put(style, line.text).end();
    }
}

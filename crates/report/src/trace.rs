//! A trace as text: the stages in order, with each change as a diff.

use crate::terminal::{ASIDE, BAD, FAINT, GOOD, NOTABLE, PLAIN, Page, STRONG, count};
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
    // Idle plugins that follow one another share a line.
    let mut idle_plugins = Vec::new();
    let mut last_heading = None;
    for moment in &story.moments {
        if !is_shown(moment, detail) {
            continue;
        }
        let heading = heading(moment, story.second_round);
        let is_idle_plugin = moment.depth == 0 && heading.is_some() && is_idle(moment.entry);
        if !is_idle_plugin || heading != last_heading {
            write_idle_plugins(page, indent + 2, &idle_plugins);
            idle_plugins.clear();
        }

        if moment.depth == 0 && heading != last_heading {
            if let Some(heading) = &heading {
                page.line(indent, STRONG, heading);
            }
            last_heading = heading;
        }

        if is_idle_plugin {
            idle_plugins.push(moment.entry.name.as_str());
        } else {
            let depth = if last_heading.is_some() { moment.depth + 1 } else { moment.depth };
            write_moment(page, indent + 2 * depth, moment, &story.object, detail);
        }
    }
    write_idle_plugins(page, indent + 2, &idle_plugins);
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
    match detail {
        Detail::Changes => {
            let is_mutation = entry.outcome == Outcome::Changed && !is_servers_own;
            is_mutation || entry.walk().any(is_called_webhook)
        }
        Detail::Stages | Detail::All => !is_servers_own || moment.depth == 0 || !is_idle(entry),
    }
}

fn is_called_webhook(entry: &Entry) -> bool {
    entry.stage == Stage::Webhook && entry.outcome != Outcome::Skipped
}

fn write_idle_plugins(page: &mut Page, indent: usize, names: &[&str]) {
    let mut line = String::new();
    for name in names {
        if line.is_empty() {
            line.push_str(name);
        } else if indent + line.len() + ", ".len() + name.len() > WIDTH {
            page.line(indent, FAINT, format_args!("· {line},"));
            line = (*name).to_owned();
        } else {
            line.push_str(", ");
            line.push_str(name);
        }
    }
    if !line.is_empty() {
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
        Outcome::Passed => (FAINT, "·", String::new()),
    };
    page.gap(indent).put(style, format_args!("{mark} {}", entry.name));

    let remark = remark(&word, entry);
    if !remark.is_empty() {
        let remark_style = if style == FAINT { FAINT } else { ASIDE };
        page.gap(2).put(remark_style, remark);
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

/// Such as `skipped: one reason; another`, or whichever half of that there is.
fn remark(word: &str, entry: &Entry) -> String {
    let reasons: Vec<String> = entry.reasons.iter().map(ToString::to_string).collect();
    let reasons = reasons.join("; ");
    let separator = if word.is_empty() || reasons.is_empty() { "" } else { ": " };
    format!("{word}{separator}{reasons}")
}

fn write_edit(page: &mut Page, indent: usize, edit: &Edit, object: &Value) {
    let change = edit.change;
    let field_type = print::shape_at(object, &change.path.0);
    write_change(page, indent, &edit.field, field_type, change.before.as_ref(), change.after.as_ref());
    if !edit.overwrites.is_empty() {
        page.line(indent + 2, FAINT, format_args!("(overwrites what {} wrote)", edit.overwrites.join(" and ")));
    }
}

/// Adds a field's value before and after, as the lines of a diff.
pub(crate) fn write_change(
    page: &mut Page,
    indent: usize,
    field: &str,
    field_type: FieldType,
    before: Option<&Value>,
    after: Option<&Value>,
) {
    for (style, sign, value) in [(BAD, '-', before), (GOOD, '+', after)] {
        let Some(value) = value else { continue };
        let inline = format!("{sign} {field}: {}", print::flow(value, field_type));
        let is_scalar = !value.is_object() && !value.is_array();
        if is_scalar || indent + inline.len() <= WIDTH {
            page.line(indent, style, inline);
            continue;
        }

        page.line(indent, style, format_args!("{sign} {field}:"));
        for line in print::compact(value, field_type, WIDTH.saturating_sub(indent + 4)) {
            page.gap(indent).put(style, sign).put(PLAIN, "   ").put(style, line.text).end();
        }
    }
}

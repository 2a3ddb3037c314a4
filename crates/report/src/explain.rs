//! `kadmit explain` as text and JSON: a step's trace, its answer, the causes, and the author of each line.

use crate::{
    run::text::{answer, failures, pods, verdict},
    terminal::{ASIDE, FAINT, NOTABLE, PLAIN, Page, STRONG},
    trace::{self, Detail},
};
use kadmit_admission::Trace;
use kadmit_analysis::{
    explain::Explanation,
    story::{Author, Story},
};
use kadmit_api::schema::FieldType;
use kadmit_scenario::print;
use serde_json::{Value, json};

/// Adds the heading of a scenario.
pub fn scenario(page: &mut Page, name: &str, is_what_if: bool, notes: &[String]) {
    page.line(0, STRONG.underline(), name);
    if is_what_if {
        page.line(0, NOTABLE, crate::WHAT_IF);
    }
    for note in notes {
        page.labelled(0, ASIDE, "note", note);
    }
}

/// Adds one step, with its trace at that detail or, for none, with its object and the author of each line.
pub fn step(page: &mut Page, Explanation { step, causes }: &Explanation, detail: Option<Detail>) {
    let target = step.target.to_string();
    let response = &step.response;
    page.end().put(STRONG, &step.name);
    if step.name != target {
        page.gap(2).put(FAINT, target);
    }
    page.end();
    let none = Trace::default();
    let story = Story::of(response.trace.as_ref().unwrap_or(&none));
    match detail {
        Some(detail) => trace::write_story(page, 2, &story, detail),
        None => write_blame(page, 2, &story),
    }
    verdict(page.gap(2), response).end();
    answer(page, 4, response);
    pods(page, 4, step);
    for cause in causes {
        page.labelled(4, NOTABLE.bold(), "cause", &cause.text);
    }
    for note in &response.notes {
        page.labelled(4, ASIDE, "note", note);
    }
    failures(page, 4, &step.failures);
}

/// One step of the scenario of that name. Programs depend on its keys: add to them, and change none.
pub fn step_json(scenario: &str, Explanation { step, causes }: &Explanation) -> Value {
    let response = &step.response;
    json!({
        "scenario": scenario,
        "name": step.name,
        "line": step.place.line(),
        "passed": step.failures.is_empty(),
        "request": step.target,
        "allowed": response.is_allowed(),
        "code": response.code,
        "deniedBy": response.denied_by(),
        "message": response.message(),
        "warnings": response.warnings,
        "causes": causes,
        "notes": response.notes,
        "failures": step.failures,
        "webhookCalls": response.webhook_calls,
        "trace": response.trace,
    })
}

/// Adds the story's final object, with the author of each line.
pub(crate) fn write_blame(page: &mut Page, indent: usize, story: &Story) {
    let lines = if story.object.is_null() { Vec::new() } else { print::lines(&story.object, FieldType::Any) };
    let authors: Vec<Author> = lines.iter().map(|line| story.blame.at(&line.path.0)).collect();
    let width = authors.iter().map(|author| author.to_string().chars().count()).max().unwrap_or_default();
    for (line, author) in lines.iter().zip(authors) {
        let style = match author {
            Author::Mutator(_) => NOTABLE,
            Author::Server(_) => FAINT,
            Author::User | Author::Stored => PLAIN,
        };
        page.gap(indent).put(style, format_args!("{author:>width$}")).put(FAINT, " │ ").put(style, &line.text).end();
    }
}

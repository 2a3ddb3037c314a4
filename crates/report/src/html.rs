//! One self-contained page that steps through traces. Users' text reaches it only as JSON, which its script puts into
//! the page as text nodes, and its content policy lets it load nothing.

use crate::trace::{heading, is_idle};
use kadmit_admission::{Outcome, Stage, Trace};
use kadmit_analysis::{
    explain::Explanation,
    story::{Moment, Story},
};
use kadmit_api::schema::FieldType;
use kadmit_scenario::print;
use kadmit_secrets::Secrets;
use kadmit_server::Response;
use serde_json::{Value, json};
use similar::{Algorithm, ChangeTag};
use std::fmt::Write;

/// The requests of a page.
#[derive(Default)]
pub struct Html {
    requests: Vec<Value>,
}

/// What the page says about a request, besides its response.
#[derive(Clone, Copy, Default)]
pub struct Caption<'a> {
    /// Its scenario.
    pub group: &'a str,
    /// Its step's name.
    pub name: &'a str,
    /// Such as `create Pod shop/web`.
    pub target: &'a str,
    /// What is behind the answer.
    pub causes: &'a [String],
    /// What was not modelled of its server.
    pub notes: &'a [String],
    /// Whether the chain was reordered.
    pub is_what_if: bool,
}

impl Html {
    /// Adds an explained step of the scenario that `caption` describes.
    pub fn add_step(&mut self, caption: Caption, Explanation { step, causes }: &Explanation) {
        let causes: Vec<String> = causes.iter().map(|cause| cause.text.clone()).collect();
        let target = step.target.to_string();
        self.add(Caption { name: &step.name, target: &target, causes: &causes, ..caption }, &step.response);
    }

    /// Adds a traced response.
    pub fn add(&mut self, caption: Caption, response: &Response) {
        let mut notes = Vec::new();
        if caption.is_what_if {
            notes.push(crate::WHAT_IF.to_owned());
        }
        notes.extend_from_slice(caption.notes);
        notes.extend_from_slice(&response.notes);

        self.requests.push(json!({
            "group": caption.group,
            "name": caption.name,
            "target": caption.target,
            "allowed": response.is_allowed(),
            "code": response.code,
            "deniedBy": response.denied_by(),
            "message": response.message(),
            "warnings": response.warnings,
            "causes": caption.causes,
            "notes": notes,
            "stages": stages(response.trace.as_ref().unwrap_or(&Trace::default())),
        }));
    }

    pub(crate) fn document(self, secrets: &Secrets) -> String {
        let requests = secrets.hide_json(Value::from(self.requests).to_string(), &|_| false);
        let data = escape_for_script(&requests);
        format!(
            include_str!("html/page.html"),
            style = include_str!("html/page.css"),
            script = include_str!("html/page.js"),
            data = data
        )
    }
}

/// JSON that cannot end the `<script>` element that holds it.
fn escape_for_script(json: &str) -> String {
    let mut escaped = String::new();
    for character in json.chars() {
        if character == '<' || character == '&' || character.is_control() {
            let _ = write!(escaped, "\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// A stage has `lines`, each a sign, a text and an author, only where the object changes.
fn stages(trace: &Trace) -> Vec<Value> {
    let mut stages = Vec::new();
    let mut last_lines = None;
    let mut phase = None;
    Story::watched(trace, &mut |story| {
        let Some(moment) = story.moments.last() else {
            let lines = diff_lines(story, &mut last_lines);
            stages.push(json!({
                "name": "request", "sort": "request", "depth": 0, "outcome": "passed", "acts": true, "lines": lines,
            }));
            return;
        };

        let entry = moment.entry;
        if moment.depth == 0 {
            phase = heading(moment, story.second_round);
        }
        let lines = if moment.edits.is_empty() { None } else { diff_lines(story, &mut last_lines) };
        stages.push(json!({
            "name": entry.name,
            "sort": entry.stage,
            "phase": phase,
            "depth": moment.depth,
            "outcome": entry.outcome,
            "acts": acts(moment),
            "reasons": entry.reasons,
            "warnings": entry.warnings,
            "refusal": entry.refusal.as_ref().map(|status| &status.message),
            "lines": lines,
        }));
    });
    stages
}

/// Whether the stage is listed while idle plugins are hidden.
fn acts(moment: &Moment) -> bool {
    let entry = moment.entry;
    match entry.stage {
        Stage::Webhook | Stage::Policy | Stage::Binding | Stage::Rule => true,
        Stage::Mutating | Stage::Validating => {
            entry.outcome != Outcome::Passed || !entry.warnings.is_empty() || !entry.children.is_empty()
        }
        Stage::Authorization => !is_idle(entry),
        _ => moment.depth == 0 || !is_idle(entry),
    }
}

/// The story's object as a diff against `last_lines`, which it then replaces.
fn diff_lines(story: &Story, last_lines: &mut Option<Vec<String>>) -> Option<Vec<Value>> {
    if story.object.is_null() {
        return None;
    }
    let printed = print::lines(&story.object, FieldType::Any);
    let after: Vec<String> = printed.iter().map(|line| line.text.clone()).collect();
    let before = last_lines.as_ref().unwrap_or(&after);

    let mut lines = Vec::new();
    for operation in similar::capture_diff_slices(Algorithm::Patience, before, &after) {
        for change in operation.iter_changes(before, &after) {
            let sign = if change.tag() == ChangeTag::Equal { String::new() } else { change.tag().to_string() };
            let author = change.new_index().map(|index| story.blame.at(&printed[index].path.0));
            let is_mutator = author.is_some_and(|author| author.mutator().is_some());
            lines.push(json!([sign, change.value(), author.map(|author| author.to_string()), is_mutator]));
        }
    }
    *last_lines = Some(after);
    Some(lines)
}

//! One self-contained page that steps through traces. Users' text reaches it only as JSON, which its script puts into
//! the page as text nodes, and its content policy lets it load nothing.

use crate::trace::{heading, is_idle};
use kadmit_admission::{Outcome, Stage, Trace};
use kadmit_analysis::{explain::Explanation, story::Story};
use kadmit_api::schema::FieldType;
use kadmit_scenario::print;
use kadmit_secrets::Secrets;
use kadmit_server::Response;
use serde_json::{Value, json};
use similar::{Algorithm, ChangeTag};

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
        let what_if = caption.is_what_if.then(|| crate::WHAT_IF.to_owned());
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
            "notes": what_if.iter().chain(caption.notes).chain(&response.notes).collect::<Vec<_>>(),
            "stages": stages(response.trace.as_ref().unwrap_or(&Trace::default())),
        }));
    }

    pub(crate) fn document(self, secrets: &Secrets) -> String {
        let escape = |it: char| {
            if it == '<' || it == '&' || it.is_control() { format!("\\u{:04x}", u32::from(it)) } else { it.into() }
        };
        let requests = secrets.hide_json(Value::from(self.requests).to_string(), &|_| false);
        let data: String = requests.chars().map(escape).collect();
        format!(
            include_str!("html/page.html"),
            style = include_str!("html/page.css"),
            script = include_str!("html/page.js"),
            data = data
        )
    }
}

/// A stage has `lines`, each a sign, a text and an author, only where the object changes.
fn stages(trace: &Trace) -> Vec<Value> {
    let mut stages = Vec::new();
    let mut before = Vec::<String>::new();
    let mut phase = None;
    Story::watched(trace, &mut |story| {
        let moment = story.moments.last();
        let mut stage = moment.map_or_else(
            || json!({"name": "request", "sort": "request", "depth": 0, "outcome": "passed", "acts": true}),
            |moment| {
                let entry = moment.entry;
                if moment.depth == 0 {
                    phase = heading(moment, story.second_round);
                }
                let is_plain = matches!(entry.stage, Stage::Mutating | Stage::Validating | Stage::Authorization)
                    || moment.depth > 0;
                let is_quiet = entry.outcome == Outcome::Passed
                    && entry.walk().all(|it| it.warnings.is_empty())
                    && entry.children.is_empty();
                json!({
                    "name": entry.name,
                    "sort": entry.stage,
                    "phase": phase,
                    "depth": moment.depth,
                    "outcome": entry.outcome,
                    "acts": match entry.stage {
                        Stage::Webhook | Stage::Policy | Stage::Binding | Stage::Rule => true,
                        Stage::Mutating | Stage::Validating => !is_quiet,
                        _ => !(is_plain && is_idle(entry)),
                    },
                    "reasons": entry.reasons,
                    "warnings": entry.warnings,
                    "refusal": entry.refusal.as_ref().map(|status| &status.message),
                })
            },
        );
        if !story.object.is_null() && moment.is_none_or(|moment| !moment.edits.is_empty()) {
            stage["lines"] = lines(story, &mut before, moment.is_none());
        }
        stages.push(stage);
    });
    stages
}

fn lines(story: &Story, before: &mut Vec<String>, is_first: bool) -> Value {
    let (paths, after): (Vec<_>, Vec<String>) =
        print::lines(&story.object, FieldType::Any).into_iter().map(|it| (it.path, it.text)).unzip();
    let before = &std::mem::replace(before, after.clone());
    let operations = similar::capture_diff_slices(Algorithm::Patience, if is_first { &after } else { before }, &after);
    let changes =
        operations.iter().flat_map(|operation| operation.iter_changes(if is_first { &after } else { before }, &after));
    changes
        .map(|change| {
            let author = change.new_index().map(|index| story.blame.at(&paths[index].0));
            let sign = if change.tag() == ChangeTag::Equal { String::new() } else { change.tag().to_string() };
            json!([
                sign,
                change.value(),
                author.map(|it| it.to_string()),
                author.is_some_and(|it| it.mutator().is_some())
            ])
        })
        .collect()
}

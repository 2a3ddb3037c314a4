//! The requests that two servers answer differently, and who is responsible.

use crate::{
    check::{Check, Checked},
    fields::{self, Field},
    story::{Author, Story},
};
use kadmit_admission::Trace;
use kadmit_api::view::metadata_mut;
use kadmit_scenario::{
    Overrides, Scenario, Target, provide,
    read::{Place, Problem},
    stable,
};
use kadmit_server::{Response, Rollout};
use serde::Serialize;
use serde_json::Value;
use std::{collections::HashMap, sync::Arc};

/// The two configurations, and what counts as a difference.
pub struct Sides {
    /// The first configuration, and then the second.
    pub overrides: [Overrides; 2],
    /// Whether two allowed requests differ if their objects do.
    pub compares_objects: bool,
}

/// What differs in one scenario, or in one set of manifests.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    /// The scenario's name.
    pub name: String,
    /// Whether either chain runs in an order that no real server has.
    pub what_if: bool,
    /// How many requests were compared.
    pub requests: usize,
    /// Those that differ.
    pub differences: Vec<Difference>,
    /// What was not modelled, on either side.
    pub notes: Vec<String>,
}

/// One request that is answered differently.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Difference {
    /// Its step's name, or what it does.
    pub name: String,
    /// Its file.
    pub file: String,
    /// Its line.
    pub line: usize,
    /// The stages, plugins, webhooks and policies that are responsible.
    pub responsible: Vec<String>,
    /// The two verdicts, if they differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdicts>,
    /// The warnings that only one side sends.
    pub warnings: Vec<Warning>,
    /// The fields that differ between two allowed objects.
    pub fields: Vec<Credited>,
    /// The lists that hold the same items in another order.
    pub reordered_lists: Vec<String>,
}

/// A verdict on each side.
#[allow(missing_docs)]
#[derive(Debug, Serialize)]
pub struct Verdicts {
    pub from: Verdict,
    pub to: Verdict,
}

/// How a request ended. Start-up, and a workload's pods unless one is refused, have the code 0.
#[allow(missing_docs)]
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    pub allowed: bool,
    pub code: u16,
    pub denied_by: Vec<String>,
    pub message: String,
}

/// A warning that only one side sends.
#[derive(Debug, Serialize)]
pub struct Warning {
    /// Whether that side is the second.
    pub added: bool,
    /// Who sends it.
    pub by: String,
    /// Its text.
    pub text: String,
}

/// A field that differs, and who wrote it.
#[allow(missing_docs)]
#[derive(Debug, Serialize)]
pub struct Credited {
    pub by: String,
    #[serde(flatten)]
    pub field: Field,
}

impl Sides {
    /// Runs a scenario on both sides. Its given objects are compared as its steps are, since a side may refuse one.
    pub fn scenario(&self, mut scenario: Scenario) -> Result<Comparison, Problem> {
        let mut comparison = Comparison { name: scenario.name.clone(), ..Comparison::default() };
        let given = scenario.take_given()?;
        let [from, to] = [scenario.start(&self.overrides[0], true)?, scenario.start(&self.overrides[1], true)?];
        let sides = match (from, to) {
            (Ok(from), Ok(to)) => [from, to],
            (from, to) => {
                let [from, to] = [from, to].map(|side| {
                    let message = side.err().map(|error| error.message);
                    Verdict {
                        allowed: message.is_none(),
                        message: message.unwrap_or_else(|| "it starts".to_owned()),
                        ..Verdict::default()
                    }
                });
                comparison.add("start-up", &scenario.place, Difference::of_verdicts(from, to));
                return Ok(comparison);
            }
        };
        comparison.what_if = sides.iter().any(|side| side.server.chain().is_what_if());
        sides.iter().for_each(|side| comparison.note(&side.notes));
        for object in given {
            let target = Target::new("given", &object.value);
            let [from, to] = sides.each_ref().map(|side| provide(&side.server, object.value.clone(), true));
            self.compare(&mut comparison, &target.to_string(), &object.place, &target, [&from, &to]);
        }
        for (from, to) in scenario.steps().zip(scenario.steps()) {
            let [from, to] = [from?.run(&sides[0].server, true), to?.run(&sides[1].server, true)];
            self.compare(&mut comparison, &to.name, &to.place, &to.target, [&from.response, &to.response]);
            self.compare_pods(&mut comparison, &to.name, &to.place, [&from.rollout, &to.rollout]);
        }
        Ok(comparison)
    }

    /// Compares two traced checks of the same manifests.
    pub fn checks(&self, [from, to]: [&Check; 2]) -> Comparison {
        let what_if = from.is_what_if || to.is_what_if;
        let mut comparison = Comparison { name: "manifests".to_owned(), what_if, ..Comparison::default() };
        let key = |it: &Checked| {
            (it.place.source().name().to_owned(), it.place.line(), it.target.kind.clone(), it.target.name.clone())
        };
        let firsts: HashMap<_, &Checked> = from.objects.iter().map(|object| (key(object), object)).collect();
        for (from, to) in to.objects.iter().filter_map(|to| Some((*firsts.get(&key(to))?, to))) {
            let name = to.target.to_string();
            self.compare(&mut comparison, &name, &to.place, &to.target, [&from.response, &to.response]);
            self.compare_pods(&mut comparison, &name, &to.place, [&from.rollout, &to.rollout]);
        }
        for check in [from, to] {
            comparison.note(&check.notes);
            let passed_over = |name| format!("webhook {name:?} has no stub and no live server, so it is not evaluated");
            comparison.note(&check.not_evaluated.iter().map(passed_over).collect::<Vec<_>>());
        }
        comparison
    }

    /// A workload's pods count as one request: how many there are, and the first of them.
    fn compare_pods(&self, comparison: &mut Comparison, name: &str, place: &Place, rollouts: [&Option<Rollout>; 2]) {
        let [Some(from), Some(to)] = rollouts else { return };
        let mut difference = Difference::of_verdicts(Verdict::of_pods(from), Verdict::of_pods(to));
        if let Some((from, to)) = from.first_pod().zip(to.first_pod()).filter(|_| self.compares_objects) {
            let [from, to] = [from, to].map(|attempt| anonymous(&attempt.response));
            difference.compare_objects(&Target::default(), [&from, &to]);
        }
        comparison.add(&format!("the pods of: {name}"), place, difference);
    }

    fn compare(
        &self,
        comparison: &mut Comparison,
        name: &str,
        place: &Place,
        target: &Target,
        responses: [&Response; 2],
    ) {
        let [from, to] = responses.map(|response| Verdict::of(response, target));
        let mut difference = Difference::of_verdicts(from, to);
        difference.compare_warnings(target, responses);
        if self.compares_objects && responses.iter().all(|response| response.is_allowed()) {
            difference.compare_objects(target, responses);
        }
        responses.iter().for_each(|response| comparison.note(&response.notes));
        comparison.add(name, place, difference);
    }
}

impl Comparison {
    fn add(&mut self, name: &str, place: &Place, mut difference: Difference) {
        self.requests += 1;
        let Difference { verdict, warnings, fields, reordered_lists, responsible, .. } = &mut difference;
        if verdict.is_none() && warnings.is_empty() && fields.is_empty() && reordered_lists.is_empty() {
            return;
        }
        let refusers = verdict.iter().flat_map(|it| [&it.from, &it.to]).map(|verdict| verdict.denied_by.join(" > "));
        for author in
            refusers.chain(warnings.iter().map(|it| it.by.clone())).chain(fields.iter().map(|it| it.by.clone()))
        {
            if !author.is_empty() && !responsible.contains(&author) {
                responsible.push(author);
            }
        }
        let (name, file) = (name.to_owned(), place.source().name().to_owned());
        self.differences.push(Difference { name, file, line: place.line(), ..difference });
    }

    fn note(&mut self, notes: &[String]) {
        for note in notes {
            if !self.notes.contains(note) {
                self.notes.push(note.clone());
            }
        }
    }
}

impl Difference {
    fn of_verdicts(from: Verdict, to: Verdict) -> Self {
        Self { verdict: (from != to).then_some(Verdicts { from, to }), ..Self::default() }
    }

    fn compare_warnings(&mut self, target: &Target, responses: [&Response; 2]) {
        for (added, own, other) in [(false, responses[0], responses[1]), (true, responses[1], responses[0])] {
            let others: Vec<String> = other.warnings.iter().map(|warning| stable::text(warning, target)).collect();
            for warning in own.warnings.iter().filter(|warning| !others.contains(&stable::text(warning, target))) {
                let sender = own.trace.iter().flat_map(Trace::walk).find(|entry| entry.warnings.contains(warning));
                let by = sender.map_or("the server", |entry| &entry.name).to_owned();
                self.warnings.push(Warning { added, by, text: stable::text(warning, target) });
            }
        }
    }

    fn compare_objects(&mut self, target: &Target, responses: [&Response; 2]) {
        let [from, to] = responses.map(|response| stable::object(&response.body, target));
        let (fields, reordered_lists) = fields::differences(&from, &to);
        let none = Trace::default();
        let stories = responses.map(|response| Story::of(response.trace.as_ref().unwrap_or(&none)));
        let credit = |field: Field| {
            let edits = stories
                .iter()
                .flat_map(|story| &story.moments)
                .flat_map(|it| it.edits.iter().map(move |edit| (it.author, edit)));
            let removers = edits.filter(|(_, edit)| edit.change.after.is_none() && edit.field == field.field);
            let writers = [(&field.after, &stories[1]), (&field.before, &stories[0])];
            let writers =
                writers.iter().filter(|(value, _)| value.is_some()).map(|(_, story)| story.blame.at(&field.path.0));
            let authors = writers.chain(removers.map(|(author, _)| author));
            let by =
                match authors.min_by_key(|author| (author.mutator().is_none(), !matches!(author, Author::Server(_)))) {
                    Some(Author::Mutator(name) | Author::Server(name)) => name,
                    _ => "an earlier request",
                };
            Credited { by: by.to_owned(), field }
        };
        (self.fields, self.reordered_lists) = (fields.into_iter().map(credit).collect(), reordered_lists);
    }
}

/// A pod without what its controller derives from the hash of its template, which any new default changes.
fn anonymous(response: &Response) -> Response {
    let mut response = response.clone();
    let mut identity = metadata_mut(Arc::make_mut(&mut response.body));
    identity.name().clear();
    identity.generate_name().clear();
    identity.owner_references().clear();
    let labels = Arc::make_mut(&mut response.body).pointer_mut("/metadata/labels").and_then(Value::as_object_mut);
    labels
        .into_iter()
        .for_each(|labels| labels.retain(|key, _| key != "pod-template-hash" && key != "controller-revision-hash"));
    response
}

impl Verdict {
    fn of_pods(rollout: &Rollout) -> Self {
        let count = format!("{} of {} pods", rollout.created, rollout.wanted);
        let Some(response) = rollout.refused().map(|attempt| &attempt.response) else {
            return Self { allowed: rollout.created >= rollout.wanted, message: count, ..Self::default() };
        };
        let name = response.status().and_then(|status| status.details.as_ref()).map_or("", |details| &details.name);
        let message = format!("{count}: {}", response.message().replacen(&format!(" {name:?}"), "", 1));
        Self { allowed: false, code: response.code, denied_by: response.denied_by().to_vec(), message }
    }

    fn of(response: &Response, target: &Target) -> Self {
        let (denied_by, message) = (response.denied_by().to_vec(), stable::text(response.message(), target));
        Self { allowed: response.is_allowed(), code: response.code, denied_by, message }
    }
}

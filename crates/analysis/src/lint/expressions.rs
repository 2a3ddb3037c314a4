//! The findings about expressions. The real controller says where to look, and inspection whether it is right.

use super::{
    Rule, containers, controller,
    finding::Findings,
    ignores_failures,
    inspection::{Expressions, Run},
    rules::{self, Matched},
    schemas::Schemas,
};
use kadmit_admission::{Matcher, Operation, flags::nearest};
use kadmit_api::{
    Kind, View, go,
    view::{List, read},
    views::admissionregistration_v1::ValidatingAdmissionPolicy,
};
use kadmit_cel::{Observation, ObservationKind};
use serde_json::Value;
use std::{collections::BTreeSet, sync::Arc};

const MAX_NAMED: usize = 3;

pub(super) fn check(schemas: &Schemas, object: &Value, findings: &mut Findings) {
    for (index, webhook) in read::<List<&Value>>(object, "webhooks").iter().enumerate() {
        let requests = rules::matched(&schemas.catalog, &Matcher::of_webhook(webhook));
        let expressions = Expressions::of(schemas, webhook, &format!("webhooks[{index}]"));
        Review::new(webhook, expressions, requests).report(&controller::Warnings::new(), findings);
    }

    let spec = ValidatingAdmissionPolicy::of(object).spec();
    let Some(constraints) = spec.match_constraints().present() else { return };
    let policy = spec.json();
    let mut requests = rules::matched(&schemas.catalog, &Matcher::of_policy(constraints.json()));
    if requests.is_empty() {
        // The controller understands `resources: [pod]`, and so do we, to tell whether its warnings are right.
        let meant = controller::checked_kinds(&schemas.catalog, policy);
        requests = meant.into_iter().map(|served| Matched { served, operation: Operation::Update }).collect();
    }
    let review = Review::new(policy, Expressions::of(schemas, policy, "spec"), requests);
    review.report(&controller::warnings(schemas, policy), findings);
    containers::check(&review.expressions, &review.runs, findings);
}

/// The expressions of a policy or a webhook, and what they do in each kind of request.
struct Review<'a> {
    expressions: Expressions<'a>,
    runs: Vec<Run>,
    ignores_failures: bool,
}

impl<'a> Review<'a> {
    fn new(owner: &Value, expressions: Expressions<'a>, mut requests: Vec<Matched>) -> Self {
        if expressions.written.is_empty() {
            requests.clear();
        }
        // To most policies an update is the same as a creation.
        let tells_apart = |source: &str| source.contains("oldObject") || source.contains("operation");
        if !expressions.written.iter().any(|expression| tells_apart(expression.source)) {
            requests.dedup_by(|later, earlier| {
                later.operation == Operation::Update && Arc::ptr_eq(&later.served, &earlier.served)
            });
        }
        let runs = requests.into_iter().map(|request| expressions.run(request)).collect();
        Self { expressions, runs, ignores_failures: ignores_failures(owner) }
    }

    fn report(&self, warnings: &controller::Warnings, findings: &mut Findings) {
        for (number, expression) in self.expressions.written.iter().enumerate() {
            let field = &expression.field;
            let mistakes = self.mistakes(number).join("\n");
            match warnings.get(field) {
                Some(errors) if mistakes.is_empty() => {
                    let finding = findings.add(&Rule::TYPE_CHECK_HARMLESS, field, harmless(errors));
                    finding.controller_warning = Some(in_status(errors));
                }
                Some(errors) => {
                    let finding = findings.add(&Rule::TYPE_CHECK, field, mistakes);
                    finding.controller_warning = Some(in_status(errors));
                    finding.is_inert = self.ignores_failures;
                    continue;
                }
                None if mistakes.is_empty() => {}
                None => findings.add(&Rule::TYPE_ERROR, field, mistakes).is_inert = self.ignores_failures,
            }
            if let Some(message) = self.unguarded(number) {
                findings.add(&Rule::UNGUARDED_FIELD, field, message);
            }
        }
    }

    fn observations(&self, number: usize) -> impl Iterator<Item = (&Run, &Observation)> {
        let all = self.runs.iter().flat_map(|run| run.observations.iter().map(move |observation| (run, observation)));
        all.filter(move |(_, observation)| observation.node.expression == number)
    }

    /// A sentence for each thing that is wrong, with the kinds for which it is.
    fn mistakes(&self, number: usize) -> Vec<String> {
        let mut found = ByKind::default();
        for (run, observation) in self.observations(number) {
            let (known, consequence) = match &observation.kind {
                ObservationKind::ReadsUndefined(known) => (known, ""),
                // A policy for several kinds may ask which of them it has been given.
                ObservationKind::TestsUndefined(_) if self.is_defined_for_any_kind(observation) => continue,
                ObservationKind::TestsUndefined(known) => (known, ", so the test for it is never true"),
                _ => continue,
            };
            let path = &observation.path;
            let (_, name) = path.rsplit_once('.').unwrap_or_default();
            let mut text = format!("there is no `{path}`{consequence}");
            if let Some(near) = nearest(name, known.iter().map(String::as_str)) {
                text += &format!("; did you mean `{near}`?");
            }
            found.add(text, if path.starts_with("params") { None } else { Some(run) });
        }
        for run in &self.runs {
            for (_, why) in run.type_errors.iter().filter(|(own, _)| *own == number) {
                found.add(first_error(why).to_owned(), Some(run));
            }
        }
        found.sentences()
    }

    fn is_defined_for_any_kind(&self, test: &Observation) -> bool {
        let mut same_node = self.observations(test.node.expression).filter(|(_, other)| other.node == test.node);
        same_node.any(|(_, other)| other.kind == ObservationKind::Reads)
    }

    /// Parameters are left out, since their author is the policy's.
    fn unguarded(&self, number: usize) -> Option<String> {
        let mut absent = BTreeSet::new();
        let mut sentences = BTreeSet::new();
        for (run, Observation { path, kind, .. }) in self.observations(number) {
            match kind {
                ObservationKind::ReadsUnguarded if !path.starts_with("params") => _ = absent.insert(path.as_str()),
                ObservationKind::ReadsNull => {
                    let operation = format!("{:?}", run.request.operation).to_uppercase();
                    sentences.insert(format!("`{path}` is null on {operation}"));
                }
                _ => {}
            }
        }
        // Where a field is inside another that may be absent, both need a guard, and the inner says so.
        let innermost = absent.iter().filter(|path| !absent.iter().any(|other| is_inside(other, path)));
        let names: Vec<String> = innermost.map(|path| format!("`{path}`")).collect();
        if !names.is_empty() {
            sentences.insert(format!("{} may be absent", abridged(&names)));
        }
        if sentences.is_empty() {
            return None;
        }
        let consequence = if self.ignores_failures { "lets the request through" } else { "refuses the request" };
        Some(format!("{}; the expression then fails, which {consequence}", go::join(sentences.iter(), ", and ")))
    }
}

/// Texts in the order in which they were first seen, each with the kinds that it is true of.
#[derive(Default)]
struct ByKind(Vec<(String, Vec<&'static str>)>);

impl ByKind {
    fn add(&mut self, text: String, run: Option<&Run>) {
        let index = self.0.iter().position(|(known, _)| *known == text).unwrap_or(self.0.len());
        if index == self.0.len() {
            self.0.push((text, Vec::new()));
        }
        let (_, kinds) = &mut self.0[index];
        if let Some(kind) = run.map(|run| run.request.served.resource.kind.name)
            && !kinds.contains(&kind)
        {
            kinds.push(kind);
        }
    }

    fn sentences(self) -> Vec<String> {
        let sentence = |(text, kinds): (String, Vec<&str>)| {
            if kinds.is_empty() { text } else { format!("for {}: {text}", abridged(&kinds)) }
        };
        self.0.into_iter().map(sentence).collect()
    }
}

fn harmless(errors: &[(Kind, String)]) -> String {
    let kinds: Vec<&str> = errors.iter().map(|(kind, _)| kind.name).collect();
    let first = errors.first().map_or("", |(_, why)| first_error(why));
    format!("the real controller will warn of this for {} ({first}), but it is right all the same", abridged(&kinds))
}

fn in_status(errors: &[(Kind, String)]) -> String {
    errors.iter().map(|(kind, why)| format!("{kind}: {why}\n")).collect()
}

/// The words after `ERROR: <input>:1:12: `.
fn first_error(errors: &str) -> &str {
    let line = errors.lines().next().unwrap_or_default();
    line.splitn(3, ": ").last().unwrap_or_default()
}

fn abridged(names: &[impl std::fmt::Display]) -> String {
    match names.split_at_checked(MAX_NAMED) {
        Some((first, rest)) if rest.len() > 1 => format!("{} and {} more", go::join(first.iter(), ", "), rest.len()),
        _ => go::join(names.iter(), ", "),
    }
}

fn is_inside(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer).is_some_and(|rest| rest.starts_with(['.', '[']))
}

//! The requests that two servers answer differently, and who is responsible.

mod comparison;
mod difference;
mod verdict;

pub use comparison::Comparison;
pub use difference::{Credited, Difference, Warning};
pub use verdict::{Verdict, Verdicts};

use crate::check::{Check, Checked};
use kadmit_api::view::metadata_mut;
use kadmit_scenario::{
    Overrides, Scenario, StartError, Target, provide,
    read::{Place, Problem},
};
use kadmit_server::Response;
use kadmit_workloads::Rollout;
use serde_json::Value;
use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

/// The two configurations, and what counts as a difference.
pub struct Sides {
    /// The first configuration, and then the second.
    pub overrides: [Overrides; 2],
    /// Whether two allowed requests differ if their objects do.
    pub compares_objects: bool,
}

impl Sides {
    /// Runs a scenario on both sides. Its given objects are compared as its steps are, since a side may refuse one.
    pub fn scenario(&self, mut scenario: Scenario) -> Result<Comparison, Problem> {
        let mut comparison = Comparison { name: scenario.name.clone(), ..Comparison::default() };
        let given = scenario.take_given()?;
        let sides = match (scenario.try_start(&self.overrides[0]), scenario.try_start(&self.overrides[1])) {
            (Err(StartError::Input(problem)), _) | (_, Err(StartError::Input(problem))) => return Err(problem),
            (Ok(from), Ok(to)) => [from, to],
            (from, to) => {
                let [from, to] = [from, to].map(|side| {
                    let message = if let Err(StartError::Refused(error)) = side { Some(error.message) } else { None };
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
    pub fn checks(&self, checks: [&Check; 2]) -> Comparison {
        let [from, to] = checks;
        let first_place = to.objects.iter().find_map(|object| object.place.as_ref());
        let what_if = from.is_what_if || to.is_what_if;
        let mut comparison = Comparison { name: "manifests".to_owned(), what_if, ..Comparison::default() };
        let mut firsts: HashMap<_, VecDeque<&Checked>> = HashMap::new();
        for object in &from.objects {
            firsts.entry(identity(object)).or_default().push_back(object);
        }
        for to in &checks[1].objects {
            let Some(from) = firsts.get_mut(&identity(to)).and_then(VecDeque::pop_front) else { continue };
            let Some(place) = to.place.as_ref().or(first_place) else { continue };
            let name = to.target.to_string();
            self.compare(&mut comparison, &name, place, &to.target, [&from.response, &to.response]);
            self.compare_pods(&mut comparison, &name, place, [&from.rollout, &to.rollout]);
        }
        for check in [from, to] {
            comparison.note(&check.notes);
            let passed_over = |name| format!("webhook {name:?} has no stub and no live server, so it is not evaluated");
            comparison.note(&check.doubts.not_evaluated.iter().map(passed_over).collect::<Vec<_>>());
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

/// A hook that runs twice has it twice.
fn identity(object: &Checked) -> (&str, &str, &str) {
    (&object.target.kind, &object.target.namespace, &object.target.name)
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

//! The requests that two servers answer differently, and who is responsible.

mod comparison;
mod difference;
mod summary;

pub use comparison::Comparison;
pub(crate) use difference::EARLIER_REQUEST;
pub use difference::{CreditedField, Difference, OneSidedWarning};
pub use summary::{Pair, ResponseSummary};

use crate::check::{Check, Checked};
use kadmit_api::view::metadata_mut;
use kadmit_scenario::{
    Overrides, Scenario, StartError, Target, provide,
    read::{Place, Problem},
};
use kadmit_server::Response;
use kadmit_workloads::Rollout;
use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

/// The two configurations, and what counts as a difference.
pub struct Sides {
    /// The configurations.
    pub overrides: Pair<Overrides>,
    /// Whether two allowed requests differ if their objects do.
    pub compares_objects: bool,
}

/// What the report calls a request, and where it was written.
#[derive(Clone, Copy)]
struct Heading<'a> {
    name: &'a str,
    place: &'a Place,
}

impl Sides {
    /// Runs a scenario on both sides. Its given objects are compared as its steps are, since a side may refuse one.
    pub fn scenario(&self, mut scenario: Scenario) -> Result<Comparison, Problem> {
        let mut comparison = Comparison { name: scenario.name.clone(), ..Comparison::default() };
        let given = scenario.take_given()?;
        let sides = match self.overrides.map(|overrides| scenario.try_start(overrides)) {
            Pair { from: Err(StartError::Input(problem)), .. } => return Err(problem),
            Pair { to: Err(StartError::Input(problem)), .. } => return Err(problem),
            Pair { from: Ok(from), to: Ok(to) } => Pair { from, to },
            starts => {
                let difference = Difference::of_verdicts(starts.map(ResponseSummary::of_start));
                comparison.add("start-up", &scenario.place, difference);
                return Ok(comparison);
            }
        };
        for side in sides.both() {
            comparison.what_if |= side.server.chain().is_what_if();
            comparison.note(&side.notes);
        }

        for object in given {
            let target = Target::new("given", &object.value);
            let responses = sides.map(|side| provide(&side.server, object.value.clone(), true));
            let heading = Heading { name: &target.to_string(), place: &object.place };
            self.compare(&mut comparison, heading, &target, responses.map(|response| response));
        }
        for (from, to) in scenario.steps().zip(scenario.steps()) {
            let results = Pair { from: from?.run(&sides.from.server, true), to: to?.run(&sides.to.server, true) };
            let heading = Heading { name: &results.to.name, place: &results.to.place };
            self.compare(&mut comparison, heading, &results.to.target, results.map(|result| &result.response));
            self.compare_pods(&mut comparison, heading, results.map(|result| result.rollout.as_ref()));
        }
        Ok(comparison)
    }

    /// Compares two traced checks of the same manifests.
    pub fn checks(&self, checks: &Pair<Check>) -> Comparison {
        let mut comparison = Comparison { name: "manifests".to_owned(), ..Comparison::default() };
        // A hook that runs twice has two rows.
        let mut firsts: HashMap<_, VecDeque<&Checked>> = HashMap::new();
        for object in &checks.from.objects {
            firsts.entry(identity(object)).or_default().push_back(object);
        }
        let first_place = checks.to.objects.iter().find_map(|object| object.place.as_ref());
        for to in &checks.to.objects {
            let Some(from) = firsts.get_mut(&identity(to)).and_then(VecDeque::pop_front) else { continue };
            let Some(place) = to.place.as_ref().or(first_place) else { continue };
            let heading = Heading { name: &to.target.to_string(), place };
            let objects = Pair { from, to };
            self.compare(&mut comparison, heading, &to.target, objects.map(|object| &object.response));
            self.compare_pods(&mut comparison, heading, objects.map(|object| object.rollout.as_ref()));
        }
        for check in checks.both() {
            comparison.what_if |= check.is_what_if;
            comparison.note(&check.notes);
            comparison.unknowns.extend(check.doubts.unknowns.iter().map(|unknown| unknown.cause.clone()));
        }
        comparison
    }

    fn compare(&self, comparison: &mut Comparison, heading: Heading, target: &Target, responses: Pair<&Response>) {
        let mut difference = Difference::of_verdicts(responses.map(|response| ResponseSummary::of(response, target)));
        difference.compare_warnings(target, responses);
        if self.compares_objects && responses.from.is_allowed() && responses.to.is_allowed() {
            difference.compare_objects(target, responses);
        }
        comparison.note(&responses.from.notes);
        comparison.note(&responses.to.notes);
        comparison.add(heading.name, heading.place, difference);
    }

    /// A workload's pods count as one request: how many there are, and the first of them.
    fn compare_pods(&self, comparison: &mut Comparison, heading: Heading, rollouts: Pair<Option<&Rollout>>) {
        let Pair { from: Some(from), to: Some(to) } = rollouts else { return };
        let mut difference = Difference::of_verdicts(Pair { from, to }.map(|it| ResponseSummary::of_pods(it)));
        if self.compares_objects
            && let Some(from) = from.first_pod()
            && let Some(to) = to.first_pod()
        {
            let pods = Pair { from: &anonymous(&from.response), to: &anonymous(&to.response) };
            difference.compare_objects(&Target::default(), pods);
        }
        comparison.add(&format!("the pods of: {}", heading.name), heading.place, difference);
    }
}

/// A pod without what its controller derives from the hash of its template, which any new default changes.
pub(crate) fn anonymous(response: &Response) -> Response {
    let mut response = response.clone();
    let mut identity = metadata_mut(Arc::make_mut(&mut response.body));
    identity.name().clear();
    identity.generate_name().clear();
    identity.owner_references().clear();
    identity.labels().remove("pod-template-hash");
    identity.labels().remove("controller-revision-hash");
    response
}

fn identity(object: &Checked) -> (&str, &str, &str) {
    (&object.target.kind, &object.target.namespace, &object.target.name)
}

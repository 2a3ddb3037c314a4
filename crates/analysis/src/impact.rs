//! What will a change break? All that runs is sent, as a dry run, to a server without the change and to one with it,
//! and only the differences are kept.

mod audit;
mod bare_pod;
mod compare;
mod outcome;
mod probe;
mod reach;
mod subjects;

pub use audit::AuditReplay;
pub use compare::Examined;
pub use outcome::{Affected, Effect, Impact};
pub use probe::ProbeKind;
pub use subjects::Subject;

use crate::{
    check::Check,
    diagnosis::Inquiry,
    diff::Pair,
    lint,
    simulation::{Needs, Simulation},
    unknown::{UnknownCause, Unknowns},
};
use compare::Observed;
use kadmit_api::ObjectRef;
use reach::Reach;
use std::collections::{BTreeMap, BTreeSet};

/// Causes are found by sending a request many times, so only so many refusals get them.
const MOST_DIAGNOSES: usize = 200;

/// The cluster before and after a change.
pub struct Study<'a> {
    simulations: Pair<&'a Simulation>,
    reach: Reach,
    /// The change's own objects, which it replaces.
    changed: BTreeSet<ObjectRef>,
}

/// Gathers what was examined.
pub struct ImpactBuilder<'a> {
    study: &'a Study<'a>,
    /// The worst that happens to each top owner, and to how many requests.
    worst: BTreeMap<ObjectRef, (Observed, usize)>,
    newly_allowed: BTreeSet<ObjectRef>,
    refused_already: BTreeSet<ObjectRef>,
    namespaces: BTreeSet<String>,
    requests: usize,
    unknowns: Unknowns,
    needs: Needs<'a>,
}

impl<'a> Study<'a> {
    /// `change` is the install that has made the second simulation from the first, if objects were changed.
    pub fn new(simulations: Pair<&'a Simulation>, change: Option<&Check>) -> Self {
        let objects = change.iter().flat_map(|check| &check.objects).map(|object| &object.target);
        let changed: BTreeSet<ObjectRef> =
            objects.map(|it| ObjectRef::new(&it.kind, &it.namespace, &it.name)).collect();
        Self { reach: Reach::new(simulations.map(|simulation| &simulation.server), &changed), simulations, changed }
    }

    /// All that runs, and each other object that the change could bear on.
    pub fn subjects(&self) -> Vec<Subject> {
        subjects::find(self.simulations.from, &self.reach)
    }

    /// Sends one subject's requests to both servers. It changes neither, so it may run on many threads.
    pub fn examine(&self, subject: &Subject) -> Vec<Examined> {
        let servers = self.simulations.map(|simulation| &simulation.server);
        let Some(object) = subject.object(servers.from) else { return Vec::new() };
        if self.changed.contains(&ObjectRef::of(&object)) {
            return Vec::new();
        }
        let owner = subjects::top_owner(servers.from, &object);
        subject
            .probes(servers.from, object)
            .into_iter()
            .filter_map(|it| compare::examine(servers, it, &owner))
            .collect()
    }
}

impl<'a> ImpactBuilder<'a> {
    /// Begins with nothing.
    pub fn new(study: &'a Study<'a>) -> Self {
        Self {
            study,
            worst: BTreeMap::new(),
            newly_allowed: BTreeSet::new(),
            refused_already: BTreeSet::new(),
            namespaces: BTreeSet::new(),
            requests: 0,
            unknowns: Unknowns::default(),
            needs: Needs::new(study.simulations.to),
        }
    }

    /// Adds one request's two answers.
    pub fn add(&mut self, examined: Examined) {
        self.requests += 1;
        self.needs.add_write(&examined.target);
        self.namespaces.insert(examined.target.namespace);
        self.unknowns.extend(examined.unknowns);
        if examined.is_newly_allowed {
            self.newly_allowed.insert(examined.owner.clone());
        }
        if examined.is_refused_already {
            self.refused_already.insert(examined.owner.clone());
        }
        let Some(observed) = examined.observed else { return };
        match self.worst.remove(&examined.owner) {
            Some((known, count)) => {
                let worse = if observed.severity() > known.severity() { observed } else { known };
                self.worst.insert(examined.owner, (worse, count + 1))
            }
            None => self.worst.insert(examined.owner, (observed, 1)),
        };
    }

    /// `assumed_allowed` has the names of webhooks, or `*`.
    pub fn finish(mut self, change: Option<Check>, assumed_allowed: &[String]) -> Impact {
        let simulations = self.study.simulations;
        self.require_all_that_runs();
        let namespaces = self.namespaces.iter().map(String::as_str).filter(|name| !name.is_empty()).collect();
        for simulation in simulations.both() {
            self.unknowns.extend(simulation.gaps(&namespaces));
        }
        self.unknowns.extend(self.needs.into_unknowns());
        self.unknowns.extend(change.iter().flat_map(|check| &check.doubts.unknowns).map(|it| it.cause.clone()));

        self.refused_already.retain(|owner| !self.worst.contains_key(owner));
        let mut observed: Vec<(ObjectRef, (Observed, usize))> = self.worst.into_iter().collect();
        observed.sort_by_cached_key(|(owner, (it, _))| {
            (std::cmp::Reverse(it.severity()), it.affected.rule.clone(), owner.namespace.clone())
        });
        let mut affected = Vec::new();
        for (owner, (one, requests)) in observed {
            let mut row = Affected { owner, requests, ..one.affected };
            if row.effect == Effect::Refused && affected.len() < MOST_DIAGNOSES {
                row.causes = causes(simulations.to, &one.probe);
            }
            affected.push(row);
        }
        Impact {
            affected,
            newly_allowed: self.newly_allowed.into_iter().collect(),
            refused_already: self.refused_already.into_iter().collect(),
            inert: lint::inert(&simulations.to.server),
            requests: self.requests,
            doubts: self.unknowns.finish(simulations.to.failed_calls(), assumed_allowed),
            releases: simulations.map(|simulation| simulation.server.release()),
            is_what_if: simulations.to.server.chain().is_what_if(),
            change,
        }
    }

    fn add_unknown(&mut self, cause: UnknownCause) {
        self.unknowns.add(cause, None);
    }

    /// A dump of one namespace says nothing of what a change to the whole cluster does to the others.
    fn require_all_that_runs(&mut self) {
        let mut namespaces = BTreeSet::new();
        for object in &self.study.changed {
            namespaces.insert(if object.kind == "Namespace" { &*object.name } else { &*object.namespace });
        }
        if namespaces.is_empty() {
            namespaces.insert("");
        }
        for namespace in namespaces {
            for resource in subjects::WORKLOADS.into_iter().chain(["pods"]) {
                self.needs.require(resource, namespace);
            }
            for resource in self.study.reach.named_in(self.study.simulations.to) {
                self.needs.require(&resource, namespace);
            }
        }
    }
}

fn causes(simulation: &Simulation, probe: &probe::Probe) -> Vec<String> {
    let copy = probe.prepare(&simulation.server);
    let server = copy.as_ref().unwrap_or(&simulation.server);
    let Some(sent) = probe.send(server, false) else { return Vec::new() };
    Inquiry { server, target: &sent.target, place: None }.refused_request(&sent.request, &sent.response).causes
}

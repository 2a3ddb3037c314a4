//! Replays of one refused request, and what they show about its refusal.

use crate::{
    replay::{self, Replay},
    story::Story,
};
use kadmit_admission::{Journal, Mutator, Refusal, Trace};
use kadmit_api::{Object, RefusalKind, decode::Step};
use kadmit_scenario::{Target, stable};
use kadmit_server::{ApiRequest, Server};
use serde_json::Value;
use std::collections::HashMap;

/// Of the suspects in one search.
const MAX_CULPRITS: usize = 4;
/// How many of a long list of suspects are searched before all of them are.
const FIRST_FEW: usize = 16;

/// A refused request, to be sent again with something taken away.
pub(super) struct Trial<'a> {
    pub(super) replay: Replay<'a>,
    /// The refusal to explain.
    pub(super) refusal: &'a Refusal,
    /// The request's way through every stage, refusals or not.
    pub(super) survey: Trace,
    pub(super) turns: Vec<Mutator>,
    /// Every refusal on that way.
    pub(super) baseline: Vec<Refusal>,
}

impl<'a> Trial<'a> {
    pub(super) fn new(replay: Replay<'a>, refusal: &'a Refusal) -> Self {
        let response = replay.server.fork().handle(replay.request.clone().traced(true).past_refusals(true));
        let survey = response.trace.unwrap_or_default();
        Self { replay, refusal, turns: replay::turns(&survey), survey, baseline: response.refusals }
    }

    /// Every refusal of the request, when it is sent to that fork.
    pub(super) fn refusals_on(&self, fork: &Server) -> Vec<Refusal> {
        fork.handle(self.replay.request.clone().traced(false).past_refusals(true)).refusals
    }

    /// Whether the refusal is not among these. One that a replay makes up, as by the clock, is never gone.
    pub(super) fn is_gone_from(&self, refusals: &[Refusal]) -> bool {
        let Some(refusal) = self.baseline.first() else { return false };
        !refusals.iter().any(|other| repeats(other, refusal, self.replay.target))
    }

    /// The request as an update that sends the finished object past the mutators, if it is refused in the same way.
    /// That can be tried with other objects, old and new, whatever patch the sender wrote.
    pub(super) fn as_plain_update(&self) -> Option<PlainUpdate<'_>> {
        let target = self.replay.target;
        if !matches!(target.verb, "update" | "patch" | "apply") {
            return None;
        }
        let update = PlainUpdate {
            trial: self,
            stored: stored(self.replay.server, target)?,
            object: Story::of(&self.survey).object,
        };
        if update.is_cleared(&update.stored, &update.object) { None } else { Some(update) }
    }
}

/// A refused update, as its old object and its new one.
pub(super) struct PlainUpdate<'a> {
    pub(super) trial: &'a Trial<'a>,
    pub(super) stored: Object,
    pub(super) object: Value,
}

impl PlainUpdate<'_> {
    /// Whether the refusal is gone when the update is from the one to the other.
    pub(super) fn is_cleared(&self, stored: &Value, object: &Value) -> bool {
        let Replay { server, request, target } = self.trial.replay;
        let fork = server.fork_with_turns(&[], None);
        fork.assume(stored.clone());
        let Some(assumed) = self::stored(&fork, target) else { return false };
        let mut object = object.clone();
        for key in ["resourceVersion", "uid"] {
            if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
                metadata.insert(key.to_owned(), assumed["metadata"][key].clone());
            }
        }
        let update = ApiRequest::update(object).subresource(&target.subresource).user(request.sender().clone());
        self.trial.is_gone_from(&fork.handle(update.past_refusals(true)).refusals)
    }
}

/// The stored object that a request is about, in the request's version.
pub(super) fn stored(server: &Server, target: &Target) -> Option<Object> {
    let catalog = server.catalog();
    let served = catalog.kind(&target.api_version, &target.kind)?;
    let namespace = if served.resource.namespaced { namespace_of(target) } else { "" };
    let object = server.store().get(served.resource.qualified, namespace, &target.name)?;
    server.read_as(served, &object, &Journal::default()).ok()
}

pub(super) fn namespace_of(target: &Target) -> &str {
    if target.namespace.is_empty() { "default" } else { &target.namespace }
}

/// The suspects that the refusal needs, given `clears`, which says whether it is gone once some are taken away.
pub(super) fn culprits<'s, T>(suspects: &'s [T], clears: &dyn Fn(&[&T]) -> bool) -> Vec<&'s T> {
    let all: Vec<&T> = suspects.iter().collect();
    if !all.is_empty() && clears(&all) { narrow(&all, &[], clears) } else { Vec::new() }
}

/// Finds which of the suspects the refusal needs, given that it needs some once `gone` are taken away.
pub(super) fn narrow<'s, T>(suspects: &[&'s T], gone: &[&T], clears: &dyn Fn(&[&T]) -> bool) -> Vec<&'s T> {
    // A mutator with very many changes has mostly made the same mistake in each.
    if suspects.len() > 2 * FIRST_FEW && clears(&[gone, &suspects[..FIRST_FEW]].concat()) {
        let mut found = Vec::new();
        for suspect in &suspects[..FIRST_FEW] {
            if clears(&[gone, &[*suspect]].concat()) {
                found.push(*suspect);
            }
            if found.len() == MAX_CULPRITS {
                return found;
            }
        }
    }
    halve(suspects, gone, clears)
}

fn halve<'s, T>(suspects: &[&'s T], gone: &[&T], clears: &dyn Fn(&[&T]) -> bool) -> Vec<&'s T> {
    if suspects.len() == 1 {
        return suspects.to_vec();
    }
    let (first, second) = suspects.split_at(suspects.len() / 2);
    let mut found = Vec::new();
    for half in [first, second] {
        if found.len() < MAX_CULPRITS && clears(&[gone, half].concat()) {
            found.extend(halve(half, gone, clears));
        }
    }
    if found.is_empty() {
        // Either half is enough by itself.
        found = halve(first, &[gone, second].concat(), clears);
        if found.len() < MAX_CULPRITS {
            found.extend(halve(second, &[gone, first].concat(), clears));
        }
    }
    found.truncate(MAX_CULPRITS);
    found
}

/// Whether `other` has every complaint of `refusal`.
fn repeats(other: &Refusal, refusal: &Refusal, target: &Target) -> bool {
    if other.by != refusal.by {
        return false;
    }
    if let RefusalKind::QuotaExceeded(exceeded) = &refusal.status.grounds.kind {
        match &other.status.grounds.kind {
            // To ask for less, and still for too much, changes nothing.
            RefusalKind::QuotaExceeded(still) => return exceeded.iter().all(|resource| still.contains(resource)),
            // The quota stops at what is missing, which shows nothing about its other resources.
            RefusalKind::QuotaAmountsMissing(missing) => return !exceeded.iter().any(|it| missing.contains(it)),
            _ => {}
        }
    }
    // Most replays that matter have fewer field errors, which shows without a look at their words.
    let is_about_fields = |refusal: &Refusal| refusal.status.grounds.kind == RefusalKind::InvalidFields;
    let has_fewer = other.status.grounds.fields.len() < refusal.status.grounds.fields.len();
    if is_about_fields(refusal) && is_about_fields(other) && has_fewer {
        return false;
    }

    let mut unmatched: HashMap<_, usize> = HashMap::new();
    for complaint in complaints(other, target) {
        *unmatched.entry(complaint).or_default() += 1;
    }
    for complaint in complaints(refusal, target) {
        match unmatched.get_mut(&complaint) {
            Some(count) if *count > 0 => *count -= 1,
            _ => return false,
        }
    }
    true
}

/// Each field error or else the whole message, without what differs by chance: generated names, list indexes, and the
/// values that a field error quotes, which may be a whole `spec`.
fn complaints(refusal: &Refusal, target: &Target) -> Vec<(Vec<Step>, String)> {
    let status = &refusal.status;
    if status.grounds.kind != RefusalKind::InvalidFields {
        return vec![(Vec::new(), stable::text(status.detail(), target))];
    }
    let errors = status.details.as_ref().map_or(&[][..], |details| &details.causes);
    let mut complaints = Vec::new();
    for (index, field) in status.grounds.fields.iter().enumerate() {
        let keys = field.0.iter().filter(|step| matches!(step, Step::Key(_))).cloned().collect();
        let first_line = errors.get(index).and_then(|error| error.message.lines().next()).unwrap_or_default();
        complaints.push((keys, stable::text(first_line.rsplit(": ").next().unwrap_or_default(), target)));
    }
    complaints
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::Cell;

    /// The culprits among that many suspects, if the refusal needs each of the guilty, and how many replays it takes.
    fn search(count: usize, is_guilty: fn(usize) -> bool) -> (Vec<usize>, usize) {
        let suspects: Vec<usize> = (0..count).collect();
        let replays = Cell::new(0);
        let clears = |gone: &[&usize]| {
            replays.set(replays.get() + 1);
            gone.iter().any(|suspect| is_guilty(**suspect))
        };
        (culprits(&suspects, &clears).into_iter().copied().collect(), replays.get())
    }

    #[test]
    fn a_mistake_in_every_item_takes_no_more_replays_in_a_longer_list() {
        let (found, replays) = search(100, |_| true);
        assert_eq!(found, [0, 1, 2, 3]);
        assert_eq!(replays, 2 + MAX_CULPRITS);
        assert_eq!(search(10_000, |_| true), (found, replays));
    }

    #[test]
    fn culprits_are_found_beyond_the_first_few() {
        assert_eq!(search(1000, |suspect| suspect == 700).0, [700]);
        assert_eq!(search(1000, |suspect| suspect == 3 || suspect == 700).0, [3, 700]);
    }
}

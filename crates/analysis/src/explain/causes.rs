//! Whose change led to a refusal. A change is a cause if the refusal is gone, or is another, when the request is sent
//! again and that change is taken back.

use super::{
    undo::{Reversal, Without},
    words,
};
use crate::{
    replay::{self, Replay},
    story::{Edit, Story},
};
use kadmit_admission::{Entry, Mutator, Refusal, Stage};
use kadmit_api::{RefusalKind, decode::Location, decode::Step};
use kadmit_scenario::{Target, stable};
use kadmit_server::{ApiRequest, Response, Server};
use std::sync::Arc;

/// Of one mutator.
const MOST_CHANGES_NAMED: usize = 4;

/// The changes by others that led to a traced response's refusal. `before` is the server as the request found it.
pub fn causes(before: &Server, request: &ApiRequest, target: &Target, response: &Response) -> Vec<String> {
    let Some((refusal, trace)) = response.refusals.first().zip(response.trace.as_ref()) else { return Vec::new() };
    let story = Story::of(trace);
    let suspects = suspects(&story);
    if suspects.is_empty() {
        return Vec::new();
    }
    let replay = Replay { server: before, request, target };
    let turns = replay::turns(&replay.survey());
    // The response may have had Secrets hidden, so replays are compared with a replay.
    let baseline = replay.with(&turns, |request| request.past_refusals(true));
    let trial = Trial { replay, turns, baseline: baseline.refusals };
    let mut guilty = trial.changes_behind_refusal(&suspects);
    guilty.extend(suspects.iter().filter(|suspect| is_refused_by_its_author(suspect, refusal)));
    guilty.sort_by_key(|suspect| suspect.moment);

    let mut sentences = Vec::new();
    for suspect in &guilty {
        sentences.extend(called_again(&story, suspect.moment));
        sentences.push(words::sentence(suspect.edit, &words::author(suspect.mutator, suspect.entry)));
    }
    for (index, turn) in trial.turns.iter().enumerate() {
        if guilty.iter().any(|suspect| suspect.mutator == turn.name()) {
            sentences.extend(trial.too_early(index));
        }
    }
    let mut said = std::collections::HashSet::new();
    sentences.retain(|sentence| said.insert(sentence.clone()));
    sentences
}

/// One change by a plugin, webhook or policy.
struct Suspect<'a> {
    mutator: &'a str,
    entry: &'a Entry,
    /// The entry's place in the story.
    moment: usize,
    edit: &'a Edit<'a>,
}

fn suspects<'a>(story: &'a Story) -> Vec<Suspect<'a>> {
    let mut suspects = Vec::new();
    for (index, moment) in story.moments.iter().enumerate() {
        let Some(mutator) = moment.author.mutator() else { continue };
        suspects.extend(moment.edits.iter().map(|edit| Suspect { mutator, entry: moment.entry, moment: index, edit }));
    }
    suspects
}

/// A plugin may change a field and refuse it in the same turn, before a replay could take the change back.
fn is_refused_by_its_author(suspect: &Suspect, refusal: &Refusal) -> bool {
    let path = &suspect.edit.change.path.0;
    let is_about_it = refusal.status.grounds.fields.iter().any(|field| field.0.starts_with(path));
    suspect.entry.refusal.as_ref() == Some(&refusal.status) && is_about_it
}

/// Replays of one refused request.
struct Trial<'a> {
    replay: Replay<'a>,
    turns: Vec<Mutator>,
    /// The refusals when nothing is taken back. The first is the one to explain.
    baseline: Vec<Refusal>,
}

impl Trial<'_> {
    fn changes_behind_refusal<'s>(&self, suspects: &'s [Suspect<'s>]) -> Vec<&'s Suspect<'s>> {
        let mut by_mutator: Vec<Vec<&Suspect>> = Vec::new();
        for turn in &self.turns {
            by_mutator.push(suspects.iter().filter(|suspect| suspect.mutator == turn.name()).collect());
        }
        by_mutator.retain(|changes| !changes.is_empty());

        let mut guilty = Vec::new();
        for changes in &by_mutator {
            // Where a second call does the harm, the changes of the first are as they should be.
            let repeated: Vec<&Suspect> = changes.iter().copied().filter(|it| it.entry.round == 2).collect();
            if !repeated.is_empty() && self.matters(&repeated) {
                guilty.extend(self.narrow(&repeated, &[]));
            } else if repeated.len() < changes.len() && self.matters(changes) {
                guilty.extend(self.narrow(changes, &[]));
            }
        }
        let all: Vec<&Suspect> = suspects.iter().collect();
        if !guilty.is_empty() || !self.matters(&all) {
            return guilty;
        }
        // No mutator is needed by itself, so several are each enough.
        for changes in &by_mutator {
            let mutator = changes[0].mutator;
            let others: Vec<&Suspect> = suspects.iter().filter(|suspect| suspect.mutator != mutator).collect();
            if !self.matters(&others) {
                guilty.extend(self.narrow(changes, &others));
            }
        }
        guilty
    }

    /// Finds by halving which of these changes the refusal needs, given that it needs some and `gone` are taken back.
    fn narrow<'s>(&self, changes: &[&'s Suspect<'s>], gone: &[&Suspect]) -> Vec<&'s Suspect<'s>> {
        if changes.len() == 1 {
            return changes.to_vec();
        }
        let (first, second) = changes.split_at(changes.len() / 2);
        let mut found = Vec::new();
        for half in [first, second] {
            if found.len() < MOST_CHANGES_NAMED && self.matters(&[gone, half].concat()) {
                found.extend(self.narrow(half, gone));
            }
        }
        if found.is_empty() {
            // Either half is enough by itself.
            found = self.narrow(first, &[gone, second].concat());
            if found.len() < MOST_CHANGES_NAMED {
                found.extend(self.narrow(second, &[gone, first].concat()));
            }
        }
        found.truncate(MOST_CHANGES_NAMED);
        found
    }

    /// Whether the refusal is gone, or is another, without these changes.
    fn matters(&self, changes: &[&Suspect]) -> bool {
        let Some(refusal) = self.baseline.first() else { return false };
        let reversals = changes.iter().map(|it| Reversal::new(it.mutator, it.entry.round, it.edit));
        let refusals = self.replay.without(&self.turns, Arc::new(Without(reversals.collect()))).refusals;
        // A webhook whose patch builds on one of the changes now changes nothing, which shows nothing about them.
        let is_broken_patch = |other: &Refusal| {
            other.status.grounds.kind == RefusalKind::PatchFailed && self.baseline.iter().all(|it| it.by != other.by)
        };
        !refusals.iter().any(|other| self.repeats(other, refusal) || is_broken_patch(other))
    }

    /// Whether `other` has every complaint of `refusal`.
    fn repeats(&self, other: &Refusal, refusal: &Refusal) -> bool {
        if other.by != refusal.by {
            return false;
        }
        let mut unmatched = self.complaints(other);
        self.complaints(refusal).iter().all(|complaint| {
            let found = unmatched.iter().position(|it| it == complaint);
            found.map(|index| unmatched.swap_remove(index)).is_some()
        })
    }

    /// Each field error or else the whole message, without what differs by chance: generated names, and list indexes.
    fn complaints(&self, refusal: &Refusal) -> Vec<(Vec<Step>, String)> {
        let status = &refusal.status;
        let stable = |text: &str| stable::text(text, self.replay.target);
        if status.grounds.kind != RefusalKind::InvalidFields {
            return vec![(Vec::new(), stable(status.detail()))];
        }
        let causes = status.details.as_ref().map_or(&[][..], |details| &details.causes);
        let mut complaints = Vec::new();
        for (index, Location(path)) in status.grounds.fields.iter().enumerate() {
            let keys = path.iter().filter(|step| matches!(step, Step::Key(_))).cloned().collect();
            let message = causes.get(index).map_or("", |cause| &cause.message);
            complaints.push((keys, stable(message)));
        }
        complaints
    }

    /// The earlier webhook that would have put things right, had it run after the turn at that index.
    fn too_early(&self, index: usize) -> Option<String> {
        let turns = &self.turns;
        for earlier in (0..index).rev().take_while(|earlier| turns[*earlier].plugin == turns[index].plugin) {
            if self.replay.with(&replay::moved(turns, index, earlier), |request| request).is_allowed() {
                let first = turns[earlier].name();
                let second = turns[index].name();
                return Some(format!("{first} runs before {second}; the other way round, the request is allowed"));
            }
        }
        None
    }
}

/// Whose change made a webhook's second call necessary, if the moment is such a call.
fn called_again(story: &Story, moment: usize) -> Option<String> {
    let entry = story.moments[moment].entry;
    if entry.stage != Stage::Webhook || entry.round != 2 {
        return None;
    }
    let since_first_call = story.moments[..moment].iter().rev().take_while(|other| other.entry.name != entry.name);
    let changers = since_first_call.filter(|other| !other.edits.is_empty());
    let first = changers.filter_map(|other| other.author.mutator()).last()?;
    Some(format!(
        "{} was called again, as its reinvocationPolicy is IfNeeded and {first} changed the object after it",
        entry.name
    ))
}

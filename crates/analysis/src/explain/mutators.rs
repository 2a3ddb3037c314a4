//! Whose change to the request's object led to its refusal, and whose turn came too early or too late.

use super::{
    Cause, CauseKind,
    address::ChangeAddress,
    trial::{Trial, narrow},
    words,
};
use crate::{
    replay,
    story::{Edit, Story},
};
use kadmit_admission::{Entry, Mutator, Outcome, Refusal, Stage, Undo};
use kadmit_api::RefusalKind;
use serde_json::Value;
use std::sync::Arc;

pub(super) fn causes(trial: &Trial, story: &Story) -> Vec<Cause> {
    let suspects = suspects(story);
    let mut guilty = changes_behind_refusal(trial, &suspects);
    guilty.extend(suspects.iter().filter(|suspect| is_refused_by_its_author(suspect, trial.refusal)));
    guilty.sort_by_key(|suspect| suspect.moment);

    let mut found = Vec::new();
    for suspect in &guilty {
        found.extend(called_again(story, suspect.moment));
        found.push(CauseKind::Change.of(words::sentence(suspect.edit, &words::author(suspect.mutator, suspect.entry))));
    }
    for (index, turn) in trial.turns.iter().enumerate() {
        if guilty.iter().any(|suspect| suspect.mutator == turn.name()) {
            found.extend(too_early(trial, index));
        }
    }
    found.extend(too_late(trial));
    found.extend(unfit_patch(trial.refusal));

    let mut causes = Vec::new();
    for cause in found {
        if !causes.contains(&cause) {
            causes.push(cause);
        }
    }
    causes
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
    suspect.entry.refusal.as_ref() == Some(&refusal.status)
        && refusal.status.grounds.fields.iter().any(|field| field.0.starts_with(path))
}

fn changes_behind_refusal<'s>(trial: &Trial, suspects: &'s [Suspect<'s>]) -> Vec<&'s Suspect<'s>> {
    let clears = |changes: &[&Suspect]| is_cleared_without(trial, changes);
    let mut by_mutator: Vec<Vec<&Suspect>> = Vec::new();
    for turn in &trial.turns {
        by_mutator.push(suspects.iter().filter(|suspect| suspect.mutator == turn.name()).collect());
    }
    by_mutator.retain(|changes| !changes.is_empty());

    let mut guilty = Vec::new();
    for changes in &by_mutator {
        // Where a second call does the harm, the changes of the first are as they should be.
        let repeated: Vec<&Suspect> = changes.iter().copied().filter(|suspect| suspect.entry.round == 2).collect();
        if !repeated.is_empty() && clears(&repeated) {
            guilty.extend(narrow(&repeated, &[], &clears));
        } else if repeated.len() < changes.len() && clears(changes) {
            guilty.extend(narrow(changes, &[], &clears));
        }
    }
    let all: Vec<&Suspect> = suspects.iter().collect();
    if !guilty.is_empty() || by_mutator.len() < 2 || !clears(&all) {
        return guilty;
    }

    // No mutator is needed by itself, so several are each enough.
    for changes in &by_mutator {
        let others: Vec<&Suspect> = suspects.iter().filter(|suspect| suspect.mutator != changes[0].mutator).collect();
        if !clears(&others) {
            guilty.extend(narrow(changes, &others, &clears));
        }
    }
    guilty
}

fn is_cleared_without(trial: &Trial, changes: &[&Suspect]) -> bool {
    let reversals = changes.iter().map(|suspect| Reversal {
        mutator: suspect.mutator.to_owned(),
        first_round: suspect.entry.round,
        address: ChangeAddress::of(suspect.edit),
    });
    let undo = Arc::new(Reversals(reversals.collect()));
    is_cleared(trial, &trial.refusals_on(&trial.replay.server.fork_with_turns(&trial.turns, Some(undo))))
}

/// A webhook whose patch builds on what was taken away now changes nothing, which shows nothing about that.
fn is_cleared(trial: &Trial, refusals: &[Refusal]) -> bool {
    let is_broken_patch = |refusal: &Refusal| {
        refusal.status.grounds.kind == RefusalKind::PatchFailed && trial.baseline.iter().all(|old| old.by != refusal.by)
    };
    trial.is_gone_from(refusals) && !refusals.iter().any(is_broken_patch)
}

/// The changes that a replay takes back, each right after its mutator has made it.
struct Reversals(Vec<Reversal>);

struct Reversal {
    mutator: String,
    /// A change of the first round is also taken back in the second, where the mutator may make it again.
    first_round: u8,
    address: ChangeAddress,
}

impl Undo for Reversals {
    fn concerns(&self, mutator: &Mutator) -> bool {
        self.0.iter().any(|reversal| reversal.mutator == mutator.name())
    }

    fn after_turn(&self, mutator: &Mutator, round: u8, before: &Value, after: &mut Value) {
        for reversal in self.0.iter().rev() {
            if reversal.mutator == mutator.name() && reversal.first_round <= round {
                reversal.address.restore(before, after);
            }
        }
    }
}

/// The earlier webhook that would have put things right, had it run after the turn at that index.
fn too_early(trial: &Trial, index: usize) -> Option<Cause> {
    let turns = &trial.turns;
    let mut siblings = (0..index).rev().take_while(|earlier| turns[*earlier].plugin == turns[index].plugin);
    let earlier = siblings.find(|earlier| is_allowed_with(trial, &replay::moved(turns, index, *earlier)))?;
    let first = turns[earlier].name();
    let second = turns[index].name();
    Some(CauseKind::Order.of(format!("{first} runs before {second}; the other way round, the request is allowed")))
}

/// The webhook or policy that would have put things right, had a mutator not refused before its turn.
fn too_late(trial: &Trial) -> Option<Cause> {
    let turns = &trial.turns;
    let refuser = trial.survey.mutators().find(|entry| entry.outcome == Outcome::Refused && entry.round == 1)?;
    let index = turns.iter().position(|turn| turn.name() == refuser.name)?;
    if !trial.refusal.by.contains(&refuser.name) {
        return None;
    }
    let mut later = (index + 1..turns.len()).filter(|later| turns[*later].member.is_some());
    let rescuer = later.find(|later| is_allowed_with(trial, &replay::moved(turns, *later, index)))?;
    Some(CauseKind::Order.of(format!(
        "{} refuses before {} has its turn; the other way round, the request is allowed",
        refuser.name,
        turns[rescuer].name()
    )))
}

fn is_allowed_with(trial: &Trial, turns: &[Mutator]) -> bool {
    trial.replay.with(turns, false).is_allowed()
}

/// Whose change made a webhook's second call necessary, if the moment is such a call.
fn called_again(story: &Story, moment: usize) -> Option<Cause> {
    let entry = story.moments[moment].entry;
    if entry.stage != Stage::Webhook || entry.round != 2 {
        return None;
    }
    let since_first_call = story.moments[..moment].iter().rev().take_while(|other| other.entry.name != entry.name);
    let changers = since_first_call.filter(|other| !other.edits.is_empty());
    let first = changers.filter_map(|other| other.author.mutator()).last()?;
    Some(CauseKind::Order.of(format!(
        "{} was called again, as its reinvocationPolicy is IfNeeded and {first} changed the object after it",
        entry.name
    )))
}

fn unfit_patch(refusal: &Refusal) -> Option<Cause> {
    let grounds = &refusal.status.grounds;
    if grounds.kind != RefusalKind::PatchFailed {
        return None;
    }
    let webhook = refusal.by.last()?;
    Some(CauseKind::Patch.of(match grounds.fields.first() {
        Some(missing) => format!("the patch of {webhook} needs {missing}, which the object that it was sent lacks"),
        None => format!("the patch of {webhook} does not fit the object that it was sent"),
    }))
}

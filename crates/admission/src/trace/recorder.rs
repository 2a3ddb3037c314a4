//! Builds a trace, finding each stage's changes by comparing the object before and after it.

use super::{Entry, Outcome, Stage, Trace, diff};
use crate::{Reason, Skip};
use kadmit_api::{Object, Status};
use serde_json::Value;
use std::sync::{Arc, Weak};

#[derive(Default)]
pub(crate) struct Recorder {
    pub(crate) trace: Trace,
    /// Counted from zero.
    pub(crate) round: u8,
    /// The entries that have begun and not ended. One with children, whose changes may undo each other, keeps the object
    /// that it began with.
    open: Vec<(Entry, Option<Object>)>,
    /// A copy of the object that follows its changes, which is cheaper than a new copy for each stage.
    last_seen: Option<Object>,
    /// The object itself, which leaves this address when it is edited.
    address: Weak<Value>,
}

impl Recorder {
    pub(crate) fn open(&mut self, stage: Stage, name: &str, object: Option<&Object>) {
        if let Some((_, first_seen @ None)) = self.open.last_mut() {
            first_seen.clone_from(&self.last_seen);
        }
        self.observe(object);
        let entry = Entry {
            stage,
            name: name.to_owned(),
            round: self.round + 1,
            outcome: Outcome::Passed,
            reasons: Vec::new(),
            changes: Vec::new(),
            warnings: Vec::new(),
            refusal: None,
            children: Vec::new(),
        };
        self.open.push((entry, None));
    }

    pub(crate) fn close(&mut self, refusal: Option<&Status>, object: Option<&Object>) {
        self.observe(object);
        let Some((mut entry, first_seen)) = self.open.pop() else { return };
        let changed = if first_seen.is_some() { first_seen != self.last_seen } else { !entry.changes.is_empty() };
        if refusal.is_some() {
            (entry.outcome, entry.refusal) = (Outcome::Refused, refusal.cloned());
        } else if changed {
            entry.outcome = Outcome::Changed;
        }
        self.open.last_mut().map_or(&mut self.trace.entries, |(parent, _)| &mut parent.children).push(entry);
    }

    pub(crate) fn add_reason(&mut self, reason: Reason) {
        if let Some((entry, _)) = self.open.last_mut().filter(|(entry, _)| !entry.reasons.contains(&reason)) {
            entry.reasons.push(reason);
        }
    }

    pub(crate) fn skip(&mut self, why: Skip) {
        self.add_reason(Reason::Skipped(why));
        if let Some((entry, _)) = self.open.last_mut() {
            entry.outcome = Outcome::Skipped;
        }
    }

    pub(crate) fn warn(&mut self, warning: &str) {
        if let Some((entry, _)) = self.open.last_mut() {
            entry.warnings.push(warning.to_owned());
        }
    }

    pub(crate) fn finish(self) -> Trace {
        self.trace
    }

    /// Credits the current entry with whatever has changed since the last look.
    fn observe(&mut self, object: Option<&Object>) {
        let Some(object) = object.filter(|object| Arc::as_ptr(object) != self.address.as_ptr()) else { return };
        self.address = Arc::downgrade(object);
        let last_seen = self.last_seen.get_or_insert_with(|| self.trace.input.insert(object.clone()).clone());
        let changes = diff(last_seen, object);
        changes.iter().for_each(|change| _ = change.apply(Arc::make_mut(last_seen)));
        if let Some((entry, _)) = self.open.last_mut() {
            entry.changes.extend(changes);
        }
    }
}

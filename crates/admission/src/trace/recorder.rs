//! Builds a trace, finding each stage's changes by comparing the object before and after it.

use super::{Entry, Outcome, Stage, Trace, diff};
use crate::{Reason, Skip};
use kadmit_api::{Object, Status};
use kadmit_cel::Evidence;
use serde_json::Value;
use std::sync::{Arc, Weak};

#[derive(Default)]
pub(crate) struct Recorder {
    pub(crate) trace: Trace,
    pub(crate) is_second_round: bool,
    /// The entries that have begun and not ended, outermost first.
    open: Vec<OpenEntry>,
    /// A copy of the object that follows its changes, which is cheaper than a new copy for each stage.
    last_seen: Option<Object>,
    /// The object itself, which leaves this address when it is edited.
    address: Weak<Value>,
}

struct OpenEntry {
    entry: Entry,
    /// The object that it began with, kept only once it has children, whose changes may undo each other.
    first_seen: Option<Object>,
}

impl Recorder {
    pub(crate) fn open(&mut self, stage: Stage, name: &str, object: Option<&Object>) {
        if let Some(parent) = self.open.last_mut()
            && parent.first_seen.is_none()
        {
            parent.first_seen.clone_from(&self.last_seen);
        }
        self.observe(object);
        let entry = Entry {
            stage,
            name: name.to_owned(),
            round: if self.is_second_round { 2 } else { 1 },
            outcome: Outcome::Passed,
            reasons: Vec::new(),
            evidence: Vec::new(),
            review: None,
            changes: Vec::new(),
            warnings: Vec::new(),
            refusal: None,
            children: Vec::new(),
        };
        self.open.push(OpenEntry { entry, first_seen: None });
    }

    pub(crate) fn close(&mut self, refusal: Option<&Status>, object: Option<&Object>) {
        self.observe(object);
        let Some(OpenEntry { mut entry, first_seen }) = self.open.pop() else { return };
        let changed = if first_seen.is_some() { first_seen != self.last_seen } else { !entry.changes.is_empty() };
        if refusal.is_some() {
            entry.outcome = Outcome::Refused;
            entry.refusal = refusal.cloned();
        } else if changed {
            entry.outcome = Outcome::Changed;
        }
        match self.current() {
            Some(parent) => parent.children.push(entry),
            None => self.trace.entries.push(entry),
        }
    }

    pub(crate) fn add_reason(&mut self, reason: Reason) {
        if let Some(entry) = self.current()
            && !entry.reasons.contains(&reason)
        {
            entry.reasons.push(reason);
        }
    }

    pub(crate) fn add_evidence(&mut self, evidence: Vec<Evidence>) {
        if let Some(entry) = self.current() {
            entry.evidence.extend(evidence);
        }
    }

    pub(crate) fn set_review(&mut self, review: &Object) {
        if let Some(entry) = self.current() {
            entry.review = Some(review.clone());
        }
    }

    pub(crate) fn skip(&mut self, why: Skip) {
        self.add_reason(Reason::Skipped(why));
        if let Some(entry) = self.current() {
            entry.outcome = Outcome::Skipped;
        }
    }

    pub(crate) fn warn(&mut self, warning: &str) {
        if let Some(entry) = self.current() {
            entry.warnings.push(warning.to_owned());
        }
    }

    pub(crate) fn finish(self) -> Trace {
        self.trace
    }

    /// Credits the current entry with whatever has changed since the last look.
    fn observe(&mut self, object: Option<&Object>) {
        let Some(object) = object else { return };
        if Arc::as_ptr(object) == self.address.as_ptr() {
            return;
        }
        self.address = Arc::downgrade(object);
        let Some(last_seen) = &mut self.last_seen else {
            self.trace.input = Some(object.clone());
            self.last_seen = Some(object.clone());
            return;
        };
        let changes = diff(last_seen, object);
        for change in &changes {
            change.apply(Arc::make_mut(last_seen));
        }
        if let Some(entry) = self.current() {
            entry.changes.extend(changes);
        }
    }

    fn current(&mut self) -> Option<&mut Entry> {
        self.open.last_mut().map(|open| &mut open.entry)
    }
}

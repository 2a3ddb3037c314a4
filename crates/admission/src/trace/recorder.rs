//! Builds a trace, finding each stage's changes by comparing the object before and after it.

use super::{Entry, Outcome, Stage, Trace, diff};
use kadmit_api::{Object, Status};
use std::sync::Arc;

#[derive(Default)]
pub(crate) struct Recorder {
    pub(crate) trace: Trace,
    /// Counted from zero.
    pub(crate) round: u8,
    /// The entries that have begun and not ended, each with the object that it began with.
    open: Vec<(Entry, Option<Object>)>,
    /// Holding the object makes the next edit copy it, and only that edit.
    last_seen: Option<Object>,
}

impl Recorder {
    pub(crate) fn open(&mut self, stage: Stage, name: &str, object: Option<&Object>) {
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
        self.open.push((entry, self.last_seen.clone()));
    }

    pub(crate) fn close(&mut self, refusal: Option<&Status>, object: Option<&Object>) {
        self.observe(object);
        let Some((mut entry, first_seen)) = self.open.pop() else { return };
        let changed = first_seen.zip(self.last_seen.as_ref()).is_some_and(|(first, last)| first != *last);
        if refusal.is_some() {
            (entry.outcome, entry.refusal) = (Outcome::Refused, refusal.cloned());
        } else if changed {
            entry.outcome = Outcome::Changed;
        }
        self.open.last_mut().map_or(&mut self.trace.entries, |(parent, _)| &mut parent.children).push(entry);
    }

    pub(crate) fn because(&mut self, reason: String) {
        if let Some((entry, _)) = self.open.last_mut().filter(|(entry, _)| !entry.reasons.contains(&reason)) {
            entry.reasons.push(reason);
        }
    }

    pub(crate) fn skip(&mut self, why: String) {
        self.because(why);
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
        let Some(object) = object else { return };
        match (self.last_seen.replace(object.clone()), self.open.last_mut()) {
            (None, _) => self.trace.input = Some(object.clone()),
            (Some(before), Some((entry, _))) if !Arc::ptr_eq(&before, object) => {
                entry.changes.extend(diff(&before, object))
            }
            _ => {}
        }
    }
}

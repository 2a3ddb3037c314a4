//! What mutators did to an object in earlier steps, which can decide a later one.

use super::{
    Cause, CauseKind,
    address::ChangeAddress,
    trial::{PlainUpdate, culprits, namespace_of},
    words,
};
use crate::story::Story;
use kadmit_api::{ObjectRef, go};
use kadmit_scenario::{StepResult, Target};
use serde_json::Value;
use std::{collections::HashMap, rc::Rc};

#[derive(Default)]
pub(super) struct History(HashMap<ObjectRef, Vec<EarlierChange>>);

pub(super) struct EarlierChange {
    pub(super) field: String,
    pub(super) sentence: String,
    address: ChangeAddress,
    /// The object as the mutator found it, and as it left it.
    before: Rc<Value>,
    after: Rc<Value>,
}

impl History {
    /// Takes in a step that has stored something.
    pub(super) fn remember(&mut self, step: &StepResult) {
        let Some(trace) = &step.response.trace else { return };
        let changes = self.0.entry(key(&step.target)).or_default();
        if step.response.code == 201 {
            changes.clear();
        }
        let mut before = Rc::new(Value::Null);
        Story::watched(trace, &mut |story| {
            let moment = story.moments.last();
            if moment.is_some_and(|moment| moment.edits.is_empty()) {
                return;
            }
            let after = Rc::new(story.object.clone());
            if let Some(moment) = moment
                && let Some(mutator) = moment.author.mutator()
            {
                let author = format!("{} in the step {}", words::author(mutator, moment.entry), go::quote(&step.name));
                changes.extend(moment.edits.iter().map(|edit| EarlierChange {
                    field: edit.field.clone(),
                    sentence: words::sentence(edit, &author),
                    address: ChangeAddress::of(edit),
                    before: before.clone(),
                    after: after.clone(),
                }));
            }
            before = after;
        });
    }

    pub(super) fn of(&self, target: &Target) -> &[EarlierChange] {
        self.0.get(&key(target)).map_or(&[], Vec::as_slice)
    }

    /// The earlier changes without which the update would not be refused. One that the new object still has is taken
    /// out of both objects.
    pub(super) fn causes(&self, update: &PlainUpdate) -> Vec<Cause> {
        let earlier = self.of(update.trial.replay.target).iter();
        let standing: Vec<&EarlierChange> = earlier.filter(|change| change.stands_in(&update.stored)).collect();
        let clears = |changes: &[&&EarlierChange]| {
            let mut stored = Value::clone(&update.stored);
            let mut object = update.object.clone();
            for change in changes.iter().rev() {
                change.address.restore(&change.before, &mut stored);
                if change.stands_in(&update.object) {
                    change.address.restore(&change.before, &mut object);
                }
            }
            update.is_cleared(&stored, &object)
        };

        let mut causes = Vec::new();
        for change in culprits(&standing, &clears) {
            let ending = if change.stands_in(&update.object) { "" } else { ", and this request would undo that" };
            causes.push(CauseKind::EarlierChange.of(format!("{}{ending}", change.sentence)));
        }
        causes
    }
}

impl EarlierChange {
    fn stands_in(&self, object: &Value) -> bool {
        self.address.agrees(&self.after, object)
    }
}

fn key(target: &Target) -> ObjectRef {
    ObjectRef::new(&target.kind, namespace_of(target), &target.name)
}

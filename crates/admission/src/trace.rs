//! The path of one request: every stage that could change or refuse its object, and what each did.

mod change;
mod recorder;

pub use change::{Change, diff};
pub(crate) use recorder::Recorder;

use crate::{Reason, Skip};
use kadmit_api::{Object, RefusalKind, Status};
use kadmit_cel::Evidence;
use serde::Serialize;

/// What happened to a request, in order.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trace {
    /// The object before any stage: as it was sent or, for a patch, as it was stored.
    #[serde(skip)]
    pub input: Option<Object>,
    /// The body of a patch or an apply.
    #[serde(skip)]
    pub patch: Option<Object>,
    /// The stored object that an update, a patch or a delete found.
    #[serde(skip)]
    pub old_object: Option<Object>,
    /// The stages.
    pub entries: Vec<Entry>,
    /// Why the mutating chain ran a second time, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub second_round: Option<String>,
}

/// One stage, plugin, webhook or policy.
#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    /// What sort of thing it is.
    pub stage: Stage,
    /// Its name.
    pub name: String,
    /// 2 in the second round of the mutating chain, and otherwise 1.
    pub round: u8,
    /// How it ended.
    pub outcome: Outcome,
    /// Why it acted as it did, or was skipped.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<Reason>,
    /// What its expression rested on, if that was false or in error.
    #[serde(skip)]
    pub evidence: Vec<Evidence>,
    /// The AdmissionReview for a webhook that matched, whether or not anything stood in for it.
    #[serde(skip)]
    pub review: Option<Object>,
    /// Its own changes, which come before those of its children.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// The warnings that it sent.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Its refusal, or a child's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<Status>,
    /// The webhooks, policies, bindings or rules that it ran or skipped.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Entry>,
}

/// The sorts of [`Entry`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Stage {
    /// The authorizer.
    Authorization,
    /// The sender's patch or apply.
    Patch,
    /// Reading the JSON as its kind.
    Decoding,
    /// The kind's defaults, which are applied again after each patch.
    Defaulting,
    /// The record, in `managedFields`, of which fields the sender owns.
    Ownership,
    /// A plugin in the mutating chain.
    Mutating,
    /// What the server sets itself: uid, generated name, generation, status.
    Preparation,
    /// The kind's own rules.
    Validation,
    /// A plugin in the validating chain.
    Validating,
    /// The write.
    Storage,
    /// A webhook, inside its dispatcher.
    Webhook,
    /// An admission policy, inside its dispatcher.
    Policy,
    /// A binding, inside its policy.
    Binding,
    /// One validation or mutation, inside a binding.
    Rule,
}

impl Stage {
    pub(crate) fn has_author(self) -> bool {
        self != Self::Rule
    }
}

/// How an [`Entry`] ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    /// It ran, and left the object as it was.
    Passed,
    /// It changed the object.
    Changed,
    /// It did not run.
    Skipped,
    /// It refused the request or, for a rule, failed.
    Refused,
}

impl Trace {
    /// Every entry, each before its children: the order in which changes were made.
    pub fn walk(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().flat_map(Entry::walk)
    }

    /// The plugins, webhooks and policies that changed the object, in order. One that did so in both rounds is there
    /// twice.
    pub fn mutated_by(&self) -> Vec<&str> {
        self.mutators().filter(|entry| entry.outcome == Outcome::Changed).map(|entry| entry.name.as_str()).collect()
    }

    /// The entries of the mutating chain, with each dispatcher replaced by its webhooks or policies.
    pub fn mutators(&self) -> impl Iterator<Item = &Entry> {
        let plugins = self.entries.iter().filter(|entry| entry.stage == Stage::Mutating);
        plugins
            .flat_map(|plugin| if plugin.is_dispatcher() { &plugin.children[..] } else { std::slice::from_ref(plugin) })
    }
}

impl Entry {
    /// This entry and all below it, each before its children.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || {
            let entry = waiting.pop()?;
            waiting.extend(entry.children.iter().rev());
            Some(entry)
        })
    }

    /// Why it was skipped, if it was.
    pub fn skip(&self) -> Option<&Skip> {
        self.reasons.iter().find_map(|reason| match reason {
            Reason::Skipped(skip) => Some(skip),
            _ => None,
        })
    }

    /// Whether it is a policy, binding or rule that could not be evaluated, whatever `failurePolicy` made of that.
    pub fn is_evaluation_error(&self) -> bool {
        let is_refused = self.refusal.as_ref().is_some_and(|it| it.grounds.kind == RefusalKind::EvaluationError);
        is_refused || matches!(self.skip(), Some(Skip::ErrorIgnored(_)))
    }

    /// Whether its work is done by webhooks or policies.
    pub fn is_dispatcher(&self) -> bool {
        self.children.iter().any(|child| matches!(child.stage, Stage::Webhook | Stage::Policy))
    }
}

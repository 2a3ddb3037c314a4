//! The path of one request: every stage that could change or refuse its object, and what each did.

use crate::{change::Change, status::Status};
use kadmit_admission as inner;
use serde::Serialize;
use serde_json::Value;
use std::sync::Arc;

/// What happened to a request, in order.
///
/// ```
/// # use kadmit::{ApiRequest, Server};
/// # use serde_json::json;
/// # let server = Server::builder().start()?;
/// # let spec = json!({"containers": [{"name": "app", "image": "nginx:1.29"}]});
/// # let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec});
/// let trace = server.handle(ApiRequest::create(pod)).trace.unwrap();
/// assert_eq!(trace.mutated_by(), ["ServiceAccount", "Priority", "DefaultTolerationSeconds"]);
/// # Ok::<(), kadmit::Error>(())
/// ```
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Trace {
    /// The object before any stage: as it was sent or, for a patch, as it was stored.
    #[serde(skip)]
    pub input: Option<Arc<Value>>,
    /// The stages.
    pub entries: Vec<Entry>,
    /// Why the mutating chain ran a second time, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub second_round: Option<String>,
}

/// One stage, plugin, webhook or policy.
///
/// ```
/// # use kadmit::{ApiRequest, Server};
/// # use serde_json::json;
/// # let server = Server::builder().start()?;
/// # let spec = json!({"containers": [{"name": "app", "image": "nginx:1.29"}]});
/// # let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec});
/// use kadmit::{Outcome, Stage};
///
/// let trace = server.handle(ApiRequest::create(pod)).trace.unwrap();
/// let entry = trace.walk().find(|entry| entry.name == "ServiceAccount").unwrap();
/// assert_eq!((entry.stage, entry.outcome), (Stage::Mutating, Outcome::Changed));
/// assert_eq!(entry.reasons, ["ServiceAccount `default`"]);
/// # Ok::<(), kadmit::Error>(())
/// ```
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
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
    pub reasons: Vec<String>,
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
#[non_exhaustive]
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

/// How an [`Entry`] ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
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
        let changed = self.mutators().filter(|entry| entry.outcome == Outcome::Changed);
        changed.map(|entry| entry.name.as_str()).collect()
    }

    /// The entries of the mutating chain, with each dispatcher replaced by its webhooks or policies.
    pub fn mutators(&self) -> impl Iterator<Item = &Entry> {
        let mut mutators = Vec::new();
        for plugin in self.entries.iter().filter(|entry| entry.stage == Stage::Mutating) {
            if plugin.is_dispatcher() {
                mutators.extend(&plugin.children);
            } else {
                mutators.push(plugin);
            }
        }
        mutators.into_iter()
    }

    pub(crate) fn from_inner(trace: inner::Trace) -> Self {
        let entries = trace.entries.into_iter().map(Entry::from_inner).collect();
        Self { input: trace.input, entries, second_round: trace.second_round }
    }
}

impl Entry {
    /// This entry and all below it, each before its children.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        let mut entries = vec![self];
        for child in &self.children {
            entries.extend(child.walk());
        }
        entries.into_iter()
    }

    /// Whether its work is done by webhooks or policies.
    pub fn is_dispatcher(&self) -> bool {
        self.children.iter().any(|child| matches!(child.stage, Stage::Webhook | Stage::Policy))
    }

    fn from_inner(entry: inner::Entry) -> Self {
        Self {
            stage: Stage::from_inner(entry.stage),
            name: entry.name,
            round: entry.round,
            outcome: Outcome::from_inner(entry.outcome),
            reasons: entry.reasons.iter().map(ToString::to_string).collect(),
            changes: entry.changes.into_iter().map(Change::from_inner).collect(),
            warnings: entry.warnings,
            refusal: entry.refusal.map(Status::from_inner),
            children: entry.children.into_iter().map(Self::from_inner).collect(),
        }
    }
}

impl Stage {
    fn from_inner(stage: inner::Stage) -> Self {
        match stage {
            inner::Stage::Authorization => Self::Authorization,
            inner::Stage::Patch => Self::Patch,
            inner::Stage::Decoding => Self::Decoding,
            inner::Stage::Defaulting => Self::Defaulting,
            inner::Stage::Ownership => Self::Ownership,
            inner::Stage::Mutating => Self::Mutating,
            inner::Stage::Preparation => Self::Preparation,
            inner::Stage::Validation => Self::Validation,
            inner::Stage::Validating => Self::Validating,
            inner::Stage::Storage => Self::Storage,
            inner::Stage::Webhook => Self::Webhook,
            inner::Stage::Policy => Self::Policy,
            inner::Stage::Binding => Self::Binding,
            inner::Stage::Rule => Self::Rule,
        }
    }
}

impl Outcome {
    fn from_inner(outcome: inner::Outcome) -> Self {
        match outcome {
            inner::Outcome::Passed => Self::Passed,
            inner::Outcome::Changed => Self::Changed,
            inner::Outcome::Skipped => Self::Skipped,
            inner::Outcome::Refused => Self::Refused,
        }
    }
}

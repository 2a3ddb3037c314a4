//! What a change does to a cluster.

use super::probe::ProbeKind;
use crate::{
    check::Check,
    diff::{CreditedField, Pair},
    lint::Finding,
    unknown::{Conclusion, Doubts},
};
use kadmit_api::{ObjectRef, Release};
use serde::Serialize;

/// What a change does to a cluster.
pub struct Impact {
    /// Each top owner once, by effect, rule and namespace. Those that run come first.
    pub affected: Vec<Affected>,
    /// The top owners that are refused today, and would be admitted.
    pub newly_allowed: Vec<ObjectRef>,
    /// The top owners that run, but are refused even without the change, so that its effect on them is not known.
    pub refused_already: Vec<ObjectRef>,
    /// Why policies and webhooks do nothing after the change: its own, and the cluster's.
    pub inert: Vec<Finding>,
    /// How many requests were compared.
    pub requests: usize,
    /// What could have refused, and was out of reach.
    pub doubts: Doubts,
    /// The Kubernetes release before and after.
    pub releases: Pair<Release>,
    /// Whether plugins ran in an order that no real server has.
    pub is_what_if: bool,
    /// What became of the change's own objects, if it has any.
    pub change: Option<Check>,
}

/// One workload or object that the change bears on.
#[derive(Debug, Default)]
pub struct Affected {
    /// The object at the top of its owners.
    pub owner: ObjectRef,
    /// The worst that happens to it.
    pub effect: Effect,
    /// The request that shows it.
    pub probe: ProbeKind,
    /// Who refuses, warns or changes, from the outside in.
    pub rule: String,
    /// The refusal, or the new warnings.
    pub messages: Vec<String>,
    /// The changes by others that led to a refusal.
    pub causes: Vec<String>,
    /// The fields that would be stored differently.
    pub fields: Vec<CreditedField>,
    /// Whether it wants no pod just now, being suspended or scaled to zero.
    pub is_idle: bool,
    /// How many of its requests are answered differently.
    pub requests: usize,
}

/// What a change does to one request, from the mildest to the worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    /// It is stored with other values.
    #[default]
    Changed,
    /// It draws a new warning.
    Warned,
    /// It was admitted, and is refused.
    Refused,
}

impl Impact {
    /// It fails if anything that runs is newly refused, or the change itself is.
    pub fn verdict(&self) -> Conclusion {
        Conclusion::new(self.count(Effect::Refused) > 0 || self.is_change_refused(), &self.doubts)
    }

    /// Whether one of the change's own objects is refused.
    pub fn is_change_refused(&self) -> bool {
        self.change.as_ref().is_some_and(|check| check.verdict() == Conclusion::Fail)
    }

    /// How many of those that run meet that effect.
    pub fn count(&self, effect: Effect) -> usize {
        self.affected.iter().filter(|affected| affected.effect == effect && !affected.is_idle).count()
    }
}

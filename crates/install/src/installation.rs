//! What an installer did, step by step.

use kadmit_api::Object;
use kadmit_scenario::Target;
use kadmit_server::{ApiRequest, Response, Server};
use kadmit_workloads::Rollout;
use std::{collections::BTreeSet, sync::Arc};

/// One run of an installer.
#[derive(Default)]
pub struct Installation {
    /// The name that it knows the release by, if it has such a thing.
    pub release_name: Option<String>,
    /// Whether the release was there already.
    pub is_upgrade: bool,
    /// What it did about each object, in order.
    pub steps: Vec<InstallStep>,
    /// The objects that have no part in this run, such as test hooks.
    pub skipped: Vec<Target>,
    /// Where the real installer would have given up.
    pub stop: Option<Stop>,
    /// What the installer would know, and kadmit does not.
    pub gaps: Vec<InstallGap>,
    /// Each resource and namespace in which it has looked for an object.
    pub looked_up: BTreeSet<(&'static str, String)>,
}

/// What an installer did about one object.
pub struct InstallStep {
    /// The object. Its verb is `create`, `update`, `delete`, or `unchanged` if nothing had to be sent.
    pub target: Target,
    /// What the object is to the release.
    pub role: ObjectRole,
    /// The object's index among the release's manifests.
    pub manifest: Option<usize>,
    /// The request that decided; none if the installer itself refused.
    pub request: Option<ApiRequest>,
    /// The answer to it.
    pub response: Response,
    /// Whether the installer found the object's kind.
    pub is_served: bool,
    /// The object as it was stored before.
    pub before: Option<Object>,
    /// The object as it was stored right afterwards.
    pub after: Option<Object>,
    /// Its pods, if it is a workload or a pod, and was admitted.
    pub rollout: Option<Rollout>,
    /// The installer's own warnings.
    pub warnings: Vec<String>,
    /// The webhooks that matched any of the step's requests, and were skipped.
    pub not_evaluated: Vec<String>,
    /// What the server did not model in any of them.
    pub notes: Vec<String>,
    /// A copy of the server as it was when the object or its pods were refused.
    pub server_at_refusal: Option<Arc<Server>>,
}

/// What an object is to a release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectRole {
    /// One of its objects.
    Release,
    /// A hook, which runs before or after those.
    Hook,
    /// It was in the release, and is no longer.
    Removed,
    /// The installer's own business, such as Helm's record of the release, or clearing a hook away.
    Own,
}

/// Where the real installer gives up.
#[derive(Clone, Debug)]
pub struct Stop {
    /// How many steps it has taken by then.
    pub steps: usize,
    /// When that is, such as "before it sends anything".
    pub moment: &'static str,
}

/// Something that decides an install, and that kadmit cannot see.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum InstallGap {
    /// The state has objects of this Helm release, but not Helm's record of it.
    NoHelmRecord(String),
    /// Helm's record in the Secret of this name cannot be read.
    UnreadableHelmRecord(String),
    /// The manifests take so much of the room in Helm's record that the chart's own files may not fit beside them.
    HelmRecordMayBeTooLarge,
    /// These Secrets are taken to exist already. If they do not, quota has no room for them.
    SecretsAssumed(Vec<String>),
}

impl InstallStep {
    /// Whether the object was refused, or its pods were.
    pub fn has_failed(&self) -> bool {
        !self.response.is_allowed() || self.rollout.as_ref().is_some_and(|rollout| rollout.refusal.is_some())
    }
}

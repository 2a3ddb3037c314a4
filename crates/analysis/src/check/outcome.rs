//! What became of a release, and the verdict that follows.

use super::options::CheckOptions;
use crate::{
    diagnosis::Diagnosis,
    lint::Finding,
    simulation::Simulation,
    unknown::{Conclusion, Doubts},
};
use kadmit_api::Object;
use kadmit_install::{Installer, ObjectRole};
use kadmit_scenario::{
    Target,
    read::{Place, Problem},
};
use kadmit_server::Response;
use kadmit_workloads::Rollout;
use serde::Serialize;
use std::sync::Arc;

/// What became of a release.
#[derive(Default)]
pub struct Check {
    /// Who installed it.
    pub installer: Installer,
    /// The name that the installer knows it by, if any.
    pub release_name: Option<String>,
    /// The objects, in the order in which they were sent.
    pub objects: Vec<Checked>,
    /// The objects that have no part in this install or upgrade, such as test hooks.
    pub skipped: Vec<Target>,
    /// When the real installer would have given up, such as "at the hook that fails".
    pub stop: Option<&'static str>,
    /// What the release needs of each quota.
    pub quotas: Vec<QuotaUse>,
    /// What could have refused, and was out of reach.
    pub doubts: Doubts,
    /// Assumptions that cannot change the verdict.
    pub notes: Vec<String>,
    /// Why policies and webhooks of the cluster do nothing. For those of the release, that is among their warnings.
    pub inert: Vec<Finding>,
    /// What reading the input has lost, such as the first of two equal keys.
    pub input_warnings: Vec<Problem>,
    /// Whether the release was there already.
    pub is_upgrade: bool,
    /// Whether the server held a cluster's state.
    pub has_state: bool,
    /// Whether plugins ran in an order that no real server has.
    pub is_what_if: bool,
    /// As in [`CheckOptions`].
    pub strict: bool,
    /// As in [`CheckOptions`].
    pub fails_on_warnings: bool,
    /// As in [`CheckOptions`].
    pub shows_blame: bool,
    /// The Kubernetes release.
    pub release: kadmit_api::Release,
}

/// What became of one object.
pub struct Checked {
    /// The object. Its verb is `create`, `update`, `delete` or `unchanged`.
    pub target: Target,
    /// What it is to the release.
    pub role: ObjectRole,
    /// Where it was written; none for an object that is not in the manifests.
    pub place: Option<Place>,
    /// The chart's file that it was rendered from.
    pub template: Option<Arc<str>>,
    /// The server's answer, or the installer's own refusal.
    pub response: Response,
    /// Whether the installer found its kind.
    pub is_served: bool,
    /// Whether [`CheckOptions::explained`] names it.
    pub is_explained: bool,
    /// Whether the real installer would have come this far.
    pub is_reached: bool,
    /// The warnings of the server, the installer and the rollout.
    pub warnings: Vec<String>,
    /// The object as it was stored before.
    pub before: Option<Object>,
    /// Its pods, if it is a workload and was admitted.
    pub rollout: Option<Rollout>,
    /// Why it was refused, or is short of pods.
    pub diagnosis: Option<Diagnosis>,
    /// Why its next pod would be refused, if it is a workload that keeps the pods that it has.
    pub next_pod: Option<Diagnosis>,
}

/// What a release needs of one ResourceQuota.
#[derive(Clone, Debug, Serialize)]
pub struct QuotaUse {
    /// The quota's namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// Each resource whose use the release changes.
    pub resources: Vec<Demand>,
}

/// What a release needs of one resource.
#[derive(Clone, Debug, Serialize)]
pub struct Demand {
    /// Such as `limits.memory`.
    pub resource: String,
    /// How much more will be in use; negative for an upgrade that needs less.
    pub need: String,
    /// How much was free before.
    pub headroom: String,
    /// The quota's limit.
    pub hard: String,
    /// Whether the need is within the headroom.
    pub fits: bool,
}

impl Check {
    pub(super) fn new(simulation: &Simulation, options: &CheckOptions) -> Self {
        let server = &simulation.server;
        Self {
            installer: options.installer,
            notes: simulation.notes.clone(),
            has_state: simulation.has_state,
            is_what_if: server.chain().is_what_if(),
            strict: options.strict,
            fails_on_warnings: options.fails_on_warnings,
            shows_blame: options.shows_blame,
            release: server.release(),
            ..Self::default()
        }
    }

    /// The verdict.
    pub fn verdict(&self) -> Conclusion {
        let is_refused = self.objects.iter().any(|object| object.certain_refusal().is_some());
        Conclusion::new(is_refused || self.fails_for_strictness() || self.fails_for_warnings(), &self.doubts)
    }

    /// Whether `--strict` fails it.
    pub fn fails_for_strictness(&self) -> bool {
        self.strict && !(self.notes.is_empty() && self.doubts.unknowns.is_empty())
    }

    /// Whether `--fail-on-warnings` fails it.
    pub fn fails_for_warnings(&self) -> bool {
        self.fails_on_warnings && (!self.input_warnings.is_empty() || self.objects.iter().any(Checked::has_warnings))
    }

    /// The admitted workloads.
    pub fn workloads(&self) -> impl Iterator<Item = (&Checked, &Rollout)> {
        self.objects.iter().filter_map(|object| Some((object, object.rollout.as_ref()?)))
    }
}

impl Checked {
    /// Its refusal, unless that may only be for want of something that the state does not have.
    pub fn certain_refusal(&self) -> Option<&Diagnosis> {
        self.diagnosis.as_ref().filter(|diagnosis| !diagnosis.is_in_doubt)
    }

    /// Whether there is anything to warn of.
    pub fn has_warnings(&self) -> bool {
        !self.warnings.is_empty() || self.next_pod.is_some()
    }

    /// Whether it is one of the release's objects or hooks, as it was written.
    pub fn is_written(&self) -> bool {
        matches!(self.role, ObjectRole::Release | ObjectRole::Hook)
    }
}

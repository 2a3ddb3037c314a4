//! Will this release be admitted, and will its pods? The objects go to a server in Helm's order, each seeing those before
//! it, and each workload is expanded as its controller would do it.

mod assumptions;
mod fault;
mod input;
mod install;
mod plan;
mod quota;
mod upgrade;

pub use fault::{Fault, Further};
pub use input::Input;
pub use quota::{Demand, QuotaUse};

use kadmit_admission::Reply;
use kadmit_api::Release;
use kadmit_scenario::{
    Overrides, ServerSpec, Stubs, Target, Webhooks,
    read::{Node, Place, Problem},
};
use kadmit_server::{Response, Server};
use kadmit_workloads::Rollout;
use std::sync::Arc;

/// How a release is checked.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The namespace of the objects that name none; `default` if it is empty.
    pub namespace: String,
    /// Whether that namespace is created if it is missing, as by `helm install --create-namespace`.
    pub creates_namespace: bool,
    /// Whether the server holds a cluster's state. If not, the namespaces that the release uses are taken to exist.
    pub has_state: bool,
    /// Whether every response has a trace.
    pub traced: bool,
    /// The objects whose traces are to be shown, as `KIND/NAME`.
    pub explained: Vec<String>,
    /// Whether a note, or a webhook that was not evaluated, fails the check.
    pub strict: bool,
}

/// What became of a release.
#[derive(Default)]
pub struct Check {
    /// The objects, in the order in which they were sent.
    pub objects: Vec<Checked>,
    /// The Helm hooks that have no part in this install or upgrade.
    pub skipped: Vec<Target>,
    /// What the release needs of each quota.
    pub quotas: Vec<QuotaUse>,
    /// The webhooks that matched and were passed over.
    pub not_evaluated: Vec<String>,
    /// What was assumed or not modelled.
    pub notes: Vec<String>,
    /// Whether the release was there already.
    pub is_upgrade: bool,
    /// Whether plugins ran in an order that no real server has.
    pub is_what_if: bool,
    /// As in [`Options`].
    pub strict: bool,
    /// The Kubernetes release.
    pub release: Release,
}

/// What became of one object.
pub struct Checked {
    /// The object. Its verb is `create` or `update`.
    pub target: Target,
    /// Where it was written.
    pub place: Place,
    /// The server's answer.
    pub response: Response,
    /// Whether the server has its kind at all.
    pub is_served: bool,
    /// Whether [`Options::explained`] names it.
    pub is_explained: bool,
    /// Its pods, if it is a workload and was admitted.
    pub rollout: Option<Rollout>,
    /// Why it was refused, or is short of pods.
    pub fault: Option<Fault>,
}

/// Starts a server that passes over each webhook for which there is neither a stub nor a live server.
pub fn start(overrides: &Overrides, stubs: &Stubs) -> Result<Server, Problem> {
    let spec = ServerSpec::default();
    let server = spec.config(overrides).and_then(|mut config| {
        config.webhooks =
            Arc::new(Webhooks { stubs: stubs.clone(), live: overrides.live.clone(), otherwise: Reply::NotEvaluated });
        Ok(Server::start(config)?)
    });
    server.map_err(|error| spec.problem(error, overrides))
}

/// Installs the objects on that server, or upgrades those that it has, and goes on after each refusal.
pub fn run(server: &Server, objects: &[Node], options: &Options) -> Check {
    // A hook that is never sent may hold a value that another object repeats.
    for object in objects {
        server.secrets().learn_object(&object.value);
    }
    install::run(server, objects, options)
}

impl Check {
    /// Whether every object is admitted and every workload has its pods.
    pub fn passed(&self) -> bool {
        self.objects.iter().all(|object| object.fault.is_none()) && !self.fails_for_notes()
    }

    /// Whether strictness fails it.
    pub fn fails_for_notes(&self) -> bool {
        self.strict && !(self.notes.is_empty() && self.not_evaluated.is_empty())
    }

    /// The admitted workloads.
    pub fn workloads(&self) -> impl Iterator<Item = (&Checked, &Rollout)> {
        self.objects.iter().filter_map(|object| Some((object, object.rollout.as_ref()?)))
    }
}

impl Checked {
    /// The server's warnings about the object, and then those about its rollout. Of its pods' warnings, which only a
    /// controller's log would show, there are none here.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.response.warnings.iter().chain(self.rollout.iter().flat_map(|it| &it.warnings)).map(String::as_str)
    }
}

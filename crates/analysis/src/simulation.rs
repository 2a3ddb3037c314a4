//! A server that stands for a real cluster: it has the cluster's release, flags and objects, and knows which of them
//! the state does not tell.

mod calls;
mod gaps;
mod needs;

pub(crate) use needs::Needs;

use calls::Calls;
use kadmit_admission::{Reply, WebhookTransport};
use kadmit_scenario::{Description, Overrides, ServerSpec, State, Stubs, Webhooks, read::Problem, webhook_names};
use kadmit_server::{Loaded, Server};
use std::sync::Arc;

/// What is known of a cluster.
#[derive(Default)]
pub struct ClusterInput {
    /// Its objects.
    pub state: State,
    /// The replies that stand in for its webhooks.
    pub stubs: Stubs,
    /// The way to its own webhooks, for those that have no stub and no live server.
    pub own_webhooks: Option<Arc<dyn WebhookTransport>>,
}

/// The server, with what it was made from.
pub struct Simulation {
    /// It skips each webhook that there is no way to ask.
    pub server: Server,
    pub(crate) has_state: bool,
    /// Assumptions that cannot change a verdict.
    pub(crate) notes: Vec<String>,
    description: Option<Description>,
    /// Whether the user has named a release, and not left it to the dump.
    has_own_release: bool,
    loaded: Loaded,
    /// The revision of the server before the state was loaded.
    bootstrap_revision: u64,
    calls: Arc<Calls>,
}

impl Simulation {
    /// The command line wins over what a dump says of its server. `tick` is called for each object that is loaded.
    pub fn start(cluster: &ClusterInput, overrides: &Overrides, tick: &dyn Fn()) -> Result<Self, Problem> {
        Self::start_as(&ServerSpec::default(), cluster, overrides, tick)
    }

    /// The same, on the server that a scenario describes.
    pub fn start_as(
        spec: &ServerSpec,
        cluster: &ClusterInput,
        overrides: &Overrides,
        tick: &dyn Fn(),
    ) -> Result<Self, Problem> {
        let has_own_release = overrides.release.is_some();
        let mut overrides = overrides.on_top_of(&cluster.state);
        // Roles and bindings would mean nothing without the RBAC authorizer.
        if cluster.state.description().is_none() && cluster.state.has_rbac() {
            overrides.flags.insert(0, vec!["--authorization-mode=Node,RBAC".to_owned()]);
        }
        let given =
            Webhooks { stubs: cluster.stubs.clone(), live: overrides.live.clone(), otherwise: Reply::NotEvaluated };
        let calls = Arc::new(Calls::new(given, cluster.own_webhooks.clone()));

        let started = spec.config(&overrides).and_then(|mut config| {
            config.flags.retain_relevant();
            config.webhooks = calls.clone();
            Ok(Server::start(config)?)
        });
        let server = started.map_err(|error| spec.problem(error, &overrides))?;
        let bootstrap_revision = server.store().revision();
        let loaded = cluster.state.load_showing(&server, tick)?;

        let mut notes = server.notes().to_vec();
        notes.extend(loaded.notes());
        notes.extend(cluster.stubs.strays(&webhook_names(&server)).iter().map(Problem::to_string));
        Ok(Self {
            server,
            has_state: !cluster.state.is_empty(),
            notes,
            description: cluster.state.description().cloned(),
            has_own_release,
            loaded,
            bootstrap_revision,
            calls,
        })
    }

    /// An independent copy.
    #[must_use]
    pub fn fork(&self) -> Self {
        Self {
            server: self.server.fork(),
            notes: self.notes.clone(),
            description: self.description.clone(),
            loaded: self.loaded.clone(),
            calls: self.calls.clone(),
            ..*self
        }
    }

    /// Whether a stored object is the state's, and not one that every server starts with.
    pub(crate) fn has_loaded(&self, resource: &str, namespace: &str, name: &str) -> bool {
        self.server.store().revision_of(resource, namespace, name) > Some(self.bootstrap_revision)
    }

    /// Each webhook whose call has failed so far, with the error.
    pub(crate) fn failed_calls(&self) -> Vec<(String, String)> {
        self.calls.failures()
    }
}

//! One simulated control plane.

use crate::{Catalog, authorizer::Authorizer, issuer::Issuer};
use kadmit_admission::{Chain, Mutator, Undo, WebhookTransport, flags::Flags};
use kadmit_api::{Features, Object, Time};
use kadmit_registry::Settings;
use kadmit_secrets::Secrets;
use kadmit_store::{Store, WritableStore};
use parking_lot::{Mutex, RwLock};
use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

/// A kube-apiserver with its store. Requests may come from many threads at once.
pub struct Server {
    pub(crate) fixed: Arc<Fixed>,
    pub(crate) chain: Chain,
    pub(crate) catalog: RwLock<Arc<Catalog>>,
    pub(crate) store: WritableStore,
    pub(crate) static_objects: Arc<StaticObjects>,
    pub(crate) webhooks: Arc<dyn WebhookTransport>,
    /// None for the machine's own clock.
    pub(crate) clock: Option<Mutex<Time>>,
    pub(crate) random: Mutex<fastrand::Rng>,
    /// Whether it holds objects that it did not validate itself.
    pub(crate) has_state: AtomicBool,
}

/// The objects of all static manifests, by resource and then by name.
pub(crate) type StaticObjects = BTreeMap<&'static str, Vec<Object>>;

/// What start-up decided, which forks share.
pub(crate) struct Fixed {
    pub(crate) features: Features,
    pub(crate) flags: Flags,
    pub(crate) settings: Settings,
    pub(crate) authorizer: Authorizer,
    pub(crate) issuer: Issuer,
    pub(crate) notes: Vec<String>,
    pub(crate) secrets: Secrets,
    pub(crate) has_controllers: bool,
}

impl Server {
    /// An independent copy, with the same clock and seed. Objects are shared until one side changes them.
    pub fn fork(&self) -> Self {
        Self {
            fixed: self.fixed.clone(),
            chain: self.chain.fork(),
            catalog: RwLock::new(self.catalog()),
            store: self.store.fork(),
            static_objects: self.static_objects.clone(),
            webhooks: self.webhooks.clone(),
            clock: self.clock.as_ref().map(|clock| Mutex::new(*clock.lock())),
            random: Mutex::new(self.random.lock().clone()),
            has_state: self.has_state.load(Ordering::Relaxed).into(),
        }
    }

    /// A fork whose mutating phase has just these turns, after each of which `undo` may take changes back.
    pub fn fork_with_turns(&self, turns: &[Mutator], undo: Option<Arc<dyn Undo>>) -> Self {
        let fork = self.fork();
        Self { chain: fork.chain.with_turns(turns, undo), ..fork }
    }

    /// Moves the virtual clock on.
    pub fn advance(&self, by: Duration) {
        if let Some(mut now) = self.clock.as_ref().map(Mutex::lock) {
            *now = *now + by;
        }
    }

    /// The Kubernetes release that it simulates.
    pub fn release(&self) -> kadmit_api::Release {
        self.fixed.features.release()
    }

    /// The plugins.
    pub fn chain(&self) -> &Chain {
        &self.chain
    }

    /// The flags that it was started with.
    pub fn flags(&self) -> &Flags {
        &self.fixed.flags
    }

    /// What kadmit does not model of its flags and configuration.
    pub fn notes(&self) -> &[String] {
        &self.fixed.notes
    }

    /// The values that it has seen in Secrets, for whoever shows its answers.
    pub fn secrets(&self) -> &Secrets {
        &self.fixed.secrets
    }

    /// The `iss` of its service account tokens.
    pub fn token_issuer(&self) -> &str {
        &self.fixed.issuer.name
    }

    /// The JSON Web Key Set that verifies its service account tokens, as `/openid/v1/jwks` serves it.
    pub fn token_keys(&self) -> serde_json::Value {
        self.fixed.issuer.keys.key_set()
    }

    /// What it serves just now.
    pub fn catalog(&self) -> Arc<Catalog> {
        self.catalog.read().clone()
    }

    /// The objects, for reading and watching.
    pub fn store(&self) -> &Store {
        &self.store
    }
}

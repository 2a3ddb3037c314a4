//! Turns flags and configuration into a running server, or into kube-apiserver's own refusal to start.
//!
//! Upstream: `cmd/kube-apiserver/app/server.go`.

mod apis;
mod bootstrap;
mod chain;
mod flow_control;
mod gates;
mod roles;
mod service_cidr;
mod static_manifests;

pub use chain::registrations;
pub use static_manifests::StaticManifest;

use crate::{
    Server,
    authorizer::Authorizer,
    issuer::{Issuer, TokenKeys},
    server::Fixed,
};
use kadmit_admission::{Constraint, Plugin, Setup, StartupError, Unreachable, WebhookTransport, flags::Flags};
use kadmit_api::{Release, Time, go};
use kadmit_registry::Settings;
use kadmit_secrets::Secrets;
use kadmit_store::WritableStore;
use parking_lot::{Mutex, RwLock};
use serde_json::Value;
use std::{collections::BTreeMap, sync::Arc};

/// 2026-01-01T00:00:00Z, where the virtual clock starts.
const START: i64 = 1_767_225_600;

/// All that a server is started with.
#[derive(Clone)]
pub struct Config {
    /// The Kubernetes release.
    pub release: Release,
    /// kube-apiserver's flags.
    pub flags: Flags,
    /// The `AdmissionConfiguration`, with each plugin's configuration inline.
    pub admission_config: Option<Value>,
    /// What each `staticManifestsDir` of that configuration holds, by its path.
    pub static_manifests: BTreeMap<String, Vec<StaticManifest>>,
    /// Where plugins are to run, if not in their usual places.
    pub constraints: Vec<Constraint>,
    /// The caller's own plugins.
    pub plugins: Vec<Arc<dyn Plugin>>,
    /// The way to webhooks.
    pub webhooks: Arc<dyn WebhookTransport>,
    /// Whether to use the machine's clock and random uids, and so give up repeatable output.
    pub real_time: bool,
    /// Who is told of the values of Secrets.
    pub secrets: Secrets,
    /// Whether the controllers of kube-controller-manager that admission depends on run too. Under envtest none does.
    pub has_controllers: bool,
    /// What signs and verifies the tokens of service accounts, in place of the built-in key, which is public.
    pub token_keys: Option<Arc<dyn TokenKeys>>,
    /// The port that the Service `kubernetes` leads to.
    pub secure_port: u16,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            release: Release::default(),
            flags: Flags::default(),
            admission_config: None,
            static_manifests: BTreeMap::new(),
            constraints: Vec::new(),
            plugins: Vec::new(),
            webhooks: Arc::new(Unreachable),
            real_time: false,
            secrets: Secrets::default(),
            has_controllers: true,
            token_keys: None,
            secure_port: 6443,
        }
    }
}

impl Server {
    /// Starts a fresh server.
    pub fn start(config: Config) -> Result<Self, StartupError> {
        let settings = settings(&config.flags)?;
        let (features, gates) = config.flags.features(config.release)?;
        let issuer = Issuer::new(&config.flags, config.token_keys.clone())?;
        check_together(&config)?;

        let mut notes = Vec::new();
        let ignored = config.flags.ignored();
        if !ignored.is_empty() {
            notes.push(format!("ignored, having no part in what kadmit models: {}", ignored.join(", ")));
        }
        let unmodelled: Vec<String> = gates.into_iter().filter(|gate| !gates::is_modelled(gate)).collect();
        if !unmodelled.is_empty() {
            notes.push(format!("these feature gates change nothing in kadmit: {}", unmodelled.join(", ")));
        }

        let catalog = apis::served(&config.flags, &features)?;
        let chain = chain::start(&config, &features, &mut notes)?;
        let authorizer = Authorizer::new(&config.flags, &mut notes);
        let mut server = Self {
            fixed: Arc::new(Fixed {
                features,
                flags: config.flags.clone(),
                settings,
                authorizer,
                issuer,
                notes,
                secrets: config.secrets.clone(),
                has_controllers: config.has_controllers,
            }),
            chain,
            catalog: RwLock::new(Arc::new(catalog)),
            store: WritableStore::default(),
            webhooks: config.webhooks.clone(),
            static_objects: Arc::default(),
            clock: if config.real_time { None } else { Some(Mutex::new(Time::from_unix(START))) },
            random: Mutex::new(if config.real_time { fastrand::Rng::new() } else { fastrand::Rng::with_seed(0) }),
            has_state: false.into(),
        };
        server.static_objects = Arc::new(static_manifests::load(&server, &config)?);
        bootstrap::populate(&server, config.secure_port);
        Ok(server)
    }
}

impl Server {
    /// A fork in which a built-in plugin has no entry in the admission configuration; none if it cannot do without.
    pub fn fork_without_configuration(&self, plugin: &str) -> Option<Self> {
        let (registration, _) = registrations(self.release()).find(|(registration, _)| registration.name == plugin)?;
        let setup = Setup { features: &self.fixed.features, configuration: None, flags: &self.fixed.flags.to_map() };
        let unconfigured = (registration.start)(&setup).ok()?;
        let fork = self.fork();
        Some(Self { chain: fork.chain.with_plugin(&unconfigured), ..fork })
    }
}

/// The server reports the mistakes in these flags in one message.
fn check_together(config: &Config) -> Result<(), StartupError> {
    let (of_plugins, hints) = chain::mistakes(config);
    let mistakes =
        [Authorizer::mistakes(&config.flags), of_plugins, apis::mistakes(&config.flags, config.release)].concat();
    if mistakes.is_empty() {
        return Ok(());
    }
    Err(StartupError::in_flags(go::aggregate(mistakes)).with_hints(hints))
}

fn settings(flags: &Flags) -> Result<Settings, StartupError> {
    flags.integer("default-not-ready-toleration-seconds")?;
    flags.integer("default-unreachable-toleration-seconds")?;
    let ip_ranges = match flags.last("service-cluster-ip-range") {
        Some(ranges) => ranges.split(',').map(String::from).collect(),
        None => Vec::new(),
    };
    Ok(Settings {
        allow_privileged: flags.switch("allow-privileged")?.unwrap_or(true),
        service_cluster_ip_ranges: ip_ranges,
        service_node_ports: flags.ports("service-node-port-range")?.unwrap_or(30000..=32767),
    })
}

//! Describes a server before it starts.

use crate::{
    constraint::Constraint,
    error::Error,
    plugin::{Plugin, PluginAdapter},
    server::Server,
    webhook::{Closures, WebhookReply},
};
use kadmit_scenario::{Overrides, ServerSpec, StartError};
use serde_json::Value;
use std::sync::Arc;

/// A server's version, flags, plugins and webhooks.
///
/// ```
/// use kadmit::{Phase, Server};
///
/// let server = Server::builder().version("1.31").flag("--disable-admission-plugins=Priority").start()?;
/// assert!(!server.chain(Phase::Mutating).contains(&"Priority"));
/// # Ok::<(), kadmit::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Builder {
    version: Option<String>,
    flags: Vec<String>,
    admission_config: Option<Value>,
    constraints: Vec<kadmit_admission::Constraint>,
    plugins: Vec<Arc<dyn kadmit_admission::Plugin>>,
    webhooks: Closures,
}

impl Server {
    /// Begins the description of a server.
    pub fn builder() -> Builder {
        Builder::default()
    }
}

impl Builder {
    /// Simulates that Kubernetes release, such as `1.31`, and not the newest.
    pub fn version(self, version: impl Into<String>) -> Self {
        Self { version: Some(version.into()), ..self }
    }

    /// Adds one of kube-apiserver's flags, such as `--enable-admission-plugins=AlwaysPullImages`.
    pub fn flag(self, flag: impl Into<String>) -> Self {
        self.flags([flag])
    }

    /// Adds several.
    pub fn flags(mut self, flags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.flags.extend(flags.into_iter().map(Into::into));
        self
    }

    /// Gives it an `AdmissionConfiguration`, with each plugin's configuration inline.
    pub fn admission_config(self, config: Value) -> Self {
        Self { admission_config: Some(config), ..self }
    }

    /// Adds your own plugin. Without a [constraint](Self::constraint) it runs after the built-in plugins and before
    /// policies and webhooks, where upstream asks that new ones go.
    pub fn plugin(mut self, plugin: impl Plugin + 'static) -> Self {
        self.plugins.push(Arc::new(PluginAdapter::new(Arc::new(plugin))));
        self
    }

    /// Moves a plugin, yours or built in, before or after others.
    pub fn constraint(mut self, constraint: Constraint) -> Self {
        self.constraints.push(constraint.into_inner());
        self
    }

    /// Lets a closure answer for the webhook of that name. It is given the AdmissionReview's `request`. The webhook
    /// still needs its configuration object, and one without a closure is unreachable.
    pub fn webhook(
        mut self,
        name: impl Into<String>,
        answer: impl Fn(&Value) -> WebhookReply + Send + Sync + 'static,
    ) -> Self {
        self.webhooks.0.insert(name.into(), Arc::new(answer));
        self
    }

    /// Starts a fresh server, with a virtual clock and seeded names.
    pub fn start(self) -> Result<Server, Error> {
        Server::start(self.config()?)
    }

    #[cfg(feature = "serve")]
    pub(crate) fn has_own_code(&self) -> bool {
        !self.plugins.is_empty() || !self.webhooks.0.is_empty()
    }

    pub(crate) fn config(self) -> Result<kadmit_server::Config, Error> {
        let release = self.version.map(|version| version.parse()).transpose().map_err(Error::Input)?;
        let overrides =
            Overrides { release, flags: vec![self.flags], constraints: Some(self.constraints), ..Overrides::default() };
        let mut config = ServerSpec::default().config(&overrides).map_err(|error| match error {
            StartError::Input(problem) => Error::input(problem),
            StartError::Refused(refusal) => Error::Startup(refusal.message),
        })?;
        config.admission_config = self.admission_config.or(config.admission_config);
        config.plugins = self.plugins;
        config.webhooks = Arc::new(self.webhooks);
        Ok(config)
    }
}

//! A running server.

use crate::{api_request::ApiRequest, error::Error, plugin::Phase, response::Response};
use kadmit_admission::Cluster;
use kadmit_scenario::read::{self, Source};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use std::{fmt, sync::Arc, time::Duration};

/// A kube-apiserver with its store. Many threads may send it requests at once.
///
/// ```
/// use kadmit::Server;
/// use serde_json::Value;
///
/// let server = Server::builder().start()?;
/// server.create_all("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")?;
///
/// // The controllers that admission depends on have run.
/// let account: Option<Value> = server.get("serviceaccounts", "shop", "default")?;
/// assert!(account.is_some());
/// # Ok::<(), kadmit::Error>(())
/// ```
pub struct Server(pub(crate) Arc<kadmit_server::Server>);

impl Server {
    pub(crate) fn start(config: kadmit_server::Config) -> Result<Self, Error> {
        match kadmit_server::Server::start(config) {
            Ok(server) => Ok(Self(Arc::new(server))),
            Err(refusal) => Err(Error::Startup(refusal.message)),
        }
    }

    /// Answers a request, with a [trace](Response::trace) of every stage.
    pub fn handle(&self, request: ApiRequest) -> Response {
        Response::from_inner(self.0.handle(request.0.traced(true)))
    }

    /// Answers a request without a trace, which is several times quicker.
    pub fn handle_untraced(&self, request: ApiRequest) -> Response {
        Response::from_inner(self.0.handle(request.0.traced(false)))
    }

    /// Creates an object through the chain, and gives it as it was stored. It may be a `Value`, or any type that
    /// serializes with its `apiVersion` and `kind`. For its warnings and notes too, use [`Self::handle`].
    pub fn create(&self, object: &impl Serialize) -> Result<Value, Error> {
        let request = ApiRequest::create(serde_json::to_value(object).map_err(Error::input)?);
        self.handle_untraced(request).into_result().map(Arc::unwrap_or_clone).map_err(Error::Refused)
    }

    /// Creates every object of a manifest in YAML or JSON, in order, and stops at the first that is refused.
    pub fn create_all(&self, manifest: &str) -> Result<(), Error> {
        kadmit_server::with_stack(|| {
            for object in read::objects(&Source::new("manifest", manifest)).map_err(Error::input)? {
                self.create(&object.map_err(Error::input)?.value)?;
            }
            Ok(())
        })
    }

    /// A stored object, if there is one. `resource` is a plural with its group, such as `pods` or `deployments.apps`,
    /// and one that is not served is an error. The namespace of a cluster-scoped object is empty.
    pub fn get<T: DeserializeOwned>(&self, resource: &str, namespace: &str, name: &str) -> Result<Option<T>, Error> {
        self.expect_served(resource)?;
        let Some(object) = self.0.get(resource, namespace, name) else { return Ok(None) };
        T::deserialize(&*object).map(Some).map_err(Error::input)
    }

    /// The stored objects of a namespace, or of all if it is empty, sorted by namespace and name.
    pub fn list<T: DeserializeOwned>(&self, resource: &str, namespace: &str) -> Result<Vec<T>, Error> {
        self.expect_served(resource)?;
        self.0.list(resource, namespace).iter().map(|object| T::deserialize(&**object).map_err(Error::input)).collect()
    }

    /// The plugins that run in a phase, in order.
    pub fn chain(&self, phase: Phase) -> Vec<&str> {
        self.0.chain().names(phase.into_inner())
    }

    /// What kadmit does not model of its flags and configuration.
    pub fn notes(&self) -> &[String] {
        self.0.notes()
    }

    /// An independent copy, with the same objects, clock and seed. It is cheap.
    #[must_use]
    pub fn fork(&self) -> Self {
        Self(Arc::new(self.0.fork()))
    }

    /// Moves the virtual clock on.
    pub fn advance(&self, by: Duration) {
        self.0.advance(by);
    }

    /// A misspelt resource would look empty, and a test that nothing was stored would pass.
    fn expect_served(&self, resource: &str) -> Result<(), Error> {
        if self.0.catalog().preferred(resource).is_some() {
            return Ok(());
        }
        let hint = "write its plural with its group, such as `pods` or `deployments.apps`";
        Err(Error::Input(format!("the server has no resource {resource:?}: {hint}")))
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("version", &format_args!("{}", self.0.release())).finish_non_exhaustive()
    }
}

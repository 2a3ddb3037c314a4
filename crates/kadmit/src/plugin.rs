//! Your own admission plugin, and what it sees.

use crate::{status::Status, user::User};
use kadmit_admission as inner;
use serde::Serialize;
use serde_json::Value;
use std::{fmt, sync::Arc};

/// A rule that every write passes through.
///
/// ```
/// use kadmit::{Cluster, Operation, Phase, Plugin, Request, Server, Verdict};
///
/// /// Allows one ConfigMap in each namespace.
/// struct OneConfigMap;
///
/// impl Plugin for OneConfigMap {
///     fn name(&self) -> &str {
///         "OneConfigMap"
///     }
///
///     fn phases(&self) -> &[Phase] {
///         &[Phase::Validating]
///     }
///
///     fn validate(&self, request: &Request, cluster: &dyn Cluster) -> Verdict {
///         let creates_config_map = request.operation == Operation::Create && request.resource() == "configmaps";
///         if creates_config_map && !cluster.list("configmaps", &request.namespace).is_empty() {
///             return Err(request.forbidden("its namespace has one already"));
///         }
///         Ok(())
///     }
/// }
///
/// let server = Server::builder().plugin(OneConfigMap).start()?;
/// server.create_all("{apiVersion: v1, kind: ConfigMap, metadata: {name: first}}")?;
/// assert!(server.create_all("{apiVersion: v1, kind: ConfigMap, metadata: {name: second}}").is_err());
/// # Ok::<(), kadmit::Error>(())
/// ```
pub trait Plugin: Send + Sync {
    /// The name that flags, constraints and traces use.
    fn name(&self) -> &str;

    /// The phases in which it is called.
    fn phases(&self) -> &[Phase];

    /// Changes or refuses the request. It can be called a second time, after webhooks have changed the object.
    fn mutate(&self, _request: &mut Request, _cluster: &dyn Cluster) -> Verdict {
        Ok(())
    }

    /// Refuses the request, or lets it be.
    fn validate(&self, _request: &Request, _cluster: &dyn Cluster) -> Verdict {
        Ok(())
    }

    /// A copy for a forked server, if the plugin has state that the two must not share.
    fn fork(&self) -> Option<Arc<dyn Plugin>> {
        None
    }
}

/// A plugin's answer: go on, or refuse the request with this status.
pub type Verdict = Result<(), Status>;

/// The two halves of the chain.
///
/// ```
/// use kadmit::{Phase, Server};
///
/// let server = Server::builder().start()?;
/// assert_eq!(server.chain(Phase::Validating).last(), Some(&"ResourceQuota"));
/// # Ok::<(), kadmit::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Phase {
    /// Before validation, when the object may be changed.
    Mutating,
    /// After validation, when it may only be refused.
    Validating,
}

/// What a request does. A patch is an update, and so is an apply, unless it creates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
#[non_exhaustive]
pub enum Operation {
    /// It has a new object.
    Create,
    /// It has a new object and an old one.
    Update,
    /// It has only an old object.
    Delete,
    /// Its object is the options of `exec`, `attach` or `portforward`.
    Connect,
}

/// The server, as a plugin sees it. The example of [`Plugin`] uses it.
///
/// A `resource` is a plural with its group, such as `pods` or `priorityclasses.scheduling.k8s.io`. The namespace of a
/// cluster-scoped object is empty.
pub trait Cluster: Sync {
    /// A stored object.
    fn get(&self, resource: &str, namespace: &str, name: &str) -> Option<Arc<Value>>;

    /// The stored objects of a namespace, or of all if it is empty, sorted by namespace and name.
    fn list(&self, resource: &str, namespace: &str) -> Vec<Arc<Value>>;
}

/// One request on its way through the chain. A plugin changes it only through [`Self::object_mut`].
///
/// ```
/// use kadmit::{Cluster, Phase, Plugin, Request, Server, Verdict};
/// use serde_json::json;
///
/// struct NameTheSender;
///
/// impl Plugin for NameTheSender {
///     # fn name(&self) -> &str { "NameTheSender" }
///     # fn phases(&self) -> &[Phase] { &[Phase::Mutating] }
///     fn mutate(&self, request: &mut Request, _: &dyn Cluster) -> Verdict {
///         let sender = request.user.username.clone();
///         if let Some(object) = request.object_mut() {
///             object["metadata"]["annotations"]["example.com/sender"] = sender.into();
///         }
///         Ok(())
///     }
/// }
///
/// let server = Server::builder().plugin(NameTheSender).start()?;
/// let map = server.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}))?;
/// assert_eq!(map["metadata"]["annotations"]["example.com/sender"], "kubernetes-admin");
/// # Ok::<(), kadmit::Error>(())
/// ```
#[non_exhaustive]
pub struct Request<'a> {
    /// What it does.
    pub operation: Operation,
    /// The namespace in the URL. A Namespace is its own; other cluster-scoped objects have none.
    pub namespace: String,
    /// The object's name, which is empty until one is generated.
    pub name: String,
    /// Who sent it.
    pub user: &'a User,
    /// Whether nothing will be stored.
    pub dry_run: bool,
    object: Option<Arc<Value>>,
    inner: &'a inner::Request<'a>,
}

impl<'a> Request<'a> {
    /// The resource with its group, such as `pods` or `deployments.apps`.
    pub fn resource(&self) -> &str {
        self.inner.resource()
    }

    /// The subresource, such as `status`; empty for the object itself.
    pub fn subresource(&self) -> &str {
        self.inner.subresource()
    }

    /// The object as it now stands. A delete has none.
    pub fn object(&self) -> Option<&Value> {
        self.object.as_deref()
    }

    /// The object, to change it.
    pub fn object_mut(&mut self) -> Option<&mut Value> {
        self.object.as_mut().map(Arc::make_mut)
    }

    /// The stored object that an update or a delete is about.
    pub fn old_object(&self) -> Option<&Value> {
        self.inner.old_object()
    }

    /// Whether this is the second round of the mutating chain.
    pub fn is_reinvocation(&self) -> bool {
        self.inner.is_reinvocation()
    }

    /// The usual refusal: `pods "web" is forbidden: WHY`.
    pub fn forbidden(&self, why: impl fmt::Display) -> Status {
        Status::from_inner(self.inner.forbidden(why))
    }

    /// Sends the client a warning.
    pub fn warn(&self, warning: impl Into<String>) {
        self.inner.warn(warning);
    }

    /// Adds an annotation to the request's audit event.
    pub fn annotate(&self, key: impl Into<String>, value: impl Into<String>) {
        self.inner.annotate(key, value);
    }

    /// Tells the trace why the plugin acts as it does, or where a value came from. It is printed only if a trace is
    /// wanted, so pass `format_args!`.
    pub fn because(&self, reason: impl fmt::Display) {
        self.inner.because(reason);
    }

    fn new(inner: &'a inner::Request<'a>, user: &'a User) -> Self {
        Self {
            operation: Operation::from_inner(inner.operation),
            namespace: inner.namespace.clone(),
            name: inner.name.clone(),
            user,
            dry_run: inner.dry_run,
            object: inner.object.clone(),
            inner,
        }
    }
}

/// A user's plugin, as the chain calls it.
pub(crate) struct PluginAdapter {
    plugin: Arc<dyn Plugin>,
    phases: Vec<inner::Phase>,
}

impl PluginAdapter {
    pub(crate) fn new(plugin: Arc<dyn Plugin>) -> Self {
        Self { phases: plugin.phases().iter().map(|phase| phase.into_inner()).collect(), plugin }
    }
}

impl inner::Plugin for PluginAdapter {
    fn name(&self) -> &str {
        self.plugin.name()
    }

    fn phases(&self) -> &[inner::Phase] {
        &self.phases
    }

    fn mutate(&self, request: &mut inner::Request, cluster: &dyn inner::Cluster) -> inner::Verdict {
        let user = User::from_inner(request.user.clone());
        let mut shown = Request::new(request, &user);
        let verdict = self.plugin.mutate(&mut shown, &ClusterAdapter(cluster));
        if let Some(object) = shown.object {
            request.replace_object(object);
        }
        verdict.map_err(Status::into_inner)
    }

    fn validate(&self, request: &inner::Request, cluster: &dyn inner::Cluster) -> inner::Verdict {
        let user = User::from_inner(request.user.clone());
        self.plugin.validate(&Request::new(request, &user), &ClusterAdapter(cluster)).map_err(Status::into_inner)
    }

    fn fork(&self) -> Option<Arc<dyn inner::Plugin>> {
        Some(Arc::new(Self::new(self.plugin.fork()?)))
    }
}

struct ClusterAdapter<'a>(&'a dyn inner::Cluster);

impl Cluster for ClusterAdapter<'_> {
    fn get(&self, resource: &str, namespace: &str, name: &str) -> Option<Arc<Value>> {
        self.0.get(resource, namespace, name)
    }

    fn list(&self, resource: &str, namespace: &str) -> Vec<Arc<Value>> {
        self.0.list(resource, namespace)
    }
}

impl Phase {
    pub(crate) fn from_inner(phase: inner::Phase) -> Self {
        match phase {
            inner::Phase::Mutating => Self::Mutating,
            inner::Phase::Validating => Self::Validating,
        }
    }

    pub(crate) fn into_inner(self) -> inner::Phase {
        match self {
            Self::Mutating => inner::Phase::Mutating,
            Self::Validating => inner::Phase::Validating,
        }
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.into_inner().fmt(f)
    }
}

impl Operation {
    fn from_inner(operation: inner::Operation) -> Self {
        match operation {
            inner::Operation::Create => Self::Create,
            inner::Operation::Update => Self::Update,
            inner::Operation::Delete => Self::Delete,
            inner::Operation::Connect => Self::Connect,
        }
    }
}

//! Finds the objects that a binding gives its policy as `params`.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/policy/generic/policy_dispatcher.go`.

use crate::refusals::ConfigurationError;
use kadmit_admission::{Cluster, Reason, Request};
use kadmit_api::{
    Kind, Object, ObjectRef, RefusalKind, Resource, selector::Selector, view::metadata,
    views::admissionregistration_v1 as written,
};
use serde_json::Value;

pub(crate) struct ParamKind {
    api_version: String,
    kind: String,
}

impl ParamKind {
    pub(crate) fn new(written: written::ParamKind) -> Self {
        Self { api_version: written.api_version().to_owned(), kind: written.kind().to_owned() }
    }

    pub(crate) fn resource(&self, cluster: &dyn Cluster) -> Result<Resource, String> {
        cluster.resource(&self.api_version, &self.kind).ok_or_else(|| {
            let (group, version) = Kind::split(&self.api_version);
            format!("failed to find resource referenced by paramKind: '{group}/{version}, Kind={}'", self.kind)
        })
    }
}

pub(crate) struct ParamRef {
    name: String,
    namespace: String,
    selector: Result<Selector, String>,
    must_exist: bool,
}

impl ParamRef {
    pub(crate) fn new(written: written::ParamRef) -> Self {
        Self {
            name: written.name().to_owned(),
            namespace: written.namespace().to_owned(),
            selector: Selector::compile(written.selector()),
            must_exist: written.parameter_not_found_action() == Some("Deny"),
        }
    }

    /// Without a namespace of its own, it looks in that of the request.
    pub(crate) fn find(
        &self,
        resource: &Resource,
        request: &Request,
        cluster: &dyn Cluster,
    ) -> Result<Vec<Object>, ConfigurationError> {
        let namespace = self.namespace_to_search(resource, &request.namespace).map_err(ConfigurationError::new)?;
        let mut found = Vec::new();
        if self.name.is_empty() {
            let selector = self.selector.as_ref().map_err(ConfigurationError::new)?;
            found = cluster.list(resource.qualified, namespace);
            found.retain(|object| selector.matches(metadata(object).labels()));
        } else {
            found.extend(cluster.get(resource.qualified, namespace, &self.name));
        }
        if found.is_empty() && self.must_exist {
            return Err(ConfigurationError {
                message: "no params found for policy binding with `Deny` parameterNotFoundAction".to_owned(),
                kind: RefusalKind::MissingObject(ObjectRef::new(resource.kind.name, namespace, &self.name)),
            });
        }
        let read = |object| cluster.as_read(object, resource, request.journal).map_err(ConfigurationError::new);
        found.iter().map(read).collect()
    }

    fn namespace_to_search<'a>(&'a self, resource: &Resource, of_request: &'a str) -> Result<&'a str, &'static str> {
        if !resource.namespaced && !self.namespace.is_empty() {
            return Err("paramRef.namespace must not be provided for a cluster-scoped `paramKind`");
        }
        if !resource.namespaced || !self.namespace.is_empty() {
            return Ok(&self.namespace);
        }
        if of_request.is_empty() {
            return Err("cannot use namespaced paramRef in policy binding that matches cluster-scoped resources");
        }
        Ok(of_request)
    }
}

/// Tells the trace which object `params` is.
pub(crate) fn trace(params: Option<&Value>, request: &Request) {
    if let Some(params) = params {
        request.journal.reason(|| Reason::Params(ObjectRef::of(params)));
    }
}

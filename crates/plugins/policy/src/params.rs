//! Finds the objects that a binding gives its policy as `params`.

use crate::library::SetupError;
use kadmit_admission::{Cluster, Reason, Request};
use kadmit_api::{
    Kind, Object, ObjectRef, RefusalKind, Resource,
    selector::Selector,
    view::{metadata, read},
    views::admissionregistration_v1 as written,
};
use serde_json::Value;

pub(crate) struct ParamKind {
    api_version: String,
    kind: String,
}

impl ParamKind {
    pub(crate) fn new(written: &Value) -> Option<Self> {
        let text = |key| read::<&str>(written, key).to_owned();
        written.is_object().then(|| Self { api_version: text("apiVersion"), kind: text("kind") })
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
        near: &str,
        cluster: &dyn Cluster,
    ) -> Result<Vec<Object>, SetupError> {
        let namespace = match (resource.namespaced, self.namespace.as_str(), near) {
            (true, "", "") => {
                return Err(SetupError::new(
                    "cannot use namespaced paramRef in policy binding that matches cluster-scoped resources",
                ));
            }
            (true, "", namespace) | (true, namespace, _) | (false, namespace @ "", _) => namespace,
            (false, ..) => {
                return Err(SetupError::new(
                    "paramRef.namespace must not be provided for a cluster-scoped `paramKind`",
                ));
            }
        };
        let mut found = Vec::new();
        if self.name.is_empty() {
            let selector = self.selector.as_ref().map_err(SetupError::new)?;
            found = cluster.list(resource.qualified, namespace);
            found.retain(|object| selector.matches(metadata(object).labels()));
        } else {
            found.extend(cluster.get(resource.qualified, namespace, &self.name));
        }
        if found.is_empty() && self.must_exist {
            return Err(SetupError {
                message: "no params found for policy binding with `Deny` parameterNotFoundAction".to_owned(),
                kind: RefusalKind::MissingObject(ObjectRef::new(resource.kind.name, namespace, &self.name)),
            });
        }
        Ok(found.iter().map(|object| cluster.as_read(object, resource)).collect())
    }
}

/// Tells the trace which object `params` is.
pub(crate) fn credit(params: Option<&Value>, request: &Request) {
    if let Some(params) = params {
        request.journal.reason(|| Reason::Params(ObjectRef::of(params)));
    }
}

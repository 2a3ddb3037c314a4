//! A request as expressions see it: the values of `object`, `oldObject`, `request` and `namespaceObject`.
//!
//! Upstream: `VersionedAttributes` in `staging/src/k8s.io/apiserver/pkg/admission`, and `plugin/cel/activation.go`.

use crate::{Cluster, Request};
use kadmit_api::{Access, Decision, Object, Resource, User, view::Stored, views::core_v1::Namespace};
use kadmit_cel::Authorizer;
use serde_json::Value;
use std::cell::OnceCell;

/// A request, with its objects in the version that a rule matched.
pub struct VersionedRequest<'a> {
    request: &'a Request<'a>,
    cluster: &'a dyn Cluster,
    matched: &'a Resource,
    /// The value of `object`.
    pub object: Option<Object>,
    pub(super) old_object: Option<Object>,
    admission_request: OnceCell<Value>,
    namespace: OnceCell<Option<Value>>,
    is_for_mutation: bool,
}

impl<'a> VersionedRequest<'a> {
    /// Nothing is copied unless the version is another than the request's. Only a conversion webhook can fail.
    pub fn new(request: &'a Request, matched: &'a Resource, cluster: &'a dyn Cluster) -> Result<Self, String> {
        let mut versioned = Self { matched, ..Self::as_sent(request, cluster) };
        if matched.kind != request.resource.kind {
            let convert = |object: Object| cluster.convert(&object, matched, request.journal);
            versioned.old_object = versioned.old_object.map(convert).transpose()?;
            versioned.object = versioned.object.map(convert).transpose()?;
        }
        Ok(versioned)
    }

    /// In the request's own version.
    pub fn as_sent(request: &'a Request, cluster: &'a dyn Cluster) -> Self {
        Self {
            request,
            cluster,
            matched: request.resource,
            object: request.object.clone(),
            old_object: request.old.clone(),
            admission_request: OnceCell::new(),
            namespace: OnceCell::new(),
            is_for_mutation: false,
        }
    }

    /// A mutation sees the namespace's owners, and a validation does not.
    /// Case: `policies/untyped-request-and-namespace`.
    pub fn for_mutation(self) -> Self {
        Self { is_for_mutation: true, ..self }
    }

    /// The value of `request`: an AdmissionRequest in which the uid and the objects are left blank.
    pub(super) fn admission_request(&self) -> &Value {
        self.admission_request.get_or_init(|| {
            let mut request = self.request.to_json(self.matched);
            request["uid"] = "".into();
            request["object"] = Value::Null;
            request["oldObject"] = Value::Null;
            request
        })
    }

    /// The value of `namespaceObject`.
    pub(super) fn namespace(&self) -> Option<&Value> {
        self.namespace.get_or_init(|| self.look_up_namespace()).as_ref()
    }

    /// What `authorizer.requestResource` asks about.
    pub(super) fn access(&self) -> Access<'_> {
        Access {
            group: self.request.resource.group,
            resource: self.request.resource.name,
            subresource: self.request.resource.subresource,
            namespace: &self.request.namespace,
            name: &self.request.name,
            ..Access::default()
        }
    }

    fn look_up_namespace(&self) -> Option<Value> {
        if self.request.resource() == Namespace::RESOURCE {
            return None;
        }
        let stored = self.cluster.get(Namespace::RESOURCE, "", &self.request.namespace)?;
        let mut namespace = stored.as_object()?.clone();
        namespace.retain(|key, _| key != "apiVersion" && key != "kind");
        let metadata = namespace.get_mut("metadata")?.as_object_mut()?;
        metadata.retain(|key, _| key != "managedFields" && (self.is_for_mutation || key != "ownerReferences"));
        Some(Value::Object(namespace))
    }
}

impl Authorizer for VersionedRequest<'_> {
    fn authorize(&self, service_account: Option<&str>, access: &Access) -> Decision {
        let Some(name) = service_account else { return self.cluster.authorize(self.request.user, access) };
        let mut account = User::impersonated(name, Vec::<String>::new());
        account.groups.retain(|group| group != "system:authenticated");
        self.cluster.authorize(&account, access)
    }
}

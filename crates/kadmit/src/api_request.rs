//! A request, as a client sends it.

use crate::user::User;
use kadmit_server as inner;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::sync::Arc;

/// One request to a [`Server`](crate::Server). Each constructor takes the target from an object's `apiVersion`, `kind`
/// and `metadata`; a namespaced object without a namespace goes to `default`.
///
/// ```
/// use kadmit::{ApiRequest, Server};
/// use serde_json::json;
///
/// let server = Server::builder().start()?;
/// let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}});
/// assert_eq!(server.handle(ApiRequest::create(map.clone()).dry_run(true)).code, 201);
/// assert_eq!(server.handle(ApiRequest::get(&map)).code, 404);
/// # Ok::<(), kadmit::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct ApiRequest(pub(crate) inner::ApiRequest);

/// The language of a patch.
///
/// ```
/// # use kadmit::{ApiRequest, Server};
/// # use serde_json::json;
/// # let server = Server::builder().start()?;
/// # let spec = json!({"containers": [{"name": "app", "image": "nginx:1.29"}]});
/// # let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec});
/// use kadmit::PatchType;
///
/// let pod = server.create(&pod)?;
/// let patch = json!([{"op": "add", "path": "/metadata/labels", "value": {"tier": "web"}}]);
/// let response = server.handle(ApiRequest::patch(&pod, PatchType::Json, patch));
/// assert_eq!(response.body["metadata"]["labels"]["tier"], "web");
/// # Ok::<(), kadmit::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum PatchType {
    /// Kubernetes' own, which merges lists by key.
    #[default]
    Strategic,
    /// RFC 7386.
    Merge,
    /// RFC 6902.
    #[serde(skip)]
    Json,
}

/// What the server does about unknown fields.
///
/// ```
/// # use kadmit::{ApiRequest, FieldValidation, Server};
/// # use serde_json::json;
/// # let server = Server::builder().start()?;
/// let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "date": {}});
/// let response = server.handle(ApiRequest::create(map).field_validation(FieldValidation::Strict));
/// assert!(response.message().contains(r#"unknown field "date""#));
/// # Ok::<(), kadmit::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum FieldValidation {
    /// Drops them.
    Ignore,
    /// Drops them, with a warning.
    #[default]
    Warn,
    /// Refuses the request, as kubectl asks.
    Strict,
}

impl ApiRequest {
    /// POST. A `Binding`, `Eviction` or `TokenRequest` goes to its subresource of the object that it names.
    pub fn create(object: Value) -> Self {
        Self(inner::ApiRequest::create(object))
    }

    /// PUT. Without a `resourceVersion` it is unconditional, where the resource allows that.
    pub fn update(object: Value) -> Self {
        Self(inner::ApiRequest::update(object))
    }

    /// PATCH.
    pub fn patch(target: &Value, patch_type: PatchType, patch: Value) -> Self {
        Self(inner::ApiRequest::patch(target, patch_type.into_inner(), patch))
    }

    /// Server-side apply, by the manager `kadmit` unless another is named.
    pub fn apply(object: Value) -> Self {
        Self(inner::ApiRequest::apply(object))
    }

    /// DELETE.
    pub fn delete(target: &Value) -> Self {
        Self(inner::ApiRequest::delete(target))
    }

    /// GET.
    pub fn get(target: &Value) -> Self {
        Self(inner::ApiRequest::get(target))
    }

    /// CONNECT to a pod's `exec`, `attach` or `portforward`, with the fields of its options, such as `command`. Only
    /// admission is simulated.
    pub fn connect(target: &Value, subresource: impl Into<String>, options: Value) -> Self {
        Self(inner::ApiRequest::connect(target, subresource, options))
    }

    /// Sends it to a subresource, such as `status` or `scale`.
    pub fn subresource(self, subresource: impl Into<String>) -> Self {
        Self(self.0.subresource(subresource))
    }

    /// Sends it as that user, and not as `kubernetes-admin`.
    pub fn user(self, user: impl Into<Arc<User>>) -> Self {
        Self(self.0.user(Arc::unwrap_or_clone(user.into()).into_inner()))
    }

    /// Stores nothing.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self(self.0.dry_run(dry_run))
    }

    /// Says what to do about unknown fields.
    pub fn field_validation(self, field_validation: FieldValidation) -> Self {
        Self(self.0.field_validation(field_validation.into_inner()))
    }

    /// Names the owner of the fields that it writes.
    pub fn field_manager(self, manager: impl Into<String>) -> Self {
        Self(self.0.field_manager(manager))
    }

    /// Lets an apply take fields from other managers.
    pub fn force(self, force: bool) -> Self {
        Self(self.0.force(force))
    }

    /// Gives a delete its `DeleteOptions`.
    pub fn delete_options(self, options: Value) -> Self {
        Self(self.0.delete_options(options))
    }

    /// Goes on past a refusal, to find the ones behind it. The answer is still the first, and nothing is stored.
    pub fn past_refusals(self, past_refusals: bool) -> Self {
        Self(self.0.past_refusals(past_refusals))
    }
}

impl PatchType {
    fn into_inner(self) -> inner::PatchType {
        match self {
            Self::Strategic => inner::PatchType::Strategic,
            Self::Merge => inner::PatchType::Merge,
            Self::Json => inner::PatchType::Json,
        }
    }
}

impl FieldValidation {
    fn into_inner(self) -> inner::FieldValidation {
        match self {
            Self::Ignore => inner::FieldValidation::Ignore,
            Self::Warn => inner::FieldValidation::Warn,
            Self::Strict => inner::FieldValidation::Strict,
        }
    }
}

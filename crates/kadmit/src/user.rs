//! Who sends a request.

use kadmit_api as inner;
use serde::Serialize;
use std::collections::BTreeMap;

/// An authenticated user, which serializes as an AdmissionReview's `userInfo`.
///
/// ```
/// use kadmit::{ApiRequest, Server, User};
/// use serde_json::json;
///
/// let server = Server::builder().flag("--authorization-mode=RBAC").start()?;
/// let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}});
/// let response = server.handle(ApiRequest::create(namespace).user(User::impersonated("ada", ["developers"])));
/// assert_eq!(response.denied_by(), ["authorization"]);
/// # Ok::<(), kadmit::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct User {
    /// The user's name.
    pub username: String,
    /// The user's uid, if the authenticator gave one.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub uid: String,
    /// The user's groups.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    /// Whatever else the authenticator said.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub extra: BTreeMap<String, Vec<String>>,
}

impl User {
    /// `kubernetes-admin`, who may do anything.
    pub fn admin() -> Self {
        Self::from_inner(inner::User::admin())
    }

    /// The user that `kubectl --as NAME --as-group GROUP...` becomes, with the groups that the server adds.
    pub fn impersonated(name: &str, groups: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::from_inner(inner::User::impersonated(name, groups))
    }

    /// Whether the user is in that group.
    pub fn is_in(&self, group: &str) -> bool {
        self.groups.iter().any(|own| own == group)
    }

    /// The name of the node whose kubelet this user is, if any.
    pub fn node(&self) -> Option<&str> {
        if self.is_in("system:nodes") { self.username.strip_prefix("system:node:") } else { None }
    }

    /// The namespace and name of the service account that this user is, if any.
    pub fn service_account(&self) -> Option<(&str, &str)> {
        self.clone().into_inner().service_account()?;
        self.username.strip_prefix("system:serviceaccount:")?.split_once(':')
    }

    pub(crate) fn from_inner(inner::User { username, uid, groups, extra }: inner::User) -> Self {
        Self { username, uid, groups, extra }
    }

    pub(crate) fn into_inner(self) -> inner::User {
        inner::User { username: self.username, uid: self.uid, groups: self.groups, extra: self.extra }
    }
}

//! Who asks, and what an authorizer is asked about them.

use crate::names;
use serde::Serialize;
use std::collections::BTreeMap;

/// An authenticated user, which serializes as an AdmissionReview's `userInfo`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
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

const AUTHENTICATED: &str = "system:authenticated";
const UNAUTHENTICATED: &str = "system:unauthenticated";

impl User {
    /// `kubernetes-admin`, who may do anything.
    pub fn admin() -> Self {
        Self::impersonated("kubernetes-admin", ["system:masters"])
    }

    /// The user that `kubectl --as NAME --as-group GROUP...` becomes, with the groups that the server adds.
    pub fn impersonated(name: &str, groups: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut user =
            Self { username: name.to_owned(), groups: groups.into_iter().map(Into::into).collect(), ..Self::default() };
        if user.groups.is_empty()
            && let Some((namespace, _)) = user.service_account()
        {
            user.groups = vec!["system:serviceaccounts".to_owned(), format!("system:serviceaccounts:{namespace}")];
        }
        let implied = if name == "system:anonymous" { UNAUTHENTICATED } else { AUTHENTICATED };
        if !user.is_in(implied) && !user.is_in(UNAUTHENTICATED) {
            user.groups.push(implied.to_owned());
        }
        user
    }

    /// Whether the user is in that group.
    pub fn is_in(&self, group: &str) -> bool {
        self.groups.iter().any(|own| own == group)
    }

    /// The name of the node whose kubelet this user is, if any.
    pub fn node(&self) -> Option<&str> {
        if !self.is_in("system:nodes") {
            return None;
        }
        self.username.strip_prefix("system:node:")
    }

    /// The namespace and name of the service account that this user is, if any.
    pub fn service_account(&self) -> Option<(&str, &str)> {
        let (namespace, name) = self.username.strip_prefix("system:serviceaccount:")?.split_once(':')?;
        let is_valid = names::dns_label(namespace).is_empty() && names::dns_subdomain(name).is_empty();
        if is_valid { Some((namespace, name)) } else { None }
    }
}

/// Something that a user wants to do: to a resource or, if `path` is set, to another URL.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Access<'a> {
    pub verb: &'a str,
    pub group: &'a str,
    pub resource: &'a str,
    pub subresource: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    pub path: &'a str,
    /// The field selector of a list or a watch.
    pub field_selector: &'a str,
}

/// An authorizer's answer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Decision {
    /// Whether the user may.
    pub allowed: bool,
    /// Enablement, if the authorizer says.
    pub reason: String,
}

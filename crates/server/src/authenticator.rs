//! Who a service account's token belongs to.
//!
//! Upstream: `pkg/serviceaccount/{jwt,claims,legacy}.go`.

use crate::Server;
use base64::{Engine, prelude::BASE64_STANDARD};
use kadmit_admission::Cluster;
use kadmit_api::{
    Object, Time, User, View,
    go::{self, quote},
    view::{List, Stored, metadata, read},
    views::core_v1::{Node, Secret, ServiceAccount},
};
use serde_json::Value;

const INVALID: &str = "invalid bearer token";
const INVALIDATED: &str = "service account token has been invalidated";
/// The issuer of the tokens that kube-controller-manager puts into Secrets.
const LEGACY_ISSUER: &str = "kubernetes/serviceaccount";
/// Clocks may differ by this many seconds.
const LEEWAY: i64 = 60;
/// Each claim that names an object, with that object's resource.
const OBJECT_CLAIMS: [(&str, &str); 4] =
    [("serviceaccount", "serviceaccounts"), ("pod", "pods"), ("secret", "secrets"), ("node", "nodes")];

/// A token that has passed.
pub struct Authenticated {
    /// Whose it is.
    pub user: User,
    /// Those of the wanted audiences that it is for.
    pub audiences: Vec<String>,
}

impl Server {
    /// Checks a service account's token, which must be for one of the audiences, or for the server if there are none.
    pub fn authenticate(&self, token: &str, audiences: &[&str]) -> Result<Authenticated, String> {
        let issuer = &self.fixed.issuer;
        let claims = issuer.keys.verify(token).ok_or(INVALID)?;
        let invalid = |why: &str| go::aggregate([INVALID, why]);
        let is_legacy = read::<&str>(&claims, "iss") == LEGACY_ISSUER;
        if !is_legacy && !issuer.accepted.iter().any(|accepted| accepted == read::<&str>(&claims, "iss")) {
            return Err(INVALID.to_owned());
        }

        let own: Vec<&str> = issuer.audiences.iter().map(String::as_str).collect();
        let wanted = if audiences.is_empty() { &own } else { audiences };
        let mut stated: Vec<&str> = read::<List<&str>>(&claims, "aud").iter().collect();
        if stated.is_empty() {
            stated.clone_from(&own);
        }
        let shared: Vec<String> = wanted.iter().filter(|it| stated.contains(it)).map(|it| (*it).to_owned()).collect();
        if shared.is_empty() {
            let stated = go::list(stated.iter().map(|it| quote(it)));
            let wanted = go::list(wanted.iter().map(|it| quote(it)));
            return Err(invalid(&format!("token audiences {stated} is invalid for the target audiences {wanted}")));
        }

        let user = if is_legacy { user_of_secret(self, token, &claims) } else { user_of_bound_token(self, &claims) };
        Ok(Authenticated { user: user.map_err(invalid)?, audiences: shared })
    }
}

fn user_of_bound_token(server: &Server, claims: &Value) -> Result<User, &'static str> {
    if server.now().unix() - LEEWAY > read::<i64>(claims, "exp") {
        return Err("service account token has expired");
    }
    if server.now().unix() + LEEWAY < read::<i64>(claims, "nbf") {
        return Err("service account token is not valid yet");
    }

    let private_claims: &Value = read(claims, "kubernetes.io");
    private_claims.get("serviceaccount").ok_or(INVALIDATED)?;
    let mut user = User::impersonated(read(claims, "sub"), Vec::<String>::new());
    for (claim, resource) in OBJECT_CLAIMS {
        let Some(named) = private_claims.get(claim) else { continue };
        let name: &str = read(named, "name");
        let uid: &str = read(named, "uid");
        // A pod's token names its node, but does not end with it.
        let is_bound = claim != "node" || private_claims.get("pod").is_none();
        let stored = bound_object(server, resource, read(private_claims, "namespace"), name);
        if is_bound && stored.is_none_or(|stored| metadata(&stored).uid() != uid || is_overdue(server, &stored)) {
            return Err(INVALIDATED);
        }
        if resource == ServiceAccount::RESOURCE {
            uid.clone_into(&mut user.uid);
        }
        for (key, value) in [("name", name), ("uid", uid)] {
            if matches!(claim, "pod" | "node") && !value.is_empty() {
                user.extra.insert(format!("authentication.kubernetes.io/{claim}-{key}"), vec![value.to_owned()]);
            }
        }
    }
    if let Some(id) = read::<Option<&str>>(claims, "jti") {
        user.extra.insert("authentication.kubernetes.io/credential-id".to_owned(), vec![format!("JTI={id}")]);
    }
    Ok(user)
}

/// Whether the time of an object's deletion has passed, though a finalizer or a missing kubelet keeps it.
fn is_overdue(server: &Server, object: &Object) -> bool {
    let deadline = metadata(object).deletion_timestamp().and_then(|time| time.parse::<Time>().ok());
    deadline.is_some_and(|deadline| deadline.unix() < server.now().unix() - LEEWAY)
}

/// Such a token never expires, and is good for as long as its Secret holds it.
fn user_of_secret(server: &Server, token: &str, claims: &Value) -> Result<User, &'static str> {
    let namespace: &str = read(claims, "kubernetes.io/serviceaccount/namespace");
    let secret = server.get(Secret::RESOURCE, namespace, read(claims, "kubernetes.io/serviceaccount/secret.name"));
    let secret = secret.ok_or("Token has been invalidated")?;
    if Secret::of(&secret).data().get("token") != Some(&BASE64_STANDARD.encode(token)) {
        return Err("Token does not match server's copy");
    }

    let name: &str = read(claims, "kubernetes.io/serviceaccount/service-account.name");
    let uid: &str = read(claims, "kubernetes.io/serviceaccount/service-account.uid");
    if server.get(ServiceAccount::RESOURCE, namespace, name).is_none_or(|account| metadata(&account).uid() != uid) {
        return Err(INVALIDATED);
    }
    let user = User::impersonated(&format!("system:serviceaccount:{namespace}:{name}"), Vec::<String>::new());
    Ok(User { uid: uid.to_owned(), ..user })
}

/// An object that a token of that namespace can be bound to.
pub(crate) fn bound_object(server: &Server, resource: &str, namespace: &str, name: &str) -> Option<Object> {
    server.get(resource, if resource == Node::RESOURCE { "" } else { namespace }, name)
}

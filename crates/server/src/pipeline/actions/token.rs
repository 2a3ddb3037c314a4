//! A TokenRequest gives a service account a signed token, which may be bound to the life of a pod, Secret or Node.
//!
//! Upstream: `pkg/registry/core/serviceaccount/storage/token.go`.

use crate::{
    Server,
    issuer::{self, MAX_SECONDS},
    pipeline::scope::{Answer, RequestScope},
};
use kadmit_admission::{Cluster, Request, Stage, Verdict};
use kadmit_api::{
    Change, Editor, Gate, Kind, Object, Release, Status, User, View,
    field::Errors,
    go::{self, quote},
    view::{List, Stored, metadata, read},
    views::{
        authentication_v1::{BoundObjectReference, TokenRequest, TokenRequestMut},
        core_v1::{Node, Pod, ServiceAccount},
    },
};
use serde_json::{Value, json};

/// After 1.24 a token that is bound to a Node is refused for its gate, and not for its kind.
/// Case: `versions/v1-24-actions`.
const NODES_KNOWN: Change = Change::since(Release::V1_29);

/// What a kubelet asks for. Such a token lasts a year, so that clients that never reload it keep working.
const EXTENDED_SECONDS: i64 = 3607;
const YEAR: i64 = 365 * 24 * 3600;
/// Each claim that names an object, with that object's resource.
const OBJECT_CLAIMS: [(&str, &str); 4] =
    [("serviceaccount", "serviceaccounts"), ("pod", "pods"), ("secret", "secrets"), ("node", "nodes")];

pub(super) fn issue(scope: &RequestScope, request: &mut Request) -> Answer {
    let server = scope.server;
    let account = scope.existing()?;
    request.changing(Stage::Preparation, "preparation", |request| prepare(server, request, &account))?;
    request.checking(Stage::Validation, "validation", || validate(server, request))?;
    scope.run_validating_chain(request)?;
    request.changing(Stage::Storage, "signing", |request| sign(server, request, &account))?;
    Ok((201, request.object.take().unwrap_or_default()))
}

fn sign(server: &Server, request: &mut Request, account: &Value) -> Verdict {
    let issuer = &server.fixed.issuer;
    let now = server.now();
    let spec = request.view::<TokenRequest>().spec();
    let mut private_claims = bound_claims(server, spec.bound_object_ref(), account)?;

    let asked = spec.expiration_seconds().unwrap_or_default();
    let seconds = asked.min(issuer.max_seconds);
    if seconds < asked {
        request.warn(format!("requested expiration of {asked} seconds shortened to {seconds} seconds"));
    }
    let is_for_server = spec.audiences().iter().all(|audience| issuer.audiences.iter().any(|own| own == audience));
    let is_for_pod = private_claims.get("pod").is_some();
    let is_extended = issuer.extends_expiration && seconds == EXTENDED_SECONDS && is_for_server && is_for_pod;
    if is_extended {
        private_claims["warnafter"] = (now.unix() + seconds).into();
    }

    let mut claims = json!({
        "aud": spec.audiences().json(),
        "exp": now.unix() + if is_extended { YEAR } else { seconds },
        "iat": now.unix(),
        "iss": issuer.name,
        "kubernetes.io": private_claims,
        "nbf": now.unix(),
        "sub": format!("system:serviceaccount:{}:{}", request.namespace, request.name),
    });
    if server.features().on(Gate::ServiceAccountTokenJTI) {
        claims["jti"] = server.new_uid().into();
    }
    if let Some(mut answer) = request.edit::<TokenRequestMut>() {
        answer.spec().expiration_seconds().set(seconds);
        answer.status().token().set(issuer::sign(&claims));
        answer.status().expiration_timestamp().set(now.plus_seconds(seconds));
    }
    Ok(())
}
fn prepare(server: &Server, request: &mut Request, account: &Value) -> Verdict {
    let sent = metadata(request.view());
    let own = metadata(account);
    if !["", own.name()].contains(&sent.name()) {
        let mut errors = Errors::default();
        errors.invalid("metadata.name", sent.name(), "must match the service account name if specified");
        return Err(Status::invalid(&request.resource.kind, own.name(), &errors, server.features()));
    }
    let checks_uid = server.features().on(Gate::TokenRequestServiceAccountUIDValidation);
    if checks_uid && !["", own.uid()].contains(&sent.uid()) {
        let why = format!(
            "the UID in the token request ({}) does not match the UID of the service account ({})",
            sent.uid(),
            own.uid()
        );
        return Err(Status::conflict(&request.resource.kind.qualified(), own.name(), why));
    }
    let Some(object) = request.object_mut() else { return Ok(()) };
    object["status"] = json!({"expirationTimestamp": null, "token": ""});
    let mut token = TokenRequestMut::of(object);
    token.metadata().name().set(own.name());
    if checks_uid {
        token.metadata().uid().or(own.uid());
    }
    token.metadata().creation_timestamp().set(server.now());
    token.spec().audiences().or(server.fixed.issuer.audiences.clone());
    Ok(())
}

fn validate(server: &Server, request: &Request) -> Verdict {
    let seconds = request.view::<TokenRequest>().spec().expiration_seconds().unwrap_or_default();
    let mut errors = Errors::default();
    if seconds < 600 {
        errors.invalid("spec.expirationSeconds", seconds, "may not specify a duration less than 10 minutes");
    }
    if seconds > MAX_SECONDS {
        errors.invalid("spec.expirationSeconds", seconds, "may not specify a duration larger than 2^32 seconds");
    }
    let attestations = request.view::<TokenRequest>().spec().attestations();
    if !attestations.is_empty() {
        let why = "attestations may only be specified with a webhook bound object reference";
        errors.invalid("spec.attestations", attestations.json().clone(), why);
    }
    if errors.is_empty() {
        return Ok(());
    }
    Err(Status::invalid(&request.resource.kind, "", &errors, server.features()))
}

/// The claims under `kubernetes.io`: the account, and what the token is bound to.
fn bound_claims(server: &Server, bound: BoundObjectReference, account: &Value) -> Result<Value, Status> {
    let identity = |object: &Value| json!({"name": metadata(object).name(), "uid": metadata(object).uid()});
    let features = server.features();
    let own = metadata(account);
    let mut claims = json!({"namespace": own.namespace(), "serviceaccount": identity(account)});
    if bound.present().is_none() {
        return Ok(claims);
    }

    let (group, version) = Kind::split(bound.api_version());
    let (claim, resource) = match (group, bound.kind()) {
        ("", "Pod") => ("pod", "pods"),
        ("", "Secret") => ("secret", "secrets"),
        ("", "Node") if features.on(Gate::ServiceAccountTokenNodeBinding) => ("node", "nodes"),
        ("", "Node") if features.has(NODES_KNOWN) => {
            let why =
                "cannot bind token to a Node object as the \"ServiceAccountTokenNodeBinding\" feature-gate is disabled";
            return Err(Status::bad_request(why));
        }
        (_, kind) => {
            return Err(Status::bad_request(format!(
                "cannot bind token to object of type {group}/{version}, Kind={kind}"
            )));
        }
    };
    if bound.name().is_empty() {
        return Err(Status::bad_request("Name parameter required."));
    }
    let object = find(server, resource, own.namespace(), bound.name())
        .ok_or_else(|| Status::not_found(resource, bound.name()))?;
    let spec = Pod::of(&object).spec();
    if claim == "pod" && spec.service_account_name() != own.name() {
        return Err(Status::bad_request(format!(
            "cannot bind token for serviceaccount {} to pod running with different serviceaccount name.",
            quote(own.name())
        )));
    }
    if !["", metadata(&object).uid()].contains(&bound.uid()) {
        let why = format!(
            "the UID in the bound object reference ({}) does not match the UID in record. The object might have been \
             deleted and then recreated",
            bound.uid()
        );
        return Err(Status::conflict(bound.kind(), bound.name(), why));
    }

    claims[claim] = identity(&object);
    if !spec.node_name().is_empty() && features.on(Gate::ServiceAccountTokenPodNodeInfo) {
        let node = server.get(Node::RESOURCE, "", spec.node_name());
        claims["node"] = node.map_or(json!({"name": spec.node_name()}), |node| identity(&node));
    }
    Ok(claims)
}

fn find(server: &Server, resource: &str, namespace: &str, name: &str) -> Option<Object> {
    server.get(resource, if resource == Node::RESOURCE { "" } else { namespace }, name)
}

/// The `status` of a TokenReview, or why the token is refused. Only the server's own tokens can pass.
pub(super) fn review(server: &Server, token: &str, wanted: List<&str>) -> Result<Value, String> {
    let claims = issuer::verify(token).ok_or("invalid bearer token")?;
    let invalid = |why: &str| go::aggregate(["invalid bearer token", why]);

    let mut wanted: Vec<&str> = wanted.iter().collect();
    if wanted.is_empty() {
        wanted.extend(server.fixed.issuer.audiences.iter().map(String::as_str));
    }
    let stated = read::<List<&str>>(&claims, "aud");
    let audiences: Vec<&str> = wanted.iter().copied().filter(|audience| stated.contains(audience)).collect();
    if audiences.is_empty() {
        let stated = go::list(stated.iter().map(quote));
        let wanted = go::list(wanted.into_iter().map(quote));
        return Err(invalid(&format!("token audiences {stated} is invalid for the target audiences {wanted}")));
    }
    if server.now().unix() > read::<i64>(&claims, "exp") + 60 {
        return Err(invalid("service account token has expired"));
    }

    let private_claims: &Value = read(&claims, "kubernetes.io");
    let mut user = User::impersonated(read(&claims, "sub"), Vec::<String>::new());
    for (claim, resource) in OBJECT_CLAIMS {
        let Some(named) = private_claims.get(claim) else { continue };
        let name: &str = read(named, "name");
        let uid: &str = read(named, "uid");
        // A pod's token names its node, but does not end with it.
        let is_bound = claim != "node" || private_claims.get("pod").is_none();
        let stored = find(server, resource, read(private_claims, "namespace"), name);
        if is_bound && stored.is_none_or(|stored| metadata(&stored).uid() != uid) {
            return Err(invalid("service account token has been invalidated"));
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
    if let Some(id) = read::<Option<&str>>(&claims, "jti") {
        user.extra.insert("authentication.kubernetes.io/credential-id".to_owned(), vec![format!("JTI={id}")]);
    }
    Ok(json!({"audiences": audiences, "authenticated": true, "user": user}))
}

//! A TokenRequest gives a service account a signed token, which may be bound to the life of a pod, Secret or Node.
//!
//! Upstream: `pkg/registry/core/serviceaccount/storage/token.go`.

use crate::{
    Server,
    authenticator::bound_object,
    issuer::MAX_SECONDS,
    pipeline::scope::{Answer, RequestScope},
};
use kadmit_admission::{Cluster, Request, Stage, Verdict};
use kadmit_api::{
    Change, Editor, Gate, Kind, Release, Status, View,
    field::Errors,
    go::quote,
    view::{Stored, metadata},
    views::{
        authentication_v1::{BoundObjectReference, TokenRequest, TokenRequestMut},
        core_v1::{Node, Pod},
    },
};
use serde_json::{Value, json};

/// After 1.24 a token that is bound to a Node is refused for its gate, and not for its kind.
/// Case: `versions/v1-24-actions`.
const NODES_KNOWN: Change = Change::since(Release::V1_29);

/// What a kubelet asks for. Such a token lasts a year, so that clients that never reload it keep working.
const EXTENDED_SECONDS: i64 = 3607;
const YEAR: i64 = 365 * 24 * 3600;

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
    let token = issuer.keys.sign(&claims).map_err(|why| Status::bare(format!("failed to generate token: {why}")))?;
    if issuer.has_own_keys {
        server.secrets().learn_at(&["stringData", "token"], &token.as_str().into());
    }
    if let Some(mut answer) = request.edit::<TokenRequestMut>() {
        answer.spec().expiration_seconds().set(seconds);
        answer.status().token().set(token);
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
    let object = bound_object(server, resource, own.namespace(), bound.name())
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

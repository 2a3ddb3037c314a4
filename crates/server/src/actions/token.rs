//! A TokenRequest gives a service account a signed token, which may be bound to the life of a pod, Secret or Node.

use super::jwt;
use crate::{
    Server,
    pipeline::{Answer, Exchange},
};
use kadmit_admission::{Cluster, Internals, Request, Stage, StartupError, Verdict, flags::Flags};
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

const NODES_KNOWN: Change = Change::since(Release::V1_29);

/// What a kubelet asks for. Such a token lasts a year, so that clients that never reload it keep working.
const EXTENDED_SECONDS: i64 = 3607;
const YEAR: i64 = 365 * 24 * 3600;
const LONGEST: i64 = 1 << 32;
/// Each claim that names an object, with that object's resource.
const OBJECT_CLAIMS: [(&str, &str); 4] =
    [("serviceaccount", "serviceaccounts"), ("pod", "pods"), ("secret", "secrets"), ("node", "nodes")];

/// The flags about tokens.
pub(crate) struct Issuer {
    name: String,
    audiences: Vec<String>,
    most_seconds: Option<i64>,
    extends: bool,
}

impl Issuer {
    pub(crate) fn new(flags: &Flags) -> Result<Self, StartupError> {
        let most_seconds = flags.seconds("service-account-max-token-expiration")?.filter(|seconds| *seconds != 0);
        if most_seconds.is_some_and(|seconds| !(3600..=LONGEST).contains(&seconds)) {
            return Err(StartupError::in_flags(
                "the service-account-max-token-expiration must be between 1 hour and 2^32 seconds",
            ));
        }
        let given = |flag| Some(flags.list(flag)).filter(|values| !values.is_empty());
        let issuers = given("service-account-issuer").unwrap_or(vec!["https://kubernetes.default.svc.cluster.local"]);
        Ok(Self {
            name: issuers[0].to_owned(),
            audiences: given("api-audiences").unwrap_or(issuers).into_iter().map(String::from).collect(),
            most_seconds,
            extends: flags.switch("service-account-extend-token-expiration")?.unwrap_or(true),
        })
    }
}

pub(super) fn issue(exchange: &Exchange, request: &mut Request) -> Answer {
    let server = exchange.server;
    let account = exchange.existing()?;
    request.changing(Stage::Preparation, "preparation", |request| prepare(server, request, &account))?;
    request.checking(Stage::Validation, "validation", || validate(server, request))?;
    exchange.judge(request)?;
    request.changing(Stage::Storage, "signing", |request| {
        let issuer = &server.fixed.issuer;
        let now = server.now();
        let spec = request.view::<TokenRequest>().spec();
        let mut own = bound_claims(server, spec.bound_object_ref(), &account)?;
        let asked = spec.expiration_seconds().unwrap_or_default();
        let seconds = asked.min(issuer.most_seconds.unwrap_or(LONGEST));
        if seconds < asked {
            request.warn(format!("requested expiration of {asked} seconds shortened to {seconds} seconds"));
        }
        let is_for_server = spec.audiences().iter().all(|audience| issuer.audiences.iter().any(|own| own == audience));
        let mut life = seconds;
        if issuer.extends && seconds == EXTENDED_SECONDS && is_for_server && own.get("pod").is_some() {
            (own["warnafter"], life) = ((now.unix() + seconds).into(), YEAR);
        }
        let mut claims = json!({
            "aud": spec.audiences().json(),
            "exp": now.unix() + life,
            "iat": now.unix(),
            "iss": issuer.name,
            "kubernetes.io": own,
            "nbf": now.unix(),
            "sub": format!("system:serviceaccount:{}:{}", request.namespace, request.name),
        });
        if server.features().on(Gate::ServiceAccountTokenJTI) {
            claims["jti"] = server.new_uid().into();
        }
        if let Some(mut answer) = request.edit::<TokenRequestMut>() {
            answer.spec().expiration_seconds().set(seconds);
            answer.status().token().set(jwt::sign(&claims));
            answer.status().expiration_timestamp().set(now.plus_seconds(seconds));
        }
        Ok(())
    })?;
    Ok((201, request.object.take().unwrap_or_default()))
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
    token.metadata().uid().or(checks_uid.then_some(own.uid()));
    token.metadata().creation_timestamp().set(server.now());
    token.spec().audiences().or(server.fixed.issuer.audiences.clone());
    Ok(())
}

fn validate(server: &Server, request: &Request) -> Verdict {
    let seconds = request.view::<TokenRequest>().spec().expiration_seconds().unwrap_or_default();
    let mut errors = Errors::default();
    let why = match seconds {
        ..600 => "may not specify a duration less than 10 minutes",
        600..=LONGEST => return Ok(()),
        _ => "may not specify a duration larger than 2^32 seconds",
    };
    errors.invalid("spec.expirationSeconds", seconds, why);
    Err(Status::invalid(&request.resource.kind, "", &errors, server.features()))
}

/// The claims under `kubernetes.io`: the account, and what the token is bound to.
fn bound_claims(server: &Server, bound: BoundObjectReference, account: &Value) -> Result<Value, Status> {
    let identity = |object: &Value| json!({"name": metadata(object).name(), "uid": metadata(object).uid()});
    let features = server.features();
    let own = metadata(account);
    let mut claims = json!({"namespace": own.namespace(), "serviceaccount": identity(account)});
    let (group, version) = Kind::split(bound.api_version());
    let (claim, resource) = match (group, bound.kind()) {
        _ if bound.present().is_none() => return Ok(claims),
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
    } else if !["", metadata(&object).uid()].contains(&bound.uid()) {
        let why = format!(
            "the UID in the bound object reference ({}) does not match the UID in record. The object might have been deleted and then recreated",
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
    let claims = jwt::verify(token).ok_or("invalid bearer token")?;
    let invalid = |why: &str| go::aggregate(["invalid bearer token", why]);
    let own = &claims["kubernetes.io"];
    let stated = read::<List<&str>>(&claims, "aud");
    let defaults = server.fixed.issuer.audiences.iter().map(String::as_str).filter(|_| wanted.is_empty());
    let wanted: Vec<&str> = wanted.iter().chain(defaults).collect();
    let audiences: Vec<&str> = wanted.iter().copied().filter(|audience| stated.contains(audience)).collect();
    if audiences.is_empty() {
        let [stated, wanted] = [stated.iter().collect(), wanted].map(|list| go::list(list.into_iter().map(quote)));
        return Err(invalid(&format!("token audiences {stated} is invalid for the target audiences {wanted}")));
    } else if server.now().unix() > read::<i64>(&claims, "exp") + 60 {
        return Err(invalid("service account token has expired"));
    }
    let mut user = User::impersonated(read(&claims, "sub"), [""; 0]);
    for (claim, resource) in OBJECT_CLAIMS.into_iter().filter(|(claim, _)| own.get(claim).is_some()) {
        let name: &str = read(&own[claim], "name");
        let uid: &str = read(&own[claim], "uid");
        let is_bound = claim != "node" || own.get("pod").is_none();
        if is_bound && find(server, resource, read(own, "namespace"), name).is_none_or(|it| metadata(&it).uid() != uid)
        {
            return Err(invalid("service account token has been invalidated"));
        } else if resource == ServiceAccount::RESOURCE {
            uid.clone_into(&mut user.uid);
        }
        let shown = [("name", name), ("uid", uid)]
            .into_iter()
            .filter(|(_, it)| !it.is_empty() && matches!(claim, "pod" | "node"));
        user.extra.extend(
            shown.map(|(key, it)| (format!("authentication.kubernetes.io/{claim}-{key}"), vec![it.to_owned()])),
        );
    }
    if let Some(id) = claims["jti"].as_str() {
        user.extra.insert("authentication.kubernetes.io/credential-id".to_owned(), vec![format!("JTI={id}")]);
    }
    Ok(json!({"audiences": audiences, "authenticated": true, "user": user}))
}

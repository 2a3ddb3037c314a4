//! The endpoints that do something other than store what they are sent.

mod binding;
mod eviction;
mod jwt;
mod reviews;
mod token;

pub(crate) use token::Issuer;

use crate::pipeline::{Answer, Exchange};
use kadmit_admission::{Operation, Request, Stage};
use kadmit_api::{
    Editor, Resource, Status, Time, View, pod,
    view::{metadata, read},
    views::{
        authentication_v1::TokenRequestMut,
        core_v1::{Pod, PodMut},
    },
};
use serde_json::{Value, json};
use std::sync::Arc;

/// Whether a POST to this resource is an action.
pub(crate) fn is_action(resource: &Resource) -> bool {
    !resource.subresource.is_empty() || resource.verbs == ["create"]
}

/// Takes a decoded body through both chains, and carries it out.
pub(crate) fn perform(exchange: &Exchange, request: &mut Request) -> Answer {
    let kind = request.resource.kind.name;
    if kind == "TokenRequest" {
        request.changing(Stage::Defaulting, "defaulting", |request| {
            request.edit::<TokenRequestMut>().into_iter().for_each(|mut it| it.spec().expiration_seconds().or(3600));
            Ok(())
        })?;
    }
    exchange.record_update(request, None)?;
    exchange.mutate(request)?;
    let is_misnamed = !request.subresource().is_empty() && metadata(request.view()).name() != request.name;
    match kind {
        "Binding" | "Eviction" if is_misnamed => {
            Err(Status::bad_request(format!("name in URL does not match name in {kind} object")))
        }
        "Binding" => binding::bind(exchange, request),
        "Eviction" => eviction::evict(exchange, request),
        "TokenRequest" => token::issue(exchange, request),
        _ if request.subresource().is_empty() => reviews::answer(exchange, request),
        _ => Err(Status::bad_request("Upgrade request required")),
    }
}

/// Admits a connection. `options` has the fields of the endpoint's kind, such as `PodExecOptions`.
pub(crate) fn connect(exchange: &Exchange, options: Value) -> Answer {
    let kind = exchange.served.resource.kind.name;
    let mut request = exchange.admission(Operation::Connect);
    if !kind.ends_with("Options") {
        return Err(Status::bad_request(format!("`{}` takes no connections", exchange.sent.subresource)));
    }
    request.object = Some(Arc::new(if options.is_null() { json!({}) } else { options }));
    exchange.read_body(&mut request)?;
    // Options have no metadata, though decoding gives every body its namespace.
    request.object_mut().and_then(Value::as_object_mut).map(|fields| fields.remove("metadata"));
    exchange.server.chain.mutate(&mut request, exchange.server)?;
    exchange.judge(&request)?;
    let target = exchange.existing()?;
    let container = read::<&str>(request.view(), "container");
    exchange.journal.stage(Stage::Storage, "connection", || {
        let mut containers = pod::containers_with_paths(Pod::of(&target).spec());
        if !container.is_empty() && !containers.any(|(_, own)| own.name() == container) {
            return Err(Status::bad_request(format!("container {container} is not valid for pod {}", request.name)));
        }
        exchange.journal.because("only admission is simulated: there is no kubelet to connect to");
        success(200)
    })
}

fn success(code: u16) -> Answer {
    Ok((code, Arc::new(Status::new(code, "", "").to_json())))
}

/// Makes a condition of the pod true. `fields` has its type, and any reason and message.
fn set_condition(pod: &mut Value, mut fields: Value, now: Time) {
    let mut pod = PodMut::of(pod);
    let mut conditions = pod.view().status().conditions().items().to_vec();
    let old = conditions.iter_mut().find(|old| old["type"] == fields["type"]);
    let since = old.as_ref().filter(|old| old["status"] == "True").map(|old| old["lastTransitionTime"].clone());
    (fields["status"], fields["lastProbeTime"]) = ("True".into(), Value::Null);
    fields["lastTransitionTime"] = since.unwrap_or(now.into());
    match old {
        Some(old) => *old = fields,
        None => conditions.push(fields),
    }
    pod.status().conditions().set(conditions);
}

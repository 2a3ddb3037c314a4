//! The way of a request through the server. This file routes and authorizes it, and hands it to its verb. To follow one
//! request from end to end, read on in `create.rs`.
//!
//! A stage is written `request.changing(stage, name, ..)` if it may change the object, and otherwise
//! `journal.stage(stage, name, ..)`. Either only runs its closure, and makes an entry of the trace for it.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/endpoints`.

mod actions;
mod apply;
mod body;
mod converter;
mod create;
mod delete;
mod delete_options;
mod escalation;
mod get;
mod owner_references;
mod ownership;
mod patch;
mod scope;
mod stages;
mod update;

use crate::{
    ApiRequest, Catalog, Response, Server,
    api_request::{Address, Verb},
    limits, retired, secrets,
    stack::with_request_stack,
};
use kadmit_admission::{Journal, Stage};
use kadmit_api::{Kind, Status};
use scope::{Answer, RequestScope};
use serde_json::Value;
use std::sync::Arc;

impl Server {
    /// Answers a request, and lets the controllers come to rest.
    pub fn handle(&self, request: ApiRequest) -> Response {
        with_request_stack(|| secrets::learning(self.secrets(), request, |request| route(self, request)))
    }
}

/// Finds the resource that a request is for, lets it answer, and makes a response of that.
fn route(server: &Server, mut sent: ApiRequest) -> Response {
    let _span =
        tracing::debug_span!("request", verb = sent.verb.name(), to = ?sent.address, name = sent.name).entered();
    let journal = Journal::new(sent.traced, sent.past_refusals);
    let catalog = server.catalog();
    let Some(parent) = catalog.find(&sent.api_version, &sent.address) else {
        return not_served(server, &catalog, &sent, journal);
    };
    if !parent.resource.namespaced {
        sent.namespace.clear();
    } else if sent.namespace.is_empty() {
        sent.namespace.push_str("default");
    }
    let mut body = sent.body.take();
    // This does nothing unless a crate in the user's build has turned on `serde_json`'s `preserve_order`.
    body.sort_all_objects();

    let answer = dispatch(&RequestScope::new(server, &catalog, parent, &sent, &journal), body);
    // A request that went on past its refusals is answered with the first.
    let answer = journal.verdict().and(answer);

    let response = match answer {
        Ok((code, body)) => Response::new(code, parent.strategy().as_shown(body), journal.finish(None)),
        Err(status) => {
            if let Some(hint) = retired::refusal(&status, server.release()) {
                journal.note(hint);
            }
            Response::new(status.code, Arc::new(status.to_json()), journal.finish(Some(&status)))
        }
    };
    tracing::debug!(code = response.code, "answered");
    response
}

/// Makes the checks that all verbs share, and runs the request's own.
fn dispatch(scope: &RequestScope, body: Value) -> Answer {
    let sent = scope.sent;
    let has_name_in_url = sent.verb != Verb::Create || !sent.subresource.is_empty();
    if sent.in_collection {
        scope.authorize("deletecollection", "")?;
    } else {
        scope.authorize(sent.verb.name(), if has_name_in_url { &sent.name } else { "" })?;
    }

    let resource = &scope.served.resource;
    if resource.subresource != sent.subresource {
        return Err(no_such_subresource(scope));
    }
    warn_of_deprecation(scope);
    if resource.qualified == "ipaddresses.networking.k8s.io" {
        scope.journal.note("Services get no IPAddress objects here, and an IPAddress reserves no address".to_owned());
    }
    if !resource.verbs.contains(&sent.verb.name()) {
        let message = "the server does not allow this method on the requested resource";
        return Err(Status::new(405, "MethodNotAllowed", message).about("", ""));
    }
    if has_name_in_url && sent.name.is_empty() {
        return Err(Status::bad_request("name must be provided"));
    }
    limits::check_body_size(sent, &body)?;

    match sent.verb {
        Verb::Create if actions::is_action(resource) => actions::perform(scope, body),
        Verb::Create => scope.create(body),
        Verb::Update => scope.update(body),
        Verb::Patch(patch_type) => scope.patch(patch_type, &body),
        Verb::Apply => scope.apply(&body),
        Verb::Delete => scope.delete(body),
        Verb::Get => scope.get(),
        Verb::Connect => actions::connect(scope, body),
    }
}

fn warn_of_deprecation(scope: &RequestScope) {
    let warning = scope.served.resource.deprecation;
    if warning.is_empty() {
        return;
    }
    scope.journal.warn(warning);
    if scope.sent.verb == Verb::Get {
        return;
    }
    scope.journal.annotate("k8s.io/deprecated", "true");
    if let Some((_, rest)) = warning.split_once("unavailable in v")
        && let Some((release, _)) = rest.split_once('+')
    {
        scope.journal.annotate("k8s.io/removed-release", release);
    }
}

/// A group that the server has built in answers with a `Status`, and any other in plain text.
fn not_served(server: &Server, catalog: &Catalog, sent: &ApiRequest, journal: Journal) -> Response {
    let (Address::Kind(kind) | Address::Resource(kind)) = &sent.address;
    let api_version = &sent.api_version;
    let mut resources = catalog.versions().iter().flat_map(|it| &it.served).map(|served| &served.resource);
    if let Some(hint) = retired::api(api_version, kind, server.release()) {
        journal.note(hint);
    } else if let Some(meant) =
        resources.find(|it| it.subresource.is_empty() && it.kind.name.eq_ignore_ascii_case(kind))
    {
        let meant = format!("{} in {}", meant.kind.name, meant.api_version());
        journal.note(format!("the server has no {kind} in {api_version}, but has {meant}"));
    }

    let status = no_such_resource();
    journal.open(Stage::Decoding, "routing", None);
    journal.because(format_args!("the server does not serve {kind} in {api_version}"));
    journal.close(Stage::Decoding, "routing", Some(&status), None);

    let (group, _) = Kind::split(api_version);
    let body = if catalog.has_built_in_group(group) { status.to_json() } else { "404 page not found\n".into() };
    Response::new(404, Arc::new(body), journal.finish(Some(&status)))
}

/// For a custom resource, the server says that it is the object which is missing.
fn no_such_subresource(scope: &RequestScope) -> Status {
    if scope.parent.definition().is_none() {
        return no_such_resource();
    }
    scope.journal.warn(scope.parent.resource.deprecation);
    scope.not_found()
}

fn no_such_resource() -> Status {
    Status::new(404, "NotFound", "the server could not find the requested resource").about("", "")
}

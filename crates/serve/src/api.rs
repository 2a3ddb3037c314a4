//! What all connections share, and the way of a request through the server, the recording and the observer.

use crate::{
    authentication::Authenticator,
    credentials::Credentials,
    options::{Exchange, ServeOptions},
    viewer::Viewer,
    watch_cache::WatchCache,
};
use kadmit_api::{User, intern, view::metadata};
use kadmit_scenario::Target;
use kadmit_server::{ApiRequest, Response, Served, Server, Verb};
use std::sync::Arc;

/// What all connections share.
pub(crate) struct Api {
    pub(crate) server: Arc<Server>,
    pub(crate) watch_cache: Arc<WatchCache>,
    pub(crate) credentials: Credentials,
    pub(crate) authenticator: Authenticator,
    pub(crate) options: ServeOptions,
    pub(crate) viewer: Viewer,
}

impl Api {
    pub(crate) fn new(
        server: Arc<Server>,
        credentials: Credentials,
        authenticator: Authenticator,
        options: ServeOptions,
    ) -> Self {
        let watch_cache = WatchCache::follow(server.store(), options.limits.history);
        Self { server, watch_cache, credentials, authenticator, options, viewer: Viewer::default() }
    }

    /// Takes a client's request through the server, and records and shows what became of it. `served` is the resource
    /// itself, even if a subresource is asked for.
    pub(crate) fn send(&self, request: ApiRequest, served: &Served) -> Response {
        let ServeOptions { observer, recording, simulates_workloads, .. } = &self.options;
        if observer.is_none() && recording.is_none() {
            return self.server.handle(request);
        }

        let mut target = target(&request, served);
        let pending = recording.as_ref().and_then(|it| it.begin_step(&request, served, &target, *simulates_workloads));
        if asks_for_dry_run(&request) {
            target.verb = intern(&format!("dry-run {}", target.verb));
        }
        let is_read = request.verb == Verb::Get;

        let mut response = self.server.handle(request.traced(true));
        if let (Some(recording), Some(pending)) = (recording, pending) {
            recording.finish_step(pending, &response);
        }
        if !is_read || response.code == 403 {
            self.show(target, &mut response);
        }
        response
    }

    /// Shows a response to the observer and the viewer, which take its trace.
    pub(crate) fn show(&self, mut target: Target, response: &mut Response) {
        let Some(observer) = &self.options.observer else { return };
        let name = metadata(&response.body).name();
        if target.is_generated && !name.is_empty() {
            target.name = name.to_owned();
        }

        response.webhook_calls.clear();
        let trace = response.trace.take();
        let mut shown = response.clone();
        shown.trace = trace;
        shown.body = Arc::default();
        let exchange = Arc::new(Exchange { target, response: shown });
        self.viewer.keep(exchange.clone());
        observer(exchange);
    }
}

fn target(request: &ApiRequest, served: &Served) -> Target {
    let verb = match request.verb {
        Verb::Apply => "apply",
        Verb::Connect => "connect",
        other => other.name(),
    };
    let kind = served.resource.kind;
    let is_generated = request.name.is_empty();
    let name = if is_generated { metadata(&request.body).generate_name() } else { &request.name };
    Target {
        verb,
        api_version: kind.api_version(),
        kind: kind.name.to_owned(),
        namespace: request.namespace.clone(),
        name: name.to_owned(),
        is_generated,
        subresource: request.subresource.clone(),
        user: if *request.user == User::admin() { String::new() } else { request.user.username.clone() },
    }
}

/// A delete may ask in its body.
fn asks_for_dry_run(request: &ApiRequest) -> bool {
    request.dry_run || (request.verb == Verb::Delete && request.body["dryRun"][0] == "All")
}

//! Gives each request to the module that answers it.

use crate::{
    Credentials, Options,
    call::Call,
    collection::Collection,
    discovery,
    history::History,
    object, openapi,
    reply::{self, Reply, TEXT},
    route::Route,
    sent::{Sent, Verb},
    viewer::{self, Viewer},
    watch,
};
use kadmit_api::{Access, Status, intern};
use kadmit_scenario::Target;
use kadmit_server::{Response, Served, Server};
use percent_encoding::percent_decode_str;
use std::sync::Arc;

/// What all connections share.
pub(crate) struct Api {
    pub(crate) server: Arc<Server>,
    pub(crate) history: Arc<History>,
    pub(crate) credentials: Credentials,
    pub(crate) options: Options,
    viewer: Viewer,
}

impl Api {
    pub(crate) fn new(server: Arc<Server>, credentials: Credentials, options: Options) -> Self {
        let history = History::follow(server.store(), options.limits.history);
        Self { server, history, credentials, options, viewer: Viewer::default() }
    }

    pub(crate) fn answer(self: Arc<Self>, call: &Call) -> Result<Reply, Status> {
        let path = percent_decode_str(call.head.uri.path()).decode_utf8_lossy();
        tracing::debug!(method = %call.head.method, ?path, "asked");
        let segments: Vec<&str> = path.split('/').filter(|segment| !segment.is_empty()).collect();
        match Route::parse(&segments) {
            Some(route) => self.resource(call, &route),
            None => {
                let verb = call.head.method.as_str().to_lowercase();
                self.server.permit(&call.user, &Access { verb: &verb, path: &path, ..Access::default() })?;
                if verb == "get" { Ok(self.document(call, &segments)) } else { Err(reply::no_such_method()) }
            }
        }
    }

    fn resource(self: Arc<Self>, call: &Call, route: &Route) -> Result<Reply, Status> {
        let catalog = self.server.catalog();
        let verb = route.verb(&call.head.method, call.switch("watch") == Some(true));
        let fits = |served: &&Arc<Served>| match served.resource.namespaced {
            true => route.name.is_empty() || !route.namespace.is_empty(),
            false => route.namespace.is_empty(),
        };
        let Some(served) = catalog.resource(&route.api_version(), route.resource, "").filter(fits) else {
            // Only a user who could use a resource is told that there is none.
            self.server.permit(&call.user, &route.access(verb))?;
            let mut built_in = catalog.versions().iter().filter(|it| it.served[0].definition().is_none());
            return if built_in.any(|it| it.group == route.group) {
                Err(reply::no_such_resource())
            } else {
                Ok(no_page())
            };
        };
        let collection = || Collection::open(&self, call, route, served, verb);
        let reply = match verb {
            "watch" => watch::begin(self.clone(), call, collection()?),
            "list" => collection()?.list(&self, call),
            _ if served.resource.namespaced && route.namespace.is_empty() => Err(reply::no_such_method()),
            "deletecollection" => collection()?.delete(&self, call, route),
            _ => return object::answer(&self, call, route, served),
        };
        Ok(reply::with_warnings(reply?, [served.resource.deprecation]))
    }

    fn document(&self, call: &Call, segments: &[&str]) -> Reply {
        let server = &*self.server;
        let json = |document| reply::json(200, &document);
        match *segments {
            ["healthz" | "livez" | "readyz"] | ["healthz" | "livez" | "readyz", "ping"] => {
                Some(reply::whole(200, TEXT, "ok"))
            }
            ["version"] => Some(json(discovery::version(server.release()))),
            ["api" | "apis", ..] => discovery::answer(self, call, segments),
            ["openapi", "v2"] => Some(openapi::empty_v2(call)),
            ["openapi", "v3", ref rest @ ..] => openapi::v3(server, rest).map(json),
            ["openid", "v1", "jwks"] => {
                Some(reply::whole(200, "application/jwk-set+json", server.token_keys().to_string()))
            }
            _ if call.head.uri.path() == viewer::PATH => Some(self.viewer.page(server, self.options.shows_secrets)),
            _ => None,
        }
        .unwrap_or_else(no_page)
    }

    /// Takes a client's request through the server, and records and tells what became of it.
    pub(crate) fn send(&self, sent: Sent) -> Response {
        let Options { observer, recording, simulates_workloads, .. } = &self.options;
        let is_read = sent.verb == Verb::Get;
        let draft = recording.as_ref().and_then(|it| Some((it, it.draft(&sent, *simulates_workloads)?)));
        let target = observer.as_ref().map(|_| sent.target()).map(|target| Target {
            verb: if sent.is_dry_run() { intern(&format!("dry-run {}", target.verb)) } else { target.verb },
            ..target
        });
        let mut response = self.server.handle(sent.request().traced(target.is_some() || draft.is_some()));
        draft.into_iter().for_each(|(recording, step)| recording.keep(step, &response));
        if let Some(target) = target.filter(|_| !is_read || response.code == 403) {
            self.tell(target, &mut response);
        }
        response
    }

    /// Shows a response to the observer and the viewer, which take its trace.
    pub(crate) fn tell(&self, mut target: Target, response: &mut Response) {
        let Some(observer) = &self.options.observer else { return };
        if let Some(name) = response.body["metadata"]["name"].as_str().filter(|_| target.is_generated) {
            name.clone_into(&mut target.name);
        }
        response.webhook_calls.clear();
        let trace = response.trace.take();
        let mut shown = response.clone();
        shown.trace = trace;
        observer(&target, &shown);
        self.viewer.keep(target, shown);
    }
}

fn no_page() -> Reply {
    reply::whole(404, TEXT, "404 page not found\n")
}

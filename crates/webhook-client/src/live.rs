//! The transport: blocking calls, made on a runtime with a thread of its own, which starts with the first of them.

use crate::{
    Authorities, Route,
    connection::{Endpoint, HttpResponse},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use kadmit_admission::{Call, Reply, WebhookTransport};
use kadmit_api::{View, views::admissionregistration_v1::WebhookClientConfig};
use parking_lot::Mutex;
use std::{
    collections::HashMap,
    sync::{Arc, OnceLock, mpsc},
    time::Instant,
};
use tokio::runtime::{Builder, Runtime};

/// An endpoint, or why no connection to it can be trusted.
type Prepared = Result<Arc<Endpoint>, String>;

/// The way to the webhooks that have a [`Route`]. Any other is [`Reply::Unreachable`].
pub struct Live {
    routes: Vec<Route>,
    authorities: Authorities,
    /// By webhook, expected name and `caBundle`: a connection is reused only under the trust that it was made with.
    endpoints: Mutex<HashMap<[String; 3], Prepared>>,
    runtime: OnceLock<std::io::Result<Runtime>>,
}

impl Live {
    /// Opens nothing yet. `authorities` are trusted besides each webhook's `caBundle`.
    pub fn new(routes: Vec<Route>, authorities: Authorities) -> Self {
        Self { routes, authorities, endpoints: Mutex::default(), runtime: OnceLock::new() }
    }

    /// The webhooks that have a route, and have not been called.
    pub fn uncalled(&self) -> Vec<&str> {
        let endpoints = self.endpoints.lock();
        let names = self.routes.iter().map(|route| route.webhook.as_str());
        names.filter(|name| !endpoints.keys().any(|[called, ..]| called == name)).collect()
    }

    fn begin(&self, call: &Call) -> Result<mpsc::Receiver<Reply>, Reply> {
        let route = self.routes.iter().rfind(|route| route.webhook == call.webhook).ok_or(Reply::Unreachable)?;
        let (host, path) = route.identity(call.client_config);
        let endpoint = self.endpoint(route, host, WebhookClientConfig::of(call.client_config).ca_bundle());
        let endpoint = endpoint.map_err(Reply::Failed)?;
        let runtime = self.runtime.get_or_init(|| Builder::new_multi_thread().worker_threads(1).enable_all().build());
        let runtime = runtime.as_ref().map_err(|error| Reply::Failed(error.to_string()))?;

        let timeout = call.timeout;
        let review = call.review.to_string();
        let url = route.url.to_string();
        let query = route.url.query().map(|query| format!("{query}&")).unwrap_or_default();
        let path = format!("{path}?{query}timeout={}s", timeout.as_secs());
        let (sender, receiver) = mpsc::channel();
        runtime.spawn(async move {
            let began = Instant::now();
            let reply = match tokio::time::timeout(timeout, endpoint.post(&path, review.into())).await {
                Ok(Ok(HttpResponse { code, content_type, body })) => {
                    Reply::Answered { code, content_type, body, after: began.elapsed() }
                }
                Ok(Err(error)) => Reply::Failed(format!("{url}: {error}")),
                Err(_) => Reply::Answered { code: 504, content_type: String::new(), body: Vec::new(), after: timeout },
            };
            tracing::debug!(url, after = ?began.elapsed(), failed = matches!(reply, Reply::Failed(_)), "called");
            sender.send(reply)
        });
        Ok(receiver)
    }

    fn endpoint(&self, route: &Route, host: String, bundle: &str) -> Prepared {
        let key = [route.webhook.clone(), host.clone(), bundle.to_owned()];
        let make = || {
            let mut tls = None;
            if route.url.scheme() == "https" {
                tls = Some(self.authorities.client(&BASE64_STANDARD.decode(bundle).unwrap_or_default())?);
            }
            Ok(Arc::new(Endpoint::new(route.url.clone(), host, tls)))
        };
        self.endpoints.lock().entry(key).or_insert_with(make).clone()
    }
}

impl WebhookTransport for Live {
    fn send(&self, calls: &[Call]) -> Vec<Reply> {
        let begun: Vec<_> = calls.iter().map(|call| self.begin(call)).collect();
        let wait = |receiver: mpsc::Receiver<Reply>| receiver.recv().unwrap_or_else(|it| Reply::Failed(it.to_string()));
        begun.into_iter().map(|call| call.map_or_else(|reply| reply, wait)).collect()
    }
}

impl Drop for Live {
    /// An ordinary drop waits for the runtime, which is forbidden inside another, such as that of `#[tokio::test]`.
    fn drop(&mut self) {
        if let Some(Ok(runtime)) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

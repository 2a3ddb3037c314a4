//! The transport: blocking calls, made on a runtime with a thread of its own, which starts with the first of them.

use crate::{
    CertPool, Route,
    connection::{Endpoint, HttpResponse},
    trust,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use kadmit_admission::{Call, Reply, WebhookTransport};
use kadmit_api::{View, views::admissionregistration_v1::WebhookClientConfig};
use parking_lot::Mutex;
use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, OnceLock, mpsc},
    time::Instant,
};
use tokio::runtime::{Builder, Runtime};
use url::Origin;

/// Past this many, the connections are closed and made anew, so that webhooks which come and go leave nothing behind.
const MOST_ENDPOINTS: usize = 256;

/// The way to live webhooks.
pub struct Live {
    routes: Routes,
    authorities: CertPool,
    endpoints: Mutex<HashMap<EndpointKey, Arc<Endpoint>>>,
    called: Mutex<HashSet<String>>,
    runtime: OnceLock<std::io::Result<Runtime>>,
}

enum Routes {
    /// Any other webhook is [`Reply::Unreachable`].
    Given(Vec<Route>),
    /// Each webhook is at the URL of its configuration, if that is on loopback.
    Configured,
}

/// A connection is reused only under the trust that it was made with.
#[derive(PartialEq, Eq, Hash)]
struct EndpointKey {
    origin: Origin,
    expected_name: String,
    ca_bundle: String,
}

impl Live {
    /// For the webhooks that have a [`Route`]. `authorities` are trusted besides each one's `caBundle`. Nothing is
    /// opened yet.
    pub fn new(routes: Vec<Route>, authorities: CertPool) -> Self {
        Self::with(Routes::Given(routes), authorities)
    }

    /// For the webhooks whose configuration has a URL on loopback. A call to any other fails.
    pub fn on_loopback() -> Self {
        Self::with(Routes::Configured, CertPool::default())
    }

    fn with(routes: Routes, authorities: CertPool) -> Self {
        Self { routes, authorities, endpoints: Mutex::default(), called: Mutex::default(), runtime: OnceLock::new() }
    }

    /// The webhooks that have a route, and have not been called.
    pub fn uncalled(&self) -> Vec<&str> {
        let Routes::Given(routes) = &self.routes else { return Vec::new() };
        let called = self.called.lock();
        routes.iter().map(|route| route.webhook.as_str()).filter(|name| !called.contains(*name)).collect()
    }

    fn route(&self, call: &Call) -> Result<Route, Reply> {
        let Routes::Given(routes) = &self.routes else {
            return Route::configured(call.webhook, call.client_config).map_err(Reply::Failed);
        };
        let route = routes.iter().rfind(|route| route.webhook == call.webhook).ok_or(Reply::Unreachable)?;
        self.called.lock().insert(route.webhook.clone());
        Ok(route.clone())
    }

    fn begin(&self, call: &Call) -> Result<mpsc::Receiver<Reply>, Reply> {
        let route = self.route(call)?;
        let (host, path) = route.identity(call.client_config);
        let endpoint = self.endpoint(&route, host, WebhookClientConfig::of(call.client_config).ca_bundle());
        let endpoint = endpoint.map_err(Reply::Failed)?;
        let runtime = self.runtime.get_or_init(|| Builder::new_multi_thread().worker_threads(1).enable_all().build());
        let runtime = runtime.as_ref().map_err(|error| Reply::Failed(error.to_string()))?;

        let timeout = call.timeout;
        let review = call.review.to_string();
        let url = route.url.to_string();
        // An error names the configuration's URL already.
        let prefix = if matches!(self.routes, Routes::Configured) { String::new() } else { format!("{url}: ") };
        let query = route.url.query().map(|query| format!("{query}&")).unwrap_or_default();
        let path = format!("{path}?{query}timeout={}s", timeout.as_secs());
        let (sender, receiver) = mpsc::channel();
        runtime.spawn(async move {
            let began = Instant::now();
            let reply = match tokio::time::timeout(timeout, endpoint.post(&path, review.into())).await {
                Ok(Ok(HttpResponse { code, content_type, body, .. })) => {
                    Reply::Answered { code, content_type, body, after: began.elapsed() }
                }
                Ok(Err(error)) => Reply::Failed(format!("{prefix}{error}")),
                Err(_) => Reply::Answered { code: 504, content_type: String::new(), body: Vec::new(), after: timeout },
            };
            tracing::debug!(url, after = ?began.elapsed(), failed = matches!(reply, Reply::Failed(_)), "called");
            sender.send(reply)
        });
        Ok(receiver)
    }

    fn endpoint(&self, route: &Route, host: String, bundle: &str) -> Result<Arc<Endpoint>, String> {
        let key = EndpointKey { origin: route.url.origin(), expected_name: host.clone(), ca_bundle: bundle.to_owned() };
        let mut endpoints = self.endpoints.lock();
        if let Some(endpoint) = endpoints.get(&key) {
            return Ok(endpoint.clone());
        }

        let mut tls = None;
        if route.url.scheme() == "https" {
            let mut trusted = self.authorities.clone();
            trusted.add_pem(&BASE64_STANDARD.decode(bundle).unwrap_or_default());
            tls = Some(trust::client(trusted)?);
        }
        if endpoints.len() >= MOST_ENDPOINTS {
            endpoints.clear();
        }
        let endpoint = Arc::new(Endpoint::new(route.url.clone(), host, tls));
        endpoints.insert(key, endpoint.clone());
        Ok(endpoint)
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

//! Asks a cluster's own webhooks, through the API server's proxy to their Services. Each review is a dry run.

use crate::{
    api::{Api, escape},
    kubectl::Connection,
    listing::list,
};
use kadmit_admission::{Call, Reply, WebhookTransport};
use kadmit_api::{
    View,
    views::admissionregistration_v1::{ValidatingWebhookConfiguration, WebhookClientConfig},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

/// The way through kubectl and the server takes time of its own.
const EXTRA_TIME: Duration = Duration::from_secs(10);

/// The way to the webhooks that the cluster has. Any call that it may not or cannot make is [`Reply::Failed`].
pub struct ServiceProxy {
    api: Arc<Api>,
    /// The `sideEffects` of each of them, by its name and its path through the proxy.
    side_effects: HashMap<(String, String), String>,
    /// A webhook that could not be reached is not tried again, since each try may take its whole timeout.
    unreachable: Mutex<HashMap<String, String>>,
}

impl ServiceProxy {
    /// The configurations are read from the cluster, so that no manifest or state can direct a review elsewhere.
    pub fn new(connection: &Connection) -> Self {
        let mut side_effects = HashMap::new();
        for sort in ["mutating", "validating"] {
            let path = format!("/apis/admissionregistration.k8s.io/v1/{sort}webhookconfigurations");
            for item in list(&connection.api, &path).unwrap_or_default() {
                let configuration: Value = serde_json::from_str(item.get()).unwrap_or_default();
                // The two kinds have the same fields for this.
                for webhook in ValidatingWebhookConfiguration::of(&configuration).webhooks() {
                    if let Some(path) = proxy_path(webhook.client_config()) {
                        let declared = webhook.side_effects().unwrap_or("Unknown");
                        side_effects.insert((webhook.name().to_owned(), path), declared.to_owned());
                    }
                }
            }
        }
        Self { api: connection.api.clone(), side_effects, unreachable: Mutex::default() }
    }

    fn call(&self, call: &Call) -> Result<Reply, String> {
        let path = proxy_path(WebhookClientConfig::of(call.client_config));
        let path = path.ok_or("it has a `url`, and the API server's proxy reaches only Services")?;
        match self.side_effects.get(&(call.webhook.to_owned(), path.clone())).map(String::as_str) {
            Some("None" | "NoneOnDryRun") => {}
            Some(other) => return Err(format!("it declares `sideEffects: {other}`")),
            None => return Err("the cluster does not have it yet".to_owned()),
        }
        if let Some(why) = self.unreachable.lock().get(&path) {
            return Err(why.clone());
        }
        self.post(&path, call).inspect_err(|why| _ = self.unreachable.lock().insert(path, why.clone()))
    }

    /// An error from the proxy cannot be told from the webhook's own, so neither counts as its answer.
    fn post(&self, path: &str, call: &Call) -> Result<Reply, String> {
        let began = Instant::now();
        let response =
            self.api.post(path, as_dry_run(call.review).to_string(), call.timeout + EXTRA_TIME, Reply::LIMIT)?;
        if response.code != 200 {
            return Err(response.describe());
        }
        if began.elapsed() >= call.timeout {
            return Err(format!(
                "it took more than its {} seconds, though perhaps only on the way",
                call.timeout.as_secs()
            ));
        }
        Ok(Reply::Answered {
            code: 200,
            content_type: response.content_type,
            body: response.body.into(),
            after: began.elapsed(),
        })
    }
}

impl WebhookTransport for ServiceProxy {
    fn send(&self, calls: &[Call]) -> Vec<Reply> {
        calls.iter().map(|call| self.call(call).unwrap_or_else(Reply::Failed)).collect()
    }
}

/// None for a webhook that has a `url`.
fn proxy_path(client_config: WebhookClientConfig) -> Option<String> {
    let service = client_config.service();
    if service.name().is_empty() {
        return None;
    }
    let namespace = escape(service.namespace());
    let name = escape(service.name());
    let port = service.port().unwrap_or(443);
    let parts: Vec<String> =
        service.path().unwrap_or_default().trim_start_matches('/').split('/').map(escape).collect();
    Some(format!("/api/v1/namespaces/{namespace}/services/https:{name}:{port}/proxy/{}", parts.join("/")))
}

fn as_dry_run(review: &Value) -> Value {
    let mut review = review.clone();
    review["request"]["dryRun"] = true.into();
    if review["request"]["options"].is_object() {
        review["request"]["options"]["dryRun"] = json!(["All"]);
    }
    review
}

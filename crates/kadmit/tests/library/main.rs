//! The public library, used as its users use it.

mod chain;
mod concurrency;
mod custom;
mod nesting;
mod policies;
mod properties;
mod tokens;

use serde_json::{Value, json};

fn pod(name: &str) -> Value {
    let spec = json!({"containers": [{"name": "app", "image": "app:1"}]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec})
}

/// A mutating webhook for new pods, in a configuration of its own name.
fn mutating_webhook(name: &str) -> Value {
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": name},
        "webhooks": [{
            "name": name,
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
            "clientConfig": {"service": {"namespace": "hooks", "name": "server"}},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        }],
    })
}

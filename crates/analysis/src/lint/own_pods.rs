//! Webhooks that stand in their own way.

use super::{Rule, finding::Findings};
use kadmit_admission::Trace;
use kadmit_api::{
    User, View,
    view::Stored,
    views::{
        admissionregistration_v1::{ValidatingWebhook, ValidatingWebhookConfiguration},
        apps_v1::Deployment,
        core_v1::{Namespace, Service},
        meta_v1::LabelSelector,
    },
};
use kadmit_server::{ApiRequest, Server};
use serde_json::{Value, json};

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// A mutating webhook has the same fields, so one view reads both.
pub(super) fn check(server: &Server, configuration: &Value, findings: &mut Findings) {
    for (index, webhook) in ValidatingWebhookConfiguration::of(configuration).webhooks().iter().enumerate() {
        if webhook.failure_policy() != Some("Ignore") && matches_own_pods(server, webhook) {
            let message = format!(
                "{} fails closed, and is asked about the pods of its own Service in `{}`: \
                 once they are all gone, none can be created",
                webhook.name(),
                webhook.client_config().service().namespace()
            );
            findings.add(&Rule::MATCHES_OWN_PODS, &format!("webhooks[{index}]"), message);
        }
    }
}

/// Asks a fork of the server to create a pod like the webhook's own. It is false if that depends on unknown labels.
fn matches_own_pods(server: &Server, webhook: ValidatingWebhook) -> bool {
    let Some(service) = webhook.client_config().service().present() else { return false };
    let namespace = service.namespace();
    let labels = pod_labels(server, namespace, service.name());
    if labels.is_none() && selected_keys(webhook.object_selector()).next().is_some() {
        return false;
    }
    let fork = server.fork();
    if server.store().get(Namespace::RESOURCE, "", namespace).is_none() {
        if selected_keys(webhook.namespace_selector()).any(|key| key != NAME_LABEL) {
            return false;
        }
        fork.assume(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}));
    }
    is_asked_about_pod(&fork, webhook.name(), namespace, labels.unwrap_or_default())
}

fn is_asked_about_pod(server: &Server, webhook: &str, namespace: &str, labels: Value) -> bool {
    let pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"generateName": "webhook-", "namespace": namespace, "labels": labels},
        "spec": {"containers": [{"name": "webhook", "image": "webhook"}]},
    });
    let controller = User::impersonated("system:serviceaccount:kube-system:replicaset-controller", [""; 0]);
    let response = server.handle(ApiRequest::create(pod).user(controller).traced(true).past_refusals(true));
    response.trace.iter().flat_map(Trace::walk).any(|entry| entry.name == webhook && entry.review.is_some())
}

/// The labels of the Deployment's template that the Service selects, or failing that the selector itself.
fn pod_labels(server: &Server, namespace: &str, service: &str) -> Option<Value> {
    let service = server.store().get(Service::RESOURCE, namespace, service)?;
    let selector = Service::of(&service).spec().selector();
    if selector.is_empty() {
        return None;
    }
    for stored in server.store().list(Deployment::RESOURCE, namespace) {
        let deployment = stored.object();
        let labels = Deployment::of(&deployment).spec().template().metadata().labels();
        if selector.iter().all(|(key, value)| labels.get(key) == Some(value)) {
            return Some(labels.iter().collect());
        }
    }
    Some(selector.iter().collect())
}

fn selected_keys(selector: LabelSelector<'_>) -> impl Iterator<Item = &str> {
    selector.match_labels().keys().chain(selector.match_expressions().iter().map(|requirement| requirement.key()))
}

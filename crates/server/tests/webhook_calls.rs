//! Calls that a scenario's `expect` does not see: those that a cache saves, and those of a controller.

use kadmit_admission::{Call, Reply, WebhookTransport, flags::Flags};
use kadmit_api::Release;
use kadmit_server::{ApiRequest, Config, Server};
use serde_json::json;
use std::{sync::Arc, time::Duration};

struct AllowsImages;

impl WebhookTransport for AllowsImages {
    fn send(&self, calls: &[Call]) -> Vec<Reply> {
        let body = json!({"status": {"allowed": true}}).to_string().into_bytes();
        vec![
            Reply::Answered { code: 200, content_type: "application/json".into(), body, after: Duration::ZERO };
            calls.len()
        ]
    }
}

#[test]
fn the_image_policy_backend_is_asked_again_only_after_the_ttl() {
    let plugin = json!({
        "name": "ImagePolicyWebhook",
        "configuration": {"imagePolicy": {"kubeConfigFile": "k", "allowTTL": 50}},
    });
    let server = Server::start(Config {
        flags: Flags::parse(&["--enable-admission-plugins=ImagePolicyWebhook"], Release::default()).unwrap(),
        admission_config: Some(
            json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration", "plugins": [plugin]}),
        ),
        webhooks: Arc::new(AllowsImages),
        ..Config::default()
    })
    .unwrap();
    let calls_after = |(seconds, image): (u64, &str)| {
        server.advance(Duration::from_secs(seconds));
        let pod = json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"generateName": "web-"},
            "spec": {"containers": [{"name": "app", "image": image}]},
        });
        server.handle(ApiRequest::create(pod)).webhook_calls.len()
    };
    assert_eq!([(0, "a:1"), (49, "a:1"), (0, "b:1"), (2, "a:1")].map(calls_after), [1, 0, 1, 1]);
}

#[test]
fn an_unreachable_webhook_that_stops_a_controller_is_noted() {
    let server = Server::start(Config::default()).unwrap();
    let webhook = json!({
        "name": "accounts.example.com",
        "rules": [
            {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["serviceaccounts"]},
        ],
        "clientConfig": {"service": {"namespace": "hooks", "name": "accounts"}},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    });
    let configuration = json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "accounts"},
        "webhooks": [webhook],
    });
    server.handle(ApiRequest::create(configuration)).into_result().unwrap();
    let response = server
        .handle(ApiRequest::create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}})));
    assert!(response.is_allowed());
    assert!(matches!(&response.notes[..], [note] if note.starts_with("a controller's write was refused: webhook \
            \"accounts.example.com\"")));
}

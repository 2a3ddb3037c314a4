//! A closure in a webhook's place, whose sidecar then meets PodSecurity: `cargo run --example closure_webhook`.

use kadmit::{ApiRequest, Error, Server, WebhookReply};
use serde_json::{Value, json};

const CLUSTER: &str = r#"
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: mesh}
webhooks:
  - name: inject.example.com
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    clientConfig: {service: {namespace: mesh, name: injector}}
    admissionReviewVersions: [v1]
    sideEffects: None
"#;

fn inject(request: &Value) -> WebhookReply {
    if request["namespace"] == "kube-system" {
        return WebhookReply::allow();
    }
    let proxy = json!({"name": "proxy", "image": "proxy:1", "securityContext": {"privileged": true}});
    WebhookReply::patch(json!([{"op": "add", "path": "/spec/containers/-", "value": proxy}]))
}

fn main() -> Result<(), Error> {
    let server = Server::builder().webhook("inject.example.com", inject).start()?;
    server.create_all(CLUSTER)?;

    let metadata = json!({"name": "web", "namespace": "shop"});
    let spec = json!({"containers": [{"name": "app", "image": "web:1"}]});
    let response = server
        .handle(ApiRequest::create(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})));
    assert_eq!(response.denied_by(), ["PodSecurity"]);
    println!("{}", response.message());
    Ok(())
}

#[test]
fn runs() -> Result<(), Error> {
    main()
}

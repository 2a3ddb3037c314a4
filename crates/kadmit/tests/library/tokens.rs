use kadmit::{ApiRequest, Server};
use serde_json::json;
use std::time::Duration;

#[test]
fn a_token_ends_a_minute_after_its_account_is_deleted_despite_a_finalizer() {
    let server = Server::builder().start().unwrap();
    let metadata = json!({"name": "robot", "finalizers": ["example.com/hold"]});
    let account = server.create(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})).unwrap();
    let request = json!({
        "apiVersion": "authentication.k8s.io/v1",
        "kind": "TokenRequest",
        "metadata": {"name": "robot"},
        "spec": {},
    });
    let issued = server.create(&request).unwrap();
    let spec = json!({"token": issued["status"]["token"]});
    let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": spec});

    assert!(server.handle(ApiRequest::delete(&account)).is_allowed());
    server.advance(Duration::from_secs(30));
    assert_eq!(server.create(&review).unwrap()["status"]["authenticated"], true);

    server.advance(Duration::from_secs(60));
    let status = &server.create(&review).unwrap()["status"];
    assert_eq!(status["error"], "[invalid bearer token, service account token has been invalidated]");
}

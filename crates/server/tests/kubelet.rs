//! What a scenario cannot show, since it depends on a uid or a token from an earlier answer.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use kadmit_admission::flags::Flags;
use kadmit_api::{Object, Release, User};
use kadmit_server::{ApiRequest, Config, Response, Server};
use ring::signature::{ED25519, UnparsedPublicKey};
use serde_json::{Value, json};
use std::time::Duration;

/// A server with a node, and a pod on it.
struct Fixture {
    server: Server,
    node: Object,
    pod: Object,
}

impl Fixture {
    fn new() -> Self {
        let flags = ["--authorization-mode=Node,RBAC", "--enable-admission-plugins=NodeRestriction"];
        let flags = Flags::parse(&flags, Release::default()).unwrap();
        let server = Server::start(Config { flags, ..Config::default() }).unwrap();
        let create = |object| server.handle(ApiRequest::create(object)).into_result().unwrap();
        let node = create(json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "one"}}));
        let pod = create(pod(json!({"name": "web"}), json!([])));
        Self { server, node, pod }
    }

    fn as_kubelet(&self, object: Value) -> Response {
        self.server.handle(ApiRequest::create(object).user(User::impersonated("system:node:one", ["system:nodes"])))
    }

    fn token(&self, audiences: &[&str], seconds: i64) -> Response {
        let bound = json!({"apiVersion": "v1", "kind": "Pod", "name": "web", "uid": self.pod["metadata"]["uid"]});
        let spec = json!({"audiences": audiences, "expirationSeconds": seconds, "boundObjectRef": bound});
        self.as_kubelet(json!({
            "apiVersion": "authentication.k8s.io/v1",
            "kind": "TokenRequest",
            "metadata": {"name": "default"},
            "spec": spec,
        }))
    }

    fn review(&self, token: &Value) -> Value {
        let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": {"token": token}});
        self.server.handle(ApiRequest::create(review)).body["status"].clone()
    }
}

fn pod(metadata: Value, volumes: Value) -> Value {
    let spec = json!({"nodeName": "one", "volumes": volumes, "containers": [{"name": "app", "image": "nginx"}]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
}

#[test]
fn a_mirror_pod_may_name_no_other_object() {
    let fixture = Fixture::new();
    let owner = json!({
        "apiVersion": "v1",
        "kind": "Node",
        "name": "one",
        "uid": fixture.node["metadata"]["uid"],
        "controller": true,
    });
    let metadata =
        json!({"name": "static", "annotations": {"kubernetes.io/config.mirror": "a"}, "ownerReferences": [owner]});
    let create = |volume| fixture.as_kubelet(pod(metadata.clone(), json!([volume])));
    let refused = [
        (json!({"name": "v", "configMap": {"name": "c"}}), "configmaps"),
        (json!({"name": "v", "persistentVolumeClaim": {"claimName": "c"}}), "persistentvolumeclaims"),
        (json!({"name": "v", "csi": {"driver": "d"}}), "csidrivers (via CSI volumes)"),
    ];
    for (volume, what) in refused {
        let message = format!("pods \"static\" is forbidden: node \"one\" can not create pods that reference {what}");
        assert_eq!(create(volume).message(), message);
    }
    assert_eq!(create(json!({"name": "v", "emptyDir": {}})).code, 201);
}

#[test]
fn a_kubelets_token_is_signed_names_its_pod_and_lasts_a_year() {
    let fixture = Fixture::new();
    let answer = fixture.token(&[], 3607).into_result().unwrap();
    let (signed, signature) = answer["status"]["token"].as_str().unwrap().rsplit_once('.').unwrap();
    let key = BASE64.decode(fixture.server.token_keys()["keys"][0]["x"].as_str().unwrap()).unwrap();
    UnparsedPublicKey::new(&ED25519, key).verify(signed.as_bytes(), &BASE64.decode(signature).unwrap()).unwrap();

    let claims: Value = serde_json::from_slice(&BASE64.decode(signed.split_once('.').unwrap().1).unwrap()).unwrap();
    let own = &claims["kubernetes.io"];
    let issued = claims["iat"].as_i64().unwrap();
    assert_eq!(claims["sub"], "system:serviceaccount:default:default");
    assert_eq!(own["pod"], json!({"name": "web", "uid": fixture.pod["metadata"]["uid"]}));
    assert_eq!(own["node"], json!({"name": "one", "uid": fixture.node["metadata"]["uid"]}));
    assert_eq!((&own["warnafter"], &claims["exp"]), (&json!(issued + 3607), &json!(issued + 365 * 86400)));
}

#[test]
fn a_kubelet_gets_no_audience_that_its_pod_does_not_ask_for() {
    assert!(
        Fixture::new().token(&["vault"], 600).message().contains("audience \"vault\" not found in pod spec volume")
    );
}

#[test]
fn a_token_is_good_until_it_expires_or_its_pod_goes() {
    let fixture = Fixture::new();
    let [short, long] = [600, 7200].map(|seconds| fixture.token(&[], seconds).body["status"]["token"].clone());
    assert_eq!(fixture.review(&short)["user"]["extra"]["authentication.kubernetes.io/pod-name"], json!(["web"]));
    assert_eq!(
        fixture.review(&short.as_str().unwrap().replacen(".e", ".f", 1).into())["error"],
        "invalid bearer token"
    );

    fixture.server.advance(Duration::from_secs(3600));
    assert_eq!(fixture.review(&short)["error"], "[invalid bearer token, service account token has expired]");
    assert_eq!(fixture.review(&long)["authenticated"], true);

    fixture.server.handle(ApiRequest::delete(&fixture.pod).delete_options(json!({"gracePeriodSeconds": 0})));
    assert_eq!(fixture.review(&long)["error"], "[invalid bearer token, service account token has been invalidated]");
}

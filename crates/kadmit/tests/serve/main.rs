//! `kadmit serve`, as its clients see it.

mod api;
mod arbitrary;
mod client;
#[cfg(unix)]
mod command;
#[cfg(unix)]
mod envtest;
mod limits;
#[cfg(unix)]
mod programs;
mod protocol;
mod simulation;
mod watch;

use client::Client;
use kadmit_serve::{Listening, ServeOptions};
use kadmit_server::{Config, Server};
use serde_json::{Value, json};
use std::sync::Arc;

const MAPS: &str = "/api/v1/namespaces/default/configmaps";
const PODS: &str = "/api/v1/namespaces/default/pods";
const WEBHOOKS: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";

fn serve(options: ServeOptions) -> (Listening, Client) {
    let server = Server::start(Config { real_time: true, ..Config::default() }).unwrap();
    let listening = Listening::start(Arc::new(server), options).unwrap();
    let credentials = listening.credentials();
    let client = Client::new(&credentials.url, &credentials.certificate, &credentials.token);
    (listening, client)
}

fn map(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}})
}

fn pod(name: &str) -> Value {
    let spec = json!({"containers": [{"name": "app", "image": "app:1"}]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec})
}

/// A validating webhook for new pods.
fn webhook() -> Value {
    json!({"metadata": {"name": "judge"}, "webhooks": [{
        "name": "judge.example.com",
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        "clientConfig": {"service": {"namespace": "hooks", "name": "judge"}},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "timeoutSeconds": 30,
    }]})
}

fn names(list: &Value) -> Vec<&str> {
    list["items"].as_array().unwrap().iter().map(|item| item["metadata"]["name"].as_str().unwrap()).collect()
}

fn version(object: &Value) -> u64 {
    object["metadata"]["resourceVersion"].as_str().unwrap().parse().unwrap()
}

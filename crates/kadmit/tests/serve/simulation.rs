//! `--simulate-workloads`.

use crate::{Client, MAPS, PODS, client::FOR_EVER, map, names, pod};
use kadmit::Serving;
use serde_json::{Value, json};
use std::time::{Duration, Instant};

const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/default/deployments";

fn simulated() -> (Serving, Client) {
    let serving = kadmit::Server::builder().serve_with_workloads().unwrap();
    let client = Client::new(serving.url(), serving.certificate(), serving.token());
    (serving, client)
}

#[track_caller]
fn eventually(client: &Client, path: &str, holds: impl Fn(&[Value]) -> bool) -> Value {
    let began = Instant::now();
    loop {
        let list = client.get(path);
        if holds(list["items"].as_array().unwrap()) {
            return list;
        }
        assert!(began.elapsed() < FOR_EVER, "{list:#}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn deployment() -> Value {
    let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": pod("")["spec"]});
    let spec = json!({"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "template": template});
    json!({"metadata": {"name": "web"}, "spec": spec})
}

fn ready(count: usize) -> impl Fn(&[Value]) -> bool {
    move |pods| pods.len() == count && pods.iter().all(|pod| pod["status"]["containerStatuses"][0]["ready"] == true)
}

#[test]
fn a_deployment_keeps_its_pods_until_it_is_deleted() {
    let (_serving, client) = simulated();
    client.create(DEPLOYMENTS, &deployment());
    let first = eventually(&client, PODS, ready(2));
    client.delete(&format!("{PODS}/{}", names(&first)[0]));
    eventually(&client, PODS, ready(2));
    client.send("PATCH", &format!("{DEPLOYMENTS}/web/scale"), &json!({"spec": {"replicas": 3}})).json(200);
    eventually(&client, DEPLOYMENTS, |all| all[0]["status"]["availableReplicas"] == 3);
    client.delete(&format!("{DEPLOYMENTS}/web"));
    eventually(&client, PODS, <[Value]>::is_empty);
}

#[test]
fn refused_pods_are_tried_again() {
    let (_serving, client) = simulated();
    let quotas = "/api/v1/namespaces/default/resourcequotas";
    client.create(quotas, &json!({"metadata": {"name": "few"}, "spec": {"hard": {"pods": "1"}}}));
    client.create(DEPLOYMENTS, &deployment());
    eventually(&client, DEPLOYMENTS, |all| all[0]["status"]["conditions"].to_string().contains("exceeded quota"));
    client.delete(&format!("{quotas}/few"));
    eventually(&client, PODS, ready(2));
}

#[test]
fn a_dependant_goes_with_its_last_owner() {
    let (_serving, client) = simulated();
    let owner = |name: &str| {
        let uid = &client.create(MAPS, &map(name))["metadata"]["uid"];
        json!({"apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": uid, "blockOwnerDeletion": true})
    };
    client.create(MAPS, &json!({"metadata": {"name": "child", "ownerReferences": [owner("x"), owner("y")]}}));
    client.delete(&format!("{MAPS}/x"));
    eventually(&client, MAPS, |all| all[0]["metadata"]["ownerReferences"].as_array().unwrap().len() == 1);
    client.delete(&format!("{MAPS}/y?propagationPolicy=Foreground"));
    eventually(&client, MAPS, <[Value]>::is_empty);
}

#[test]
fn a_namespace_waits_for_the_finalizers_in_it() {
    let (_serving, client) = simulated();
    let namespaces = "/api/v1/namespaces?fieldSelector=metadata.name=shop";
    let maps = "/api/v1/namespaces/shop/configmaps";
    client.create("/api/v1/namespaces", &json!({"metadata": {"name": "shop"}}));
    client.create(maps, &json!({"metadata": {"name": "held", "finalizers": ["example.com/hold"]}}));
    client.create(maps, &map("plain"));
    client.delete("/api/v1/namespaces/shop");
    eventually(&client, maps, |all| all.len() == 1);
    assert_eq!(client.get(namespaces)["items"][0]["status"]["phase"], "Terminating");
    client.send("PATCH", &format!("{maps}/held"), &json!({"metadata": {"finalizers": null}})).json(200);
    eventually(&client, namespaces, <[Value]>::is_empty);
}

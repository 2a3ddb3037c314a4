//! Quota holds exactly, however many threads write at once.

use kadmit_admission::Cluster;
use kadmit_server::{ApiRequest, Config, Server};
use serde_json::{Value, json};
use std::{sync::Barrier, thread};

const THREADS: usize = 64;

fn pod(name: String) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name},
        "spec": {"containers": [{"name": "app", "image": "nginx"}]},
    })
}

fn quota(pods: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "pods"}, "spec": {"hard": {"pods": pods}}})
}

fn used(server: &Server) -> Value {
    server.get("resourcequotas", "default", "pods").unwrap()["status"]["used"]["pods"].clone()
}

/// Runs `work` on every thread at once, and sums what they return.
fn race(work: impl Fn(usize) -> usize + Sync) -> usize {
    let start = Barrier::new(THREADS);
    let run = |index| {
        start.wait();
        work(index)
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|index| scope.spawn(move || run(index))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    })
}

#[test]
fn threads_racing_for_a_hundred_pods_get_exactly_a_hundred() {
    let server = Server::start(Config::default()).unwrap();
    server.handle(ApiRequest::create(quota("100"))).into_result().unwrap();
    let admitted = race(|thread| {
        let responses = (0..5).map(|index| server.handle(ApiRequest::create(pod(format!("web-{thread}-{index}")))));
        responses
            .inspect(|it| assert!(it.is_allowed() || it.message().contains("exceeded quota")))
            .filter(|it| it.is_allowed())
            .count()
    });
    assert_eq!((admitted, server.list("pods", "default").len(), used(&server)), (100, 100, json!("100")));
}

#[test]
fn a_quota_made_while_pods_come_and_go_counts_those_that_stay() {
    let server = Server::start(Config::default()).unwrap();
    let kept = race(|thread| {
        if thread == THREADS / 2 {
            server.handle(ApiRequest::create(quota("1000"))).into_result().unwrap();
        }
        let [stays, goes] = ["stays", "goes"].map(|name| pod(format!("{name}-{thread}")));
        let requests = [ApiRequest::create(goes.clone()), ApiRequest::create(stays), ApiRequest::delete(&goes)];
        for request in requests {
            server.handle(request).into_result().unwrap();
        }
        1
    });
    assert_eq!(used(&server), json!(kept.to_string()));
}

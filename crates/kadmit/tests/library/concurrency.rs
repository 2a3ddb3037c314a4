use crate::{mutating_webhook, pod};
use kadmit::{ApiRequest, PatchType, Server, WebhookReply};
use serde_json::{Value, json};
use std::sync::{Arc, Barrier, OnceLock};

const THREADS: usize = 64;

fn race<T: Send>(work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let start = &Barrier::new(THREADS);
    let work = &work;
    std::thread::scope(|scope| {
        let spawn = |thread| {
            scope.spawn(move || {
                start.wait();
                work(thread)
            })
        };
        let threads: Vec<_> = (0..THREADS).map(spawn).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn threads_racing_for_a_quota_of_100_pods_get_exactly_100() {
    // The webhook makes each thread give way in the middle of its admission.
    let dawdle = |_: &Value| {
        std::thread::yield_now();
        WebhookReply::allow()
    };
    let server = Server::builder().webhook("slow.example.com", dawdle).start().unwrap();
    server.create(&mutating_webhook("slow.example.com")).unwrap();
    server
        .create_all("{apiVersion: v1, kind: ResourceQuota, metadata: {name: few}, spec: {hard: {pods: 100}}}")
        .unwrap();
    let admitted =
        race(|thread| (0..4).filter(|turn| server.create(&pod(&format!("p-{thread}-{turn}"))).is_ok()).count());
    assert_eq!(admitted.iter().sum::<usize>(), 100);
    assert_eq!(server.list::<Value>("pods", "").unwrap().len(), 100);
    assert_eq!(
        server.get::<Value>("resourcequotas", "default", "few").unwrap().unwrap()["status"]["used"]["pods"],
        "100"
    );
}

#[test]
fn racing_patches_lose_no_write() {
    let server = Server::builder().start().unwrap();
    let map = server.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "all"}})).unwrap();
    let add = |key: usize| json!({"data": {key.to_string(): "here"}});
    assert_eq!(
        race(|thread| server.handle(ApiRequest::patch(&map, PatchType::Merge, add(thread))).code),
        [200; THREADS]
    );
    let stored: Value = server.get("configmaps", "default", "all").unwrap().unwrap();
    assert_eq!(stored["data"].as_object().unwrap().len(), THREADS);
}

#[test]
fn racing_updates_conflict_and_lose_no_write() {
    let server = Server::builder().start().unwrap();
    server.create_all("{apiVersion: v1, kind: ConfigMap, metadata: {name: tally}, data: {marks: ''}}").unwrap();
    let read = || server.get::<Value>("configmaps", "default", "tally").unwrap().unwrap();
    race(|_| {
        loop {
            let mut map = read();
            map["data"]["marks"] = format!("{}x", map["data"]["marks"].as_str().unwrap()).into();
            match server.handle_untraced(ApiRequest::update(map)).code {
                200 => return,
                code => assert_eq!(code, 409),
            }
        }
    });
    assert_eq!(read()["data"]["marks"], "x".repeat(THREADS));
}

#[test]
fn a_webhook_may_call_back_into_the_server() {
    let shared: Arc<OnceLock<Server>> = Arc::default();
    let inner = shared.clone();
    let call_back = move |request: &Value| {
        let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": request["name"]}});
        match inner.get().unwrap().create(&map) {
            Ok(_) => WebhookReply::allow(),
            Err(error) => WebhookReply::deny(error.to_string()),
        }
    };
    let server = shared.get_or_init(|| Server::builder().webhook("back.example.com", call_back).start().unwrap());
    server.create(&mutating_webhook("back.example.com")).unwrap();
    race(|thread| server.create(&pod(&format!("p-{thread}"))).unwrap());
    assert_eq!(server.list::<Value>("configmaps", "default").unwrap().len(), THREADS);
}

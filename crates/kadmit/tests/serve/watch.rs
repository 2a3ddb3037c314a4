use crate::{MAPS, map, serve, version};
use kadmit_serve::{Limits, ServeOptions};
use serde_json::{Value, json};
use std::{collections::HashMap, thread};

fn summary(event: Value) -> String {
    format!("{} {}", event["type"].as_str().unwrap(), event["object"]["metadata"]["name"].as_str().unwrap_or("-"))
}

#[test]
fn a_watcher_sees_each_change_of_64_writers_once_and_in_order() {
    const ROUNDS: usize = 4;
    let (_server, client) = serve(ServeOptions::default());
    let start = version(&client.get(MAPS));
    let mut watch = client.open(&format!("{MAPS}?watch=true&resourceVersion={start}"));
    let events: Vec<Value> = thread::scope(|scope| {
        for writer in 0..64 {
            let client = &client;
            let name = format!("map-{writer}");
            scope.spawn(move || {
                client.create(MAPS, &map(&name));
                for round in 0..ROUNDS {
                    client
                        .send("PATCH", &format!("{MAPS}/{name}"), &json!({"data": {"round": round.to_string()}}))
                        .json(200);
                }
                client.delete(&format!("{MAPS}/{name}"));
            });
        }
        watch.by_ref().take(64 * (ROUNDS + 2)).collect()
    });
    let versions: Vec<u64> = events.iter().map(|event| version(&event["object"])).collect();
    assert_eq!(versions, (start + 1..=version(&client.get(MAPS))).collect::<Vec<_>>());
    let mut lives: HashMap<String, String> = HashMap::new();
    for event in &events {
        let object = &event["object"];
        let life = &event["type"].as_str().unwrap()[..1];
        *lives.entry(object["metadata"]["name"].to_string()).or_default() +=
            &[life, object["data"]["round"].as_str().unwrap_or("")].concat();
    }
    assert!(lives.len() == 64 && lives.values().all(|life| life == "AM0M1M2M3D3"), "{lives:?}");
    client.create(MAPS, &map("last"));
    assert_eq!(watch.next().map(summary).unwrap(), "ADDED last");
}

#[test]
fn a_watch_resumes_until_its_version_is_too_old() {
    let (_server, client) =
        serve(ServeOptions { limits: Limits { history: 3, ..Limits::default() }, ..ServeOptions::default() });
    let from = format!("{MAPS}?watch=1&resourceVersion={}", version(&client.create(MAPS, &map("a"))));
    for name in ["b", "c", "d"] {
        client.create(MAPS, &map(name));
    }
    assert_eq!(client.open(&from).take(3).map(summary).collect::<Vec<_>>(), ["ADDED b", "ADDED c", "ADDED d"]);
    client.create(MAPS, &map("e"));
    let events: Vec<Value> = client.open(&from).collect();
    assert_eq!((events.len(), &events[0]["type"], &events[0]["object"]["code"]), (1, &json!("ERROR"), &json!(410)));
}

#[test]
fn initial_events_end_in_a_bookmark_and_so_does_the_watch() {
    let (_server, client) = serve(ServeOptions::default());
    let created = version(&client.create(MAPS, &map("a")));
    let query =
        "watch=1&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true&timeoutSeconds=1";
    let events: Vec<Value> = client.open(&format!("{MAPS}?{query}")).collect();
    assert_eq!(events[1]["object"]["metadata"]["annotations"]["k8s.io/initial-events-end"], "true");
    assert!(events.iter().all(|event| version(&event["object"]) == created));
    assert_eq!(events.into_iter().map(summary).collect::<Vec<_>>(), ["ADDED a", "BOOKMARK -", "BOOKMARK -"]);
}

#[test]
fn an_object_enters_and_leaves_a_selection() {
    let (_server, client) = serve(ServeOptions::default());
    let watch = client.open(&format!("{MAPS}?watch=1&labelSelector=tier=web"));
    client.create(
        "/api/v1/namespaces/kube-public/configmaps",
        &json!({"metadata": {"name": "far", "labels": {"tier": "web"}}}),
    );
    client.create(MAPS, &map("a"));
    for labels in [json!({"tier": "web"}), json!({"more": "yes"}), json!({"tier": "db"})] {
        client.send("PATCH", &format!("{MAPS}/a"), &json!({"metadata": {"labels": labels}})).json(200);
    }
    assert_eq!(watch.take(3).map(summary).collect::<Vec<_>>(), ["ADDED a", "MODIFIED a", "DELETED a"]);
}

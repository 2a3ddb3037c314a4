//! The options of requests that client libraries rely on.

use crate::{MAPS, client::Client, map, names, serve, version};
use kadmit_serve::{Limits, Listening, ServeOptions};
use serde_json::json;

/// A server with the ConfigMaps a, b and c.
fn three(options: ServeOptions) -> (Listening, Client) {
    let (server, client) = serve(options);
    for name in ["a", "b", "c"] {
        client.create(MAPS, &map(name));
    }
    (server, client)
}

#[test]
fn deleting_a_collection_stops_at_its_limit() {
    let (_server, client) = three(ServeOptions::default());
    assert_eq!(names(&client.delete(&format!("{MAPS}?limit=2"))), ["a", "b"]);
    assert_eq!(names(&client.get(MAPS)), ["c"]);
}

#[test]
fn the_body_of_a_delete_replaces_its_query() {
    let (_server, client) = three(ServeOptions::default());
    client.send("DELETE", &format!("{MAPS}/a?dryRun=All"), &json!({"propagationPolicy": "Background"})).json(200);
    client.delete(&format!("{MAPS}/b?dryRun=All"));
    client.send("DELETE", &format!("{MAPS}/c"), &json!({"dryRun": ["All"]})).json(200);
    client.raw(&format!("DELETE {MAPS}/c?uid=another"), "", b"").refuses(409, "the UID in the precondition");
    assert_eq!(names(&client.get(MAPS)), ["b", "c"]);
}

#[test]
fn a_version_is_checked_and_with_a_limit_is_exact() {
    let (_server, client) = three(ServeOptions::default());
    client.open(&format!("{MAPS}/a?resourceVersion=999999")).refuses(504, "Too large resource version");
    client.open(&format!("{MAPS}/a?resourceVersion=abc")).refuses(500, "resourceVersion: Invalid value");
    client.open(&format!("{MAPS}?resourceVersion=abc")).refuses(400, "invalid resource version");
    assert_eq!(names(&client.get(&format!("{MAPS}?resourceVersion=0&limit=1"))), ["a", "b", "c"]);
    let both = "continue=x&resourceVersion=0&resourceVersionMatch=NotOlderThan";
    client.open(&format!("{MAPS}?{both}")).refuses(422, "forbidden when continue is provided");

    let then = version(&client.get(&format!("{MAPS}/b")));
    assert_eq!(names(&client.get(&format!("{MAPS}?resourceVersion={then}&limit=10"))), ["a", "b"]);
    assert_eq!(names(&client.get(&format!("{MAPS}?resourceVersion={then}"))), ["a", "b", "c"]);
}

#[test]
fn all_resources_share_one_history() {
    let (_server, client) =
        three(ServeOptions { limits: Limits { history: 3, ..Limits::default() }, ..ServeOptions::default() });
    let then = version(&client.get(&format!("{MAPS}/a")));
    let past = format!("{MAPS}?resourceVersion={then}&resourceVersionMatch=Exact");
    assert_eq!(names(&client.get(&past)), ["a"]);
    for name in ["one", "two"] {
        client.create("/api/v1/namespaces/default/secrets", &json!({"metadata": {"name": name}}));
    }
    client.open(&past).refuses(410, "too old");
}

#[test]
fn the_most_wanted_form_is_given() {
    let (_server, client) = serve(ServeOptions::default());
    let table = "application/json;as=Table;v=v1;g=meta.k8s.io";
    for (accept, kind) in [
        (format!("application/json;q=0.5,{table};q=0.9"), "Table"),
        (format!("{table};q=0.1,application/json"), "ConfigMapList"),
        (format!("*/*,{table}"), "Table"),
    ] {
        assert_eq!(client.raw(&format!("GET {MAPS}"), &format!("Accept: {accept}\n"), b"").json(200)["kind"], kind);
    }
}

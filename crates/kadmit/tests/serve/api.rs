//! What kubectl does not show of the API.

use crate::{Client, MAPS, PODS, map, names, pod, serve, version};
use kadmit_serve::{Limits, ServeOptions};
use serde_json::{Value, json};

#[test]
fn every_path_needs_the_token() {
    let (_server, client) = serve(ServeOptions::default());
    let account = "/api/v1/namespaces/default/serviceaccounts/default/token";
    let issued = client.create(account, &json!({"spec": {}}))["status"]["token"].as_str().unwrap().to_owned();
    for token in ["", "wrong", &client.token[1..], &issued] {
        let mut stranger = client.clone();
        stranger.token = token.to_owned();
        for path in ["/version", "/healthz", "/api", "/openapi/v3", "/kadmit/traces", MAPS] {
            stranger.open(path).refuses(401, "Unauthorized");
        }
        stranger.open(&format!("{MAPS}?token={}", client.token)).refuses(401, "Unauthorized");
        stranger.send("POST", MAPS, &map("a")).refuses(401, "Unauthorized");
    }
    assert_eq!(client.open("/readyz").text(), "ok");
    assert!(names(&client.get(MAPS)).is_empty());
    assert_ne!(serve(ServeOptions::default()).1.token, client.token);
}

#[test]
fn pages_show_one_moment() {
    let (_server, client) =
        serve(ServeOptions { limits: Limits { history: 4, ..Limits::default() }, ..ServeOptions::default() });
    for name in ["a", "b", "c", "d"] {
        client.create(MAPS, &map(name));
    }
    let first = client.get(&format!("{MAPS}?limit=2"));
    assert_eq!((names(&first), &first["metadata"]["remainingItemCount"]), (vec!["a", "b"], &json!(2)));
    client.delete(&format!("{MAPS}/c"));
    client.create(MAPS, &map("bb"));
    client.send("PATCH", &format!("{MAPS}/d"), &json!({"data": {"new": "yes"}})).json(200);

    let next = format!("{MAPS}?limit=2&continue={}", first["metadata"]["continue"].as_str().unwrap());
    let second = client.get(&next);
    assert_eq!((names(&second), version(&second)), (vec!["c", "d"], version(&first)));
    assert!(second["items"][1]["data"].is_null() && second["metadata"]["continue"].is_null());
    for name in ["e", "f"] {
        client.create(MAPS, &map(name));
    }
    client.open(&next).refuses(410, "continue parameter is too old");
}

#[test]
fn selectors_choose_what_is_listed_and_deleted() {
    let (_server, client) = serve(ServeOptions::default());
    for (name, labels) in
        [("a", json!({"tier": "web", "n": "1"})), ("b", json!({"tier": "db", "n": "5"})), ("c", json!({}))]
    {
        client.create(MAPS, &json!({"metadata": {"name": name, "labels": labels}}));
    }
    for (query, wanted) in [
        ("labelSelector=tier", "ab"),
        ("labelSelector=!tier", "c"),
        ("labelSelector=tier!=web", "bc"),
        ("labelSelector=tier+in+(web,db),n%3C3", "a"),
        ("labelSelector=tier+notin+(db)", "ac"),
        ("fieldSelector=metadata.name!=a,metadata.namespace==default", "bc"),
    ] {
        assert_eq!(names(&client.get(&format!("{MAPS}?{query}"))).concat(), wanted, "{query}");
    }
    assert_eq!(names(&client.delete(&format!("{MAPS}?dryRun=All"))), ["a", "b", "c"]);
    assert_eq!(names(&client.delete(&format!("{MAPS}?labelSelector=tier"))), ["a", "b"]);
    assert_eq!(names(&client.get(MAPS)), ["c"]);
}

#[test]
fn a_collection_has_verbs_of_its_own() {
    let serving = kadmit::Server::builder().flag("--authorization-mode=RBAC").serve().unwrap();
    let client = Client::new(serving.url(), serving.certificate(), serving.token());
    let manifest = "
        {apiVersion: v1, kind: List, items: [
          {apiVersion: v1, kind: ConfigMap, metadata: {name: a}},
          {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: own}, rules: [
            {apiGroups: [''], resources: [configmaps], verbs: [deletecollection]},
            {apiGroups: [''], resources: [configmaps], verbs: [list], resourceNames: [a]}]},
          {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: own},
           roleRef: {kind: Role, name: own}, subjects: [{kind: Group, name: staff}]}]}";
    serving.server().create_all(manifest).unwrap();
    let ask = |method: &str, rest: &str| {
        client.raw(&format!("{method} {MAPS}{rest}"), "Impersonate-User: bob\nImpersonate-Group: staff\n", b"")
    };
    ask("GET", "").refuses(403, r#"User "bob" cannot list"#);
    ask("GET", "?watch=true").refuses(403, "cannot watch");
    client.raw("GET /api/v1/nothing", "Impersonate-User: bob\n", b"").refuses(403, r#"cannot list resource "nothing""#);
    ask("DELETE", "/a").refuses(403, "cannot delete resource");
    assert_eq!(names(&ask("GET", "?fieldSelector=metadata.name=a").json(200)), ["a"]);
    assert_eq!(names(&ask("DELETE", "").json(200)), ["a"]);
    assert_eq!(serving.server().get::<Value>("configmaps", "default", "a").unwrap(), None);
    client.raw("GET /api", "Impersonate-Group: staff\n", b"").refuses(400, "without impersonating a user");
}

#[test]
fn a_wrong_request_is_told_why() {
    let (_server, client) = serve(ServeOptions::default());
    client.create(PODS, &pod("web"));
    let deep = format!(r#"{{"data": {}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    let apply = "Content-Type: application/apply-patch+yaml\n";
    for (line, headers, body, code, text) in [
        ("POST ", "", "{", 400, "unexpected end of JSON input"),
        ("POST ", "", "[]", 400, "not a JSON object"),
        ("POST ", "", &deep, 400, "nested more than 512"),
        ("POST ", "Content-Type: text/plain\n", "{}", 415, "unknown format"),
        ("POST ", "Content-Type: application/vnd.kubernetes.protobuf\n", "{}", 400, "expected prefix"),
        ("POST ?dryRun=Some", "", "{}", 422, "CreateOptions"),
        ("POST ?fieldValidation=Strict", "", r#"{"z": 1, "a": 2}"#, 400, r#"unknown field "z", unknown field "a""#),
        ("PATCH /web", apply, "{}", 422, "is required for apply patch"),
        ("PATCH /web?fieldManager=a", apply, "a: [", 400, "error decoding YAML"),
        ("PUT ", "", "{}", 405, "does not allow this method"),
        ("GET ", "Accept: application/cbor\n", "", 406, "only the following media types"),
        ("GET ?limit=many", "", "", 400, "invalid syntax"),
        ("GET ?continue=x", "", "", 400, "invalid continue token"),
        ("GET ?resourceVersion=99999", "", "", 504, "Too large resource version"),
        ("GET ?watch=1&sendInitialEvents=true", "", "", 422, "requires setting resourceVersionMatch"),
        ("GET /web/nothing", "", "", 404, "could not find the requested resource"),
        ("GET /web/log", "", "", 400, "kadmit has no containers"),
        ("POST /web/exec?command=sh&stdout=true", "", "", 400, "kadmit has no containers"),
    ] {
        client.raw(&line.replacen(' ', &format!(" {PODS}"), 1), headers, body.as_bytes()).refuses(code, text);
    }
    assert_eq!(client.open("/apis/example.com/v1/widgets").text(), "404 page not found\n");
}

#[test]
fn a_warning_stays_inside_its_header() {
    let (_server, client) = serve(ServeOptions::default());
    let answer = client.raw(
        &format!("POST {MAPS}"),
        "Content-Type: application/yaml\n",
        b"metadata: {name: a}\n\"x\\r\\nEvil: 1\": 2",
    );
    assert!(
        answer.headers.contains("warning: 299 - \"unknown field \\\"x\\\\r\\\\nEvil: 1\\\"\"\r\n"),
        "{}",
        answer.headers
    );
}

#[test]
fn every_version_is_in_both_forms_of_discovery_and_in_openapi() {
    let (_server, client) = serve(ServeOptions::default());
    let accept = "Accept: application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList\n";
    let all = client.raw("GET /apis", accept, b"").json(200);
    let mut versions = 0;
    assert_eq!(all["items"].as_array().unwrap().len(), client.get("/apis")["groups"].as_array().unwrap().len());
    for group in all["items"].as_array().unwrap() {
        for version in group["versions"].as_array().unwrap() {
            let path = format!(
                "apis/{}/{}",
                group["metadata"]["name"].as_str().unwrap(),
                version["version"].as_str().unwrap()
            );
            let plain = client.get(&format!("/{path}"));
            let openapi = client.get(&format!("/openapi/v3/{path}"));
            for resource in version["resources"].as_array().unwrap() {
                assert!(plain["resources"].as_array().unwrap().iter().any(|it| it["name"] == resource["resource"]));
                let mut schemas = openapi["components"]["schemas"].as_object().unwrap().values();
                assert!(
                    schemas.any(|it| it["x-kubernetes-group-version-kind"][0] == resource["responseKind"]),
                    "{resource}"
                );
            }
            versions += 1;
        }
    }
    assert!(versions > 15);
    assert_eq!(client.get("/openid/v1/jwks")["keys"][0]["alg"], "EdDSA");
}

#[test]
fn objects_come_as_metadata_or_as_a_table() {
    let (_server, client) = serve(ServeOptions::default());
    client.create(PODS, &pod("web"));
    let list = |form: &str| {
        let accept =
            format!("Accept: application/vnd.kubernetes.protobuf,application/json;as={form};g=meta.k8s.io;v=v1\n");
        client.raw(&format!("GET {PODS}"), &accept, b"").json(200)
    };
    let partial = list("PartialObjectMetadataList");
    assert_eq!((names(&partial), &partial["items"][0]["spec"]), (vec!["web"], &Value::Null));
    assert_eq!(list("Table")["rows"][0]["cells"].as_array().unwrap()[..4], ["web", "0/1", "Pending", "0"]);
}

#[test]
fn the_viewer_hides_secrets_unless_asked() {
    for shows_secrets in [false, true] {
        let (server, mut client) =
            serve(ServeOptions { observer: Some(Box::new(|_| {})), shows_secrets, ..ServeOptions::default() });
        let secret = json!({"metadata": {"name": "password"}, "stringData": {"word": "sesame"}});
        let secrets = "/api/v1/namespaces/default/secrets";
        assert_eq!(client.create(secrets, &secret)["data"]["word"], "c2VzYW1l");
        client
            .send("PATCH", &format!("{secrets}/password?dryRun=All"), &json!({"data": {"word": ["sesame"]}}))
            .refuses(422, "sesame");
        client.token.clear();
        let page =
            client.open(server.credentials().viewer_url().strip_prefix(&server.credentials().url).unwrap()).text();
        assert!(page.contains("create Secret default/password") && page.contains("dry-run patch Secret"));
        assert_eq!([page.contains("sesame"), page.contains("c2VzYW1l")], [shows_secrets; 2]);
    }
}

//! `managedFields`. Each line of the probe is a request to one real 1.34 server, with
//! its refusal, or with the owners (less their times) and the result that followed.

use kadmit_server::{ApiRequest, Config, PatchType, Server};
use serde_json::{Value, json};

fn send(server: &Server, probe: &Value) -> Value {
    let mut target = probe["object"].clone();
    if target["kind"] == "Scale" {
        (target["apiVersion"], target["kind"]) = (json!("apps/v1"), json!("Deployment"));
    }
    let mut body = probe["object"].clone();
    let request = match probe["verb"].as_str().unwrap() {
        "create" => ApiRequest::create(body),
        "update" => ApiRequest::update(body),
        "apply" if body["kind"] == "Scale" => ApiRequest::apply(body).at("apps/v1", "deployments"),
        "apply" => ApiRequest::apply(body),
        _ => {
            body.as_object_mut().unwrap().retain(|key, _| key != "apiVersion" && key != "kind");
            ApiRequest::patch(&target, PatchType::Merge, body)
        }
    };
    let subresource = probe["subresource"].as_str().unwrap_or_default();
    let request = request.subresource(subresource).field_manager(probe["manager"].as_str().unwrap());
    let object = match server.handle(request.force(probe["force"] == true)).into_result() {
        Err(status) => return json!({"refusal": status.message}),
        Ok(_) if subresource == "scale" => server.handle(ApiRequest::get(&target)).into_result().unwrap(),
        Ok(object) => object,
    };
    let mut owners = object["metadata"]["managedFields"].as_array().cloned().unwrap_or_default();
    for owner in &mut owners {
        owner.as_object_mut().unwrap().remove("time");
    }
    owners.sort_by_key(|it| ["manager", "operation", "subresource"].map(|key| it[key].as_str().map(String::from)));
    let parts =
        [("spec", &object["spec"]), ("data", &object["data"]), ("annotations", &object["metadata"]["annotations"])];
    let result: Value = parts.into_iter().filter(|part| !part.1.is_null()).map(|(key, it)| (key, it.clone())).collect();
    json!({"owners": owners, "result": if probe["verb"] == "apply" { result } else { Value::Null }})
}

#[test]
fn owners_are_those_that_the_real_server_records() {
    let server = Server::start(Config::default()).unwrap();
    let probes = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/probes/ownership.jsonl"));
    let mut wrong = Vec::new();
    for (index, line) in probes.unwrap().lines().enumerate() {
        let probe: Value = serde_json::from_str(line).unwrap();
        let found = send(&server, &probe);
        for key in ["refusal", "owners", "result"].into_iter().filter(|key| found[key] != probe[key]) {
            wrong.push(format!("line {}, {key}\n   real {}\n  found {}", index + 1, probe[key], found[key]));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn an_object_that_fits_only_without_its_owners_loses_them_unless_it_is_applied() {
    let server = Server::start(Config::default()).unwrap();
    let data: Value = (0..60_000).map(|number| (format!("key-{number:012}"), "v")).collect();
    let map = |name: &str| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data});
    let created = server.handle(ApiRequest::create(map("created"))).into_result().unwrap();
    assert!(created["metadata"]["managedFields"].is_null());
    assert_eq!(server.handle(ApiRequest::apply(map("applied"))).message(), "etcdserver: request is too large");
}

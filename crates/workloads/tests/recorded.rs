//! Lays the controllers' requests, and the objects that they leave, beside those of a real kube-controller-manager.

use kadmit_admission::Cluster;
use kadmit_api::view::{metadata, read};
use kadmit_scenario::{Scenario, read::Source};
use kadmit_server::{ApiRequest, Config, PatchType, Server};
use kadmit_workloads::{Attempt, Controllers, Options, PodLifecycle};
use parking_lot::Mutex;
use regex::Regex;
use serde_json::{Value, json};
use std::{
    collections::BTreeSet,
    path::Path,
    sync::{Arc, LazyLock},
};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/conformance/controllers");
const RESOURCES: [&str; 10] = [
    "configmaps",
    "controllerrevisions.apps",
    "daemonsets.apps",
    "deployments.apps",
    "jobs.batch",
    "persistentvolumeclaims",
    "pods",
    "replicasets.apps",
    "replicationcontrollers",
    "statefulsets.apps",
];

/// What the server makes up: uids, times, random suffixes and the hashes of templates.
static MADE_UP: LazyLock<Regex> = LazyLock::new(|| {
    let uid = "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}";
    let time = r"\d{4}-\d\d-\d\dT[\d:]+Z";
    Regex::new(&format!(r"{uid}|{time}|\b[bcdfghjklmnpqrstvwxz2456789]{{5}}\b|\b[4-9bcdf]{{6,10}}\b")).unwrap()
});

#[test]
fn deployment() {
    compare("deployment");
}

#[test]
fn deployment_under_quota() {
    compare("deployment-under-quota");
}

#[test]
fn stateful_set() {
    compare("stateful-set");
}

#[test]
fn daemon_set() {
    compare("daemon-set");
}

#[test]
fn job() {
    compare("job");
}

#[test]
fn replicas_and_garbage() {
    compare("replicas-and-garbage");
}

fn compare(name: &str) {
    let path = Path::new(FOLDER).join(name);
    let recording: Value = serde_json::from_slice(&std::fs::read(path.with_extension("json")).unwrap()).unwrap();
    let scenario = Scenario::read_all(&Source::open(&path.with_extension("yaml")).unwrap()).unwrap().remove(0);
    let server = server_with_a_node();
    let sent = Arc::new(Mutex::new(BTreeSet::new()));
    let log = sent.clone();
    let audit = Arc::new(move |attempt: &Attempt| log.lock().extend(describe(attempt)));
    let options = Options { pods: PodLifecycle::AllRun, audit: Some(audit), ..Options::default() };
    let mut controllers = Controllers::new(&server, options);

    let steps: Vec<_> = scenario.steps().map(Result::unwrap).collect();
    assert_eq!(steps.len(), recording["steps"].as_array().unwrap().len());
    for (step, recorded) in steps.into_iter().zip(recording["steps"].as_array().unwrap()) {
        let name = step.name.clone();
        let is_deletion = step.target.verb == "delete";
        assert!(server.handle(step.request).is_allowed(), "{name}");
        controllers.settle();

        let mut own = std::mem::take(&mut *sent.lock());
        let mut real: BTreeSet<String> = serde_json::from_value(recorded["requests"].clone()).unwrap();
        if is_deletion {
            // What the other controllers send depends on whether they see the deletion before the collectors do.
            for requests in [&mut own, &mut real] {
                requests.retain(|it| it.starts_with("generic-garbage-collector") || it.starts_with("namespace-"));
            }
        }
        assert_eq!(own, real, "{name}");

        let stored = RESOURCES.iter().flat_map(|resource| server.list(resource, "shop"));
        let own = comparable(stored.map(|object| Value::clone(&object)));
        let real = comparable(recorded["objects"].as_array().unwrap().iter().cloned());
        let differences: Vec<String> = kadmit_admission::diff(&real, &own)
            .into_iter()
            .map(|change| format!("{}: wanted {}, got {}", change.path, json!(change.before), json!(change.after)))
            .collect();
        assert!(differences.is_empty(), "{name}:\n{}", differences.join("\n"));
    }
}

fn server_with_a_node() -> Server {
    let server = Server::start(Config::default()).unwrap();
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node-1"}});
    assert!(server.handle(ApiRequest::create(node.clone())).is_allowed());
    assert!(server.handle(ApiRequest::patch(&node, PatchType::Merge, json!({"spec": {"taints": null}}))).is_allowed());
    server
}

/// A request as the recorder words it. The recorder stands in for the scheduler, the kubelet and the volume binder, and
/// leaves out the namespace controller's deletes of whole collections.
fn describe(attempt: &Attempt) -> Option<String> {
    let controller = attempt.request.sender().username.strip_prefix("system:serviceaccount:kube-system:")?;
    let is_emptying = controller == "namespace-controller" && attempt.verb == "delete";
    if controller == "persistent-volume-binder" || is_emptying || matches!(attempt.response.code, 404 | 409) {
        return None;
    }
    let resource = format!("{}s", read::<&str>(&attempt.subject, "kind").to_lowercase());
    let target = if attempt.subresource.is_empty() { resource } else { format!("{resource}/{}", attempt.subresource) };
    Some(format!(
        "{controller} {} {target}{}",
        attempt.verb,
        if attempt.response.is_allowed() { "" } else { " refused" }
    ))
}

/// The objects by kind, without what is made up and what the recorder's stand-in wrote.
fn comparable(objects: impl Iterator<Item = Value>) -> Value {
    let mut texts = Vec::new();
    for mut object in objects {
        let managers = metadata(&object).managed_fields().iter().map(|entry| entry.manager());
        let managers: BTreeSet<String> = managers.filter(|name| *name != "kubelet").map(String::from).collect();
        object["metadata"]["managedFields"] = json!(managers);
        object["metadata"]["resourceVersion"].take();
        match read(&object, "kind") {
            "ConfigMap" => object["data"]["ca.crt"] = Value::Null,
            "Pod" | "PersistentVolumeClaim" => object["status"] = object["status"]["phase"].take(),
            _ => {}
        }
        if let Some(conditions) = object.pointer_mut("/status/conditions").and_then(Value::as_array_mut) {
            conditions.sort_by_key(|condition| condition["type"].to_string());
        }
        object.sort_all_objects();
        texts.push(MADE_UP.replace_all(&object.to_string(), "*").into_owned());
    }
    texts.sort();
    let mut by_kind = json!({});
    for text in texts {
        let object: Value = serde_json::from_str(&text).unwrap();
        let kind = &mut by_kind[read::<&str>(&object, "kind")];
        let number = kind.as_object().map_or(0, |known| known.len());
        kind[number.to_string()] = object;
    }
    by_kind
}

//! What a check takes for granted where the state is silent. Each assumption is a note.

use super::{
    Options,
    install::{locate, stored},
};
use kadmit_admission::{Cluster, Internals};
use kadmit_api::{
    View, go,
    view::{self, Stored, metadata},
    views::core_v1::{Namespace, Pod, ResourceQuota, Secret},
};
use kadmit_scenario::read::Node;
use kadmit_server::{ApiRequest, Server};
use kadmit_workloads::is_workload;
use serde_json::{Value, json};
use std::collections::BTreeSet;

const POLICIES: [&str; 2] = [
    "validatingadmissionpolicies.admissionregistration.k8s.io",
    "mutatingadmissionpolicies.admissionregistration.k8s.io",
];

pub(super) fn make(server: &Server, objects: &[Node], options: &Options, is_upgrade: bool) -> Vec<String> {
    let mut notes = namespaces(server, objects, options);
    notes.extend(is_upgrade.then(|| secrets(server, objects, options)).flatten());
    notes.extend(
        POLICIES.iter().flat_map(|it| server.list(it, "")).filter_map(|policy| lost_parameters(server, &policy)),
    );
    notes
}

fn namespaces(server: &Server, objects: &[Node], options: &Options) -> Vec<String> {
    let own = objects.iter().filter(|node| node.value["kind"] == "Namespace").map(|node| metadata(&node.value).name());
    let own: BTreeSet<&str> = own.chain([""]).collect();
    let mut missing: BTreeSet<String> =
        objects.iter().map(|node| locate(server, &node.value, options).0.namespace).collect();
    missing.retain(|name| !own.contains(name.as_str()) && server.get(Namespace::RESOURCE, "", name).is_none());
    let create = |name: &str| {
        server.handle(ApiRequest::create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})))
    };
    let note = |name: String| {
        if options.creates_namespace && name == options.namespace {
            let response = create(&name);
            (!response.is_allowed()).then(|| format!("the namespace {name:?} is refused: {}", response.message()))
        } else {
            let is_assumed = !options.has_state && create(&name).is_allowed();
            is_assumed.then(|| {
                format!("without --state, the namespace {name:?} is taken to exist, with no labels, limits or quota")
            })
        }
    };
    missing.into_iter().filter_map(note).collect()
}

/// A dump leaves Secrets out, though its quotas count them. Created again, they would be counted twice.
fn secrets(server: &Server, objects: &[Node], options: &Options) -> Option<String> {
    let is_counted = |namespace: &str| {
        server.list(ResourceQuota::RESOURCE, namespace).iter().any(|quota| {
            let used = ResourceQuota::of(quota).status().used();
            ["secrets", "count/secrets"].iter().any(|name| used.get(name).is_some_and(|count| !count.is_zero()))
        })
    };
    let mut assumed: Vec<Value> = Vec::new();
    for node in objects.iter().filter(|node| node.value["kind"] == "Secret" && server.stamp(Secret::RESOURCE) == 0) {
        let (target, _) = locate(server, &node.value, options);
        if !target.is_generated && stored(server, &target).is_none() && is_counted(&target.namespace) {
            assumed.push(node.value.clone());
            assumed.last_mut().map(view::metadata_mut)?.namespace().set(target.namespace);
        }
    }
    let mut loading = server.load();
    assumed.retain(|secret| loading.add(secret.clone()).is_ok());
    assumed.first()?;
    loading.finish();
    let names = go::join(assumed.iter().map(|secret| metadata(secret).name()), ", ");
    Some(format!("the state has no Secrets, so these are taken to exist already, and to be counted by quota: {names}"))
}

fn lost_parameters(server: &Server, policy: &Value) -> Option<String> {
    let [version, kind] = ["apiVersion", "kind"].map(|key| view::read::<&str>(&policy["spec"]["paramKind"], key));
    let resource =
        server.resource(version, kind).filter(|it| it.schema.is_none() && server.stamp(it.qualified) == 0)?;
    let name = metadata(policy).name();
    Some(format!("the policy `{name}` takes a {kind}, and the state has none: add {} to the dump", resource.qualified))
}

/// For a stored workload that says it has pods.
pub(super) fn lost_pods(server: &Server, workload: &Value) -> Option<String> {
    let kind = view::read::<&str>(workload, "kind");
    let namespace = metadata(workload).namespace();
    let has_pods =
        ["replicas", "currentNumberScheduled", "active"].iter().any(|key| workload["status"][key].as_i64() > Some(0));
    let is_lost = is_workload(view::read(workload, "apiVersion"), kind)
        && has_pods
        && server.store().list(Pod::RESOURCE, namespace).is_empty();
    is_lost.then(|| {
        format!("the state has workloads in {namespace:?} without their pods, which quota may therefore count twice")
    })
}

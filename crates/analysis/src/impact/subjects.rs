//! Finds all that runs in a state. It goes by the store's index of owners, so the pods of a workload are never parsed.

use super::{
    bare_pod,
    probe::{Probe, ProbeKind, Sending},
    reach::{Reach, is_transient},
};
use crate::simulation::Simulation;
use kadmit_admission::Cluster;
use kadmit_api::{
    Object, ObjectRef, View, pod,
    view::metadata,
    views::{core_v1::Pod, meta_v1::OwnerReference},
};
use kadmit_scenario::Target;
use kadmit_server::{ApiRequest, PatchType, Server};
use kadmit_workloads::wants_no_pods;
use serde_json::{Value, json};
use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

const DEPLOYMENTS: &str = "deployments.apps";
const PODS: &str = "pods";
/// Each comes before those that it owns.
pub(super) const WORKLOADS: [&str; 7] = [
    DEPLOYMENTS,
    "cronjobs.batch",
    "replicasets.apps",
    "jobs.batch",
    "statefulsets.apps",
    "daemonsets.apps",
    "replicationcontrollers",
];
/// Owners can form a circle.
const MOST_OWNERS: usize = 8;

/// A resource, a namespace and a name.
type Key = (&'static str, Arc<str>, Arc<str>);

/// One stored object to try.
pub struct Subject {
    key: Key,
    /// Whether to try its next pod or, for a pod, to create it again.
    tries_pod: bool,
    tries_update: bool,
    /// For a Deployment whose ReplicaSets the state lacks, one of its pods.
    stray_pod: Option<Object>,
}

pub(super) fn find(simulation: &Simulation, reach: &Reach) -> Vec<Subject> {
    let server = &simulation.server;
    let mut owned = HashSet::new();
    let mut subjects = workloads(server, reach, &mut owned);
    add_other_pods(server, &mut subjects, owned);
    for resource in server.store().resources() {
        if resource == PODS
            || WORKLOADS.contains(&resource)
            || is_transient(resource)
            || !reach.has_updates_of(resource)
        {
            continue;
        }
        for key in keys(server, resource) {
            if simulation.has_loaded(resource, &key.1, &key.2) {
                subjects.push(Subject { key, tries_pod: false, tries_update: true, stray_pod: None });
            }
        }
    }
    subjects
}

/// `owned` gets the keys of all that they own.
fn workloads(server: &Server, reach: &Reach, owned: &mut HashSet<Key>) -> Vec<Subject> {
    let mut subjects = Vec::new();
    for resource in WORKLOADS {
        let owned_resource = match resource {
            DEPLOYMENTS => "replicasets.apps",
            "cronjobs.batch" => "jobs.batch",
            _ => PODS,
        };
        for key in keys(server, resource) {
            let (_, namespace, name) = &key;
            for dependent in server.store().dependents(owned_resource, namespace, name) {
                owned.insert((owned_resource, namespace.clone(), dependent));
            }
            if !owned.contains(&key) {
                subjects.push(Subject { key, tries_pod: true, tries_update: true, stray_pod: None });
            } else if reach.is_named(resource) {
                subjects.push(Subject { key, tries_pod: false, tries_update: true, stray_pod: None });
            }
        }
    }
    subjects
}

/// Of the pods of a controller that the state does not have, or that is no workload, the first stands for the rest.
fn add_other_pods(server: &Server, subjects: &mut Vec<Subject>, mut owned: HashSet<Key>) {
    let positions: HashMap<Key, usize> =
        subjects.iter().enumerate().map(|(index, it)| (it.key.clone(), index)).collect();
    let mut uncontrolled: HashMap<Arc<str>, HashSet<Arc<str>>> = HashMap::new();
    for key in keys(server, PODS) {
        if owned.contains(&key) {
            continue;
        }
        let (_, namespace, name) = &key;
        let bare = uncontrolled.entry(namespace.clone());
        let bare = bare.or_insert_with(|| server.store().uncontrolled(PODS, namespace).into_iter().collect());
        if !bare.contains(name) {
            let Some(pod) = server.get(PODS, namespace, name).filter(|pod| is_running(pod)) else { continue };
            let Some(controller) = controller_of(&pod) else { continue };
            for sibling in server.store().dependents(PODS, namespace, controller.name()) {
                owned.insert((PODS, namespace.clone(), sibling));
            }
            let (prefix, _hash) = controller.name().rsplit_once('-').unwrap_or_default();
            if controller.kind() == "ReplicaSet"
                && let Some(position) = positions.get(&(DEPLOYMENTS, namespace.clone(), prefix.into()))
            {
                subjects[*position].stray_pod = Some(pod.clone());
                continue;
            }
        }
        subjects.push(Subject { key, tries_pod: true, tries_update: false, stray_pod: None });
    }
}

impl Subject {
    pub(super) fn object(&self, server: &Server) -> Option<Object> {
        let (resource, namespace, name) = &self.key;
        server.get(resource, namespace, name).filter(|object| metadata(object).deletion_timestamp().is_none())
    }

    pub(super) fn probes(&self, server: &Server, object: Object) -> Vec<Probe> {
        let (resource, ..) = self.key;
        if resource == PODS {
            if !is_running(&object) {
                return Vec::new();
            }
            let request = ApiRequest::create(bare_pod::as_written(&object)).in_place_of(Some(object.clone()));
            return vec![Probe::request(ProbeKind::BarePod, Target::new("create", &object), request, None)];
        }
        let is_idle = wants_no_pods(server, &object);
        let mut probes = Vec::new();
        if self.tries_pod {
            let what = Sending::NextPod { workload: object.clone(), stray_pod: self.stray_pod.clone() };
            probes.push(Probe { kind: ProbeKind::NextPod, what, is_idle });
        }
        // An old ReplicaSet, or a Job that has ended, is never written again.
        let is_history = is_idle && (controller_of(&object).is_some() || resource == "jobs.batch");
        if self.tries_update && !is_history {
            let target = Target::new("update", &object);
            let kind = ProbeKind::Update(target.kind.clone());
            probes.push(Probe::request(kind, target, ApiRequest::patch(&object, PatchType::Merge, json!({})), None));
        }
        probes
    }
}

/// The object at the top of its controllers, which the state need not have.
pub(super) fn top_owner(server: &Server, object: &Value) -> ObjectRef {
    let mut top = ObjectRef::of(object);
    if top.name.is_empty() {
        top.name = metadata(object).generate_name().to_owned();
    }
    let mut current: Object = Arc::new(json!({"metadata": metadata(object).json()}));
    for _ in 0..MOST_OWNERS {
        let Some(controller) = controller_of(&current) else { break };
        let resource = server.resource(controller.api_version(), controller.kind());
        let namespace = if resource.is_none_or(|resource| resource.namespaced) { top.namespace.as_str() } else { "" };
        let stored = resource.and_then(|resource| server.get(resource.qualified, namespace, controller.name()));
        top = ObjectRef::new(controller.kind(), namespace, controller.name());
        let Some(stored) = stored else { break };
        current = stored;
    }
    top
}

/// A mirror pod only shows a static pod, which runs whatever admission says.
fn is_running(object: &Value) -> bool {
    !pod::is_finished(Pod::of(object)) && !metadata(object).annotations().contains_key("kubernetes.io/config.mirror")
}

fn controller_of(object: &Value) -> Option<OwnerReference<'_>> {
    metadata(object).owner_references().iter().find(|reference| reference.controller() == Some(true))
}

fn keys(server: &Server, resource: &'static str) -> Vec<Key> {
    server.store().entries(resource, "").into_iter().map(|((namespace, name), _)| (resource, namespace, name)).collect()
}

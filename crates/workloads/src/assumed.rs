//! Adds to a state the ReplicaSet or ControllerRevision that it leaves out and that the cluster must have had. Without
//! it, a controller would take the pods of an unchanged workload for outdated ones, or not find them at all.

use crate::{
    controllers::{deployment::replica_sets, history},
    key::{DAEMON_SETS, DEPLOYMENTS, Key, PODS, REPLICA_SETS, REVISIONS, STATEFUL_SETS, controller_of},
    template,
};
use kadmit_admission::Cluster;
use kadmit_api::{
    Editor, Object, View,
    view::{metadata, metadata_mut},
    views::apps_v1::{Deployment, ReplicaSetMut},
};
use kadmit_server::Server;
use serde_json::Value;
use std::collections::BTreeMap;

/// `stored` is the workload as the state had it.
pub(crate) fn add_history(server: &Server, key: &Key, stored: &Value) {
    let missing = match key.resource {
        DEPLOYMENTS => missing_replica_sets(server, key, stored),
        STATEFUL_SETS | DAEMON_SETS => missing_revision(server, key, stored).into_iter().collect(),
        _ => Vec::new(),
    };
    for object in missing {
        server.assume(object);
    }
}

/// The pods tell the names of their ReplicaSets.
fn missing_replica_sets(server: &Server, key: &Key, deployment: &Value) -> Vec<Value> {
    if !dependents(server, key, REPLICA_SETS).is_empty() {
        return Vec::new();
    }
    let mut pods_by_hash: BTreeMap<String, usize> = BTreeMap::new();
    for pod in server.list(PODS, &key.namespace) {
        let Some(owner) = controller_of(&pod).filter(|owner| owner.kind() == "ReplicaSet") else { continue };
        if let Some((prefix, hash)) = owner.name().rsplit_once('-')
            && prefix == &*key.name
            && !key.sibling(REPLICA_SETS, owner.name()).exists(server)
        {
            *pods_by_hash.entry(hash.to_owned()).or_default() += 1;
        }
    }
    if pods_by_hash.is_empty() && Deployment::of(deployment).spec().replicas() == Some(0) {
        pods_by_hash.insert(template::hash(template::of(deployment)), 0);
    }
    let mut sets = Vec::new();
    for (hash, pods) in pods_by_hash {
        let mut set = replica_sets::new(deployment, &hash, 1);
        ReplicaSetMut::of(&mut set).spec().replicas().set(pods);
        sets.push(set);
    }
    sets
}

/// The pods tell the hash of their template.
fn missing_revision(server: &Server, key: &Key, workload: &Value) -> Option<Value> {
    if !dependents(server, key, REVISIONS).is_empty() {
        return None;
    }
    let pod = dependents(server, key, PODS).into_iter().next()?;
    let hash = metadata(&pod).labels().get(template::REVISION_LABEL).unwrap_or_default();
    let mut revision = history::new_revision(workload, 1);
    metadata_mut(&mut revision).labels().insert(history::hash_label(workload), hash);
    Some(revision)
}

fn dependents(server: &Server, owner: &Key, resource: &'static str) -> Vec<Object> {
    let kind = server.catalog().preferred(owner.resource).map_or("", |served| served.resource.kind.name);
    let names = server.store().dependents(resource, &owner.namespace, &owner.name);
    let objects = names.iter().filter_map(|name| owner.sibling(resource, name).get(server));
    objects.filter(|object| controller_of(object).is_some_and(|controller| controller.kind() == kind)).collect()
}

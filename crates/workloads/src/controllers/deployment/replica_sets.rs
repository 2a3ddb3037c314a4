//! A Deployment's ReplicaSets, and the requests that create, scale and delete them.
//!
//! Upstream: `pkg/controller/deployment/sync.go` and `util`.

use super::{RollingUpdateLimits, sender, wanted};
use crate::{
    client::Client,
    informer::PodSummary,
    journal::{Obstacle, Synced},
    key::REPLICA_SETS,
    template,
};
use kadmit_api::{
    Editor, Object, View, go,
    view::{metadata, metadata_mut},
    views::apps_v1::{Deployment, ReplicaSet, ReplicaSetMut},
};
use serde_json::{Value, json};
use std::sync::Arc;

pub(super) const REVISION: &str = "deployment.kubernetes.io/revision";
const REVISION_HISTORY: &str = "deployment.kubernetes.io/revision-history";
const DESIRED_REPLICAS: &str = "deployment.kubernetes.io/desired-replicas";
const MAX_REPLICAS: &str = "deployment.kubernetes.io/max-replicas";
const HASH_LABEL: &str = "pod-template-hash";
/// A ReplicaSet gets all the other annotations of its Deployment.
const NOT_INHERITED: [&str; 6] = [
    "kubectl.kubernetes.io/last-applied-configuration",
    "deprecated.deployment.rollback.to",
    REVISION,
    REVISION_HISTORY,
    DESIRED_REPLICAS,
    MAX_REPLICAS,
];
const LONGEST_NAME: usize = 253;

pub(super) struct ReplicaSets {
    /// That of the present template.
    pub(super) current: Option<OwnedSet>,
    /// The others, oldest first.
    pub(super) old: Vec<OwnedSet>,
}

pub(super) struct OwnedSet {
    pub(super) object: Object,
    pub(super) replicas: usize,
    /// Its active pods.
    pub(super) pods: Vec<Arc<PodSummary>>,
    pub(super) ready: usize,
    pub(super) revision: u64,
}

impl ReplicaSets {
    pub(super) fn of(client: &mut Client, deployment: Deployment) -> Self {
        let mut all = Vec::new();
        for object in client.controlled(deployment.json(), REPLICA_SETS) {
            let pods = client.active_pods_of(&object);
            all.push(OwnedSet {
                replicas: template::count(ReplicaSet::of(&object).spec().replicas()),
                ready: client.count_ready(&pods),
                revision: metadata(&object).annotations().get(REVISION).and_then(|it| it.parse().ok()).unwrap_or(0),
                pods,
                object,
            });
        }
        all.sort_by_key(|set| set.revision);
        let current =
            all.iter().position(|set| has_template_of(&set.object, deployment.json())).map(|index| all.remove(index));
        Self { current, old: all }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &OwnedSet> {
        self.old.iter().chain(&self.current)
    }

    /// The one that has replicas or, if none has, the newest. None while several have.
    pub(super) fn only_active_or_latest(&self) -> Option<&OwnedSet> {
        let active: Vec<&OwnedSet> = self.all().filter(|set| set.replicas > 0).collect();
        match active[..] {
            [] => self.all().last(),
            [only] => Some(only),
            _ => None,
        }
    }

    pub(super) fn is_complete(&self, deployment: Deployment) -> bool {
        let has_all = |set: &OwnedSet| set.pods.len() == wanted(deployment) && set.ready == wanted(deployment);
        self.current.as_ref().is_some_and(has_all) && self.old.iter().all(|old| old.pods.is_empty())
    }

    pub(super) fn create_current(&self, client: &mut Client, deployment: Deployment, replicas: usize) -> Synced {
        let hash = template::hash(deployment.spec().template().json());
        let mut set = new(deployment.json(), &hash, self.next_revision());
        ReplicaSetMut::of(&mut set).spec().replicas().set(replicas);
        let name = go::quote(metadata(&set).name());
        if self.old.iter().any(|old| metadata(&old.object).name() == metadata(&set).name()) {
            let why = "so its controller does not recognize it, and would create others without end";
            return Err(Obstacle::new(format!("admission changes the template of replica set {name}, {why}"), None));
        }
        client.create(&sender(), set, &format!("Failed to create new replica set {name}")).map(drop)
    }

    /// Deletes the empty ReplicaSets that are beyond `revisionHistoryLimit`.
    pub(super) fn forget_oldest(&self, client: &mut Client, deployment: Deployment) -> Synced {
        let surplus = self.old.len().saturating_sub(template::count(deployment.spec().revision_history_limit()));
        for old in &self.old[..surplus] {
            if old.replicas == 0 && metadata(&old.object).deletion_timestamp().is_none() {
                client.delete(&sender(), &old.object, json!({}))?;
            }
        }
        Ok(())
    }

    fn next_revision(&self) -> u64 {
        self.old.iter().map(|old| old.revision).max().unwrap_or(0).saturating_add(1)
    }
}

impl OwnedSet {
    pub(super) fn was_scaled_for_other_than(&self, wanted: usize) -> bool {
        let desired =
            metadata(&self.object).annotations().get(DESIRED_REPLICAS).and_then(|it| it.parse::<usize>().ok());
        self.replicas > 0 && desired.is_some_and(|desired| desired != wanted)
    }

    pub(super) fn scale(&self, client: &mut Client, deployment: Deployment, replicas: usize) -> Synced {
        client.update(&sender(), &self.object, "", |set| {
            ReplicaSetMut::of(set).spec().replicas().set(replicas);
            annotate_replicas(set, deployment);
        })
    }

    /// Brings the current ReplicaSet's annotations up to date. One that was rolled back to becomes the newest revision.
    /// This says whether the ReplicaSet has changed.
    pub(super) fn renew(&self, client: &mut Client, deployment: Deployment, sets: &ReplicaSets) -> Synced<bool> {
        client.update(&sender(), &self.object, "", |set| {
            inherit(set, deployment);
            if self.revision >= sets.next_revision() {
                return;
            }
            let annotations = metadata(&self.object).annotations();
            let history = [annotations.get(REVISION_HISTORY), annotations.get(REVISION)].into_iter().flatten();
            let history = go::join(history, ",");
            if !history.is_empty() {
                metadata_mut(set).annotations().insert(REVISION_HISTORY, history);
            }
            metadata_mut(set).annotations().insert(REVISION, sets.next_revision().to_string());
        })?;
        let key = client.key.sibling(REPLICA_SETS, metadata(&self.object).name());
        Ok(key.get(client.server).is_none_or(|stored| stored != self.object))
    }
}

/// Whether a ReplicaSet is that of the Deployment's present template.
pub(crate) fn has_template_of(set: &Value, deployment: &Value) -> bool {
    let mut own = template::of(set).clone();
    let mut wanted = template::of(deployment).clone();
    metadata_mut(&mut own).labels().remove(HASH_LABEL);
    metadata_mut(&mut wanted).labels().remove(HASH_LABEL);
    own == wanted
}

/// A ReplicaSet for the Deployment's template, as yet without replicas.
pub(crate) fn new(object: &Value, hash: &str, revision: u64) -> Value {
    let deployment = Deployment::of(object);
    let mut pod_template = deployment.spec().template().json().clone();
    metadata_mut(&mut pod_template).labels().insert(HASH_LABEL, hash);
    let mut set = template::controlled_by(object, &Value::Null, "apps/v1", "ReplicaSet");
    let mut editor = ReplicaSetMut::of(&mut set);
    editor.metadata().name().set(template::hashed_name(object, hash, LONGEST_NAME));
    editor.metadata().labels().set(metadata(&pod_template).labels().json().clone());
    editor.metadata().annotations().insert(REVISION, revision.to_string());
    editor.spec().selector().set(deployment.spec().selector().json().clone());
    editor.spec().selector().edit().match_labels().insert(HASH_LABEL, hash);
    *editor.spec().template().json() = pod_template;
    inherit(&mut set, deployment);
    annotate_replicas(&mut set, deployment);
    set
}

fn inherit(set: &mut Value, deployment: Deployment) {
    for (key, value) in deployment.metadata().annotations().iter() {
        if !NOT_INHERITED.contains(&key) {
            metadata_mut(set).annotations().insert(key, value);
        }
    }
    ReplicaSetMut::of(set).spec().min_ready_seconds().set(deployment.spec().min_ready_seconds());
}

fn annotate_replicas(set: &mut Value, deployment: Deployment) {
    let most = wanted(deployment) + RollingUpdateLimits::of(deployment).max_surge;
    metadata_mut(set).annotations().insert(DESIRED_REPLICAS, wanted(deployment).to_string());
    metadata_mut(set).annotations().insert(MAX_REPLICAS, most.to_string());
}

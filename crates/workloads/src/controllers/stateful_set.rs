//! Gives a StatefulSet a numbered pod at a time, each after its claims, and replaces them from the highest down.
//!
//! Upstream: `pkg/controller/statefulset`.

mod claims;

use super::history::{History, Revision};
use crate::{
    client::{Client, Sender},
    informer::PodSummary,
    journal::{Progress, Synced},
    key::{Key, PODS},
    template,
};
use kadmit_admission::Cluster;
use kadmit_api::{
    Editor, Features, Gate, View,
    view::metadata,
    views::{
        apps_v1::{StatefulSet, StatefulSetMut},
        core_v1::PodMut,
    },
};
use kadmit_server::ApiRequest;
use serde_json::{Value, json};
use std::{collections::BTreeMap, ops::Range, sync::Arc};

/// A label holds the name, a dash and a hash of nine or ten characters, and may have 63. Our hash is not the real one.
const BORDERLINE_NAME: usize = 53;

/// One sync of a StatefulSet.
struct Reconciler<'a> {
    set: StatefulSet<'a>,
    /// The ordinals that should have a pod.
    ordinals: Range<usize>,
    /// The first ordinal that gets the present template.
    partition: usize,
    /// The revision of the pods below the partition.
    current: &'a Revision,
    /// The revision of the present template.
    update: &'a Revision,
}

pub(crate) fn sender() -> Sender {
    Sender::controller("statefulset-controller")
}

pub(super) fn sync(client: &mut Client, object: &Value) -> Synced {
    let set = StatefulSet::of(object);
    let wanted = template::count(set.spec().replicas());
    client.report_progress(Progress { wanted, ..Progress::default() });
    note_borderline_name(client, set);
    client.adopt(&sender(), object, PODS)?;
    let history = History::update(client, &sender(), object)?;
    let first = template::count(set.spec().ordinals().start());
    let current = history.earlier.iter().find(|revision| revision.name == set.status().current_revision());
    let reconciler = Reconciler {
        set,
        ordinals: first..first + wanted,
        partition: first + template::count(set.spec().update_strategy().rolling_update().partition()),
        current: current.unwrap_or(&history.latest),
        update: &history.latest,
    };
    let reconciled = reconciler.reconcile(client);
    let reported = reconciler.report(client);
    reconciled.and(reported)?;
    let pods = client.pods_of(object);
    history.truncate(client, &sender(), &pods, template::count(set.spec().revision_history_limit()))
}

impl Reconciler<'_> {
    /// Each step waits for its pod. One that does not become ready, or does not go, ends the sync.
    fn reconcile(&self, client: &mut Client) -> Synced {
        let pods = self.pods(client);
        for ordinal in self.ordinals.clone() {
            let is_ready = match pods.get(&ordinal) {
                Some(pod) if pod.is_active() => {
                    claims::set_owners(client, self.set, &pod.key, false)?;
                    client.is_ready(pod)
                }
                Some(ended) => self.replace(client, ordinal, &ended.key)?,
                None => self.create(client, ordinal)?,
            };
            if !is_ready && self.set.spec().pod_management_policy() != "Parallel" {
                return Ok(());
            }
        }
        for (ordinal, pod) in pods.iter().rev() {
            if !self.ordinals.contains(ordinal) {
                claims::set_owners(client, self.set, &pod.key, true)?;
                if !remove(client, &pod.key)? {
                    return Ok(());
                }
            }
        }
        for (ordinal, pod) in self.pods(client).range(self.ordinals.clone()).rev() {
            if self.is_outdated(*ordinal, pod) && !self.replace(client, *ordinal, &pod.key)? {
                return Ok(());
            }
        }
        Ok(())
    }

    /// Its pods, by ordinal.
    fn pods(&self, client: &mut Client) -> BTreeMap<usize, Arc<PodSummary>> {
        let ordinal =
            |pod: &PodSummary| pod.key.name.strip_prefix(self.set.metadata().name())?.strip_prefix('-')?.parse().ok();
        client.pods_of(self.set.json()).into_iter().filter_map(|pod| Some((ordinal(&pod)?, pod))).collect()
    }

    fn is_outdated(&self, ordinal: usize, pod: &PodSummary) -> bool {
        self.set.spec().update_strategy().type_() != "OnDelete"
            && ordinal >= self.partition
            && !self.update.has_made(pod)
    }

    /// Says whether the new pod is ready.
    fn replace(&self, client: &mut Client, ordinal: usize, pod: &Key) -> Synced<bool> {
        Ok(remove(client, pod)? && self.create(client, ordinal)?)
    }

    /// Says whether the pod is ready.
    fn create(&self, client: &mut Client, ordinal: usize) -> Synced<bool> {
        let set_name = self.set.metadata().name();
        let name = format!("{set_name}-{ordinal}");
        let revision = if ordinal < self.partition { self.current } else { self.update };
        let pod = new_pod(self.set, ordinal, &revision.template, &revision.name, client.server.features());
        let event = format!("create Pod {name} in StatefulSet {set_name} failed error");
        let created = claims::create(client, self.set, &name)
            .and_then(|()| client.create_pod(&sender(), pod.clone(), ordinal - self.ordinals.start, &event));
        let key = match created {
            Ok(key) => key,
            Err(mut obstacle) => {
                let others = self.pods(client);
                let without_claims = self.ordinals.len() - others.range(self.ordinals.clone()).count();
                obstacle.lacking_claims = claims::lacking(client, self.set, &name, without_claims);
                obstacle.next_pod = Some(sender().sign(ApiRequest::create(pod)));
                return Err(obstacle);
            }
        };
        claims::set_owners(client, self.set, &key, false)?;
        Ok(client.wait_for(&key).is_some_and(|pod| client.is_ready(&pod)))
    }

    fn report(&self, client: &mut Client) -> Synced {
        let mut by_ordinal = self.pods(client);
        by_ordinal.retain(|_, pod| pod.is_active());
        let mut progress = Progress { wanted: self.ordinals.len(), ..Progress::default() };
        for (ordinal, pod) in &by_ordinal {
            if !self.ordinals.contains(ordinal) || self.is_outdated(*ordinal, pod) {
                progress.outdated.push(pod.key.clone());
            } else {
                progress.created += 1;
            }
        }
        client.report_progress(progress);

        let pods: Vec<Arc<PodSummary>> = by_ordinal.into_values().collect();
        let ready = client.count_ready(&pods);
        let made_from = |revision: &Revision| pods.iter().filter(|pod| revision.has_made(pod)).count();
        let is_complete = [pods.len(), ready, made_from(self.update)] == [self.ordinals.len(); 3];
        let current = if is_complete { self.update } else { self.current };
        client.update(&sender(), self.set.json(), "status", |edited| {
            let mut editor = StatefulSetMut::of(edited);
            let mut status = editor.status();
            status.observed_generation().set(self.set.metadata().generation());
            status.collision_count().or(0);
            status.replicas().set(pods.len());
            status.ready_replicas().set(ready);
            status.available_replicas().set(ready);
            status.current_replicas().set(made_from(current));
            status.current_revision().set(current.name.as_str());
            status.updated_replicas().set(made_from(self.update));
            status.update_revision().set(self.update.name.as_str());
        })
    }
}

/// The pod that would take the place of a lost one, or else the first.
pub(crate) fn next_pod(set: StatefulSet, lost: Option<&Value>, features: &Features) -> Value {
    let ordinal = lost.and_then(|pod| metadata(pod).name().rsplit('-').next()?.parse().ok());
    let ordinal = ordinal.unwrap_or(template::count(set.spec().ordinals().start()));
    let pod_template = set.spec().template().json();
    let mut revision = set.status().update_revision().to_owned();
    if revision.is_empty() {
        revision = format!("{}-{}", set.metadata().name(), template::hash(pod_template));
    }
    new_pod(set, ordinal, pod_template, &revision, features)
}

fn new_pod(set: StatefulSet, ordinal: usize, pod_template: &Value, revision: &str, features: &Features) -> Value {
    let name = &*format!("{}-{ordinal}", set.metadata().name());
    let mut object = template::pod(set.json(), pod_template);
    let mut pod = PodMut::of(&mut object);
    pod.metadata().name().set(name);
    pod.metadata().labels().insert("statefulset.kubernetes.io/pod-name", name);
    pod.metadata().labels().insert(template::REVISION_LABEL, revision);
    if features.on(Gate::PodIndexLabel) {
        pod.metadata().labels().insert("apps.kubernetes.io/pod-index", ordinal.to_string());
    }
    pod.spec().hostname().set(name);
    pod.spec().subdomain().set(set.spec().service_name());

    let claimed: Vec<&str> = set.spec().volume_claim_templates().iter().map(|it| it.metadata().name()).collect();
    let mut volumes = Vec::new();
    for volume in &claimed {
        volumes.push(json!({"name": volume, "persistentVolumeClaim": {"claimName": format!("{volume}-{name}")}}));
    }
    for volume in pod.view().spec().volumes() {
        if !claimed.contains(&volume.name()) {
            volumes.push(volume.json().clone());
        }
    }
    pod.spec().volumes().set(volumes);
    object
}

/// Deletes a pod, and says whether it is gone.
fn remove(client: &mut Client, pod: &Key) -> Synced<bool> {
    client.delete_pod(&sender(), pod)?;
    Ok(client.wait_for(pod).is_none())
}

fn note_borderline_name(client: &mut Client, set: StatefulSet) {
    let name = set.metadata().name();
    if name.len() == BORDERLINE_NAME {
        let why = "so its pods are refused unless the hash of its template happens to be short";
        client.activity().doubt(&format!("the name of StatefulSet `{name}` has {BORDERLINE_NAME} characters, {why}"));
    }
}

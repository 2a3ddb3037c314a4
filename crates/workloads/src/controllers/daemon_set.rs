//! Gives a DaemonSet a pod on each node that it may run on, and replaces them node by node.
//!
//! Upstream: `pkg/controller/daemon`.

use super::history::{History, Revision};
use crate::{
    client::{Client, Sender},
    informer::PodSummary,
    journal::{Progress, Synced},
    key::{NODES, PODS, QUOTAS},
    node::{self, fit},
    template,
};
use kadmit_api::{
    Editor, View,
    view::metadata,
    views::{
        apps_v1::{DaemonSet, DaemonSetMut},
        core_v1::{Node, Pod, PodMut},
    },
};
use serde_json::{Value, json};
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

/// The conditions of a node that never keep a daemon away, each with its taint's effect.
const TOLERATED: [(&str, &str); 6] = [
    ("not-ready", "NoExecute"),
    ("unreachable", "NoExecute"),
    ("disk-pressure", "NoSchedule"),
    ("memory-pressure", "NoSchedule"),
    ("pid-pressure", "NoSchedule"),
    ("unschedulable", "NoSchedule"),
];

/// One sync of a DaemonSet.
struct Reconciler<'a> {
    set: DaemonSet<'a>,
    revision: &'a Revision,
    /// The pod for any node.
    pod: Value,
    /// The nodes that should have one.
    nodes: BTreeSet<String>,
}

pub(crate) fn sender() -> Sender {
    Sender::controller("daemon-set-controller")
}

pub(super) fn sync(client: &mut Client, object: &Value) -> Synced {
    let set = DaemonSet::of(object);
    let mut pod = new_pod(set);
    let nodes = eligible_nodes(client, set, Pod::of(&pod));
    client.report_progress(Progress { wanted: nodes.len(), ..Progress::default() });
    client.adopt(&sender(), object, PODS)?;
    let history = History::update(client, &sender(), object)?;
    PodMut::of(&mut pod).metadata().labels().insert(template::REVISION_LABEL, history.latest.hash.as_str());
    let reconciler = Reconciler { set, revision: &history.latest, pod, nodes };
    let reconciled = reconciler.reconcile(client);
    let reported = reconciler.report(client);
    reconciled.and(reported)?;
    let pods = client.pods_of(object);
    history.truncate(client, &sender(), &pods, template::count(set.spec().revision_history_limit()))
}

impl Reconciler<'_> {
    fn reconcile(&self, client: &mut Client) -> Synced {
        let mut by_node: BTreeMap<String, Vec<Arc<PodSummary>>> = BTreeMap::new();
        for pod in client.pods_of(self.set.json()) {
            if pod.is_active() && self.nodes.contains(&pod.node) {
                by_node.entry(pod.node.clone()).or_default().push(pod);
            } else if !pod.is_deleted {
                client.delete_pod(&sender(), &pod.key)?;
                client.wait_for(&pod.key);
            }
        }
        for (existing, node) in self.nodes.iter().enumerate() {
            if !by_node.contains_key(node) {
                self.create(client, node, existing)?;
            }
        }
        for (node, pods) in &by_node {
            if !self.update_node(client, node, pods)? {
                break;
            }
        }
        Ok(())
    }

    /// Leaves a node with one pod, of the present template. It says whether the update may go on to the next node.
    fn update_node(&self, client: &mut Client, node: &str, pods: &[Arc<PodSummary>]) -> Synced<bool> {
        let kept = pods.iter().find(|pod| !self.is_outdated(pod));
        let max_surge = self.set.spec().update_strategy().rolling_update().max_surge();
        let surges = template::hundredths(max_surge, self.nodes.len()) > 0 && !client.activity().ignores_availability;
        let is_covered = match kept {
            Some(kept) => pods.len() == 1 || client.is_ready(kept),
            None if surges => self.create(client, node, 0)?,
            None => true,
        };
        if !is_covered {
            return Ok(false);
        }
        for pod in pods {
            if kept.is_none_or(|kept| kept.key != pod.key) {
                client.delete_pod(&sender(), &pod.key)?;
                client.wait_for(&pod.key);
            }
        }
        if kept.is_none() && !surges { self.create(client, node, 0) } else { Ok(true) }
    }

    fn is_outdated(&self, pod: &PodSummary) -> bool {
        self.set.spec().update_strategy().type_() != "OnDelete" && !self.revision.has_made(pod)
    }

    /// Says whether the pod is ready.
    fn create(&self, client: &mut Client, node: &str, existing: usize) -> Synced<bool> {
        let pod = pinned(self.pod.clone(), node);
        let key = client.create_pod(&sender(), pod, existing, "Error creating")?;
        Ok(client.wait_for(&key).is_some_and(|pod| client.is_ready(&pod)))
    }

    fn report(&self, client: &mut Client) -> Synced {
        let pods = client.active_pods_of(self.set.json());
        let nodes_with = |is_counted: &dyn Fn(&PodSummary) -> bool| {
            let placed = pods.iter().filter(|pod| self.nodes.contains(&pod.node) && is_counted(pod));
            placed.map(|pod| &pod.node).collect::<BTreeSet<_>>().len()
        };
        let scheduled = nodes_with(&|_| true);
        let updated = nodes_with(&|pod| self.revision.has_made(pod));
        let ready = nodes_with(&|pod| client.is_ready(pod));
        let outdated = pods.iter().filter(|pod| self.is_outdated(pod) || !self.nodes.contains(&pod.node));
        client.report_progress(Progress {
            wanted: self.nodes.len(),
            created: nodes_with(&|pod| !self.is_outdated(pod)),
            outdated: outdated.map(|pod| pod.key.clone()).collect(),
            current_set: None,
        });
        client.update(&sender(), self.set.json(), "status", |edited| {
            let mut editor = DaemonSetMut::of(edited);
            let mut status = editor.status();
            status.observed_generation().set(self.set.metadata().generation());
            status.desired_number_scheduled().set(self.nodes.len());
            status.current_number_scheduled().set(scheduled);
            status.updated_number_scheduled().set(updated);
            status.number_ready().set(ready);
            status.number_available().set(ready);
            status.number_unavailable().set(self.nodes.len() - ready);
        })
    }
}

/// A node that has a pod keeps it despite a `NoSchedule` taint. Without Nodes to go by, the eligible ones are those
/// that hold its pods, or else one.
fn eligible_nodes(client: &mut Client, set: DaemonSet, pod: Pod) -> BTreeSet<String> {
    let occupied: BTreeSet<String> = client.active_pods_of(set.json()).iter().map(|pod| pod.node.clone()).collect();
    let nodes = client.server.store().list(NODES, "");
    if nodes.is_empty() {
        let assumption = "there are no Nodes, so a DaemonSet is taken to match one, or those that its pods are on";
        // Only quota minds how many there are.
        if occupied.is_empty() && client.server.store().first_name(QUOTAS, &client.key.namespace).is_some() {
            client.activity().doubt(assumption);
        } else {
            client.activity().note(assumption);
        }
        return if occupied.is_empty() { [node::ASSUMED_NODE.to_owned()].into() } else { occupied };
    }
    let mut eligible = BTreeSet::new();
    for stored in nodes {
        let node = stored.object();
        let name = metadata(&node).name();
        let effects: &[&str] = if occupied.contains(name) { &["NoExecute"] } else { &["NoExecute", "NoSchedule"] };
        if fit::is_selected(pod.spec(), Node::of(&node)) && fit::tolerates(pod.spec(), Node::of(&node), effects) {
            eligible.insert(name.to_owned());
        }
    }
    eligible
}

/// The pod that a node would get next.
pub(crate) fn next_pod(set: DaemonSet, node: &str) -> Value {
    let mut pod = new_pod(set);
    let hash = template::hash(set.spec().template().json());
    PodMut::of(&mut pod).metadata().labels().insert(template::REVISION_LABEL, hash);
    pinned(pod, node)
}

/// The controller leaves `nodeName` to the scheduler, and gives it only one choice.
fn pinned(mut pod: Value, node: &str) -> Value {
    let term = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]});
    let mut editor = PodMut::of(&mut pod);
    let mut spec = editor.spec();
    let mut affinity = spec.affinity().edit();
    let mut node_affinity = affinity.node_affinity().edit();
    node_affinity.required_during_scheduling_ignored_during_execution().set(json!({"nodeSelectorTerms": [term]}));
    pod
}

fn new_pod(set: DaemonSet) -> Value {
    let mut object = template::pod(set.json(), set.spec().template().json());
    let mut pod = PodMut::of(&mut object);
    let generation = set.metadata().annotations().get("deprecated.daemonset.template.generation").unwrap_or("1");
    pod.metadata().labels().insert("pod-template-generation", generation);
    let mut tolerated = TOLERATED.to_vec();
    if pod.view().spec().host_network() {
        tolerated.push(("network-unavailable", "NoSchedule"));
    }
    for (condition, effect) in tolerated {
        let key = format!("node.kubernetes.io/{condition}");
        let toleration = json!({"key": key, "operator": "Exists", "effect": effect});
        let mut spec = pod.spec();
        let same = spec.tolerations().each().find(|own| {
            let own = own.view();
            (own.key(), own.operator(), own.effect()) == (&key, "Exists", effect)
        });
        match same {
            Some(mut own) => *own.json() = toleration,
            None => spec.tolerations().push(toleration),
        }
    }
    object
}

//! DaemonSets: a pod for each node that it may run on.

use super::{
    nodes,
    run::{Leeway, Run},
    template,
};
use kadmit_api::{
    Editor, View,
    view::{Stored, metadata, metadata_mut},
    views::{
        apps_v1::DaemonSet,
        core_v1::{Node, Pod, PodMut},
    },
};
use serde_json::{Value, json};
use std::collections::BTreeSet;

const ASSUMED_NODE: &str = "node";
/// The conditions of a node that never keep a daemon away.
const TOLERATED: [(&str, &str); 6] = [
    ("not-ready", "NoExecute"),
    ("unreachable", "NoExecute"),
    ("disk-pressure", "NoSchedule"),
    ("memory-pressure", "NoSchedule"),
    ("pid-pressure", "NoSchedule"),
    ("unschedulable", "NoSchedule"),
];

pub(super) fn control(run: &mut Run, set: &Value) {
    let spec = DaemonSet::of(set).spec();
    let hash = template::hash(spec.template().json());
    let (pod, pods) = (pod(set, &hash), run.pods_of(set));
    let mut bare = eligible(run, Pod::of(&pod), pods.iter().map(|pod| node_of(Pod::of(pod))));
    run.rollout.wanted = bare.len();
    for pod in pods {
        let is_kept = spec.update_strategy().type_() == "OnDelete" || run.is_current(set, &pod, &hash);
        if is_kept && bare.remove(node_of(Pod::of(&pod))) {
            run.rollout.created += 1;
        } else {
            run.rollout.outdated.push(pod);
        }
    }
    let share = |key| {
        template::hundredths(spec.update_strategy().rolling_update().json(), key, run.rollout.wanted).div_ceil(100)
    };
    let leeway = Leeway { surge: share("maxSurge"), unavailable: share("maxUnavailable") };
    run.roll("daemon-set", leeway, bare.iter().map(|node| pinned(pod.clone(), node)));
    let counts = ["currentNumberScheduled", "updatedNumberScheduled", "numberReady", "numberAvailable"];
    run.report(set, &counts, &json!({"desiredNumberScheduled": run.rollout.wanted}));
}

/// Without Nodes to go by, those that hold its pods, or else one.
fn eligible<'a>(run: &mut Run, pod: Pod, occupied: impl Iterator<Item = &'a str>) -> BTreeSet<String> {
    let all = run.server.store.list(Node::RESOURCE, "");
    if all.is_empty() {
        let note = "there are no Nodes, so a DaemonSet is taken to match one, or those that its pods are on".to_owned();
        run.rollout.notes.push(note);
        let occupied: BTreeSet<String> = occupied.map(String::from).collect();
        return if occupied.is_empty() { [ASSUMED_NODE.to_owned()].into() } else { occupied };
    }
    let fitting = all.iter().map(|node| node.object()).filter(|node| nodes::fits(pod.spec(), Node::of(node)));
    fitting.map(|node| metadata(&node).name().to_owned()).collect()
}

fn node_of(pod: Pod<'_>) -> &str {
    let terms = nodes::required(pod.spec()).node_selector_terms();
    let pinned = terms.iter().flat_map(|term| term.match_fields()).find_map(|field| field.values().get(0));
    Some(pod.spec().node_name()).filter(|name| !name.is_empty()).or(pinned).unwrap_or_default()
}

fn pod(set: &Value, hash: &str) -> Value {
    let mut pod = template::pod(set);
    let generation = metadata(set).annotations().get("deprecated.daemonset.template.generation").unwrap_or("1");
    metadata_mut(&mut pod).labels().insert(template::REVISION, hash);
    metadata_mut(&mut pod).labels().insert("pod-template-generation", generation);
    let network = Pod::of(&pod).spec().host_network().then_some(("network-unavailable", "NoSchedule"));
    for (condition, effect) in TOLERATED.into_iter().chain(network) {
        let added = json!({"key": format!("node.kubernetes.io/{condition}"), "operator": "Exists", "effect": effect});
        let is_same = |own: &&mut Value| ["key", "operator", "effect"].iter().all(|key| own[key] == added[key]);
        match pod["spec"]["tolerations"].as_array_mut().into_iter().flatten().find(is_same) {
            Some(own) => *own = added,
            None => PodMut::of(&mut pod).spec().tolerations().push(added),
        }
    }
    pod
}

fn pinned(mut pod: Value, node: &str) -> Value {
    let term = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]});
    pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
        json!({"nodeSelectorTerms": [term]});
    pod
}

//! Deployments, and the ReplicaSets and ReplicationControllers that keep a number of like pods.

use super::{
    run::{self, Leeway, Run},
    template,
};
use kadmit_api::{
    Object, View, go,
    view::{Stored, metadata, metadata_mut},
    views::{
        apps_v1::{Deployment, ReplicaSet},
        core_v1::Pod,
    },
};
use serde_json::{Value, json};

const HASH: &str = "pod-template-hash";
const REVISION: &str = "deployment.kubernetes.io/revision";
const COUNTS: [&str; 3] = ["replicas", "readyReplicas", "availableReplicas"];

pub(super) fn replicate(run: &mut Run, set: &Value) {
    run.rollout.wanted = template::count(set["spec"]["replicas"].as_i64());
    let pods = run.pods_of(set);
    scale(run, set, pods, Leeway::default());
}

pub(super) fn deploy(run: &mut Run, deployment: &Value) {
    let (name, spec) = (metadata(deployment).name(), Deployment::of(deployment).spec());
    let mut sets = run.candidates(ReplicaSet::RESOURCE, name);
    sets.retain(|set| template::claims(deployment, set));
    let mut pods = run.candidates(Pod::RESOURCE, name);
    pods.retain(|pod| run::is_active(pod) && is_of(run, pod, name, &sets));
    let current = sets.iter().find(|set| template_of(set) == *spec.template().json()).cloned();
    if current.is_none() && spec.paused() {
        return run.rollout.notes.push(format!("Deployment `{name}` is paused, so no pod is made of its template"));
    }
    run.rollout.wanted = template::count(spec.replicas());
    let is_unchanged =
        run.expansion.before.as_ref().is_some_and(|it| it["spec"]["template"] == *spec.template().json());
    let lacks_set = is_unchanged && sets.is_empty() && (!pods.is_empty() || run.rollout.wanted == 0);
    let assumed = lacks_set.then(|| assume_set(run, deployment)).flatten();
    let Some(set) = current.or(assumed).or_else(|| create_set(run, deployment, &sets)) else { return };
    let own =
        |pod: &Object| lacks_set || template::controller_of(pod).is_some_and(|it| it.name() == metadata(&set).name());
    let (pods, outdated): (Vec<Object>, Vec<Object>) = pods.into_iter().partition(own);
    match spec.strategy().type_() {
        "Recreate" => outdated.iter().for_each(|pod| run.remove(pod)),
        _ => run.rollout.outdated = outdated,
    }
    let share = |key| template::hundredths(spec.strategy().rolling_update().json(), key, run.rollout.wanted);
    let leeway = Leeway { surge: share("maxSurge").div_ceil(100), unavailable: share("maxUnavailable") / 100 };
    run.revise(&set, |set| set["spec"]["replicas"] = run.rollout.wanted.into());
    scale(run, &set, pods, leeway);
    for old in
        sets.iter().filter(|old| run.rollout.outdated.is_empty() && metadata(old).name() != metadata(&set).name())
    {
        run.revise(old, |old| (old["spec"]["replicas"], old["status"]) = (0.into(), json!({})));
    }
    run.report(deployment, &COUNTS, &json!({"updatedReplicas": run.rollout.created, "conditions": conditions(run)}));
}

/// The ReplicaSet that a state has left out, and that the cluster must have had.
fn assume_set(run: &Run, deployment: &Value) -> Option<Object> {
    let catalog = run.server.catalog();
    run.server.restore(catalog.preferred(ReplicaSet::RESOURCE)?, replica_set(deployment, &[])).ok()
}

fn create_set(run: &mut Run, deployment: &Value, earlier: &[Object]) -> Option<Object> {
    let set = replica_set(deployment, earlier);
    let event = format!("Failed to create new replica set {}", go::quote(metadata(&set).name()));
    run.send(&run::request("deployment", set)).map_err(|refused| run.refuse(Some(refused), &event)).ok()
}

fn scale(run: &mut Run, set: &Value, pods: Vec<Object>, leeway: Leeway) {
    pods.iter().skip(run.rollout.wanted).for_each(|pod| run.remove(pod));
    run.rollout.created = pods.len().min(run.rollout.wanted);
    let controller = if set["kind"] == "ReplicaSet" { "replicaset" } else { "replication" };
    run.roll(controller, leeway, std::iter::repeat(template::pod(set)));
    run.report(set, &COUNTS, &Value::Null);
}

/// A dump may lack the ReplicaSets, whose names then tell.
fn is_of(run: &Run, pod: &Value, deployment: &str, sets: &[Object]) -> bool {
    let Some(owner) = template::controller_of(pod).filter(|owner| owner.kind() == "ReplicaSet") else { return false };
    sets.iter().any(|set| metadata(set).name() == owner.name())
        || owner.name().rsplit_once('-').is_some_and(|(prefix, _)| {
            prefix == deployment
                && run.server.store.revision_of(ReplicaSet::RESOURCE, run.namespace, owner.name()).is_none()
        })
}

fn template_of(set: &Value) -> Value {
    let mut template = set["spec"]["template"].clone();
    metadata_mut(&mut template).labels().remove(HASH);
    template
}

fn replica_set(deployment: &Value, earlier: &[Object]) -> Value {
    let (spec, hash) = (&deployment["spec"], template::hash(&deployment["spec"]["template"]));
    let kept = ["replicas", "minReadySeconds", "selector", "template"];
    let mut spec: Value = kept.into_iter().map(|key| (key, spec[key].clone())).collect();
    spec["selector"]["matchLabels"][HASH] = hash.as_str().into();
    metadata_mut(&mut spec["template"]).labels().insert(HASH, hash.as_str());
    let own =
        json!({"labels": spec["template"]["metadata"]["labels"], "annotations": deployment["metadata"]["annotations"]});
    let mut set = template::owned(deployment, &json!({"metadata": own, "spec": spec}), "apps/v1", "ReplicaSet");
    let revisions = earlier.iter().filter_map(|set| metadata(set).annotations().get(REVISION)?.parse::<u32>().ok());
    let (name, mut identity) = (metadata(deployment).name(), metadata_mut(&mut set));
    identity.name().set(format!("{}-{hash}", &name[..name.floor_char_boundary(252 - hash.len())]));
    identity.annotations().remove("kubectl.kubernetes.io/last-applied-configuration");
    identity.annotations().insert(REVISION, (revisions.max().map_or(0, u64::from) + 1).to_string());
    set
}

fn conditions(run: &Run) -> Value {
    match &run.rollout.refusal {
        Some(why) => json!([{"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": why}]),
        None => json!([
            {"type": "Available", "status": "True", "reason": "MinimumReplicasAvailable"},
            {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
        ]),
    }
}

//! StatefulSets: a numbered pod at a time, each after its claims.

use super::{
    run::{self, Run},
    template,
};
use kadmit_api::view::Stored;
use kadmit_api::{
    Object, View,
    view::{metadata, metadata_mut},
    views::{apps_v1::StatefulSet, core_v1::Pod},
};
use serde_json::{Value, json};
use std::collections::BTreeMap;

const CONTROLLER: &str = "statefulset";
/// A label holds the name, a dash and a hash of nine or ten characters, and may have 63. Our hash is not the real one.
const BORDERLINE_NAME: usize = 53;

pub(super) fn control(run: &mut Run, set: &Value) {
    let (name, spec) = (metadata(set).name(), StatefulSet::of(set).spec());
    let revision = format!("{name}-{}", template::hash(spec.template().json()));
    if name.len() == BORDERLINE_NAME {
        let why = "so its pods are refused unless the hash of its template happens to be short";
        run.rollout.notes.push(format!("the name of StatefulSet `{name}` has {BORDERLINE_NAME} characters, {why}"));
    }
    let first = template::count(Some(spec.ordinals().start()));
    run.rollout.wanted = template::count(spec.replicas());
    let ordinals = first..first + run.rollout.wanted;
    let replaced_from = match spec.update_strategy().type_() {
        "OnDelete" => usize::MAX,
        _ => first + template::count(spec.update_strategy().rolling_update().partition()),
    };
    let (mut kept, mut outdated) = (Vec::new(), BTreeMap::<usize, Object>::new());
    for pod in run.candidates(Pod::RESOURCE, name).into_iter().filter(|pod| template::claims(set, pod)) {
        let Some(ordinal) = ordinal(name, &pod) else { continue };
        if !ordinals.contains(&ordinal) || !run::is_active(&pod) {
            run.remove(&pod);
        } else if ordinal < replaced_from || run.is_current(set, &pod, &revision) {
            kept.push(ordinal);
        } else {
            outdated.insert(ordinal, pod);
        }
    }
    kept.sort_unstable();
    run.rollout.created = kept.len();
    for ordinal in ordinals.filter(|ordinal| kept.binary_search(ordinal).is_err()) {
        outdated.remove(&ordinal).inspect(|pod| run.remove(pod));
        if !create(run, set, ordinal, &revision, outdated.len()) {
            break;
        }
    }
    run.rollout.outdated = outdated.into_values().collect();
    let counts = ["replicas", "readyReplicas", "availableReplicas", "currentReplicas", "updatedReplicas"];
    run.report(set, &counts, &json!({"currentRevision": revision, "updateRevision": revision}));
}

fn ordinal(set: &str, pod: &Value) -> Option<usize> {
    metadata(pod).name().strip_prefix(set)?.strip_prefix('-')?.parse().ok()
}

/// Says whether the pod was admitted. `outdated` counts the pods still to be replaced, which have their claims.
fn create(run: &mut Run, set: &Value, ordinal: usize, revision: &str, outdated: usize) -> bool {
    let (owner, missing) = (metadata(set).name(), run.rollout.wanted - run.rollout.created);
    let name = format!("{owner}-{ordinal}");
    let claims: Vec<_> = claims(set, &name).map(|claim| run::request(CONTROLLER, claim)).collect();
    let pod = run::request(CONTROLLER, pod(set, &name, ordinal, revision));
    // The controller tries every claim, so those beside a refused one still use quota.
    let refused_claims = claims.iter().filter_map(|claim| {
        let own = metadata(claim.body()).name();
        let refused = (!run.has_claim(own)).then(|| run.send(claim).err()).flatten()?;
        Some((Some(refused), format!("create Claim {own} for Pod {name}")))
    });
    let refused_claim = refused_claims.reduce(|first, _| first);
    let refused = refused_claim.or_else(|| Some((run.create_pod(&pod).err()?, format!("create Pod {name}"))));
    let Some((refused, action)) = refused else { return true };
    run.refuse(refused, &format!("{action} in StatefulSet {owner} failed error"));
    for claim in claims {
        let exists = run.has_claim(metadata(claim.body()).name());
        run.rollout.lacking.push((claim, missing.saturating_sub(outdated + usize::from(exists))));
    }
    run.rollout.lacking.push((pod, missing));
    false
}

fn claims<'a>(set: &'a Value, pod: &'a str) -> impl Iterator<Item = Value> + 'a {
    let spec = StatefulSet::of(set).spec();
    spec.volume_claim_templates().iter().map(move |own| {
        let mut claim =
            template::claim(own.json(), metadata(set).namespace(), &format!("{}-{pod}", own.metadata().name()));
        spec.selector()
            .match_labels()
            .iter()
            .for_each(|(key, value)| metadata_mut(&mut claim).labels().insert(key, value));
        claim
    })
}

fn pod(set: &Value, name: &str, ordinal: usize, revision: &str) -> Value {
    let (spec, mut pod) = (StatefulSet::of(set).spec(), template::pod(set));
    let mut identity = metadata_mut(&mut pod);
    identity.name().set(name);
    identity.labels().insert("statefulset.kubernetes.io/pod-name", name);
    identity.labels().insert("apps.kubernetes.io/pod-index", ordinal.to_string());
    identity.labels().insert(template::REVISION, revision);
    let claimed: Vec<&str> = spec.volume_claim_templates().iter().map(|claim| claim.metadata().name()).collect();
    let claims =
        claimed.iter().map(|own| json!({"name": own, "persistentVolumeClaim": {"claimName": format!("{own}-{name}")}}));
    let others = spec.template().spec().volumes().iter().filter(|volume| !claimed.contains(&volume.name()));
    pod["spec"]["volumes"] = claims.chain(others.map(|volume| volume.json().clone())).collect();
    (pod["spec"]["hostname"], pod["spec"]["subdomain"]) = (name.into(), spec.service_name().into());
    pod
}

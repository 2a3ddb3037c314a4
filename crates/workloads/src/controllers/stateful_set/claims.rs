//! The claims of a StatefulSet's pods.
//!
//! Upstream: `pkg/controller/statefulset/stateful_pod_control.go`.

use super::sender;
use crate::{
    client::Client,
    journal::Synced,
    key::{CLAIMS, Key},
    template,
};
use kadmit_api::{
    Gate,
    view::{metadata, metadata_mut},
    views::apps_v1::StatefulSet,
};
use kadmit_server::ApiRequest;
use serde_json::Value;

/// Creates those that are missing. Every claim is tried, so the ones beside a refused one still use quota.
pub(super) fn create(client: &mut Client, set: StatefulSet, pod: &str) -> Synced {
    let mut outcome = Ok(());
    for claim in claims_of(set, pod) {
        if !key_of(client, &claim).exists(client.server) {
            let name = metadata(&claim).name();
            let event =
                format!("create Claim {name} for Pod {pod} in StatefulSet {} failed error", set.metadata().name());
            let created = client.create(&sender(), claim, &event).map(drop);
            outcome = outcome.and(created);
        }
    }
    outcome
}

/// The claims of that pod, each with how many like it the `missing_pods` still need.
pub(super) fn lacking(client: &Client, set: StatefulSet, pod: &str, missing_pods: usize) -> Vec<(ApiRequest, usize)> {
    let mut lacking = Vec::new();
    for claim in claims_of(set, pod) {
        let count = missing_pods.saturating_sub(usize::from(key_of(client, &claim).exists(client.server)));
        lacking.push((sender().sign(ApiRequest::create(claim)), count));
    }
    lacking
}

/// Gives a pod's claims the owner with which `persistentVolumeClaimRetentionPolicy` has them go: the pod itself if it
/// is scaled away, or else the StatefulSet.
pub(super) fn set_owners(client: &mut Client, set: StatefulSet, pod: &Key, is_scaled_away: bool) -> Synced {
    if !client.is_on(Gate::StatefulSetAutoDeletePVC) {
        return Ok(());
    }
    let policy = set.spec().persistent_volume_claim_retention_policy();
    let owner = if is_scaled_away && policy.when_scaled() == "Delete" {
        pod.get(client.server).map(|pod| template::controller_reference(&pod))
    } else if policy.when_deleted() == "Delete" {
        Some(template::controller_reference(set.json()))
    } else {
        None
    };
    for claim_template in set.spec().volume_claim_templates() {
        let name = format!("{}-{}", claim_template.metadata().name(), pod.name);
        let Some(claim) = pod.sibling(CLAIMS, &name).get(client.server) else { continue };
        let mut references = Vec::new();
        for reference in metadata(&claim).owner_references() {
            let named = (reference.kind(), reference.name());
            if named != ("StatefulSet", set.metadata().name()) && named != ("Pod", &pod.name) {
                references.push(reference.json().clone());
            }
        }
        references.extend(owner.clone());
        client.update(&sender(), &claim, "", |claim| metadata_mut(claim).owner_references().set(references))?;
    }
    Ok(())
}

fn claims_of(set: StatefulSet, pod: &str) -> Vec<Value> {
    let mut claims = Vec::new();
    for claim_template in set.spec().volume_claim_templates() {
        let mut claim =
            template::instance(claim_template.json(), set.metadata().namespace(), "v1", "PersistentVolumeClaim");
        metadata_mut(&mut claim).name().set(format!("{}-{pod}", claim_template.metadata().name()));
        for (key, value) in set.spec().selector().match_labels().iter() {
            metadata_mut(&mut claim).labels().insert(key, value);
        }
        claims.push(claim);
    }
    claims
}

fn key_of(client: &Client, claim: &Value) -> Key {
    client.key.sibling(CLAIMS, metadata(claim).name())
}

//! Keeps the finalizer on every claim and volume, until one that was deleted is no longer in use.
//!
//! Upstream: `pkg/controller/volume/pvcprotection`, `pkg/controller/volume/pvprotection`.

use super::Controllers;
use crate::ApiRequest;
use kadmit_admission::Cluster;
use kadmit_api::{
    Editor, Gate, View, pod,
    view::{Stored, metadata, metadata_mut},
    views::core_v1::{
        PersistentVolume, PersistentVolumeClaim, PersistentVolumeClaimCondition, PersistentVolumeClaimMut, Pod,
    },
};
use kadmit_storage_protection::{CLAIM_FINALIZER, VOLUME_FINALIZER};
use serde_json::{Value, json};

pub(super) fn claim_changed(controllers: Controllers, claim: &Value) {
    sync_finalizer(controllers, claim, CLAIM_FINALIZER, || has_user(controllers, claim, |pod| holds(pod, claim)));
    if controllers.server.features().on(Gate::PersistentVolumeClaimUnusedSinceTime) {
        sync_unused(controllers, claim);
    }
}

/// Whether some pod that mounts the claim passes a test.
fn has_user(controllers: Controllers, claim: &Value, test: impl Fn(Pod) -> bool) -> bool {
    let own = metadata(claim);
    let users = controllers.server.store.find(Pod::RESOURCE, &format!("claim:{}/{}", own.namespace(), own.name()));
    let mut pods = users.iter().filter_map(|(namespace, name)| controllers.server.get(Pod::RESOURCE, namespace, name));
    pods.any(|pod| test(Pod::of(&pod)))
}

/// Keeps the condition `Unused` of a bound claim.
fn sync_unused(controllers: Controllers, stored: &Value) {
    let claim = PersistentVolumeClaim::of(stored);
    if claim.status().phase() != "Bound" || claim.metadata().deletion_timestamp().is_some() {
        return;
    }
    let is_used = has_user(controllers, stored, |pod| !matches!(pod.status().phase(), "Succeeded" | "Failed"));
    let (status, reason, message) = if is_used {
        ("False", "PodUsingPVC", "A pod is currently referencing this PVC")
    } else {
        ("True", "NoPodsUsingPVC", "No pods are currently referencing this PVC")
    };
    let known = claim.status().conditions().iter().find(|condition| condition.type_() == "Unused");
    if known.map_or(is_used, |condition| condition.status() == status) {
        return;
    }

    let mut changed = stored.clone();
    let mut editor = PersistentVolumeClaimMut::of(&mut changed);
    editor.status().conditions().retain(|condition| PersistentVolumeClaimCondition::of(condition).type_() != "Unused");
    let now = controllers.server.now().to_string();
    editor.status().conditions().push(
        json!({"type": "Unused", "status": status, "reason": reason, "message": message, "lastTransitionTime": now}),
    );
    controllers.send(ApiRequest::update(changed).subresource("status"));
}

pub(super) fn volume_changed(controllers: Controllers, volume: &Value) {
    sync_finalizer(controllers, volume, VOLUME_FINALIZER, || PersistentVolume::of(volume).status().phase() == "Bound");
}

pub(super) fn pod_changed(controllers: Controllers, pod: &Value) {
    let namespace = metadata(pod).namespace();
    for name in pod::claims(Pod::of(pod)) {
        if let Some(claim) = controllers.server.get(PersistentVolumeClaim::RESOURCE, namespace, &name) {
            claim_changed(controllers, &claim);
        }
    }
}

/// Any scheduled pod holds a claim that it names, even when it has finished. The claim of an ephemeral volume is let go
/// as soon as its pod has shut down.
fn holds(pod: Pod, claim: &Value) -> bool {
    let own = pod.metadata();
    let claim = metadata(claim);
    let names_it = pod.spec().volumes().iter().any(|it| it.persistent_volume_claim().claim_name() == claim.name());
    let owns_it = claim.owner_references().iter().any(|it| it.controller() == Some(true) && it.uid() == own.uid());
    !pod.spec().node_name().is_empty() && (names_it || owns_it && own.deletion_grace_period_seconds() != Some(0))
}

fn sync_finalizer(controllers: Controllers, object: &Value, finalizer: &str, is_in_use: impl FnOnce() -> bool) {
    let is_deleted = metadata(object).deletion_timestamp().is_some();
    let is_protected = metadata(object).finalizers().contains(finalizer);
    let is_missing = !is_deleted && !is_protected;
    let can_go = is_deleted && is_protected && !is_in_use();
    if !is_missing && !can_go {
        return;
    }
    let mut object = object.clone();
    if is_missing {
        metadata_mut(&mut object).finalizers().push(finalizer);
    } else {
        metadata_mut(&mut object).finalizers().retain(|own| own != finalizer);
    }
    controllers.send(ApiRequest::update(object));
}

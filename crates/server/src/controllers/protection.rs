//! Keeps the finalizer on every claim and volume, until one that was deleted is no longer in use.

use crate::{ApiRequest, Server};
use kadmit_admission::Cluster;
use kadmit_api::{
    View, pod,
    view::{Stored, metadata, metadata_mut},
    views::core_v1::{PersistentVolume, PersistentVolumeClaim, Pod},
};
use kadmit_storage_protection::{CLAIM_FINALIZER, VOLUME_FINALIZER};
use serde_json::Value;

pub(super) fn claim_changed(server: &Server, claim: &Value) {
    settle(server, claim, CLAIM_FINALIZER, || {
        let own = metadata(claim);
        let users = server.store.find(Pod::RESOURCE, &format!("claim:{}/{}", own.namespace(), own.name()));
        let mut pods = users.iter().filter_map(|(namespace, name)| server.get(Pod::RESOURCE, namespace, name));
        pods.any(|pod| holds(Pod::of(&pod), claim))
    });
}

pub(super) fn volume_changed(server: &Server, volume: &Value) {
    settle(server, volume, VOLUME_FINALIZER, || PersistentVolume::of(volume).status().phase() == "Bound");
}

pub(super) fn pod_changed(server: &Server, before: &Value) {
    let namespace = metadata(before).namespace();
    for claim in
        pod::claims(Pod::of(before)).filter_map(|name| server.get(PersistentVolumeClaim::RESOURCE, namespace, &name))
    {
        claim_changed(server, &claim);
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

fn settle(server: &Server, object: &Value, finalizer: &str, is_in_use: impl FnOnce() -> bool) {
    let is_deleted = metadata(object).deletion_timestamp().is_some();
    let is_protected = metadata(object).finalizers().contains(finalizer);
    if is_deleted != is_protected || is_deleted && is_in_use() {
        return;
    }
    let mut object = object.clone();
    match is_deleted {
        true => metadata_mut(&mut object).finalizers().retain(|own| own != finalizer),
        false => metadata_mut(&mut object).finalizers().push(finalizer),
    }
    super::send(server, ApiRequest::update(object));
}

//! Reports a pending claim as bound, as if a provisioner had made its volume at once. There is no such volume.
//!
//! Upstream: `pkg/controller/volume/persistentvolume`.

use crate::{
    client::{Client, Sender},
    journal::Synced,
    options::PodLifecycle,
};
use kadmit_api::{
    Editor, View,
    views::core_v1::{PersistentVolumeClaim, PersistentVolumeClaimMut},
};
use serde_json::Value;

pub(super) fn sync(client: &mut Client, object: &Value) -> Synced {
    let claim = PersistentVolumeClaim::of(object);
    if client.options.pods != PodLifecycle::AllRun || claim.status().phase() != "Pending" {
        return Ok(());
    }
    client.update(&Sender::controller("persistent-volume-binder"), object, "status", |edited| {
        let mut editor = PersistentVolumeClaimMut::of(edited);
        let mut status = editor.status();
        status.phase().set("Bound");
        status.access_modes().set(claim.spec().access_modes().json().clone());
        status.capacity().set(claim.spec().resources().requests().json().clone());
    })
}

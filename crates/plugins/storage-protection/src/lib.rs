//! The StorageObjectInUseProtection plugin: gives new storage objects a finalizer, which a controller removes once
//! nothing uses them.
//!
//! Upstream: `plugin/pkg/admission/storage/storageobjectinuseprotection`.

use kadmit_admission::{About, Cluster, Operation, Phase, Plugin, Registration, Request, Verdict};
use kadmit_api::{
    Change, Gate, Release,
    view::{Stored, metadata, metadata_mut},
    views::{
        core_v1::{PersistentVolume, PersistentVolumeClaim},
        storage_v1::VolumeAttributesClass,
    },
};
use std::sync::Arc;

/// The plugin.
pub const STORAGE_OBJECT_IN_USE_PROTECTION: Registration = Registration {
    name: "StorageObjectInUseProtection",
    about: About {
        purpose: "Keeps storage that is in use from being removed.",
        reads: "",
        changes: "The `finalizers` of a new PersistentVolumeClaim, PersistentVolume or VolumeAttributesClass.",
        refuses: "",
    },
    start: |_| Ok(Arc::new(StorageProtection)),
};

/// Holds a claim while a scheduled pod uses it.
pub const CLAIM_FINALIZER: &str = "kubernetes.io/pvc-protection";
/// Holds a volume while it is bound.
pub const VOLUME_FINALIZER: &str = "kubernetes.io/pv-protection";
const CLASS_FINALIZER: &str = "kubernetes.io/vac-protection";

/// From 1.33 a VolumeAttributesClass gets a finalizer too. Case: `versions/v1-31-node-rights`.
const CLASSES_PROTECTED: Change = Change::since(Release::V1_33);

struct StorageProtection;

impl Plugin for StorageProtection {
    fn name(&self) -> &str {
        STORAGE_OBJECT_IN_USE_PROTECTION.name
    }

    fn phases(&self) -> &[Phase] {
        &[Phase::Mutating]
    }

    fn mutate(&self, request: &mut Request, cluster: &dyn Cluster) -> Verdict {
        if request.operation != Operation::Create || !request.subresource().is_empty() {
            return Ok(());
        }
        let (finalizer, until) = match request.resource() {
            PersistentVolumeClaim::RESOURCE => (CLAIM_FINALIZER, "no scheduled pod uses it"),
            PersistentVolume::RESOURCE => (VOLUME_FINALIZER, "no claim is bound to it"),
            VolumeAttributesClass::RESOURCE if protects_classes(cluster) => (CLASS_FINALIZER, "no volume uses it"),
            _ => return Ok(()),
        };
        if let Some(object) = request.object_mut()
            && !metadata(object).finalizers().contains(finalizer)
        {
            metadata_mut(object).finalizers().push(finalizer);
            request.because(format_args!("a deletion must wait until {until}"));
        }
        Ok(())
    }
}

fn protects_classes(cluster: &dyn Cluster) -> bool {
    cluster.features().on(Gate::VolumeAttributesClass) && cluster.features().has(CLASSES_PROTECTED)
}

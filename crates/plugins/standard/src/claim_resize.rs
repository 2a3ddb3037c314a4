//! Lets a claim grow only if its StorageClass allows that.
//!
//! Upstream: `plugin/pkg/admission/storage/persistentvolume/resize`.

use crate::stateless;
use kadmit_admission::{About, Cluster, Registration, Request, Verdict};
use kadmit_api::{
    ObjectRef, Quantity, View,
    view::Stored,
    views::{core_v1::PersistentVolumeClaim, storage_v1::StorageClass},
};

/// The PersistentVolumeClaimResize plugin.
pub const PERSISTENT_VOLUME_CLAIM_RESIZE: Registration = Registration {
    name: "PersistentVolumeClaimResize",
    about: About {
        purpose: "Lets a claim grow only if its storage can.",
        reads: "The claim's StorageClass.",
        changes: "",
        refuses: "A larger request on a claim that is not bound, or whose class lacks `allowVolumeExpansion`.",
    },
    start: |_| stateless::validating(PERSISTENT_VOLUME_CLAIM_RESIZE.name, validate),
};

const NOT_EXPANDABLE: &str =
    "only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize";

fn validate(request: &Request, cluster: &dyn Cluster) -> Verdict {
    let Some((new, old)) = request.updating::<PersistentVolumeClaim>() else { return Ok(()) };
    if size(new) <= size(old) {
        return Ok(());
    }
    if old.status().phase() != "Bound" {
        return Err(request.forbidden("Only bound persistent volume claims can be expanded"));
    }

    // A claim that changes its class counts as having none.
    let name = if storage_class(new) == storage_class(old) { storage_class(new).unwrap_or_default() } else { "" };
    match cluster.get(StorageClass::RESOURCE, "", name) {
        Some(class) if StorageClass::of(&class).allow_volume_expansion() == Some(true) => {
            request.because_object(&class, "allows expansion");
            return Ok(());
        }
        Some(class) => request.because_object(&class, "does not allow expansion"),
        None if name.is_empty() => request.because("the claim has no StorageClass"),
        None => request.because_missing(&ObjectRef::new("StorageClass", "", name)),
    }
    Err(request.forbidden(NOT_EXPANDABLE).with_field("spec.resources.requests.storage"))
}

fn size(claim: PersistentVolumeClaim) -> Quantity {
    claim.spec().resources().requests().get("storage").unwrap_or_default()
}

/// The beta annotation still comes before the field.
pub(crate) fn storage_class(claim: PersistentVolumeClaim<'_>) -> Option<&str> {
    claim.metadata().annotations().get("volume.beta.kubernetes.io/storage-class").or(claim.spec().storage_class_name())
}

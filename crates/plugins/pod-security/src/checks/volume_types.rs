//! A volume that names its storage inline lets a pod mount any disk or share that the node can reach. The
//! restricted level leaves only the storage that the cluster hands out.
//!
//! - Restricted fields: the source of each of `spec.volumes`.
//! - Allowed: the types in [`ALLOWED`], and `image`.
//!
//! Upstream: `staging/src/k8s.io/pod-security-admission/policy/check_restrictedVolumes.go`.

use crate::{
    checked_pod::CheckedPod,
    violation::{Violation, list_of, plural, quoted, verb_uses},
};
use kadmit_api::{Change, Release, pod::volume_type};
use std::collections::BTreeSet;

/// Before 1.33 the check did not know `image` volumes, and called them "unknown". Case: `versions/v1-31-older-checks`.
const IMAGES_ALLOWED: Change = Change::since(Release::V1_33);
const ALLOWED: [&str; 8] =
    ["configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "persistentVolumeClaim", "projected", "secret"];

pub(super) fn check(pod: &CheckedPod) -> Option<Violation> {
    let mut names = Vec::new();
    let mut types = BTreeSet::new();
    let mut fields = Vec::new();
    for (index, volume) in pod.spec.volumes().iter().enumerate() {
        let forbidden = match volume_type(volume) {
            "image" if pod.features.has(IMAGES_ALLOWED) => continue,
            "image" => "unknown",
            allowed if ALLOWED.contains(&allowed) => continue,
            other => other,
        };
        names.push(volume.name());
        types.insert(forbidden);
        fields.push(format!("spec.volumes[{index}]"));
    }
    if names.is_empty() {
        return None;
    }
    let detail = format!(
        "{} {} restricted volume type{} {}",
        list_of("volume", &names),
        verb_uses(names.len()),
        plural(types.len()),
        quoted(&types)
    );
    Some(Violation { reason: "restricted volume types", detail, fields })
}

//! A `hostPath` volume opens the node's own files to the pod, the kubelet's credentials among them.
//!
//! - Restricted fields: `spec.volumes[*].hostPath`, whether or not a container mounts the volume.
//! - Allowed: none.
//!
//! Upstream: `staging/src/k8s.io/pod-security-admission/policy/check_hostPathVolumes.go`.

use crate::{
    checked_pod::CheckedPod,
    violation::{Violation, list_of},
};

pub(super) fn check(pod: &CheckedPod) -> Option<Violation> {
    let mut names = Vec::new();
    let mut fields = Vec::new();
    for (index, volume) in pod.spec.volumes().iter().enumerate() {
        if volume.host_path().present().is_some() {
            names.push(volume.name());
            fields.push(format!("spec.volumes[{index}].hostPath"));
        }
    }
    if names.is_empty() {
        return None;
    }
    Some(Violation { reason: "hostPath volumes", detail: list_of("volume", &names), fields })
}

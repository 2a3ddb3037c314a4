//! A privileged container has every capability and every device of the node, so nothing else confines it.
//!
//! - Restricted fields: `securityContext.privileged` of every container.
//! - Allowed: none, or `false`.
//!
//! Upstream: `staging/src/k8s.io/pod-security-admission/policy/check_privileged.go`.

use crate::{checked_pod::CheckedPod, violation::Violation};

pub(super) fn check(pod: &CheckedPod) -> Option<Violation> {
    let offenders = pod.containers_where(|container| container.context.privileged() == Some(true))?;
    Some(Violation {
        reason: "privileged",
        detail: format!("{offenders} must not set securityContext.privileged=true"),
        fields: offenders.fields("securityContext.privileged"),
    })
}

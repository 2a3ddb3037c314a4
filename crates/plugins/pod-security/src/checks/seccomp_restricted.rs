//! A container that names no seccomp profile gets none on most nodes. The restricted level therefore makes every
//! container have one.
//!
//! - Restricted fields: `securityContext.seccompProfile.type` of the pod and of every container.
//! - Allowed: `RuntimeDefault` or `Localhost`, on the pod or on every container. Windows pods are exempt.
//!
//! Upstream: `staging/src/k8s.io/pod-security-admission/policy/check_seccompProfile_restricted.go`.

use super::seccomp_baseline::check_fields;
use crate::{checked_pod::CheckedPod, violation::Violation};

const FIELD: &str = "securityContext.seccompProfile.type";

pub(super) fn check(pod: &CheckedPod) -> Option<Violation> {
    if pod.is_exempt_as_windows() {
        return None;
    }
    if let Some(unconfined) = check_fields(pod) {
        return Some(unconfined);
    }
    if pod.context.seccomp_profile().present().is_some() {
        return None;
    }
    let offenders = pod.containers_where(|container| container.context.seccomp_profile().present().is_none())?;
    Some(Violation {
        reason: "seccompProfile",
        detail: format!(r#"pod or {offenders} must set {FIELD} to "RuntimeDefault" or "Localhost""#),
        fields: offenders.fields(FIELD),
    })
}

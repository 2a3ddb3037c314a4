//! A setuid program lets a process gain more rights than its container was started with. The restricted level has
//! the kernel prevent that.
//!
//! - Restricted fields: `securityContext.allowPrivilegeEscalation` of every container.
//! - Allowed: `false`, which must be written out. Windows pods are exempt.
//!
//! Upstream: `staging/src/k8s.io/pod-security-admission/policy/check_allowPrivilegeEscalation.go`.

use crate::{checked_pod::CheckedPod, violation::Violation};

pub(super) fn check(pod: &CheckedPod) -> Option<Violation> {
    if pod.is_exempt_as_windows() {
        return None;
    }
    let offenders = pod.containers_where(|container| container.context.allow_privilege_escalation() != Some(false))?;
    Some(Violation {
        reason: "allowPrivilegeEscalation != false",
        detail: format!("{offenders} must set securityContext.allowPrivilegeEscalation=false"),
        fields: offenders.fields("securityContext.allowPrivilegeEscalation"),
    })
}

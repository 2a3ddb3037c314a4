//! A pod that asks for user 0 asks for root. The kubelet would refuse to start it under `runAsNonRoot`; this check
//! says so at once.
//!
//! - Restricted fields: `securityContext.runAsUser` of the pod and of every container.
//! - Allowed: none, or any number but 0.
//!
//! Upstream: `staging/src/k8s.io/pod-security-admission/policy/check_runAsUser.go`.

use crate::{checked_pod::CheckedPod, violation::Violation};

pub(super) fn check(pod: &CheckedPod) -> Option<Violation> {
    if pod.is_exempt_by_user_namespace() {
        return None;
    }
    let offenders = pod.contexts_where(|context| context.run_as_user() == Some(0))?;
    Some(Violation {
        reason: "runAsUser=0",
        detail: format!("{offenders} must not set runAsUser=0"),
        fields: offenders.fields("securityContext.runAsUser"),
    })
}

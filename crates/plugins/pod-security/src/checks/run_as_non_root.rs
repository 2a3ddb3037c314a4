//! A process that breaks out of its container does far less harm if it is not root. Admission cannot see an image's
//! user, so the pod must ask the kubelet to check it.
//!
//! - Restricted fields: `securityContext.runAsNonRoot` of the pod and of every container.
//! - Allowed: `true`, on the pod or on every container, and `false` nowhere.
//!
//! Upstream: `staging/src/k8s.io/pod-security-admission/policy/check_runAsNonRoot.go`.

use crate::{checked_pod::CheckedPod, violation::Violation};

const REASON: &str = "runAsNonRoot != true";
const FIELD: &str = "securityContext.runAsNonRoot";

pub(super) fn check(pod: &CheckedPod) -> Option<Violation> {
    if pod.is_exempt_by_user_namespace() {
        return None;
    }
    if let Some(offenders) = pod.contexts_where(|context| context.run_as_non_root() == Some(false)) {
        let detail = format!("{offenders} must not set {FIELD}=false");
        return Some(Violation { reason: REASON, detail, fields: offenders.fields(FIELD) });
    }
    if pod.context.run_as_non_root() == Some(true) {
        return None;
    }
    let offenders = pod.containers_where(|container| container.context.run_as_non_root().is_none())?;
    let detail = format!("pod or {offenders} must set {FIELD}=true");
    Some(Violation { reason: REASON, detail, fields: offenders.fields(FIELD) })
}

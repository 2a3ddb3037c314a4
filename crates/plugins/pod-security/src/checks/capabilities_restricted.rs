//! An ordinary application needs no Linux capability, unless it listens on a port below 1024. The restricted level
//! takes all the others away.
//!
//! - Restricted fields: `securityContext.capabilities` of every container.
//! - Allowed: `drop` must hold `ALL`, and `add` may hold only `NET_BIND_SERVICE`. Windows pods are exempt.
//!
//! Upstream: `staging/src/k8s.io/pod-security-admission/policy/check_capabilities_restricted.go`.

use super::capabilities_baseline::check_additions;
use crate::{checked_pod::CheckedPod, violation::Violation};

pub(super) fn check(pod: &CheckedPod) -> Option<Violation> {
    if pod.is_exempt_as_windows() {
        return None;
    }
    let mut details = Vec::new();
    let mut fields = Vec::new();
    if let Some(offenders) = pod.containers_where(|container| !container.context.capabilities().drop().contains("ALL"))
    {
        details.push(format!(r#"{offenders} must set securityContext.capabilities.drop=["ALL"]"#));
        fields.extend(offenders.fields("securityContext.capabilities.drop"));
    }
    if let Some(added) = check_additions(pod, &["NET_BIND_SERVICE"]) {
        details.push(added.detail);
        fields.extend(added.fields);
    }
    if details.is_empty() {
        return None;
    }
    Some(Violation { reason: "unrestricted capabilities", detail: details.join("; "), fields })
}

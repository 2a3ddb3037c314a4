//! Container runtimes hide the parts of `/proc` through which a process could read or change the kernel's state. A
//! pod may not uncover them.
//!
//! - Restricted fields: `securityContext.procMount` of every container.
//! - Allowed: none, or `Default`.
//!
//! Upstream: `staging/src/k8s.io/pod-security-admission/policy/check_procMount.go`.

use crate::{
    checked_pod::CheckedPod,
    violation::{Violation, quoted},
};
use kadmit_api::{Change, Release, views::core_v1::SecurityContext};
use std::collections::BTreeSet;

/// From 1.31 a pod in a user namespace is exempt from this check too. Case: `core/podsecurity-user-namespaces`.
const FREE_IN_USER_NAMESPACES: Change = Change::since(Release::V1_31);

pub(super) fn check(pod: &CheckedPod) -> Option<Violation> {
    if pod.is_exempt_by_user_namespace() && pod.features.has(FREE_IN_USER_NAMESPACES) {
        return None;
    }
    check_restricted(pod)
}

/// The restricted level makes no exception for a user namespace.
pub(super) fn check_restricted(pod: &CheckedPod) -> Option<Violation> {
    let offenders = pod.containers_where(|container| forbidden_type(container.context).is_some())?;
    let types: BTreeSet<&str> = offenders.contexts().filter_map(forbidden_type).collect();
    Some(Violation {
        reason: "procMount",
        detail: format!("{offenders} must not set securityContext.procMount to {}", quoted(types)),
        fields: offenders.fields("securityContext.procMount"),
    })
}

fn forbidden_type(context: SecurityContext<'_>) -> Option<&str> {
    context.proc_mount().filter(|proc_mount| *proc_mount != "Default")
}

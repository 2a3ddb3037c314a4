//! A seccomp profile keeps a container from the system calls that it has no use for. The baseline level lets a pod
//! say nothing, but not turn seccomp off.
//!
//! - Restricted fields: `securityContext.seccompProfile.type` of the pod and of every container. Before policy
//!   v1.19, the `seccomp.security.alpha.kubernetes.io` annotations.
//! - Allowed: none, `RuntimeDefault` or `Localhost`; in an annotation, `runtime/default`, `docker/default` or
//!   `localhost/*`.
//!
//! Upstream: `staging/src/k8s.io/pod-security-admission/policy/check_seccompProfile_baseline.go`.

use crate::{
    checked_pod::CheckedPod,
    violation::{Violation, plural, quoted},
};
use kadmit_api::{go, views::core_v1::SecurityContext};
use std::collections::BTreeSet;

pub(super) fn check(pod: &CheckedPod) -> Option<Violation> {
    if pod.version < 19 { check_annotations(pod) } else { check_fields(pod) }
}

pub(super) fn check_fields(pod: &CheckedPod) -> Option<Violation> {
    let offenders = pod.contexts_where(|context| forbidden_type(context).is_some())?;
    let types: BTreeSet<&str> = offenders.contexts().filter_map(forbidden_type).collect();
    Some(Violation {
        reason: "seccompProfile",
        detail: format!("{offenders} must not set securityContext.seccompProfile.type to {}", quoted(types)),
        fields: offenders.fields("securityContext.seccompProfile.type"),
    })
}

fn forbidden_type(context: SecurityContext<'_>) -> Option<&str> {
    match context.seccomp_profile().present()?.type_() {
        "RuntimeDefault" | "Localhost" => None,
        other => Some(other),
    }
}

fn check_annotations(pod: &CheckedPod) -> Option<Violation> {
    let mut keys = vec!["seccomp.security.alpha.kubernetes.io/pod".to_owned()];
    for container in &pod.containers {
        keys.push(format!("container.seccomp.security.alpha.kubernetes.io/{}", container.container.name()));
    }
    let mut forbidden = BTreeSet::new();
    let mut fields = Vec::new();
    for key in keys {
        if let Some(profile) = pod.annotations.get(&key)
            && !is_allowed_in_annotation(profile)
        {
            forbidden.insert(format!("{key}={}", go::quote(profile)));
            fields.push(format!("metadata.annotations[{key}]"));
        }
    }
    if forbidden.is_empty() {
        return None;
    }
    let detail = format!("forbidden annotation{} {}", plural(forbidden.len()), go::join(&forbidden, ", "));
    Some(Violation { reason: "seccompProfile", detail, fields })
}

fn is_allowed_in_annotation(profile: &str) -> bool {
    matches!(profile, "runtime/default" | "docker/default") || profile.starts_with("localhost/")
}

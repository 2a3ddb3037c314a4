//! Most kernel parameters are shared by the whole node, or let one pod starve the others. A pod may set only those
//! that are its own.
//!
//! - Restricted fields: `spec.securityContext.sysctls[*].name`.
//! - Allowed: the names in [`SAFE`].
//!
//! Upstream: `staging/src/k8s.io/pod-security-admission/policy/check_sysctls.go`.

use crate::{checked_pod::CheckedPod, violation::Violation};

/// Each sysctl, with the first policy version that allows it.
const SAFE: [(&str, i64); 14] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
    ("net.ipv4.tcp_notsent_lowat", 37),
];

pub(super) fn check(pod: &CheckedPod) -> Option<Violation> {
    let is_safe = |name: &str| SAFE.iter().any(|(safe, since)| *safe == name && *since <= pod.version);
    let sysctls = pod.spec.security_context().sysctls();
    let forbidden: Vec<&str> = sysctls.iter().map(|sysctl| sysctl.name()).filter(|name| !is_safe(name)).collect();
    if forbidden.is_empty() {
        return None;
    }
    Some(Violation {
        reason: "forbidden sysctls",
        detail: forbidden.join(", "),
        fields: vec!["spec.securityContext.sysctls".to_owned()],
    })
}

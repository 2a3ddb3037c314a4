//! Each Linux capability is a part of root's power, and several, such as `SYS_ADMIN`, lead out of the container.
//! The baseline level allows only those that container runtimes grant anyway, less `NET_RAW`.
//!
//! - Restricted fields: `securityContext.capabilities.add` of every container.
//! - Allowed: the capabilities in [`ALLOWED`].
//!
//! Upstream: `staging/src/k8s.io/pod-security-admission/policy/check_capabilities_baseline.go`.

use crate::{
    checked_pod::CheckedPod,
    violation::{Violation, quoted},
};
use kadmit_api::views::core_v1::SecurityContext;
use std::collections::BTreeSet;

const ALLOWED: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

pub(super) fn check(pod: &CheckedPod) -> Option<Violation> {
    check_additions(pod, &ALLOWED)
}

/// Finds the containers that add a capability which is not one of these.
pub(super) fn check_additions(pod: &CheckedPod, allowed: &[&str]) -> Option<Violation> {
    let offenders = pod.containers_where(|container| !forbidden(container.context, allowed).is_empty())?;
    let added: BTreeSet<&str> = offenders.contexts().flat_map(|context| forbidden(context, allowed)).collect();
    Some(Violation {
        reason: "non-default capabilities",
        detail: format!("{offenders} must not include {} in securityContext.capabilities.add", quoted(added)),
        fields: offenders.fields("securityContext.capabilities.add"),
    })
}

fn forbidden<'a>(context: SecurityContext<'a>, allowed: &[&str]) -> Vec<&'a str> {
    context.capabilities().add().iter().filter(|capability| !allowed.contains(capability)).collect()
}

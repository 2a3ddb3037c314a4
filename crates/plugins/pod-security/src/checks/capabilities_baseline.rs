//! `securityContext.capabilities.add` may hold only what container runtimes grant anyway.

use super::{Subject, Values, Violation};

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

pub(super) fn check(pod: &Subject) -> Option<Violation> {
    Violation::of("non-default capabilities", added_beyond(&ALLOWED, pod)?)
}

pub(super) fn added_beyond(allowed: &[&str], pod: &Subject) -> Option<String> {
    let mut added = Values::default();
    let containers = pod.containers_where(|_, context| {
        added.add(context.capabilities().add().iter().filter(|it| !allowed.contains(it)))
    })?;
    Some(format!("{containers} must not include {} in securityContext.capabilities.add", added.quoted()))
}

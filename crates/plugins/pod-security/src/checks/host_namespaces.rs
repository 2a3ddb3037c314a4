//! `hostNetwork`, `hostPID` and `hostIPC` must be false.

use super::{Subject, Violation};

pub(super) fn check(pod: &Subject) -> Option<Violation> {
    let spec = pod.spec;
    let fields = [("hostNetwork", spec.host_network()), ("hostPID", spec.host_pid()), ("hostIPC", spec.host_ipc())];
    let shared = fields.iter().filter(|(_, shared)| *shared).map(|(field, _)| format!("{field}=true"));
    Violation::of("host namespaces", shared.reduce(|all, next| format!("{all}, {next}"))?)
}

//! A pod in the node's own network, process or IPC namespace can watch and disturb everything else on the node.
//!
//! - Restricted fields: `spec.hostNetwork`, `spec.hostPID` and `spec.hostIPC`.
//! - Allowed: `false`, which is the default.
//!
//! Upstream: `staging/src/k8s.io/pod-security-admission/policy/check_hostNamespaces.go`.

use crate::{checked_pod::CheckedPod, violation::Violation};
use kadmit_api::go;

pub(super) fn check(pod: &CheckedPod) -> Option<Violation> {
    let spec = pod.spec;
    let settings = [("hostNetwork", spec.host_network()), ("hostPID", spec.host_pid()), ("hostIPC", spec.host_ipc())];
    let shared: Vec<&str> = settings.into_iter().filter(|(_, is_on)| *is_on).map(|(field, _)| field).collect();
    if shared.is_empty() {
        return None;
    }
    Some(Violation {
        reason: "host namespaces",
        detail: go::join(shared.iter().map(|field| format!("{field}=true")), ", "),
        fields: shared.iter().map(|field| format!("spec.{field}")).collect(),
    })
}

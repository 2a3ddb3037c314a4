//! A HostProcess container is Windows' counterpart of a privileged one: it runs as a process of the node.
//!
//! - Restricted fields: `securityContext.windowsOptions.hostProcess` of the pod and of every container.
//! - Allowed: none, or `false`.
//!
//! Upstream: `staging/src/k8s.io/pod-security-admission/policy/check_windowsHostProcess.go`.

use crate::{checked_pod::CheckedPod, violation::Violation};

pub(super) fn check(pod: &CheckedPod) -> Option<Violation> {
    let offenders = pod.contexts_where(|context| context.windows_options().host_process() == Some(true))?;
    Some(Violation {
        reason: "hostProcess",
        detail: format!("{offenders} must not set securityContext.windowsOptions.hostProcess=true"),
        fields: offenders.fields("securityContext.windowsOptions.hostProcess"),
    })
}

//! A host port takes traffic that was sent to the node, past any NetworkPolicy.
//!
//! - Restricted fields: `ports[*].hostPort` of every container.
//! - Allowed: none, or 0.
//!
//! Upstream: `staging/src/k8s.io/pod-security-admission/policy/check_hostPorts.go`.

use crate::{
    checked_pod::{CheckedPod, PodContainer},
    violation::{Violation, plural},
};
use kadmit_api::go;
use std::collections::BTreeSet;

pub(super) fn check(pod: &CheckedPod) -> Option<Violation> {
    let offenders = pod.containers_where(|container| !host_ports(container).is_empty())?;
    // They are sorted as text: 10100, 443, 80.
    let ports: BTreeSet<String> = offenders.containers.iter().copied().flat_map(host_ports).collect();
    Some(Violation {
        reason: "hostPort",
        detail: format!("{offenders} {} hostPort{} {}", offenders.uses(), plural(ports.len()), go::join(&ports, ", ")),
        fields: offenders.fields("ports"),
    })
}

fn host_ports(container: PodContainer) -> Vec<String> {
    let numbers = container.container.ports().iter().map(|port| port.host_port());
    numbers.filter(|number| *number != 0).map(|number| number.to_string()).collect()
}

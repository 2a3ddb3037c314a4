//! The kubelet sends probes and lifecycle hooks from the node. With a `host`, a pod could have it call any address
//! that the node can reach.
//!
//! - Restricted fields: `httpGet.host` and `tcpSocket.host` in the probes and lifecycle hooks of every container.
//! - Allowed: none.
//!
//! Upstream: `staging/src/k8s.io/pod-security-admission/policy/check_hostProbesAndhostLifecycle.go`.

use crate::{
    checked_pod::{CheckedPod, PodContainer},
    violation::{Violation, list_of, plural, quoted, verb_uses},
};
use kadmit_api::Gate;
use std::collections::BTreeSet;

pub(super) fn check(pod: &CheckedPod) -> Option<Violation> {
    if !pod.features.on(Gate::ProbeHostPodSecurityStandards) {
        return None;
    }
    let offenders = pod.containers_where(|container| hosts_of(container).next().is_some())?;
    let hosts: BTreeSet<&str> = offenders.containers.iter().copied().flat_map(hosts_of).collect();
    // Alone among the checks, this one sorts the containers.
    let mut names: Vec<&str> = offenders.containers.iter().map(|it| it.container.name()).collect();
    names.sort_unstable();
    names.dedup();
    let detail = format!(
        "{} {} probe or lifecycle host{} {}",
        list_of("container", &names),
        verb_uses(names.len()),
        plural(hosts.len()),
        quoted(&hosts)
    );
    Some(Violation { reason: "probe or lifecycle host", detail, fields: offenders.fields("") })
}

fn hosts_of(PodContainer { container, .. }: PodContainer<'_>) -> impl Iterator<Item = &str> {
    let probes = [container.liveness_probe(), container.readiness_probe(), container.startup_probe()];
    let of_probes = probes.into_iter().flat_map(|probe| [probe.http_get().host(), probe.tcp_socket().host()]);
    let hooks = [container.lifecycle().post_start(), container.lifecycle().pre_stop()];
    let of_hooks = hooks.into_iter().flat_map(|hook| [hook.http_get().host(), hook.tcp_socket().host()]);
    of_probes.chain(of_hooks).filter(|host| !host.is_empty())
}

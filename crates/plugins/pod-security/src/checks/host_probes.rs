//! Probes and lifecycle hooks may not name a `host`, which would have the kubelet call any address for the pod.

use super::{Subject, Values, Violation, named, plural, uses};
use kadmit_api::{Gate, views::core_v1::Container};

pub(super) fn check(pod: &Subject) -> Option<Violation> {
    if !pod.features.on(Gate::ProbeHostPodSecurityStandards) {
        return None;
    }
    let (mut hosts, mut names) = (Values::default(), Values::default());
    for (container, _) in &pod.containers {
        names.add(hosts.add(hosts_of(*container)).then(|| container.name()));
    }
    // Alone among the checks, this one sorts the containers.
    let containers = named("container", &Vec::from_iter(names.0))?;
    let (verb, ending) = (uses(&containers), plural(hosts.0.len()));
    Violation::of(
        "probe or lifecycle host",
        format!("{containers} {verb} probe or lifecycle host{ending} {}", hosts.quoted()),
    )
}

fn hosts_of(container: Container<'_>) -> impl Iterator<Item = &str> {
    let lifecycle = container.lifecycle();
    let probes = [container.liveness_probe(), container.readiness_probe(), container.startup_probe()];
    let probes = probes.into_iter().flat_map(|probe| [probe.http_get().host(), probe.tcp_socket().host()]);
    let hooks = [lifecycle.post_start(), lifecycle.pre_stop()];
    let hooks = hooks.into_iter().flat_map(|hook| [hook.http_get().host(), hook.tcp_socket().host()]);
    probes.chain(hooks).filter(|host| !host.is_empty())
}

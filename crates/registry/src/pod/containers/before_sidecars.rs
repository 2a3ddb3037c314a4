//! The rules for containers before sidecars came: much the same ones, in another order and in other words.
//!
//! Upstream: `pkg/apis/core/validation`.

use super::{contents, ephemeral};
use crate::{
    check::{FieldCheck, Seen, quoted},
    pod::{network, probes, spec::PodContext},
};
use kadmit_api::{Change, Release, View, field::Path, names, view::List, views::core_v1::Container};

/// The rules for containers have today's order and words. Case: `versions/v1-24-rare-rules`.
pub(super) const RULES_REORDERED: Change = Change::since(Release::V1_29);

pub(super) fn validate(pod: &PodContext, spec_at: Path, check: &mut FieldCheck) {
    let at = spec_at.child("containers");
    let containers = pod.spec.containers();
    if containers.is_empty() {
        check.required(at, "");
    }
    list(containers, pod, at, check);
    network::host_port_conflicts(containers.iter(), at, check);
    let mut seen: Seen<&str> = containers.iter().map(Container::name).collect();
    let at = spec_at.child("initContainers");
    let containers = pod.spec.init_containers();
    list(containers, pod, at, check);
    for container in containers.iter() {
        network::host_port_conflicts([container].into_iter(), at, check);
    }

    for (index, container) in containers.iter().enumerate() {
        let at = at.index(index);
        if seen.contains(container.name()) || !container.name().is_empty() && seen.repeats(container.name()) {
            check.duplicate(at.child("name"), container.name());
        }
        for field in ["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"] {
            if let Some(value) = container.json().get(field) {
                check.invalid(at.child(field), quoted(value), "must not be set for init containers");
            }
        }
    }

    for (index, container) in pod.spec.ephemeral_containers().iter().enumerate() {
        let at = spec_at.item("ephemeralContainers", index);
        let target = container.target_container_name();
        if !target.is_empty() && !seen.contains(target) {
            check.not_found(at.child("targetContainerName"), target);
        }
        if container.name().is_empty() {
            check.required(at, "ephemeralContainer requires a name");
            continue;
        }
        one(Container::of(container.json()), false, pod, at.index(0), check);
        if seen.repeats(container.name()) {
            check.duplicate(at.child("name"), container.name());
        }
        ephemeral(container, at, check);
    }
}

fn list(containers: List<Container>, pod: &PodContext, at: Path, check: &mut FieldCheck) {
    let mut seen = Seen::new();
    for (index, container) in containers.iter().enumerate() {
        one(container, seen.repeats(container.name()), pod, at.index(index), check);
    }
}

fn one(container: Container, is_repeated: bool, pod: &PodContext, at: Path, check: &mut FieldCheck) {
    check.required_format(at.child("name"), container.name(), names::dns_label);
    if is_repeated {
        check.duplicate(at.child("name"), container.name());
    }
    check.given(at.child("image"), container.image());
    probes::hooks(container, pod.spec, at, check);
    let general = |field, check: &mut FieldCheck| {
        probes::validate_common(&container.json()[field], pod.spec, at.child(field), check)
    };

    let special = |field, check: &mut FieldCheck| {
        probes::validate_by_field(field, &container.json()[field], at.child(field), check)
    };
    general("livenessProbe", check);
    special("readinessProbe", check);
    // Upstream checks this probe twice.
    general("startupProbe", check);
    special("livenessProbe", check);
    general("startupProbe", check);
    special("startupProbe", check);
    let policy = container.termination_message_policy();
    if !matches!(policy, "File" | "FallbackToLogsOnError") {
        check.invalid(at.child("terminationMessagePolicy"), policy, "must be 'File' or 'FallbackToLogsOnError'");
    }
    general("readinessProbe", check);
    contents(container, pod, at, check);
}

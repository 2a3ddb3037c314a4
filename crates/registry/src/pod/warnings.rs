//! The warnings about a valid pod or template.
//!
//! Upstream: `pkg/api/pod/warnings.go`.

use super::{
    containers,
    gates::{PREFERRED, REQUIRED},
    overlaps,
    profiles::{self, CONTAINER_APP_ARMOR, CONTAINER_SECCOMP, POD_SECCOMP, SECCOMP_ANNOTATIONS_RETIRED},
    storage,
};
use crate::{check::Seen, ip, kinds::claim, node_labels, resources::fractional_bytes};
use kadmit_api::{
    Change, Features, Gate, Release, View,
    field::Path,
    go,
    view::{List, Map, read},
    views::core_v1::*,
};
use std::collections::BTreeMap;

/// Null selectors and negative grace periods get warnings, and a variable may build on its earlier value.
/// Case: `versions/v1-24-ownership`.
const MORE_WARNINGS: Change = Change::since(Release::V1_29);
/// Ports that two containers define get warnings. Case: `gaps/many-warnings`.
const PORT_WARNINGS: Change = Change::since(Release::V1_29);
/// A hidden variable's warning mentions apply. Case: `versions/v1-29-ownership`.
const MENTIONS_APPLY: Change = Change::since(Release::V1_30);
/// Files that one volume would write twice get warnings. Case: `gaps/pod-corners`.
const PATH_WARNINGS: Change = Change::since(Release::V1_32);
/// Port names that two containers define get warnings. Case: `objects/pod-defaults-and-warnings`.
const PORT_NAME_WARNINGS: Change = Change::since(Release::V1_33);

const RETIRED_ANNOTATIONS: &[(&str, &str)] = &[
    (
        "scheduler.alpha.kubernetes.io/critical-pod",
        r#"non-functional in v1.16+; use the "priorityClassName" field instead"#,
    ),
    ("security.alpha.kubernetes.io/sysctls", r#"non-functional in v1.11+; use the "sysctls" field instead"#),
    ("security.alpha.kubernetes.io/unsafe-sysctls", r#"non-functional in v1.11+; use the "sysctls" field instead"#),
];
/// Some warnings come for each pair of ports or files, which can be millions. A response has room for 4,096
/// characters of warnings, so none past this many is ever sent. Case: `gaps/many-warnings`.
pub(super) const MOST_WARNINGS: usize = 200;
const NULL_SELECTOR: &str = "a null labelSelector results in matching no pod";

/// `root` is the template's path, and empty for a pod, which has a template's two fields.
pub(crate) fn of(template: PodTemplateSpec, root: Path, features: &Features) -> Vec<String> {
    let at = root.child("spec");
    let spec = template.spec();
    let mut warnings = Vec::new();
    node_selection(spec, at, features, &mut warnings);
    annotations(template.metadata().annotations(), spec, root, features, &mut warnings);
    for (index, volume) in spec.volumes().iter().enumerate() {
        self::volume(volume, at.item("volumes", index), features, &mut warnings);
    }

    repeats(spec, at, &mut warnings);
    for name in ["memory", "ephemeral-storage"] {
        warnings.extend(fractional_bytes(spec.overhead(), name, at.child("overhead")));
    }
    for (list, index, container) in containers(spec) {
        self::container(container, at.item(list, index), features, &mut warnings);
    }
    if features.has(PORT_WARNINGS) {
        ports(spec, at, features, &mut warnings);
    }
    if features.has(MORE_WARNINGS) {
        if spec.termination_grace_period_seconds() < Some(0) {
            let why = "must be >= 0; negative values are invalid and will be treated as 1";
            warnings.push(format!("{at}.terminationGracePeriodSeconds: {why}"));
        }
        null_selectors(spec, at, &mut warnings);
    }

    for (index, server) in spec.dns_config().nameservers().iter().enumerate() {
        warnings.extend(ip::warning(at.item("dnsConfig.nameservers", index), server, features));
    }
    for (index, alias) in spec.host_aliases().iter().enumerate() {
        warnings.extend(ip::warning(at.item("hostAliases", index).child("ip"), alias.ip(), features));
    }
    warnings
}

fn node_selection(spec: PodSpec, at: Path, features: &Features, warnings: &mut Vec<String>) {
    for key in spec.node_selector().keys() {
        warnings.extend(
            node_labels::deprecation(key, features).map(|advice| format!("{at}.nodeSelector[{key}]: {advice}")),
        );
    }
    let nodes = spec.affinity().node_affinity();
    let nodes_at = at.child("affinity.nodeAffinity");
    for (index, term) in
        nodes.required_during_scheduling_ignored_during_execution().node_selector_terms().iter().enumerate()
    {
        node_labels::term_warnings(
            term,
            nodes_at.child(REQUIRED).item("nodeSelectorTerms", index),
            false,
            features,
            warnings,
        );
    }

    for (index, term) in nodes.preferred_during_scheduling_ignored_during_execution().iter().enumerate() {
        node_labels::term_warnings(
            term.preference(),
            nodes_at.item(PREFERRED, index).child("preference"),
            true,
            features,
            warnings,
        );
    }

    for (index, constraint) in spec.topology_spread_constraints().iter().enumerate() {
        let at = at.item("topologySpreadConstraints", index);
        let key = constraint.topology_key();
        warnings.extend(
            node_labels::deprecation(key, features).map(|advice| format!("{at}.topologyKey: {key} is {advice}")),
        );
        if constraint.label_selector().present().is_none() && features.has(MORE_WARNINGS) {
            warnings.push(format!("{at}.labelSelector: {NULL_SELECTOR}"));
        }
    }
}

fn null_selectors(spec: PodSpec, at: Path, warnings: &mut Vec<String>) {
    let Some(affinity) = spec.affinity().present() else { return };
    for side in ["podAffinity", "podAntiAffinity"] {
        for (list, inner) in [(REQUIRED, ""), (PREFERRED, ".podAffinityTerm")] {
            for (index, term) in read::<List<&serde_json::Value>>(&affinity.json()[side], list).iter().enumerate() {
                let weighted = WeightedPodAffinityTerm::of(term).pod_affinity_term();
                if weighted.present().unwrap_or(View::of(term)).label_selector().present().is_none() {
                    warnings
                        .push(format!("{at}.affinity.{side}.{list}[{index}]{inner}.labelSelector: {NULL_SELECTOR}"));
                }
            }
        }
    }
}

fn annotations(annotations: Map<&str>, spec: PodSpec, root: Path, features: &Features, warnings: &mut Vec<String>) {
    if annotations.is_empty() {
        return;
    }
    let mut warn = |key: &str, why: &str| warnings.push(format!("{}: {why}", root.entry("metadata.annotations", key)));
    for (key, why) in RETIRED_ANNOTATIONS.iter().filter(|(key, _)| annotations.contains_key(key)) {
        warn(key, why);
    }
    if !profiles::are_annotated(annotations) {
        return;
    }

    let seccomp = if features.has(SECCOMP_ANNOTATIONS_RETIRED) {
        r#"non-functional in v1.27+; use the "seccompProfile" field instead"#
    } else {
        r#"deprecated since v1.19, non-functional in v1.25+; use the "seccompProfile" field instead"#
    };
    if annotations.contains_key(POD_SECCOMP) && spec.security_context().seccomp_profile().present().is_none() {
        warn(POD_SECCOMP, seccomp);
    }

    let inherited = spec.security_context().app_armor_profile().json();
    for (_, _, container) in containers(spec) {
        let name = container.name();
        let context = container.security_context();
        if profiles::annotation_of(annotations, CONTAINER_SECCOMP, name).is_some()
            && context.seccomp_profile().present().is_none()
        {
            warn(&format!("{CONTAINER_SECCOMP}{name}"), seccomp);
        }
        // A pod gets this warning when its annotation is copied to the field.
        let is_template = !root.to_string().is_empty();
        let has_field = !inherited.is_null() || context.app_armor_profile().present().is_some();
        let annotation = profiles::annotation_of(annotations, CONTAINER_APP_ARMOR, name);
        if annotation.is_some() && is_template && !has_field && features.on(Gate::AppArmorFields) {
            warn(&format!("{CONTAINER_APP_ARMOR}{name}"), profiles::APP_ARMOR_DEPRECATED);
        }
    }
}

fn volume(volume: Volume, at: Path, features: &Features, warnings: &mut Vec<String>) {
    for (kind, source) in volume.json().as_object().into_iter().flatten() {
        if let Some(why) = storage::deprecation(kind, features) {
            warnings.push(format!("{at}.{}: {why}", if kind == "storageos" { "storageOS" } else { kind }));
        }
        match kind.as_str() {
            "ephemeral" => {
                let claim = volume.ephemeral().volume_claim_template().spec();
                claim::spec_warnings(claim, at.child("ephemeral.volumeClaimTemplate.spec"), features, warnings);
            }
            "configMap" | "secret" | "downwardAPI" | "projected" if features.has(PATH_WARNINGS) => {
                overlaps::of(volume.name(), kind, source, warnings);
            }
            _ => {}
        }
    }
}

fn repeats(spec: PodSpec, at: Path, warnings: &mut Vec<String>) {
    for (list, key) in [("hostAliases", "ip"), ("imagePullSecrets", "name")] {
        let mut seen = Seen::new();
        for (index, item) in read::<List<&serde_json::Value>>(spec.json(), list).iter().enumerate() {
            let text: &str = read(item, key);
            if seen.repeats(text) {
                warnings.push(format!("{at}.{list}[{index}].{key}: duplicate {key} {}", go::quote(text)));
            }
        }
    }
    for (index, _) in spec.image_pull_secrets().iter().enumerate().filter(|(_, secret)| secret.name().is_empty()) {
        warnings.push(format!("{at}.imagePullSecrets[{index}].name: invalid empty name \"\""));
    }
}

fn container(container: Container, at: Path, features: &Features, warnings: &mut Vec<String>) {
    let limits = container.resources().limits();
    let requests = container.resources().requests();
    for name in ["memory", "ephemeral-storage"] {
        warnings.extend(fractional_bytes(limits, name, at.child("resources.limits")));
        warnings.extend(fractional_bytes(requests, name, at.child("resources.requests")));
    }
    let mut seen = Seen::new();
    for (index, variable) in container.env().iter().enumerate() {
        if seen.repeats(variable.name()) {
            let name = go::quote(variable.name());
            let earlier = format!("$({})", variable.name());
            if !features.has(MORE_WARNINGS) {
                warnings.push(format!("{at}.env[{index}].name: duplicate name {name}"));
            } else if variable.value() == earlier || !variable.value().contains(&earlier) {
                let also = if features.has(MENTIONS_APPLY) { ", which may be dropped when using apply" } else { "" };
                warnings.push(format!("{at}.env[{index}]: hides previous definition of {name}{also}"));
            }
        }
    }
}

fn ports(spec: PodSpec, at: Path, features: &Features, warnings: &mut Vec<String>) {
    let all = containers(spec).flat_map(|(list, container, it)| {
        it.ports().iter().enumerate().map(move |(index, port)| ((list, container, index), port))
    });
    let mut by_number = BTreeMap::<_, Vec<(_, i64, &str)>>::new();
    let mut by_name = BTreeMap::new();
    let path = |(list, container, index): (&str, usize, usize)| format!("{at}.{list}[{container}].ports[{index}]");
    let limit = warnings.len() + MOST_WARNINGS;
    for (place, port) in all {
        if warnings.len() > limit {
            return;
        }
        if !port.host_ip().is_empty() && port.host_port() == 0 {
            let name = port.name();
            let inside = port.container_port();
            let protocol = port.protocol();
            let dump = format!(
                "{{Name:{name} HostPort:0 ContainerPort:{inside} Protocol:{protocol} HostIP:{}}}",
                port.host_ip()
            );
            warnings.push(format!("{}: hostIP set without hostPort: {dump}", path(place)));
        }
        let host_port = port.host_port();
        let host_ip = port.host_ip();
        let earlier = by_number.entry((port.container_port(), port.protocol())).or_default();
        for &(other_place, other_port, other_ip) in earlier.iter() {
            let what = match (host_port, other_port) {
                (own, others) if own == others && host_ip == other_ip => "duplicate port definition",
                (0, _) | (_, 0) => "overlapping port definition",
                (own, others) if own == others && host_ip.is_empty() != other_ip.is_empty() => {
                    "dangerously ambiguous port definition"
                }
                _ => continue,
            };
            warnings.push(format!("{}: {what} with {}", path(place), path(other_place)));
        }
        earlier.push((place, host_port, host_ip));
        let first = *by_name.entry(port.name()).or_insert(place);
        if first != place && !port.name().is_empty() && features.has(PORT_NAME_WARNINGS) {
            let here = path(place);
            let first = path(first);
            let name = go::quote(port.name());
            warnings.push(format!(
                "{here}: duplicate port name {name} with {first}, services and probes that select ports by name will \
                 use {first}"
            ));
        }
    }
}

//! The rules for the three sorts of container.
//!
//! Upstream: `pkg/apis/core/validation`.

mod before_sidecars;

use super::{env, mounts, network, probes, security, spec::PodContext};
use crate::{
    check::{FieldCheck, Seen},
    formats,
};
use kadmit_api::{
    Change, Gate, Release, View,
    field::{Path, Problem},
    go, names,
    view::List,
    views::core_v1::*,
};

/// An init container that is no sidecar cannot restart for a resize. Case: `versions/v1-36-changes`.
const INIT_CANNOT_RESTART_TO_RESIZE: Change = Change::since(Release::V1_36);
/// The error about a resize policy says whose `restartPolicy` it means. Case: `versions/v1-36-changes`.
const NAMES_THE_POD_POLICY: Change = Change::since(Release::V1_36);
/// Restart rules are counted in items, and no longer in "bytes". Case: `versions/v1-36-gated-pod-fields`.
const RULES_ARE_COUNTED: Change = Change::since(Release::V1_36);

/// What an ephemeral container may not have, in the order of its struct.
const NOT_FOR_EPHEMERAL: &[&str] = &[
    "ports",
    "resources",
    "resizePolicy",
    "restartPolicy",
    "restartPolicyRules",
    "livenessProbe",
    "readinessProbe",
    "startupProbe",
    "lifecycle",
];

pub(super) fn validate(pod: &PodContext, spec_at: Path, check: &mut FieldCheck) {
    if !check.has(before_sidecars::RULES_REORDERED) {
        return before_sidecars::validate(pod, spec_at, check);
    }
    let at = spec_at.child("containers");
    let containers = pod.spec.containers();
    if containers.is_empty() {
        check.required(at, "");
    }

    let mut seen = Seen::new();
    for (index, container) in containers.iter().enumerate() {
        let at = at.index(index);
        validate_common(container, pod, at, check);
        if seen.repeats(container.name()) {
            check.duplicate(at.child("name"), container.name());
        }
        probes::validate(container, pod.spec, at, check);
        if check.on(Gate::ContainerRestartRules) {
            restart_rules(container, at, check);
        } else if container.restart_policy().is_some() {
            check.forbidden(at.child("restartPolicy"), "may not be set for non-init containers");
        }
    }

    network::host_port_conflicts(containers.iter(), at, check);
    for (index, container) in pod.spec.init_containers().iter().enumerate() {
        init(container, pod, &mut seen, spec_at.child("initContainers"), index, check);
    }
    let targets: Seen<&str> = containers.iter().chain(pod.spec.init_containers()).map(Container::name).collect();
    for (index, container) in pod.spec.ephemeral_containers().iter().enumerate() {
        let at = spec_at.item("ephemeralContainers", index);
        validate_common(Container::of(container.json()), pod, at, check);
        untrimmed_image(container.image(), at, check);
        if seen.repeats(container.name()) {
            check.duplicate(at.child("name"), container.name());
        }
        let target = container.target_container_name();
        if !target.is_empty() && !targets.contains(target) {
            check.not_found(at.child("targetContainerName"), target);
        }
        ephemeral(container, at, check);
    }
}

/// Templates may have such an image, and pods may not.
pub(crate) fn untrimmed_image(image: &str, container_at: Path, check: &mut FieldCheck) {
    if image.trim().len() != image.len() {
        check.invalid(container_at.child("image"), image, "must not have leading or trailing whitespace");
    }
}

fn init<'a>(
    container: Container<'a>,
    pod: &PodContext,
    seen: &mut Seen<&'a str>,
    list_at: Path,
    index: usize,
    check: &mut FieldCheck,
) {
    let at = list_at.index(index);
    validate_common(container, pod, at, check);
    let is_sidecar = container.restart_policy() == Some("Always");
    if is_sidecar
        && !container.restart_policy_rules().is_empty()
        && !check.on(Gate::RestartAllContainersOnContainerExits)
    {
        let why = "restartPolicyRules are not allowed for init containers with restart policy Always";
        check.forbidden(at.child("restartPolicyRules"), why);
    } else if check.on(Gate::ContainerRestartRules) {
        restart_rules(container, at, check);
    } else {
        check.one_of(at.child("restartPolicy"), container.restart_policy(), &["Always"]);
    }

    if seen.contains(container.name()) || !container.name().is_empty() && seen.repeats(container.name()) {
        check.duplicate(at.child("name"), container.name());
    }
    network::host_port_conflicts([container].into_iter(), list_at, check);
    if is_sidecar {
        return probes::validate(container, pod.spec, at, check);
    }

    for field in ["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"] {
        if container.json().get(field).is_some() {
            let why = " without restartPolicy=Always";
            let why = if check.on(Gate::SidecarContainers) { why } else { "" };
            check.forbidden(at.child(field), format!("may not be set for init containers{why}"));
        }
    }
    for (index, policy) in container.resize_policy().iter().enumerate() {
        if policy.restart_policy() == "RestartContainer" && check.has(INIT_CANNOT_RESTART_TO_RESIZE) {
            let why = "must not be set to 'RestartContainer' for non-sidecar initContainers";
            check.invalid(at.item("resizePolicy", index).child("restartPolicy"), policy.restart_policy(), why);
        }
    }
}

fn ephemeral(container: EphemeralContainer, at: Path, check: &mut FieldCheck) {
    const WHY: &str = "cannot be set for an Ephemeral Container";
    for field in NOT_FOR_EPHEMERAL {
        let has_value = container.json().get(field).is_some_and(|value| *field != "resources" || !go::is_empty(value));
        if has_value || is_sent_empty(field, at, check) {
            check.forbidden(at.child(field), WHY);
        }
    }
    for (index, mount) in container.volume_mounts().iter().enumerate() {
        for field in ["subPath", "subPathExpr"].into_iter().filter(|field| mount.json().get(field).is_some()) {
            check.forbidden(at.item("volumeMounts", index).child(field), WHY);
        }
    }
}

/// An empty list counts as set, unless its gate has dropped it.
fn is_sent_empty(field: &str, container_at: Path, check: &FieldCheck) -> bool {
    let is_empty = |place| check.was_sent_empty(container_at.child(place));
    match field {
        "resources" => {
            is_empty("resources.limits")
                || is_empty("resources.requests")
                || is_empty("resources.claims") && check.on(Gate::DynamicResourceAllocation)
        }
        "resizePolicy" => is_empty(field) && check.on(Gate::InPlacePodVerticalScaling),
        "restartPolicyRules" => is_empty(field) && check.on(Gate::ContainerRestartRules),
        _ => is_empty(field),
    }
}

fn validate_common(container: Container, pod: &PodContext, at: Path, check: &mut FieldCheck) {
    check.required_format(at.child("name"), container.name(), names::dns_label);
    check.given(at.child("image"), container.image());
    let policy = container.termination_message_policy();
    check.required_one_of(at.child("terminationMessagePolicy"), policy, &["File", "FallbackToLogsOnError"]);
    contents(container, pod, at, check);
}

fn contents(container: Container, pod: &PodContext, at: Path, check: &mut FieldCheck) {
    ports(container.ports(), at, check);
    env::validate(container, at, check);
    mounts::validate(container, pod, at, check);
    check.required_one_of(
        at.child("imagePullPolicy"),
        container.image_pull_policy(),
        &["Always", "IfNotPresent", "Never"],
    );
    let resources = container.resources();
    check.requirements(
        at.child("resources"),
        resources.limits(),
        resources.requests(),
        FieldCheck::container_resource_name,
    );
    claims(resources.claims(), pod, at.child("resources.claims"), check);
    resize_policy(container.resize_policy(), pod.spec, at.child("resizePolicy"), check);
    security::of_container(container.security_context(), pod.spec, at.child("securityContext"), check);
}

fn ports(ports: List<ContainerPort>, at: Path, check: &mut FieldCheck) {
    let mut seen = Seen::new();
    for (index, port) in ports.iter().enumerate() {
        let at = at.item("ports", index);
        let name = port.name();
        if !name.is_empty() && formats::port_name(name).is_empty() {
            if seen.repeats(name) {
                check.duplicate(at.child("name"), name);
            }
        } else {
            check.optional_format(at.child("name"), name, formats::port_name);
        }
        match port.container_port() {
            0 => check.required(at.child("containerPort"), ""),
            number => check.port(at.child("containerPort"), number),
        }
        if port.host_port() != 0 {
            check.port(at.child("hostPort"), port.host_port());
        }
        check.protocol(at.child("protocol"), port.protocol());
    }
}

pub(super) fn claims(claims: List<ResourceClaim>, pod: &PodContext, at: Path, check: &mut FieldCheck) {
    let mut seen_names = Seen::new();
    let mut seen = Seen::new();
    for (index, claim) in claims.iter().enumerate() {
        let at = at.index(index);
        let name = claim.name();
        let request = claim.request();
        if !check.given(at, name) {
            continue;
        }
        let is_named_again = seen_names.repeats(name);
        if is_named_again && (request.is_empty() || seen.contains((name, ""))) {
            check.duplicate(at, name);
        } else {
            check.optional_format(at.child("request"), request, names::dns_label);
            if seen.contains((name, request)) {
                check.duplicate(at, format!("{name}/{request}"));
            }
        }
        seen.repeats((name, request));
        if !pod.claims.contains(name) && !check.has_too_many_errors() {
            let known = if pod.claims.is_empty() {
                " which is empty".to_owned()
            } else {
                format!(": {}", go::join(&pod.claims, ", "))
            };
            let why = format!("must be one of the names in pod.spec.resourceClaims{known}");
            check.add(at, Problem::NotFound(name.into()), why);
        }
    }
}

fn resize_policy(policies: List<ContainerResizePolicy>, spec: PodSpec, at: Path, check: &mut FieldCheck) {
    let mut seen = Seen::new();
    for (index, policy) in policies.iter().enumerate() {
        if seen.repeats(policy.resource_name()) {
            let shown = check.typed_name(policy.resource_name());
            check.duplicate(at.index(index), shown);
        }
        if check.given(at, policy.resource_name()) && !matches!(policy.resource_name(), "cpu" | "memory") {
            let shown = check.typed_name(policy.resource_name());
            check.not_supported(at, shown, &["cpu", "memory"]);
        }
        check.required_one_of(at, policy.restart_policy(), &["NotRequired", "RestartContainer"]);
        if spec.restart_policy() == "Never" && policy.restart_policy() != "NotRequired" {
            let whose = check.since(NAMES_THE_POD_POLICY, "pod ", "");
            let why = format!("must be 'NotRequired' when {whose}`restartPolicy` is 'Never'");
            check.invalid(at, policy.restart_policy(), why);
        }
    }
}

fn restart_rules(container: Container, at: Path, check: &mut FieldCheck) {
    let rules = container.restart_policy_rules();
    if container.restart_policy().is_none() && !rules.is_empty() {
        check.required(at.child("restartPolicy"), "must specify restartPolicy when restart rules are used");
    }
    check.one_of(at.child("restartPolicy"), container.restart_policy(), &["Always", "Never", "OnFailure"]);
    at_most(rules.len(), 20, at.child("restartPolicyRules"), check);
    let actions: &[&str] = if check.on(Gate::RestartAllContainersOnContainerExits) {
        &["Restart", "RestartAllContainers"]
    } else {
        &["Restart"]
    };

    for (index, rule) in rules.iter().enumerate() {
        let at = at.item("restartPolicyRules", index);
        check.one_of(at.child("action"), rule.action(), actions);
        match rule.exit_codes().present() {
            Some(codes) => check.one_of(at.child("exitCodes.operator"), codes.operator(), &["In", "NotIn"]),
            None => check.required(at.child("exitCodes"), "must be specified"),
        }
        at_most(rule.exit_codes().values().len(), 255, at.child("exitCodes.values"), check);
    }
}

fn at_most(count: usize, most: usize, at: Path, check: &mut FieldCheck) {
    if count > most {
        let problem = check.since(RULES_ARE_COUNTED, Problem::TooMany(count, most), Problem::TooLong(most));
        check.add(at, problem, "");
    }
}

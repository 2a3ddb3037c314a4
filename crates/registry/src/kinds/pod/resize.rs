//! The `resize` subresource, which changes the cpu and memory of a running pod.
//!
//! Upstream: `ValidatePodResize` in `pkg/apis/core/validation`, and `pkg/registry/core/pod`.

use super::RESIZE_BETA;
use crate::{
    check::{FieldCheck, SPEC, TERSE_MESSAGES, same},
    pod::{self, annotations::MIRROR},
    rules::copy_field,
};
use kadmit_api::{
    Change, Editor, Features, Gate, Release, View,
    field::Path,
    go,
    view::List,
    views::core_v1::{Container, ContainerMut, Pod, PodMut, PodSpec, ResourceRequirements},
};
use serde_json::Value;

/// A container with `resources.claims` can be resized. Case: `versions/v1-37-pod-resize`.
const CLAIMS_ARE_KEPT: Change = Change::since(Release::V1_37);
/// A container without requests or limits can gain only cpu and memory. Case: `versions/v1-35-resize-corners`.
const ADDITIONS_ARE_CHECKED: Change = Change::since(Release::V1_35);
/// The refusal to resize a pod with resources of its own names a gate. Case: `versions/v1-35-resize-on-nodes`.
const NAMES_THE_GATE: Change = Change::since(Release::V1_35);
/// A resize that leaves out the pod's own resources leaves them as they are. Case: `versions/v1-37-resize-on-nodes`.
const KEEPS_WHAT_IS_LEFT_OUT: Change = Change::since(Release::V1_37);

const RESIZABLE: [&str; 2] = ["cpu", "memory"];

/// Copies what a resize may be about from the spec that was sent to the stored one.
pub(super) fn take_resources(spec: &mut Value, sent: &Value, features: &Features) {
    let is_kept = PodSpec::of(sent).resources().present().is_none() && features.has(KEEPS_WHAT_IS_LEFT_OUT);
    if features.on(Gate::InPlacePodLevelResourcesVerticalScaling) && !is_kept {
        copy_field(spec, sent, "resources");
    }
    let lists: &[&str] = if features.has(RESIZE_BETA) { &["initContainers", "containers"] } else { &["containers"] };
    for list in lists {
        if names(View::of(&spec[list])) != names(View::of(&sent[list])) {
            // Validation refuses the difference.
            copy_field(spec, sent, list);
        }
        for (index, container) in spec.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten().enumerate() {
            copy_field(container, &sent[list][index], "resources");
            copy_field(container, &sent[list][index], "resizePolicy");
        }
    }
}

/// While the feature was alpha, the server told the kubelet of a resize in the pod's status.
pub(super) fn mark_as_proposed(object: &mut Value, old: &Value, features: &Features) {
    let mut pairs = Pod::of(object).spec().containers().iter().zip(Pod::of(old).spec().containers());
    let is_resized =
        pairs.any(|(new, old)| !new.resources().requests().is_empty() && new.resources() != old.resources());
    if is_resized && !features.has(RESIZE_BETA) {
        PodMut::of(object).status().resize().set("Proposed");
    }
}

pub(super) fn validate(pod: Pod, old: Pod, check: &mut FieldCheck) {
    if let Some(why) = obstacle(pod.spec(), old, check.context.features) {
        check.0.clear();
        return check.forbidden("[]", why);
    }
    if old.status().qos_class() != pod::qos_class(pod.spec(), check.context.features) {
        check.invalid(SPEC, pod.status().qos_class(), "Pod QOS Class may not change as a result of resizing");
    }

    let running = old.status().container_statuses().iter().find(|it| it.state().running().present().is_some());
    if running.is_some_and(|it| it.resources().present().is_none()) {
        check.forbidden(SPEC, "Pod running on node without support for resize");
    }
    validate_pod_level(pod.spec().resources(), old.spec().resources(), check);
    let lists = [
        ("containers", pod.spec().containers(), old.spec().containers()),
        ("initContainers", pod.spec().init_containers(), old.spec().init_containers()),
    ];
    for (list, containers, old_containers) in lists {
        if containers.len() != old_containers.len() {
            return check.forbidden(SPEC.child(list), format!("{list} may not be added or removed on resize"));
        }
        if let Some(index) = containers.iter().zip(old_containers).position(|(new, old)| new.name() != old.name()) {
            let why = format!("{list} may not be renamed or reordered on resize");
            return check.forbidden(SPEC.item(list, index).child("name"), why);
        }
        for (index, (container, old)) in containers.iter().zip(old_containers).enumerate() {
            let at = SPEC.item(list, index);
            if list == "containers" {
                if !validate_container(container, old, at, check) {
                    check.forbidden(SPEC, "only cpu and memory resources are mutable");
                }
            } else {
                validate_init_container(container, old, at, check);
            }
        }
    }
}

fn names<'a>(containers: List<'a, Container<'a>>) -> Vec<&'a str> {
    containers.iter().map(|container| container.name()).collect()
}

fn validate_pod_level(new: ResourceRequirements, old: ResourceRequirements, check: &mut FieldCheck) {
    if new.present().is_none() && old.present().is_some() {
        return check.forbidden(SPEC.child("resources"), "pod-level resources cannot be removed");
    }
    let mut changes_others = false;
    for (field, new, old) in [("requests", new.requests(), old.requests()), ("limits", new.limits(), old.limits())] {
        if RESIZABLE.iter().any(|name| old.contains_key(name) && !new.contains_key(name)) {
            check.forbidden(
                SPEC.child("resources").child(field),
                format!("pod-level resource {field} cannot be removed"),
            );
        }
        changes_others |=
            new.keys().chain(old.keys()).any(|name| !RESIZABLE.contains(&name) && new.get(name) != old.get(name));
    }
    if changes_others {
        check.forbidden(SPEC, "only cpu and memory resources are mutable at pod-level");
    }
}

fn validate_init_container(container: Container, old: Container, at: Path, check: &mut FieldCheck) {
    if check.on(Gate::InPlacePodVerticalScalingInitContainers) {
        if !validate_container(container, old, at, check) {
            check.forbidden(at, "only cpu and memory resources for init or sidecar containers are mutable");
        }
    } else if old.restart_policy() == Some("Always") {
        if !validate_container(container, old, at, check) {
            check.forbidden(SPEC, "only cpu and memory resources for sidecar containers are mutable");
        }
    } else if !same(container.json(), old.json()) {
        check.forbidden(SPEC, "resources for non-sidecar init containers are immutable");
    }
}

fn obstacle(spec: PodSpec, old: Pod, features: &Features) -> Option<&'static str> {
    let has_own_resources = !go::is_empty(spec.resources().json()) || !go::is_empty(old.spec().resources().json());
    if has_own_resources && !features.on(Gate::InPlacePodLevelResourcesVerticalScaling) {
        let with_gate = "resize of pods with pod-level resources is forbidden when \
            InPlacePodLevelResourcesVerticalScalingEnabled feature gate is disabled";
        Some(if features.has(NAMES_THE_GATE) { with_gate } else { "pods with pod-level resources cannot be resized" })
    } else if old.metadata().annotations().contains_key(MIRROR) {
        Some("static pods cannot be resized")
    } else if old.spec().os().name() == "windows" {
        Some("windows pods cannot be resized")
    } else {
        None
    }
}

/// Says whether only cpu and memory change.
fn validate_container(container: Container, old: Container, at: Path, check: &mut FieldCheck) -> bool {
    let new_resources = container.resources();
    let old_resources = old.resources();
    for (field, new, old) in [
        ("requests", new_resources.requests(), old_resources.requests()),
        ("limits", new_resources.limits(), old_resources.limits()),
    ] {
        if RESIZABLE.iter().any(|name| old.contains_key(name) && !new.contains_key(name)) {
            check.forbidden(at.child("resources").child(field), format!("resource {field} cannot be removed"));
        }
    }

    if !check.has(TERSE_MESSAGES) {
        validate_memory_limit(container, old, at, check);
    }
    same(&with_resize_undone(container, old, check), old.json())
}

fn validate_memory_limit(container: Container, old: Container, at: Path, check: &mut FieldCheck) {
    let mut policies = container.resize_policy().iter();
    if policies.any(|policy| policy.resource_name() == "memory" && policy.restart_policy() == "RestartContainer") {
        return;
    }
    let verb = match (container.resources().limits().get("memory"), old.resources().limits().get("memory")) {
        (Some(new), Some(old)) if new < old => "decreased",
        (Some(_), None) => "added",
        _ => return,
    };
    let why = format!("memory limits cannot be {verb} unless resizePolicy is RestartContainer");
    check.forbidden(at.entry("resources.limits", "memory"), why);
}

/// The container with its old cpu and memory.
fn with_resize_undone(container: Container, old: Container, check: &FieldCheck) -> Value {
    let mut undone = container.json().clone();
    if !check.has(RESIZE_BETA) {
        copy_field(&mut undone, old.json(), "resizePolicy");
    }
    let mut editor = ContainerMut::of(&mut undone);
    let mut resources = editor.resources();
    if !check.has(CLAIMS_ARE_KEPT) {
        resources.claims().clear();
    }

    for name in RESIZABLE {
        resources.requests().remove(name);
        resources.limits().remove(name);
        if let Some(amount) = old.resources().requests().get(name) {
            resources.requests().insert(name, amount);
        }
        if let Some(amount) = old.resources().limits().get(name) {
            resources.limits().insert(name, amount);
        }
    }

    // The server does not look at what is added where there was nothing.
    for field in ["requests", "limits"] {
        if old.resources().json().get(field).is_none() && !check.has(ADDITIONS_ARE_CHECKED) {
            copy_field(resources.json(), old.resources().json(), field);
        }
    }
    undone
}

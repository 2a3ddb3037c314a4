//! The annotations that have a meaning on a pod.
//!
//! Upstream: `pkg/apis/core/validation`.

use super::{
    containers,
    profiles::{self, CONTAINER_APP_ARMOR, CONTAINER_SECCOMP, POD_SECCOMP},
};
use crate::{
    check::{FieldCheck, Seen},
    embedded_json, formats,
};
use kadmit_api::{Gate, View, field::Path, go, view::Map, views::core_v1::*};
use serde_json::Value;

pub(crate) const MIRROR: &str = "kubernetes.io/config.mirror";
const TOLERATIONS: &str = "scheduler.alpha.kubernetes.io/tolerations";
const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";

pub(crate) fn validate(annotations: Map<&str>, spec: PodSpec, at: Path, check: &mut FieldCheck) {
    if annotations.is_empty() {
        return;
    }
    if spec.node_name().is_empty()
        && let Some(value) = annotations.get(MIRROR)
    {
        check.invalid(at.key(MIRROR), value, "must set spec.nodeName if mirror pod annotation is set");
    }
    if let Some(text) = annotations.get(TOLERATIONS)
        && !text.is_empty()
    {
        match embedded_json::list_of("Toleration", text, check.context.features.release()) {
            Ok(list) => check.tolerations(at.child(TOLERATIONS), View::of(&list)),
            Err(why) => check.invalid(at, TOLERATIONS, why),
        }
    }

    let is_plain = |cost: &str| cost.parse::<i32>().is_ok() && (cost == "0" || !cost.starts_with(['+', '0']));
    if let Some(cost) = annotations.get(DELETION_COST)
        && !is_plain(cost)
        && check.on(Gate::PodDeletionCost)
    {
        check.invalid(at.key(DELETION_COST), cost, "must be a 32bit integer");
    }
    if let Some(profile) = annotations.get(POD_SECCOMP) {
        seccomp_profile(profile, at.child(POD_SECCOMP), check);
    }

    for (key, profile) in annotations.iter() {
        if key.starts_with(CONTAINER_SECCOMP) {
            seccomp_profile(profile, at.child(key), check);
        }
    }
    let container_names: Seen<&str> = containers(spec).map(|(_, _, container)| container.name()).collect();
    for (key, profile) in annotations.iter() {
        let Some(name) = key.strip_prefix(CONTAINER_APP_ARMOR) else { continue };
        if !container_names.contains(name) {
            check.invalid(at.key(key), name, "container not found");
        }
        app_armor_profile(profile, at.key(key), check);
    }
}

pub(crate) fn seccomp_profile(profile: &str, at: Path, check: &mut FieldCheck) {
    match profile.strip_prefix("localhost/") {
        Some(path) => check.format(at, path, formats::descending_path),
        None if profiles::field_for(profile).is_some() => {}
        None => check.invalid(at, profile, "must be a valid seccomp profile"),
    }
}

pub(crate) fn app_armor_profile(profile: &str, at: Path, check: &mut FieldCheck) {
    if !matches!(profile, "" | "runtime/default" | "unconfined") && !profile.starts_with("localhost/") {
        check.invalid(at, profile, format!("invalid AppArmor profile name: {}", go::quote(profile)));
    }
}

/// A profile that is given both ways must be the same.
pub(crate) fn agree_with_fields(annotations: Map<&str>, spec: PodSpec, at: Path, check: &mut FieldCheck) {
    if !profiles::are_annotated(annotations) {
        return;
    }
    let own = spec.security_context();
    agree(
        annotations.get(POD_SECCOMP),
        own.seccomp_profile().json(),
        "seccomp",
        at.child("securityContext.seccompProfile"),
        check,
    );
    for (list, index, container) in containers(spec) {
        let at = at.item(list, index);
        let field = container.security_context().seccomp_profile().json();
        let annotation = profiles::annotation_of(annotations, CONTAINER_SECCOMP, container.name());
        agree(annotation, field, "seccomp", at.child("securityContext.seccompProfile"), check);
    }

    if spec.os().name() != "windows" {
        for (list, index, container) in containers(spec) {
            let at = at.item(list, index);
            let field = container.security_context().app_armor_profile().present();
            let annotation = profiles::annotation_of(annotations, CONTAINER_APP_ARMOR, container.name());
            let field = field.unwrap_or(own.app_armor_profile()).json();
            agree(annotation, field, "apparmor", at.child("securityContext.appArmorProfile"), check);
        }
    }
}

fn agree(annotation: Option<&str>, field: &Value, what: &str, at: Path, check: &mut FieldCheck) {
    let Some(annotation) = annotation else { return };
    // An AppArmor profile has the same two fields.
    let profile = SeccompProfile::of(field);
    let same_type = match profile.type_() {
        "Unconfined" => annotation == "unconfined",
        "RuntimeDefault" => annotation == "runtime/default" || annotation == "docker/default" && what == "seccomp",
        "Localhost" => annotation.starts_with("localhost/"),
        _ => return,
    };
    if !same_type {
        check.forbidden(at.child("type"), format!("{what} type in annotation and field must match"));
    } else if annotation.strip_prefix("localhost/").is_some_and(|name| profile.localhost_profile() != Some(name)) {
        check.forbidden(at.child("localhostProfile"), format!("{what} profile in annotation and field must match"));
    }
}

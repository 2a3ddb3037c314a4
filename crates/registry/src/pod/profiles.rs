//! Seccomp and AppArmor profiles, which a pod can give both as fields and as the annotations that came before them.
//!
//! Upstream: `pkg/registry/core/pod/strategy.go`.

use super::{CONTAINER_LISTS, containers, defaults::each_container};
use crate::Context;
use kadmit_api::{
    Change, Gate, Release, View,
    view::Map,
    views::core_v1::{Pod, PodMut, SeccompProfile},
};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// AppArmor fields are no longer copied to annotations. Case: `versions/v1-33-default-chain`.
const APP_ARMOR_ANNOTATIONS_RETIRED: Change = Change::since(Release::V1_34);
/// Seccomp annotations do nothing, and are no longer kept in step with the fields. Case: `versions/v1-24-older-apis`.
pub(crate) const SECCOMP_ANNOTATIONS_RETIRED: Change = Change::since(Release::V1_29);

pub(super) const APP_ARMOR_DEPRECATED: &str = r#"deprecated since v1.30; use the "appArmorProfile" field instead"#;

pub(crate) const POD_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/pod";
pub(crate) const CONTAINER_SECCOMP: &str = "container.seccomp.security.alpha.kubernetes.io/";
pub(crate) const CONTAINER_APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";

/// Gives a new pod whichever of field and annotation it lacks, for the sake of older nodes.
pub(crate) fn synchronize(pod: &mut PodMut, context: &Context) {
    let features = context.features;
    if !features.has(SECCOMP_ANNOTATIONS_RETIRED) {
        let field = pod.view().spec().security_context().seccomp_profile().json();
        match (pod.view().metadata().annotations().get(POD_SECCOMP).map(field_for), annotation_for(field)) {
            (None, Some(text)) => pod.metadata().annotations().insert(POD_SECCOMP, text),
            (Some(Some(profile)), None) => pod.spec().security_context().edit().seccomp_profile().set(profile),
            _ => {}
        }
        annotate(pod, CONTAINER_SECCOMP, "seccompProfile", &Value::Null);
        adopt(pod, CONTAINER_SECCOMP, "seccompProfile", &Value::Null);
    }
    if features.on(Gate::AppArmorFields) && !is_windows(pod.view()) {
        let inherited = pod.view().spec().security_context().app_armor_profile().json().clone();
        for name in adopt(pod, CONTAINER_APP_ARMOR, "appArmorProfile", &inherited) {
            (context.warn)(format!("metadata.annotations[{CONTAINER_APP_ARMOR}{name}]: {APP_ARMOR_DEPRECATED}"));
        }
        if !features.has(APP_ARMOR_ANNOTATIONS_RETIRED) {
            annotate(pod, CONTAINER_APP_ARMOR, "appArmorProfile", &inherited);
        }
    }
}

fn is_windows(pod: Pod) -> bool {
    pod.spec().os().name() == "windows"
}

/// Gives an annotation to each container that has only a field.
fn annotate(pod: &mut PodMut, prefix: &str, field: &str, inherited: &Value) {
    let given = pod.view().metadata().annotations();
    let bare = containers(pod.view().spec()).filter(|(_, _, it)| annotation_of(given, prefix, it.name()).is_none());
    let missing = bare.filter_map(|(_, _, container)| {
        let text = annotation_for(container.security_context().json().get(field).unwrap_or(inherited))?;
        Some((format!("{prefix}{}", container.name()), text))
    });
    for (key, text) in missing.collect::<Vec<_>>() {
        pod.metadata().annotations().insert(key, text);
    }
}

/// Gives a field to each container that relies on an annotation, and returns their names.
fn adopt(pod: &mut PodMut, prefix: &str, field: &str, inherited: &Value) -> Vec<String> {
    let given = pod.view().metadata().annotations();
    let bare = containers(pod.view().spec()).filter(|(_, _, it)| it.security_context().json()[field].is_null());
    let profiles: Vec<(String, Option<Value>)> = bare
        .filter_map(|(_, _, it)| {
            let text = annotation_of(given, prefix, it.name())?;
            let is_for_seccomp_only = text == "docker/default" && prefix == CONTAINER_APP_ARMOR;
            Some((it.name().to_owned(), if is_for_seccomp_only { None } else { field_for(text) }))
        })
        .filter(|(_, profile)| profile.as_ref() != Some(inherited))
        .collect();
    let by_name: BTreeMap<&str, &Value> =
        profiles.iter().filter_map(|(name, profile)| Some((name.as_str(), profile.as_ref()?))).collect();
    each_container(&mut pod.spec(), &CONTAINER_LISTS, |mut container| {
        if let Some(&profile) = by_name.get(container.view().name()) {
            container.security_context().edit().json()[field] = profile.clone();
        }
    });
    profiles.into_iter().map(|(name, _)| name).collect()
}

/// The annotation with that prefix for one container.
pub(crate) fn annotation_of<'a>(annotations: Map<'a, &'a str>, prefix: &str, container: &str) -> Option<&'a str> {
    if annotations.is_empty() { None } else { annotations.get(&format!("{prefix}{container}")) }
}

pub(crate) fn annotation_for(profile: &Value) -> Option<String> {
    // An AppArmor profile has the same two fields.
    let profile = SeccompProfile::of(profile);
    match profile.type_() {
        "Unconfined" => Some("unconfined".to_owned()),
        "RuntimeDefault" => Some("runtime/default".to_owned()),
        "Localhost" => Some(format!("localhost/{}", profile.localhost_profile()?)),
        _ => None,
    }
}

pub(crate) fn field_for(annotation: &str) -> Option<Value> {
    match annotation {
        "unconfined" => Some(json!({"type": "Unconfined"})),
        "runtime/default" | "docker/default" => Some(json!({"type": "RuntimeDefault"})),
        _ => {
            let name = annotation.strip_prefix("localhost/").filter(|name| !name.is_empty() && name.trim() == *name)?;
            Some(json!({"type": "Localhost", "localhostProfile": name}))
        }
    }
}

/// Whether any annotation gives a profile.
pub(crate) fn are_annotated(annotations: Map<&str>) -> bool {
    annotations
        .keys()
        .any(|key| [POD_SECCOMP, CONTAINER_SECCOMP, CONTAINER_APP_ARMOR].iter().any(|it| key.starts_with(it)))
}

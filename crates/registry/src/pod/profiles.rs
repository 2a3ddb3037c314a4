//! Seccomp and AppArmor profiles, which a pod can give both as fields and as the annotations that came before them.

use super::{CONTAINER_LISTS, containers, defaults::each_container};
use kadmit_api::{
    Change, Features, Gate, Release,
    view::Map,
    views::core_v1::{Pod, PodMut},
};
use serde_json::{Value, json};

/// Seccomp annotations do nothing, and are no longer kept in step with the fields.
pub(crate) const SECCOMP_ANNOTATIONS_RETIRED: Change = Change::since(Release::V1_29);

pub(crate) const POD_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/pod";
pub(crate) const CONTAINER_SECCOMP: &str = "container.seccomp.security.alpha.kubernetes.io/";
pub(crate) const CONTAINER_APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";

/// Gives a new pod whichever of field and annotation it lacks, for the sake of older nodes.
pub(crate) fn synchronize(pod: &mut PodMut, features: &Features) {
    if !features.has(SECCOMP_ANNOTATIONS_RETIRED) {
        let field = pod.view().spec().security_context().seccomp_profile().json();
        match (pod.view().metadata().annotations().get(POD_SECCOMP).map(field_for), annotation_for(field)) {
            (None, Some(text)) => pod.metadata().annotations().insert(POD_SECCOMP, text),
            (Some(Some(profile)), None) => pod.spec().security_context().edit().seccomp_profile().set(profile),
            _ => {}
        }
        synchronize_containers(pod, CONTAINER_SECCOMP, "seccompProfile", &Value::Null);
    }
    if features.on(Gate::AppArmorFields) && !is_windows(pod.view()) {
        let inherited = pod.view().spec().security_context().app_armor_profile().json().clone();
        synchronize_containers(pod, CONTAINER_APP_ARMOR, "appArmorProfile", &inherited);
    }
}

fn is_windows(pod: Pod) -> bool {
    pod.spec().os().name() == "windows"
}

fn synchronize_containers(pod: &mut PodMut, prefix: &str, field: &str, inherited: &Value) {
    let (mut annotations, mut fields) = (Vec::new(), Vec::new());
    let given = pod.view().metadata().annotations();
    for (_, _, container) in containers(pod.view().spec()) {
        let own = &container.security_context().json()[field];
        let annotation = annotation_of(given, prefix, container.name());
        match annotation {
            None => annotations.extend(
                annotation_for(if own.is_null() { inherited } else { own })
                    .map(|text| (format!("{prefix}{}", container.name()), text)),
            ),
            Some(text) if own.is_null() => {
                fields.extend(field_for(text).filter(|it| it != inherited).map(|it| (container.name().to_owned(), it)));
            }
            Some(_) => {}
        }
    }
    for (key, text) in annotations {
        pod.metadata().annotations().insert(key, text);
    }
    for (name, profile) in fields {
        each_container(&mut pod.spec(), &CONTAINER_LISTS, |mut container| {
            if container.view().name() == name {
                container.security_context().edit().json()[field] = profile.clone();
            }
        });
    }
}

/// The annotation with that prefix for one container.
pub(crate) fn annotation_of<'a>(annotations: Map<'a, &'a str>, prefix: &str, container: &str) -> Option<&'a str> {
    annotations.iter().find(|(key, _)| key.strip_prefix(prefix) == Some(container)).map(|(_, text)| text)
}

pub(crate) fn annotation_for(profile: &Value) -> Option<String> {
    match profile["type"].as_str()? {
        "Unconfined" => Some("unconfined".to_owned()),
        "RuntimeDefault" => Some("runtime/default".to_owned()),
        "Localhost" => Some(format!("localhost/{}", profile["localhostProfile"].as_str()?)),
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

//! Seccomp and AppArmor, which a policy and a pod both state in annotations.
//!
//! Upstream: `pkg/security/podsecuritypolicy/seccomp`, `pkg/security/podsecuritypolicy/apparmor`.

use kadmit_api::{
    field::Errors,
    go::quote,
    views::{
        core_v1::{Container, Pod, PodMut, SeccompProfile},
        policy_v1beta1::PodSecurityPolicy,
    },
};

const SECCOMP_DEFAULT: &str = "seccomp.security.alpha.kubernetes.io/defaultProfileName";
const SECCOMP_ALLOWED: &str = "seccomp.security.alpha.kubernetes.io/allowedProfileNames";
const SECCOMP_OF_POD: &str = "seccomp.security.alpha.kubernetes.io/pod";
const SECCOMP_OF_CONTAINER: &str = "container.seccomp.security.alpha.kubernetes.io/";
const APP_ARMOR_DEFAULT: &str = "apparmor.security.beta.kubernetes.io/defaultProfileName";
const APP_ARMOR_ALLOWED: &str = "apparmor.security.beta.kubernetes.io/allowedProfileNames";
const APP_ARMOR_OF_CONTAINER: &str = "container.apparmor.security.beta.kubernetes.io/";
const RUNTIME_DEFAULTS: [&str; 2] = ["runtime/default", "docker/default"];

/// A profile in the pod's field is copied to the annotation, which counts as a change.
pub fn fill_in(policy: PodSecurityPolicy, containers: &[String], pod: &mut PodMut) {
    let defaults = policy.metadata().annotations();
    let seccomp = annotation_value(pod.view().spec().security_context().seccomp_profile());
    let mut annotate = |key: String, profile: Option<&str>| {
        let is_unset = pod.view().metadata().annotations().get(&key).is_none_or(str::is_empty);
        if is_unset
            && let Some(profile) = profile
            && !profile.is_empty()
        {
            pod.metadata().annotations().insert(key, profile);
        }
    };
    annotate(SECCOMP_OF_POD.to_owned(), seccomp.as_deref().or(defaults.get(SECCOMP_DEFAULT)));
    for name in containers {
        annotate(format!("{APP_ARMOR_OF_CONTAINER}{name}"), defaults.get(APP_ARMOR_DEFAULT));
    }
}

pub fn check_pod(policy: PodSecurityPolicy, pod: Pod, errors: &mut Errors) {
    check_seccomp(policy, SECCOMP_OF_POD, pod.metadata().annotations().get(SECCOMP_OF_POD).unwrap_or_default(), errors);
}

pub fn check_container(policy: PodSecurityPolicy, pod: Pod, container: Container, errors: &mut Errors) {
    let annotations = pod.metadata().annotations();
    let key = format!("{APP_ARMOR_OF_CONTAINER}{}", container.name());
    if let Some(allowed) = policy.metadata().annotations().get(APP_ARMOR_ALLOWED) {
        match annotations.get(&key).unwrap_or_default() {
            "" => errors.forbidden(annotation_path(&key), "AppArmor profile must be set"),
            profile if allowed.split(',').any(|it| it == profile) => {}
            profile => {
                errors.forbidden(
                    annotation_path(&key),
                    format!("{profile} is not an allowed profile. Allowed values: {}", quote(allowed)),
                );
            }
        }
    }
    let key = format!("{SECCOMP_OF_CONTAINER}{}", container.name());
    let profile = (annotation_value(container.security_context().seccomp_profile()))
        .or_else(|| annotations.get(&key).map(String::from))
        .or_else(|| annotation_value(pod.spec().security_context().seccomp_profile()));
    check_seccomp(policy, &key, profile.as_deref().or(annotations.get(SECCOMP_OF_POD)).unwrap_or_default(), errors);
}

fn check_seccomp(policy: PodSecurityPolicy, key: &str, profile: &str, errors: &mut Errors) {
    let covers =
        |it: &str| it == "*" || it == profile || RUNTIME_DEFAULTS.contains(&it) && RUNTIME_DEFAULTS.contains(&profile);
    match policy.metadata().annotations().get(SECCOMP_ALLOWED) {
        None if profile.is_empty() => {}
        None => errors.forbidden(annotation_path(key), "seccomp may not be set"),
        Some(allowed) if allowed.split(',').any(covers) => {}
        Some(allowed) => {
            errors.forbidden(
                annotation_path(key),
                format!("{profile} is not an allowed seccomp profile. Valid values are {allowed}"),
            );
        }
    }
}

fn annotation_path(key: &str) -> String {
    format!("pod.metadata.annotations[{key}]")
}

fn annotation_value(profile: SeccompProfile) -> Option<String> {
    Some(match (profile.present()?.type_(), profile.localhost_profile()) {
        ("RuntimeDefault", _) => "runtime/default".to_owned(),
        ("Unconfined", _) => "unconfined".to_owned(),
        ("Localhost", Some(path)) => format!("localhost/{path}"),
        _ => String::new(),
    })
}

//! `securityContext.seccompProfile.type` may not be `Unconfined`. Before v1.19, annotations said the same.

use super::{Subject, Values, Violation, plural};
use kadmit_api::{go, views::core_v1::SeccompProfile};
use std::collections::BTreeSet;

pub(super) fn check(pod: &Subject) -> Option<Violation> {
    if pod.version < 19 { check_annotations(pod) } else { check_fields(pod) }
}

pub(super) fn check_fields(pod: &Subject) -> Option<Violation> {
    let mut types = Values::default();
    let by_pod = types.add(forbidden_type(pod.context.seccomp_profile()));
    let setters = pod.setters(by_pod, |context| types.add(forbidden_type(context.seccomp_profile())))?;
    let detail = format!("{setters} must not set securityContext.seccompProfile.type to {}", types.quoted());
    Violation::of("seccompProfile", detail)
}

fn forbidden_type(profile: SeccompProfile<'_>) -> Option<&str> {
    profile.present().map(SeccompProfile::type_).filter(|it| !matches!(*it, "RuntimeDefault" | "Localhost"))
}

fn check_annotations(pod: &Subject) -> Option<Violation> {
    let is_allowed = |it: &str| matches!(it, "runtime/default" | "docker/default") || it.starts_with("localhost/");
    let forbidden: BTreeSet<String> = (pod.containers.iter())
        .map(|(container, _)| format!("container.seccomp.security.alpha.kubernetes.io/{}", container.name()))
        .chain(["seccomp.security.alpha.kubernetes.io/pod".to_owned()])
        .filter_map(|key| {
            let profile = pod.annotations.get(&key).filter(|profile| !is_allowed(profile))?;
            Some(format!("{key}={}", go::quote(profile)))
        })
        .collect();
    forbidden.first()?;
    let ending = plural(forbidden.len());
    Violation::of("seccompProfile", format!("forbidden annotation{ending} {}", go::join(forbidden, ", ")))
}

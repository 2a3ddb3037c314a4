//! `securityContext.appArmorProfile.type`, and the annotations that came before it, may not turn AppArmor off.

use super::{Subject, Values, Violation, plural, quoted};
use kadmit_api::{Change, Release, go, views::core_v1::AppArmorProfile};

const PROFILE_FIELDS: Change = Change::since(Release::V1_30);
const ANNOTATION: &str = "container.apparmor.security.beta.kubernetes.io/";

pub(super) fn check(pod: &Subject) -> Option<Violation> {
    let mut types = Values::default();
    let by_pod = types.add(forbidden_type(pod.context.app_armor_profile()));
    let setters = pod.setters(by_pod, |context| types.add(forbidden_type(context.app_armor_profile())));
    let mut annotations: Vec<String> = (pod.annotations.iter())
        .filter(|(key, profile)| key.starts_with(ANNOTATION) && !is_allowed(profile))
        .map(|(key, profile)| format!("{key}={}", go::quote(profile)))
        .collect();
    annotations.sort();

    let reason = match types.0.len() + annotations.len() {
        0 => return None,
        1 => "forbidden AppArmor profile",
        _ => "forbidden AppArmor profiles",
    };
    if !pod.features.has(PROFILE_FIELDS) {
        return Violation::of(reason, annotations.join(", "));
    }
    let annotated = (!annotations.is_empty()).then(|| format!("annotation{}", plural(annotations.len())));
    let setters = go::join(setters.into_iter().chain(annotated), " and ");
    let values = quoted(types.0.into_iter().chain(annotations.iter().map(String::as_str)));
    Violation::of(reason, format!("{setters} must not set AppArmor profile type to {values}"))
}

fn forbidden_type(profile: AppArmorProfile<'_>) -> Option<&str> {
    profile.present().map(AppArmorProfile::type_).filter(|it| !matches!(*it, "RuntimeDefault" | "Localhost"))
}

fn is_allowed(annotation: &str) -> bool {
    matches!(annotation, "" | "runtime/default") || annotation.starts_with("localhost/")
}

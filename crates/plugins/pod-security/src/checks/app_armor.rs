//! Where a node has AppArmor, every container gets a profile that limits what it can reach. A pod may choose
//! another profile, but may not go without.
//!
//! - Restricted fields: `securityContext.appArmorProfile.type` of the pod and of every container, and the
//!   annotations `container.apparmor.security.beta.kubernetes.io/*` that came before them.
//! - Allowed: none, `RuntimeDefault` or `Localhost`; in an annotation, `runtime/default` or `localhost/*`.
//!
//! Upstream: `staging/src/k8s.io/pod-security-admission/policy/check_appArmorProfile.go`.

use crate::{
    checked_pod::CheckedPod,
    violation::{Violation, plural, quoted},
};
use kadmit_api::{Change, Release, go, views::core_v1::SecurityContext};
use std::collections::BTreeSet;

/// From 1.30 the message speaks of fields as well as annotations. Case: `versions/v1-24-default-plugins-details`.
const PROFILE_FIELDS: Change = Change::since(Release::V1_30);
const ANNOTATION: &str = "container.apparmor.security.beta.kubernetes.io/";

pub(super) fn check(pod: &CheckedPod) -> Option<Violation> {
    let mut setters = Vec::new();
    let mut types = BTreeSet::new();
    let mut fields = Vec::new();
    if let Some(offenders) = pod.contexts_where(|context| forbidden_type(context).is_some()) {
        setters.push(offenders.to_string());
        types.extend(offenders.contexts().filter_map(forbidden_type));
        fields = offenders.fields("securityContext.appArmorProfile.type");
    }
    let mut annotations = BTreeSet::new();
    for (key, profile) in pod.annotations.iter() {
        if key.starts_with(ANNOTATION) && !is_allowed_in_annotation(profile) {
            annotations.insert(format!("{key}={}", go::quote(profile)));
            fields.push(format!("metadata.annotations[{key}]"));
        }
    }

    let reason = match types.len() + annotations.len() {
        0 => return None,
        1 => "forbidden AppArmor profile",
        _ => "forbidden AppArmor profiles",
    };
    if !pod.features.has(PROFILE_FIELDS) {
        return Some(Violation { reason, detail: go::join(annotations, ", "), fields });
    }
    if !annotations.is_empty() {
        setters.push(format!("annotation{}", plural(annotations.len())));
    }
    let values = quoted(types.into_iter().chain(annotations.iter().map(String::as_str)));
    let detail = format!("{} must not set AppArmor profile type to {values}", setters.join(" and "));
    Some(Violation { reason, detail, fields })
}

fn forbidden_type(context: SecurityContext<'_>) -> Option<&str> {
    match context.app_armor_profile().present()?.type_() {
        "RuntimeDefault" | "Localhost" => None,
        other => Some(other),
    }
}

fn is_allowed_in_annotation(profile: &str) -> bool {
    matches!(profile, "" | "runtime/default") || profile.starts_with("localhost/")
}

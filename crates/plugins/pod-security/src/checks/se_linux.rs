//! SELinux confines a container by its type. Another type, user or role could have any rights on the node.
//!
//! - Restricted fields: `securityContext.seLinuxOptions` of the pod and of every container.
//! - Allowed: a `type` in [`TYPES`], any `level`, and no `user` or `role`.
//!
//! Upstream: `staging/src/k8s.io/pod-security-admission/policy/check_seLinuxOptions.go`.

use crate::{
    checked_pod::CheckedPod,
    violation::{Violation, list_of},
};
use kadmit_api::views::core_v1::SELinuxOptions;
use std::collections::BTreeSet;

/// Each type, with the first policy version that allows it.
const TYPES: [(&str, i64); 5] =
    [("", 0), ("container_t", 0), ("container_init_t", 0), ("container_kvm_t", 0), ("container_engine_t", 31)];

pub(super) fn check(pod: &CheckedPod) -> Option<Violation> {
    let is_allowed = |type_: &str| TYPES.iter().any(|(allowed, since)| *allowed == type_ && *since <= pod.version);
    let offenders = pod.contexts_where(|context| {
        let options = context.se_linux_options();
        !is_allowed(options.type_()) || !options.user().is_empty() || !options.role().is_empty()
    })?;
    let all: Vec<SELinuxOptions> = offenders.contexts().map(|context| context.se_linux_options()).collect();

    let mut mistakes = Vec::new();
    let types: BTreeSet<&str> = all.iter().map(|options| options.type_()).filter(|type_| !is_allowed(type_)).collect();
    if !types.is_empty() {
        mistakes.push(list_of("type", &Vec::from_iter(types)));
    }
    if all.iter().any(|options| !options.user().is_empty()) {
        mistakes.push("user may not be set".to_owned());
    }
    if all.iter().any(|options| !options.role().is_empty()) {
        mistakes.push("role may not be set".to_owned());
    }
    Some(Violation {
        reason: "seLinuxOptions",
        detail: format!("{offenders} set forbidden securityContext.seLinuxOptions: {}", mistakes.join("; ")),
        fields: offenders.fields("securityContext.seLinuxOptions"),
    })
}

//! `securityContext.seLinuxOptions` may have only a container `type`, and no `user` or `role`.

use super::{Subject, Values, Violation, named};
use kadmit_api::{go, views::core_v1::SELinuxOptions};

/// Each type, with the first policy version that allows it.
const TYPES: [(&str, i64); 5] =
    [("", 0), ("container_t", 0), ("container_init_t", 0), ("container_kvm_t", 0), ("container_engine_t", 31)];

pub(super) fn check<'a>(pod: &Subject<'a>) -> Option<Violation> {
    let (mut types, mut user, mut role) = (Values::default(), false, false);
    let is_allowed = |type_: &str| TYPES.iter().any(|(allowed, since)| *allowed == type_ && *since <= pod.version);
    let mut offends = |options: SELinuxOptions<'a>| {
        let (has_user, has_role) = (!options.user().is_empty(), !options.role().is_empty());
        (user, role) = (user || has_user, role || has_role);
        types.add(Some(options.type_()).filter(|type_| !is_allowed(type_))) || has_user || has_role
    };
    let by_pod = offends(pod.context.se_linux_options());
    let setters = pod.setters(by_pod, |context| offends(context.se_linux_options()))?;

    let types = named("type", &Vec::from_iter(types.0));
    let faults = [types.as_deref(), user.then_some("user may not be set"), role.then_some("role may not be set")];
    let faults = go::join(faults.into_iter().flatten(), "; ");
    Violation::of("seLinuxOptions", format!("{setters} set forbidden securityContext.seLinuxOptions: {faults}"))
}

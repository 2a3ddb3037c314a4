//! Every container must set `securityContext.allowPrivilegeEscalation` to false.

use super::{Subject, Violation};

pub(super) fn check(pod: &Subject) -> Option<Violation> {
    if pod.is_excused_as_windows() {
        return None;
    }
    let containers = pod.containers_where(|_, context| context.allow_privilege_escalation() != Some(false))?;
    Violation::of(
        "allowPrivilegeEscalation != false",
        format!("{containers} must set securityContext.allowPrivilegeEscalation=false"),
    )
}

//! `securityContext.runAsUser` may not be 0.

use super::{Subject, Violation};

pub(super) fn check(pod: &Subject) -> Option<Violation> {
    if pod.is_excused_by_user_namespace() {
        return None;
    }
    let setters = pod.setters(pod.context.run_as_user() == Some(0), |context| context.run_as_user() == Some(0))?;
    Violation::of("runAsUser=0", format!("{setters} must not set runAsUser=0"))
}

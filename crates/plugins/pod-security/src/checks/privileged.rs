//! `securityContext.privileged` may not be true.

use super::{Subject, Violation};

pub(super) fn check(pod: &Subject) -> Option<Violation> {
    let containers = pod.containers_where(|_, context| context.privileged() == Some(true))?;
    Violation::of("privileged", format!("{containers} must not set securityContext.privileged=true"))
}

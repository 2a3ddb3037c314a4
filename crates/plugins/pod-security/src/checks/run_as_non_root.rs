//! `securityContext.runAsNonRoot` must be true, on the pod or on every container, and false nowhere.

use super::{Subject, Violation};

const REASON: &str = "runAsNonRoot != true";

pub(super) fn check(pod: &Subject) -> Option<Violation> {
    if pod.is_excused_by_user_namespace() {
        return None;
    }
    let of_pod = pod.context.run_as_non_root();
    if let Some(setters) = pod.setters(of_pod == Some(false), |context| context.run_as_non_root() == Some(false)) {
        return Violation::of(REASON, format!("{setters} must not set securityContext.runAsNonRoot=false"));
    }
    let containers = pod.containers_where(|_, context| of_pod.or(context.run_as_non_root()).is_none())?;
    Violation::of(REASON, format!("pod or {containers} must set securityContext.runAsNonRoot=true"))
}

//! `securityContext.seccompProfile` must confine the pod or every container, and be `Unconfined` nowhere.

use super::{Subject, Violation, seccomp_baseline::check_fields};

pub(super) fn check(pod: &Subject) -> Option<Violation> {
    if pod.is_excused_as_windows() {
        return None;
    }
    check_fields(pod).or_else(|| {
        let of_pod = pod.context.seccomp_profile().present();
        let containers = pod.containers_where(|_, context| of_pod.or(context.seccomp_profile().present()).is_none())?;
        Violation::of(
            "seccompProfile",
            format!(
                r#"pod or {containers} must set securityContext.seccompProfile.type to "RuntimeDefault" or "Localhost""#
            ),
        )
    })
}

//! `securityContext.capabilities` must drop `ALL`, and may add back only `NET_BIND_SERVICE`.

use super::{Subject, Violation, capabilities_baseline::added_beyond};

pub(super) fn check(pod: &Subject) -> Option<Violation> {
    if pod.is_excused_as_windows() {
        return None;
    }
    let kept = pod
        .containers_where(|_, context| !context.capabilities().drop().contains("ALL"))
        .map(|containers| format!(r#"{containers} must set securityContext.capabilities.drop=["ALL"]"#));
    let faults = kept.into_iter().chain(added_beyond(&["NET_BIND_SERVICE"], pod));
    Violation::of("unrestricted capabilities", faults.reduce(|first, second| format!("{first}; {second}"))?)
}

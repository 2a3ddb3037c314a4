//! `securityContext.windowsOptions.hostProcess` may not be true.

use super::{Subject, Violation};

pub(super) fn check(pod: &Subject) -> Option<Violation> {
    let by_pod = pod.context.windows_options().host_process() == Some(true);
    let setters = pod.setters(by_pod, |context| context.windows_options().host_process() == Some(true))?;
    Violation::of("hostProcess", format!("{setters} must not set securityContext.windowsOptions.hostProcess=true"))
}

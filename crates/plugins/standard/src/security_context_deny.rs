//! Refuses pods that choose their own user, groups or SELinux labels.
//!
//! Upstream: `plugin/pkg/admission/securitycontext/scdeny`.

use crate::stateless;
use kadmit_admission::{About, Cluster, InitError, Registration, Request, Verdict};
use kadmit_api::{
    Change, Gate, Release,
    views::core_v1::{Pod, PodSpec},
};

/// The SecurityContextDeny plugin.
pub const SECURITY_CONTEXT_DENY: Registration = Registration {
    name: "SecurityContextDeny",
    about: About {
        purpose: "Keeps pods from choosing their identity. It does not stop privileged pods; PodSecurity replaced it.",
        reads: "",
        changes: "",
        refuses: "A pod that sets `runAsUser`, `fsGroup`, `supplementalGroups` or `seLinuxOptions`.",
    },
    start: |setup| {
        if setup.features.has(GATED) && !setup.features.on(Gate::SecurityContextDeny) {
            return Err(InitError::Construct(NEEDS_GATE.to_owned()));
        }
        stateless::validating(SECURITY_CONTEXT_DENY.name, validate)
    },
};

/// After 1.24 the plugin needs a feature gate. Case: `versions/v1-24-security-context-deny`.
const GATED: Change = Change::since(Release::V1_29);
const NEEDS_GATE: &str = "SecurityContextDeny admission controller is an alpha feature, planned to be removed, and \
    requires the SecurityContextDeny feature gate to be enabled, see \
    https://k8s.io/docs/reference/access-authn-authz/admission-controllers/#securitycontextdeny for more information";

fn validate(request: &Request, _: &dyn Cluster) -> Verdict {
    if request.is::<Pod>()
        && let Some(field) = first_forbidden_field(request.view::<Pod>().spec())
    {
        return Err(request.forbidden(format_args!("{field} is forbidden")));
    }
    Ok(())
}

fn first_forbidden_field(spec: PodSpec) -> Option<&'static str> {
    let context = spec.security_context();
    if !context.supplemental_groups().is_empty() {
        return Some("pod.Spec.SecurityContext.SupplementalGroups");
    }
    if context.se_linux_options().present().is_some() {
        return Some("pod.Spec.SecurityContext.SELinuxOptions");
    }
    if context.run_as_user().is_some() {
        return Some("pod.Spec.SecurityContext.RunAsUser");
    }
    if context.fs_group().is_some() {
        return Some("pod.Spec.SecurityContext.FSGroup");
    }
    for container in spec.init_containers().iter().chain(spec.containers()) {
        if container.security_context().se_linux_options().present().is_some() {
            return Some("SecurityContext.SELinuxOptions");
        }
        if container.security_context().run_as_user().is_some() {
            return Some("SecurityContext.RunAsUser");
        }
    }
    None
}

//! Refuses pods that choose their own user, groups or SELinux labels.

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
    start: |setup| match setup.features.has(GATED) && !setup.features.on(Gate::SecurityContextDeny) {
        true => Err(InitError::Construct(NEEDS_GATE.to_owned())),
        false => stateless::validating(SECURITY_CONTEXT_DENY.name, validate),
    },
};

const GATED: Change = Change::since(Release::V1_29);
const NEEDS_GATE: &str = "SecurityContextDeny admission controller is an alpha feature, planned to be removed, and requires the SecurityContextDeny feature gate to be enabled, see https://k8s.io/docs/reference/access-authn-authz/admission-controllers/#securitycontextdeny for more information";

fn validate(request: &Request, _: &dyn Cluster) -> Verdict {
    match first_chosen(request.view::<Pod>().spec()).filter(|_| request.is::<Pod>()) {
        Some(field) => Err(request.forbidden(format_args!("{field} is forbidden"))),
        None => Ok(()),
    }
}

fn first_chosen(spec: PodSpec) -> Option<&'static str> {
    let own = spec.security_context();
    let of_pod = [
        (!own.supplemental_groups().is_empty(), "pod.Spec.SecurityContext.SupplementalGroups"),
        (own.se_linux_options().present().is_some(), "pod.Spec.SecurityContext.SELinuxOptions"),
        (own.run_as_user().is_some(), "pod.Spec.SecurityContext.RunAsUser"),
        (own.fs_group().is_some(), "pod.Spec.SecurityContext.FSGroup"),
    ];
    let of_containers = spec.init_containers().iter().chain(spec.containers()).flat_map(|container| {
        let own = container.security_context();
        [
            (own.se_linux_options().present().is_some(), "SecurityContext.SELinuxOptions"),
            (own.run_as_user().is_some(), "SecurityContext.RunAsUser"),
        ]
    });
    of_pod.into_iter().chain(of_containers).find_map(|(is_set, field)| is_set.then_some(field))
}

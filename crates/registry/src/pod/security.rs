//! The security contexts of a pod and of its containers.
//!
//! Upstream: `pkg/apis/core/validation`.

use super::os;
use crate::{
    check::{FieldCheck, Seen, TERSE_MESSAGES, quoted},
    formats,
};
use kadmit_api::{Change, Gate, Release, field::Path, views::core_v1::*};

/// An unmasked `/proc` needs a user namespace. Case: `versions/v1-34-gates-and-apis`.
const UNMASKED_NEEDS_NAMESPACE: Change = Change::since(Release::V1_30);
/// A sysctl of a namespace that the pod shares with the host is refused, and a name may have slashes.
/// Case: `versions/v1-24-rare-rules`.
const HOST_SYSCTLS_REFUSED: Change = Change::since(Release::V1_29);

/// The fields of the spec that share a namespace are no longer taken for the security context's.
/// Case: `versions/v1-37-changes`.
pub(super) const NAMESPACES_ARE_OF_THE_SPEC: Change = Change::since(Release::V1_37);

/// Those of the IPC namespace, besides `fs.mqueue.*`.
const IPC_SYSCTLS: &[&str] = &[
    "kernel.msg",
    "kernel.msgmax",
    "kernel.msgmnb",
    "kernel.msgmni",
    "kernel.sem",
    "kernel.shm",
    "kernel.shm_rmid_forced",
    "kernel.shmall",
    "kernel.shmmax",
    "kernel.shmmni",
];

const TYPES: &[&str] = &["Localhost", "RuntimeDefault", "Unconfined"];

pub(super) fn of_container(context: SecurityContext, spec: PodSpec, at: Path, check: &mut FieldCheck) {
    if context.present().is_none() {
        return;
    }
    if context.privileged() == Some(true) && !check.context.settings.allow_privileged {
        check.add(at.child("privileged"), kadmit_api::field::Problem::ForbiddenByFlag, "disallowed by cluster policy");
    }
    id(context.run_as_user(), at.child("runAsUser"), check);
    id(context.run_as_group(), at.child("runAsGroup"), check);
    check.one_of(at.child("procMount"), context.proc_mount(), &["Default", "Unmasked"]);
    if context.proc_mount() == Some("Unmasked")
        && spec.host_users() != Some(false)
        && check.has(UNMASKED_NEEDS_NAMESPACE)
    {
        check.invalid(at.child("procMount"), "Unmasked", "`hostUsers` must be false to use `Unmasked`");
    }

    seccomp(context.seccomp_profile(), at.child("seccompProfile"), check);
    if context.allow_privilege_escalation() == Some(false) {
        const WHY: &str = "cannot set `allowPrivilegeEscalation` to false and";
        if context.privileged() == Some(true) {
            check.invalid(at, quoted(context.json()), format!("{WHY} `privileged` to true"));
        }
        for _ in context.capabilities().add().iter().filter(|name| *name == "CAP_SYS_ADMIN") {
            if check.has_too_many_errors() {
                break;
            }
            check.invalid(at, quoted(context.json()), format!("{WHY} `capabilities.Add` CAP_SYS_ADMIN"));
        }
    }
    os::windows_options(context.windows_options(), at.child("windowsOptions"), check);
    app_armor(context.app_armor_profile(), at.child("appArmorProfile"), check);
}

pub(super) fn of_pod(spec: PodSpec, spec_at: Path, check: &mut FieldCheck) {
    let at = spec_at.child("securityContext");
    let context = spec.security_context();
    id(context.fs_group(), at.child("fsGroup"), check);
    id(context.run_as_user(), at.child("runAsUser"), check);
    id(context.run_as_group(), at.child("runAsGroup"), check);
    for (index, group) in context.supplemental_groups().iter().enumerate() {
        id(Some(group), at.item("supplementalGroups", index), check);
    }
    if spec.share_process_namespace() == Some(true) && spec.host_pid() {
        let parent = check.since(NAMESPACES_ARE_OF_THE_SPEC, spec_at, at);
        check.invalid(
            parent.child("shareProcessNamespace"),
            true,
            "ShareProcessNamespace and HostPID cannot both be enabled",
        );
    }

    sysctls(spec, at, check);
    check.one_of(at.child("fsGroupChangePolicy"), context.fs_group_change_policy(), &["Always", "OnRootMismatch"]);
    seccomp(context.seccomp_profile(), at.child("seccompProfile"), check);
    os::windows_options(context.windows_options(), at.child("windowsOptions"), check);
    app_armor(context.app_armor_profile(), at.child("appArmorProfile"), check);
    check.one_of(at.child("supplementalGroupsPolicy"), context.supplemental_groups_policy(), &["Merge", "Strict"]);
    let policies: &[&str] = if check.on(Gate::SELinuxMount) { &["MountOption", "Recursive"] } else { &["Recursive"] };
    check.one_of(at.child("seLinuxChangePolicy"), context.se_linux_change_policy(), policies);
}

pub(super) fn user_namespace(spec: PodSpec, at: Path, check: &mut FieldCheck) {
    if spec.host_users() != Some(false) {
        return;
    }
    let why = check.since(TERSE_MESSAGES, "when `hostUsers` is false", "when `pod.Spec.HostUsers` is false");
    for (field, shared) in
        [("hostNetwork", spec.host_network()), ("HostPID", spec.host_pid()), ("HostIPC", spec.host_ipc())]
    {
        let is_supported = field == "hostNetwork" && check.on(Gate::UserNamespacesHostNetworkSupport);
        if shared && !is_supported {
            check.forbidden(at.child(field), why);
        }
    }
    for (list, index, container) in super::containers(spec) {
        if !container.volume_devices().is_empty() && check.has(TERSE_MESSAGES) {
            check.forbidden(at.item(list, index).child("volumeDevices"), why);
        }
    }
}

fn id(id: Option<i64>, at: Path, check: &mut FieldCheck) {
    check.between(at, id, 0, i32::MAX.into());
}

fn sysctls(spec: PodSpec, at: Path, check: &mut FieldCheck) {
    let mut seen = Seen::new();
    for (index, sysctl) in spec.security_context().sysctls().iter().enumerate() {
        let at = at.item("sysctls", index);
        let name = sysctl.name();
        let at = at.child("name");
        let repeated = seen.repeats(name);
        if !check.has(HOST_SYSCTLS_REFUSED) && !name.is_empty() && (name.contains('/') || !is_sysctl(name)) {
            let pattern = r"([a-z0-9]([-_a-z0-9]*[a-z0-9])?\.)*[a-z0-9]([-_a-z0-9]*[a-z0-9])?";
            check.invalid(at, name, format!("must have at most 253 characters and match regex {pattern}"));
        } else if check.given(at, name) && !is_sysctl(name) {
            let pattern = r"([a-z0-9]([-_a-z0-9]*[a-z0-9])?[\./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?";
            check.invalid(at, name, format!("must have at most 253 characters and match regex ^{pattern}$"));
        } else if repeated && !name.is_empty() {
            check.duplicate(at, name);
        }
        let dotted = name.replace('/', ".");
        let is_ipc = IPC_SYSCTLS.contains(&dotted.as_str()) || dotted.starts_with("fs.mqueue.");
        for (field, clash) in
            [("hostNetwork", spec.host_network() && dotted.starts_with("net.")), ("hostIPC", spec.host_ipc() && is_ipc)]
        {
            if clash && check.has(HOST_SYSCTLS_REFUSED) {
                check.invalid(at, name, format!("may not be specified when '{field}' is true"));
            }
        }
    }
}

pub(crate) fn is_sysctl(name: &str) -> bool {
    let is_letter = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
    let is_segment = |it: &str| {
        formats::is_made_of(it, |byte| is_letter(byte) || b"-_".contains(&byte)) && it.trim_matches(['-', '_']) == it
    };
    name.len() <= 253 && name.split(['.', '/']).all(is_segment)
}

fn seccomp(profile: SeccompProfile, at: Path, check: &mut FieldCheck) {
    if profile.present().is_none() {
        return;
    }
    match profile.type_() {
        "" => check.required(at.child("type"), "type is required when seccompProfile is set"),
        type_ => check.one_of(at.child("type"), type_, TYPES),
    }
    let at = at.child("localhostProfile");
    match (profile.type_(), profile.localhost_profile()) {
        ("Localhost", None) => check.required(at, "must be set when seccomp type is Localhost"),
        ("Localhost", Some(path)) => check.format(at, path, formats::descending_path),
        (_, Some(_)) => check.invalid(at, quoted(profile.json()), "can only be set when seccomp type is Localhost"),
        _ => {}
    }
}

fn app_armor(profile: AppArmorProfile, profile_at: Path, check: &mut FieldCheck) {
    if profile.present().is_none() {
        return;
    }
    let at = profile_at.child("localhostProfile");
    match (profile.type_(), profile.localhost_profile()) {
        ("Localhost", None | Some("")) => check.required(at, "must be set when AppArmor type is Localhost"),
        ("Localhost", Some(name)) if name.trim() != name => {
            check.invalid(at, name, "must not be padded with whitespace")
        }
        ("Localhost", Some(name)) => check.at_most_bytes(at, name, 4095),
        ("RuntimeDefault" | "Unconfined", Some(name)) => {
            check.invalid(at, name, "can only be set when AppArmor type is Localhost");
        }
        ("", _) => check.required(profile_at.child("type"), "type is required when appArmorProfile is set"),
        (type_, _) => check.one_of(profile_at.child("type"), type_, TYPES),
    }
}

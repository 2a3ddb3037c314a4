//! What a pod may have on each operating system, and the options of Windows.
//!
//! Upstream: `pkg/apis/core/validation`.

use super::containers;
use crate::check::FieldCheck;
use kadmit_api::{field::Path, views::core_v1::*};

const LINUX_POD_FIELDS: &[&str] = &[
    "securityContext.appArmorProfile",
    "securityContext.seLinuxOptions",
    "hostUsers",
    "hostPID",
    "hostIPC",
    "securityContext.seccompProfile",
    "securityContext.fsGroup",
    "securityContext.fsGroupChangePolicy",
    "securityContext.sysctls",
    "shareProcessNamespace",
    "securityContext.runAsUser",
    "securityContext.runAsGroup",
    "securityContext.supplementalGroups",
    "securityContext.supplementalGroupsPolicy",
    "securityContext.seLinuxChangePolicy",
];
const LINUX_CONTAINER_FIELDS: &[&str] = &[
    "appArmorProfile",
    "seLinuxOptions",
    "seccompProfile",
    "capabilities",
    "readOnlyRootFilesystem",
    "privileged",
    "allowPrivilegeEscalation",
    "procMount",
    "runAsUser",
    "runAsGroup",
];

pub(super) fn validate(spec: PodSpec, at: Path, check: &mut FieldCheck) {
    let Some(os) = spec.os().present() else { return };
    let (of_pod, of_container, why): (&[&str], &[&str], _) = match os.name() {
        "" => return check.required_once_with(at.child("os.name"), "cannot be empty"),
        "linux" => {
            (&["securityContext.windowsOptions"], &["windowsOptions"], "windows options cannot be set for a linux pod")
        }
        "windows" => (LINUX_POD_FIELDS, LINUX_CONTAINER_FIELDS, "cannot be set for a windows pod"),
        other => return check.not_supported(at.child("os"), other, &["linux", "windows"]),
    };

    let mut of_pod = of_pod.to_vec();
    if check.has(super::security::NAMESPACES_ARE_OF_THE_SPEC) {
        of_pod.sort_by_key(|field| !field.starts_with("securityContext."));
    }
    for field in of_pod {
        let has_value = !field.split('.').fold(spec.json(), |it, key| &it[key]).is_null();
        let is_empty_groups = field == "securityContext.supplementalGroups" && check.was_sent_empty(at.child(field));
        if has_value || is_empty_groups {
            check.forbidden(at.child(field), why);
        }
    }

    for (list, index, container) in containers(spec) {
        for field in of_container.iter().filter(|field| !container.security_context().json()[field].is_null()) {
            check.forbidden(at.item(list, index).child("securityContext").child(field), why);
        }
    }
}

pub(super) fn host_processes(spec: PodSpec, at: Path, check: &mut FieldCheck) {
    let of_pod = spec.security_context().windows_options().host_process();
    let mut all = true;
    let mut any = false;
    for (list, index, container) in containers(spec) {
        let own = container.security_context().windows_options().host_process();
        if let Some((own, of_pod)) = own.zip(of_pod).filter(|(own, of_pod)| own != of_pod) {
            let why = format!("pod hostProcess value must be identical if both are specified, was {of_pod}");
            check.invalid(at.item(list, index).child("securityContext.windowsOptions.hostProcess"), own, why);
        }
        let runs_on_host = own.or(of_pod) == Some(true);
        all &= runs_on_host;
        any |= runs_on_host;
    }

    if any && !all {
        check.invalid(
            at,
            "",
            "If pod contains any hostProcess containers then all containers must be HostProcess containers",
        );
    }
    if any && !spec.host_network() {
        check.invalid(
            at.child("hostNetwork"),
            false,
            "hostNetwork must be true if pod contains any hostProcess containers",
        );
    }

    if any && !check.context.settings.allow_privileged {
        check.add(
            at,
            kadmit_api::field::Problem::ForbiddenByFlag,
            "hostProcess containers are disallowed by cluster policy",
        );
    }
}

pub(super) fn windows_options(options: WindowsSecurityContextOptions, at: Path, check: &mut FieldCheck) {
    if options.present().is_none() {
        return;
    }
    if let Some(name) = options.gmsa_credential_spec_name() {
        check.format(at.child("gmsaCredentialSpecName"), name, kadmit_api::names::dns_subdomain);
    }
    match options.gmsa_credential_spec() {
        Some("") => check.invalid(at.child("gmsaCredentialSpec"), "", "gmsaCredentialSpec cannot be an empty string"),
        Some(text) if text.len() > 64 << 10 => {
            check.invalid(at.child("gmsaCredentialSpec"), text, "gmsaCredentialSpec size must be under 64 KiB");
        }
        _ => {}
    }
    if let Some(name) = options.run_as_user_name() {
        check.format(at.child("runAsUserName"), name, user_name);
    }
}

fn user_name(name: &str) -> Vec<String> {
    let (domain, user) = name.split_once('\\').map_or((None, name), |(domain, user)| (Some(domain), user));
    let whole = [
        (name.is_empty(), "runAsUserName cannot be an empty string"),
        (name.contains(|it: char| it.is_ascii_control()), "runAsUserName cannot contain control characters"),
        (user.contains('\\'), "runAsUserName cannot contain more than one backslash"),
    ];
    if let Some((_, why)) = whole.into_iter().find(|(broken, _)| *broken) {
        return vec![why.to_owned()];
    }

    let is_net_bios = |it: &str| {
        (1..=15).contains(&it.len()) && !it.starts_with('.') && !it.contains(['/', ':', '*', '?', '"', '<', '>', '|'])
    };
    let is_dns =
        |it: &str| it.split('.').all(|label| kadmit_api::names::dns_label(&label.to_ascii_lowercase()).is_empty());
    let parts = [
        (domain.is_some_and(|it| it.len() >= 256), "Domain length must be under 256 characters"),
        (
            domain.is_some_and(|it| !is_net_bios(it) && !is_dns(it)),
            "Domain doesn't match the NetBios nor the DNS format",
        ),
        (user.is_empty(), "User cannot be empty"),
        (user.len() > 104, "User length must not be longer than 104 characters"),
        (!user.is_empty() && user.trim_matches(['.', ' ']).is_empty(), "User cannot contain only periods or spaces"),
        (
            user.contains(|it| r#""/\:;|=,+*?<>@[]"#.contains(it)),
            r#"User cannot contain the following characters: "/\:;|=,+*?<>@[]"#,
        ),
    ];
    parts.into_iter().filter(|(broken, _)| *broken).map(|(_, why)| format!("runAsUserName's {why}")).collect()
}

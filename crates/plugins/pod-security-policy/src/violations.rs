//! Where a pod that has been given a policy's defaults still breaks its rules.
//!
//! Upstream: `pkg/security/podsecuritypolicy/provider.go`.

use crate::{profiles, volumes};
use kadmit_api::{
    field::{BadValue, Errors, Path},
    go::{self, quote},
    pod,
    view::List,
    views::{
        core_v1::{Container, Pod, PodSecurityContext, SELinuxOptions},
        policy_v1beta1::{HostPortRange, IDRange, PodSecurityPolicy, PodSecurityPolicySpec},
    },
};
use std::collections::BTreeSet;

const CONTEXT: Path = Path::new("spec.securityContext");
const SAFE_SYSCTLS: [&str; 5] = [
    "kernel.shm_rmid_forced",
    "net.ipv4.ip_local_port_range",
    "net.ipv4.ip_unprivileged_port_start",
    "net.ipv4.ping_group_range",
    "net.ipv4.tcp_syncookies",
];

pub fn find(policy: PodSecurityPolicy, pod: Pod) -> Errors {
    let rules = policy.spec();
    let spec = pod.spec();
    let own = pod.spec().security_context();
    let mut errors = Errors::default();
    let owner = rules.fs_group();
    let groups = rules.supplemental_groups();
    check_groups(CONTEXT.child("fsGroup"), owner.rule(), owner.ranges(), own.fs_group(), &mut errors);
    check_groups(
        CONTEXT.child("supplementalGroups"),
        groups.rule(),
        groups.ranges(),
        own.supplemental_groups(),
        &mut errors,
    );
    profiles::check_pod(policy, pod, &mut errors);
    check_se_linux(CONTEXT, rules, own.se_linux_options(), &mut errors);
    let namespaces = [
        ("hostNetwork", "network", spec.host_network() && !rules.host_network()),
        ("hostPID", "PID", spec.host_pid() && !rules.host_pid()),
        ("hostIPC", "IPC", spec.host_ipc() && !rules.host_ipc()),
    ];
    for (field, namespace, is_refused) in namespaces {
        if is_refused {
            errors.invalid(CONTEXT.child(field), true, format!("Host {namespace} is not allowed to be used"));
        }
    }
    check_sysctls(rules, own, &mut errors);
    volumes::check(rules, spec, &mut errors);
    if let Some(classes) = rules.runtime_class().present()
        && let Some(class) = spec.runtime_class_name()
        && !classes.allowed_runtime_class_names().iter().any(|allowed| allowed == "*" || allowed == class)
    {
        errors.invalid("spec.runtimeClassName", class, "");
    }
    for (at, container) in pod::containers_with_paths(spec) {
        check_identity(at.child("securityContext"), rules, own, container, &mut errors);
        profiles::check_container(policy, pod, container, &mut errors);
        check_privileges(at, rules, container, &mut errors);
    }
    errors
}

fn check_identity(
    at: Path,
    rules: PodSecurityPolicySpec,
    inherited: PodSecurityContext,
    container: Container,
    errors: &mut Errors,
) {
    let own = container.security_context();
    let users = rules.run_as_user();
    let groups = rules.run_as_group();
    match (users.rule(), own.run_as_user().or(inherited.run_as_user())) {
        ("MustRunAs", Some(user)) if !is_within(users.ranges(), user) => {
            errors.invalid(at.child("runAsUser"), user, format!("must be in the ranges: {}", printed(users.ranges())));
        }
        ("MustRunAsNonRoot", _) if own.run_as_non_root().or(inherited.run_as_non_root()) == Some(false) => {
            errors.invalid(at.child("runAsNonRoot"), false, "must be true");
        }
        ("MustRunAsNonRoot", Some(0)) => {
            errors.invalid(at.child("runAsUser"), 0, "running with the root UID is forbidden")
        }
        _ => {}
    }
    check_groups(at, groups.rule(), groups.ranges(), own.run_as_group().or(inherited.run_as_group()), errors);
    check_se_linux(at, rules, own.se_linux_options().present().unwrap_or(inherited.se_linux_options()), errors);
}

fn check_privileges(container_at: Path, rules: PodSecurityPolicySpec, container: Container, errors: &mut Errors) {
    let at = container_at.child("securityContext");
    let own = container.security_context();
    if own.privileged() == Some(true) && !rules.privileged() {
        errors.invalid(at.child("privileged"), true, "Privileged containers are not allowed");
    }
    let mount = own.proc_mount().unwrap_or("Default");
    let mounts = rules.allowed_proc_mount_types();
    if !(mounts.contains(mount) || mounts.is_empty() && mount == "Default") {
        errors.invalid(at.child("procMount"), mount, "ProcMountType is not allowed");
    }
    let allowed = || rules.allowed_capabilities().iter().chain(rules.default_add_capabilities());
    for capability in own.capabilities().add().iter().filter(|own| !allowed().any(|it| it == "*" || it == *own)) {
        errors.invalid(at.child("capabilities.add"), capability, "capability may not be added");
    }
    for port in container.ports().iter().map(|port| port.host_port()).filter(|port| *port > 0) {
        if !rules.host_ports().iter().any(|range| (range.min()..=range.max()).contains(&port)) {
            let ranges = go::join(rules.host_ports().iter().map(printed_ports), ",");
            let why = format!("Host port {port} is not allowed to be used. Allowed ports: [{ranges}]");
            errors.invalid(container_at.child("hostPort"), port, why);
        }
    }
    if rules.read_only_root_filesystem() && own.read_only_root_filesystem() == Some(false) {
        errors.invalid(at.child("readOnlyRootFilesystem"), false, "ReadOnlyRootFilesystem must be set to true");
    }
    if rules.allow_privilege_escalation() == Some(false) && own.allow_privilege_escalation() == Some(true) {
        errors.invalid(
            at.child("allowPrivilegeEscalation"),
            true,
            "Allowing privilege escalation for containers is not allowed",
        );
    }
}

fn check_groups(
    at: Path,
    rule: &str,
    ranges: List<IDRange>,
    groups: impl IntoIterator<Item = i64>,
    errors: &mut Errors,
) {
    if !matches!(rule, "MustRunAs" | "MayRunAs") {
        return;
    }
    let groups: Vec<i64> = groups.into_iter().collect();
    for group in groups.iter().filter(|group| !is_within(ranges, **group)) {
        let why = format!("group {group} must be in the ranges: {}", printed(ranges));
        errors.invalid(at, BadValue::Typed("[]int64", groups.clone().into()), why);
    }
}

fn check_se_linux(at: Path, rules: PodSecurityPolicySpec, own: SELinuxOptions, errors: &mut Errors) {
    if rules.se_linux().rule() != "MustRunAs" {
        return;
    }
    let Some(wanted) = rules.se_linux().se_linux_options().present() else { return };
    let labels = [
        ("level", own.level(), wanted.level()),
        ("role", own.role(), wanted.role()),
        ("type", own.type_(), wanted.type_()),
        ("user", own.user(), wanted.user()),
    ];
    for (field, own, wanted) in labels {
        if own != wanted && (field != "level" || level(own) != level(wanted)) {
            errors.invalid(format_args!("{at}.seLinuxOptions.{field}"), own, format!("must be {wanted}"));
        }
    }
}

/// A sensitivity, and its categories in no order.
fn level(text: &str) -> (&str, BTreeSet<&str>) {
    text.split_once(':').map_or((text, BTreeSet::new()), |(sensitivity, rest)| (sensitivity, rest.split(',').collect()))
}

fn check_sysctls(rules: PodSecurityPolicySpec, own: PodSecurityContext, errors: &mut Errors) {
    for (index, name) in own.sysctls().iter().map(|sysctl| sysctl.name()).enumerate() {
        let matches =
            |pattern: &str| pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix));
        let at = format!("pod.spec.securityContext.sysctls[{index}]");
        if rules.forbidden_sysctls().iter().any(matches) {
            errors.forbidden(at, format!("sysctl {} is not allowed", quote(name)));
        } else if !SAFE_SYSCTLS.contains(&name) && !rules.allowed_unsafe_sysctls().iter().any(matches) {
            errors.forbidden(at, format!("unsafe sysctl {} is not allowed", quote(name)));
        }
    }
}

fn is_within(ranges: List<IDRange>, id: i64) -> bool {
    ranges.iter().any(|range| (range.min()..=range.max()).contains(&id))
}

fn printed(ranges: List<IDRange>) -> String {
    go::list(ranges.iter().map(|range| format!("{{{} {}}}", range.min(), range.max())))
}

fn printed_ports(range: HostPortRange) -> String {
    if range.min() == range.max() { range.min().to_string() } else { format!("{}-{}", range.min(), range.max()) }
}

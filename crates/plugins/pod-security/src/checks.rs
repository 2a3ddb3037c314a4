//! The table of checks, and the words that their messages share.

mod allow_privilege_escalation;
mod app_armor;
mod capabilities_baseline;
mod capabilities_restricted;
mod host_namespaces;
mod host_path_volumes;
mod host_ports;
mod host_probes;
mod host_process;
mod privileged;
mod proc_mount;
mod run_as_non_root;
mod run_as_user;
mod se_linux;
mod seccomp_baseline;
mod seccomp_restricted;
mod sysctls;
mod volume_types;

use crate::policy::{Level, Standard, Version};
use kadmit_api::{
    Features, Gate, go, pod,
    view::Map,
    views::core_v1::{Container, PodSecurityContext, PodSpec, PodTemplateSpec, SecurityContext},
};
use std::{collections::BTreeSet, fmt::Display};

/// One rule of a standard.
struct Check {
    level: Level,
    /// The first policy version that has it.
    since: i64,
    /// The first policy version in which a restricted check says the same and more, so that this one is left out.
    overridden_since: Option<i64>,
    run: fn(&Subject) -> Option<Violation>,
}

const fn baseline(since: i64, run: fn(&Subject) -> Option<Violation>) -> Check {
    Check { level: Level::Baseline, since, overridden_since: None, run }
}

const fn restricted(since: i64, run: fn(&Subject) -> Option<Violation>) -> Check {
    Check { level: Level::Restricted, ..baseline(since, run) }
}

/// In the order in which violations are reported.
const CHECKS: &[Check] = &[
    baseline(0, app_armor::check),
    Check { overridden_since: Some(22), ..baseline(0, capabilities_baseline::check) },
    baseline(0, host_namespaces::check),
    Check { overridden_since: Some(0), ..baseline(0, host_path_volumes::check) },
    baseline(0, host_ports::check),
    baseline(34, host_probes::check),
    baseline(0, privileged::check),
    baseline(0, proc_mount::check),
    baseline(0, se_linux::check),
    Check { overridden_since: Some(19), ..baseline(0, seccomp_baseline::check) },
    baseline(0, sysctls::check),
    baseline(0, host_process::check),
    restricted(8, allow_privilege_escalation::check),
    restricted(22, capabilities_restricted::check),
    restricted(0, volume_types::check),
    restricted(0, run_as_non_root::check),
    restricted(23, run_as_user::check),
    restricted(19, seccomp_restricted::check),
];

/// How a pod breaks the standard. A version that is newer than the server gets the server's own rules.
pub fn violations(standard: Standard, pod: PodTemplateSpec, features: &Features) -> Vec<Violation> {
    if standard.is_privileged() {
        return Vec::new();
    }
    let newest = i64::from(features.release().minor());
    let version = if let Version::Minor(minor) = standard.version { minor.min(newest) } else { newest };
    let spec = pod.spec();
    let subject = Subject {
        annotations: pod.metadata().annotations(),
        spec,
        context: spec.security_context(),
        containers: pod::containers(spec).map(|container| (container, container.security_context())).collect(),
        version,
        features,
    };
    let overridden =
        |it: &Check| standard.level > it.level && it.overridden_since.is_some_and(|since| since <= version);
    let checks = CHECKS.iter().filter(|it| it.level <= standard.level && it.since <= version && !overridden(it));
    checks.filter_map(|check| (check.run)(&subject)).collect()
}

/// A broken rule.
pub struct Violation {
    pub reason: &'static str,
    detail: String,
}

impl Violation {
    fn of(reason: &'static str, detail: String) -> Option<Self> {
        Some(Self { reason, detail })
    }

    pub fn in_full(&self) -> String {
        format!("{} ({})", self.reason, self.detail)
    }
}

/// A pod or a template, and the policy version that it is held to.
struct Subject<'a> {
    annotations: Map<'a, &'a str>,
    spec: PodSpec<'a>,
    context: PodSecurityContext<'a>,
    containers: Vec<(Container<'a>, SecurityContext<'a>)>,
    version: i64,
    features: &'a Features,
}

impl<'a> Subject<'a> {
    /// `containers "a", "b"`, for those that offend; none if none does.
    fn containers_where(&self, mut offends: impl FnMut(Container<'a>, SecurityContext<'a>) -> bool) -> Option<String> {
        let offenders = self.containers.iter().filter(|(container, context)| offends(*container, *context));
        named("container", &offenders.map(|(container, _)| container.name()).collect::<Vec<_>>())
    }

    /// `pod and container "a"`, for a field that both may set; none if neither offends.
    fn setters(&self, by_pod: bool, mut offends: impl FnMut(SecurityContext<'a>) -> bool) -> Option<String> {
        match self.containers_where(|_, context| offends(context)) {
            Some(containers) if by_pod => Some(format!("pod and {containers}")),
            containers => containers.or_else(|| by_pod.then(|| "pod".to_owned())),
        }
    }

    /// Since v1.25, Windows pods need not set what only Linux has.
    fn is_excused_as_windows(&self) -> bool {
        self.version >= 25 && self.spec.os().name() == "windows"
    }

    /// Root in a user namespace is not root on the host.
    fn is_excused_by_user_namespace(&self) -> bool {
        self.features.on(Gate::UserNamespacesPodSecurityStandards) && self.spec.host_users() == Some(false)
    }
}

/// The offending values, sorted and without repeats.
#[derive(Default)]
struct Values<'a>(BTreeSet<&'a str>);

impl<'a> Values<'a> {
    /// Keeps the values, and tells whether there were any.
    fn add(&mut self, values: impl IntoIterator<Item = &'a str>) -> bool {
        values.into_iter().map(|value| self.0.insert(value)).count() > 0
    }

    fn quoted(&self) -> String {
        quoted(&self.0)
    }
}

/// `volume "a"` or `volumes "a", "b"`; none without names.
fn named(noun: &str, names: &[&str]) -> Option<String> {
    (!names.is_empty()).then(|| format!("{noun}{} {}", plural(names.len()), quoted(names)))
}

/// Unlike `%q`, this escapes nothing.
fn quoted(items: impl IntoIterator<Item = impl Display>) -> String {
    format!("\"{}\"", go::join(items, "\", \""))
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

/// The verb that goes with the result of [`named`].
fn uses(offenders: &str) -> &'static str {
    if offenders.contains("s \"") { "use" } else { "uses" }
}

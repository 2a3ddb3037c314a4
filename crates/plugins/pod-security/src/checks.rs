//! The checks of the Pod Security Standards, and which of them a level and a policy version have.
//!
//! Upstream: `staging/src/k8s.io/pod-security-admission/policy`.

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

use crate::{
    checked_pod::CheckedPod,
    policy::{Level, Standard, Version},
    violation::Violation,
};
use kadmit_api::{Features, views::core_v1::PodTemplateSpec};

/// One rule of a standard.
struct Check {
    level: Level,
    /// The first policy version that has it.
    since: i64,
    /// The first policy version in which a restricted check says the same and more, so that this one is left out.
    overridden_since: Option<i64>,
    run: fn(&CheckedPod) -> Option<Violation>,
}

const fn baseline(since: i64, run: fn(&CheckedPod) -> Option<Violation>) -> Check {
    Check { level: Level::Baseline, since, overridden_since: None, run }
}

const fn restricted(since: i64, run: fn(&CheckedPod) -> Option<Violation>) -> Check {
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
    Check { overridden_since: Some(35), ..baseline(0, proc_mount::check) },
    baseline(0, se_linux::check),
    Check { overridden_since: Some(19), ..baseline(0, seccomp_baseline::check) },
    baseline(0, sysctls::check),
    baseline(0, host_process::check),
    restricted(8, allow_privilege_escalation::check),
    restricted(22, capabilities_restricted::check),
    restricted(35, proc_mount::check_restricted),
    restricted(0, volume_types::check),
    restricted(0, run_as_non_root::check),
    restricted(23, run_as_user::check),
    restricted(19, seccomp_restricted::check),
];

impl Check {
    fn is_part_of(&self, level: Level, version: i64) -> bool {
        let is_overridden = level > self.level && self.overridden_since.is_some_and(|since| since <= version);
        self.level <= level && self.since <= version && !is_overridden
    }
}

/// How a pod breaks the standard. A policy version that is newer than the server gets the server's own rules.
pub(crate) fn violations(standard: Standard, pod: PodTemplateSpec, features: &Features) -> Vec<Violation> {
    if standard.is_privileged() {
        return Vec::new();
    }
    let newest = i64::from(features.release().minor());
    let version = match standard.version {
        Version::Minor(minor) => minor.min(newest),
        Version::Latest => newest,
    };
    let pod = CheckedPod::new(pod, version, features);
    let checks = CHECKS.iter().filter(|check| check.is_part_of(standard.level, version));
    checks.filter_map(|check| (check.run)(&pod)).collect()
}

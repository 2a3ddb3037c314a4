//! `--feature-gates` and `--min-compatibility-version`.
//!
//! Upstream: `staging/src/k8s.io/component-base/featuregate`.

use super::{Flags, invalid_argument, parse_bool};
use crate::StartupError;
use kadmit_api::{Change, Features, GateError, Release, go};

/// From 1.31 gates are checked once all flags are read, and may name a component.
/// Case: `startup/v1-30-gate-without-value`.
const GATES_CHECKED_LATE: Change = Change::since(Release::V1_31);

impl Flags {
    /// The release's gates after `--feature-gates`, and the names of those that it set.
    pub fn features(&self, release: Release) -> Result<(Features, Vec<String>), StartupError> {
        let mut features = Features::new(release);
        let is_checked_late = features.has(GATES_CHECKED_LATE);
        let error = |why: String| {
            if is_checked_late {
                StartupError::in_flags(why)
            } else {
                invalid_argument("feature-gates", self.last("feature-gates").unwrap_or_default(), why)
            }
        };

        let mut settings = Vec::new();
        for setting in self.list("feature-gates") {
            if setting.is_empty() {
                continue;
            }
            let Some((name, value)) = setting.split_once('=') else {
                return Err(error(format!("missing bool value for {}", setting.trim())));
            };
            let name = name.trim().trim_start_matches("kube:");
            let value = value.trim();
            if is_checked_late && let Some((component, _)) = name.split_once(':') {
                return Err(error(format!("component not registered: {component}")));
            }
            let on = parse_bool(value).map_err(|why| error(format!("invalid value of {name}={value}, err: {why}")))?;
            settings.push((name, on));
        }

        // Single gates override these two, wherever they are written.
        settings.sort_by_key(|(name, _)| !matches!(*name, "AllAlpha" | "AllBeta"));
        for &(name, on) in &settings {
            match features.set(name, on) {
                Ok(()) => {}
                Err(GateError::Unknown) => return Err(error(format!("unrecognized feature gate: {name}"))),
                Err(GateError::Locked(to)) => {
                    return Err(error(format!("cannot set feature gate {name} to {on}, feature is locked to {to}")));
                }
            }
        }
        check_dependencies(&features)?;
        if let Some(minor) = self.min_compatibility(release)? {
            features.set_min_compatibility(minor);
        }
        Ok((features, settings.into_iter().map(|(name, _)| name.to_owned()).collect()))
    }

    /// The minor number, which may be that of this release or of one of the three before.
    fn min_compatibility(&self, release: Release) -> Result<Option<u32>, StartupError> {
        let Some(written) = self.last("min-compatibility-version") else { return Ok(None) };
        let version = written.trim_start_matches("kube=");
        let Some(minor) = version.strip_prefix("1.").and_then(|digits| digits.parse().ok()) else {
            return Err(StartupError::in_flags(format!("could not parse {} as version", go::quote(version))));
        };
        let oldest = release.minor() - 3;
        if !(oldest..=release.minor()).contains(&minor) {
            let why = format!("minCompatibilityVersion version {version} is not between [1.{oldest}, {release}]");
            return Err(StartupError::in_flags(why));
        }
        Ok(Some(minor))
    }
}

fn check_dependencies(features: &Features) -> Result<(), StartupError> {
    let mut complaints = Vec::new();
    for (gate, off) in features.unmet_dependencies() {
        complaints.push(format!("{gate} is enabled, but depends on features that are disabled: {}", go::list(off)));
    }
    if complaints.is_empty() { Ok(()) } else { Err(StartupError::in_flags(go::aggregate(complaints))) }
}

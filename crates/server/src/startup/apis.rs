//! Which built-in resources are served, after `--runtime-config` and the gates.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/server/resourceconfig`.

use crate::{Catalog, Served};
use kadmit_admission::{
    StartupError,
    flags::{Flags, parse_bool},
};
use kadmit_api::{BuiltIn, Change, Features, Gate, Kind, Release, Resource, go};
use std::collections::{BTreeMap, BTreeSet};

/// The complaints name the flag, and a group's version. Case: `startup/v1-36-runtime-config-unknown-group`.
const NAMES_VERSIONS: Change = Change::since(Release::V1_36);

/// Resources that need a gate as well as their version.
const GATED: &[(&str, &str, Gate)] = &[
    ("clustertrustbundles", "", Gate::ClusterTrustBundle),
    ("podcertificaterequests", "", Gate::PodCertificateRequest),
    ("devicetaintrules", "", Gate::DRADeviceTaints),
    ("resourcepoolstatusrequests", "", Gate::DRAResourcePoolStatus),
    ("storageversionmigrations", "", Gate::StorageVersionMigrator),
    ("workloads", "", Gate::GenericWorkload),
    ("podgroups", "", Gate::GenericWorkload),
    ("compositepodgroups", "", Gate::CompositePodGroup),
    ("pods", "resize", Gate::InPlacePodVerticalScaling),
    ("pods", "ephemeralcontainers", Gate::EphemeralContainers),
];

pub(super) fn served(flags: &Flags, features: &Features) -> Result<Catalog, StartupError> {
    let overrides = overrides(flags).map_err(StartupError::in_flags)?;
    let mut catalog = Catalog::default();
    for row in BuiltIn::of(features.release()) {
        let resource = &row.resource;
        let gate = gate_of(resource);
        if gate.is_some_and(|gate| !features.on(gate)) {
            continue;
        }
        // In the core group the gate alone decides.
        let by_default = row.by_default || gate.is_some() && resource.group.is_empty();
        if override_of(resource, &overrides).unwrap_or(by_default) {
            catalog.add(Served::new(*resource, None));
        }
    }
    Ok(catalog)
}

fn gate_of(resource: &Resource) -> Option<Gate> {
    for &(name, subresource, gate) in GATED {
        if name == resource.name && (subresource.is_empty() || subresource == resource.subresource) {
            return Some(gate);
        }
    }
    None
}

/// What the most specific key of `--runtime-config` says about a resource.
fn override_of(resource: &Resource, overrides: &BTreeMap<&str, bool>) -> Option<bool> {
    if overrides.is_empty() {
        return None;
    }
    let maturity = ["alpha", "beta"].into_iter().find(|word| resource.version.contains(word)).unwrap_or("ga");
    let version = resource.api_version();
    let keys = [format!("{version}/{}", resource.name), version, format!("api/{maturity}"), "api/all".to_owned()];
    keys.iter().find_map(|key| overrides.get(key.as_str()).copied())
}

/// The complaints about the keys of `--runtime-config`, which come with those about other flags.
pub(super) fn mistakes(flags: &Flags, release: Release) -> Vec<String> {
    let keys: Vec<&str> = settings(flags).map(|(key, _)| key).collect();
    if matches!(settings(flags).collect::<Vec<_>>()[..], [("api/all", "false")]) {
        let what = if NAMES_VERSIONS.is_in(release) { "runtime-config" } else { "key" };
        return vec![format!("invalid {what} with only api/all=false")];
    }
    if let Some(key) = keys.iter().find(|key| !key.contains('/') && **key != "v1") {
        return vec![format!("runtime-config invalid key {key}")];
    }
    let is_known = |group: &str| {
        matches!(group, "" | "api" | "v1" | "extensions" | "imagepolicy.k8s.io" | "admission.k8s.io")
            || BuiltIn::of(release).any(|row| row.resource.group == group)
    };
    let mut unknown = BTreeSet::new();
    for key in keys {
        let (group, _) = Kind::split(key);
        if !is_known(group) {
            unknown.insert(if NAMES_VERSIONS.is_in(release) { key } else { group });
        }
    }
    if unknown.is_empty() {
        return Vec::new();
    }
    vec![format!("unknown api groups {}", go::join(&unknown, ","))]
}

fn overrides(flags: &Flags) -> Result<BTreeMap<&str, bool>, String> {
    let mut overrides = BTreeMap::new();
    for (key, value) in settings(flags) {
        if let Some(resource) = key.splitn(3, '/').nth(2)
            && resource.contains(char::is_uppercase)
        {
            let rule = "group/version/resource and resource is always lowercase plural";
            return Err(format!("invalid key {key}: {rule}, not {}", go::quote(resource)));
        }
        let on = if value.is_empty() { Ok(true) } else { parse_bool(value) };
        overrides.insert(key, on.map_err(|why| format!("invalid value of {key}: {value}, err: {why}"))?);
    }
    Ok(overrides)
}

/// Each key and value, with one spelling for the core group.
fn settings(flags: &Flags) -> impl Iterator<Item = (&str, &str)> {
    flags.list("runtime-config").into_iter().filter(|setting| !setting.is_empty()).map(|setting| {
        let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
        let key = key.trim().trim_start_matches('/');
        (if matches!(key, "api/v1" | "api/legacy") { "v1" } else { key }, value.trim())
    })
}

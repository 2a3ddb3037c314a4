//! Which built-in resources are served, after `--runtime-config` and the gates.

use crate::{Catalog, Served};
use kadmit_admission::flags::{Flags, StartupError, parse_bool};
use kadmit_api::{BuiltIn, Features, Gate, Kind, go};
use std::collections::{BTreeMap, BTreeSet};

/// Resources that need a gate as well as their version.
const GATED: &[(&str, &str, Gate)] = &[
    ("clustertrustbundles", "", Gate::ClusterTrustBundle),
    ("podcertificaterequests", "", Gate::PodCertificateRequest),
    ("pods", "resize", Gate::InPlacePodVerticalScaling),
    ("pods", "ephemeralcontainers", Gate::EphemeralContainers),
];

pub(super) fn served(flags: &Flags, features: &Features) -> Result<Catalog, StartupError> {
    let overrides = overrides(flags, features)?;
    let mut catalog = Catalog::default();
    for row in BuiltIn::of(features.release()) {
        let resource = &row.resource;
        let gate = GATED
            .iter()
            .find(|(name, sub, _)| *name == resource.name && (sub.is_empty() || *sub == resource.subresource));
        let by_default = row.by_default || gate.is_some() && resource.group.is_empty();
        let setting = || {
            let maturity = ["alpha", "beta"].into_iter().find(|word| resource.version.contains(word)).unwrap_or("ga");
            let version = resource.api_version();
            let keys =
                [format!("{version}/{}", resource.name), version, format!("api/{maturity}"), "api/all".to_owned()];
            keys.iter().find_map(|key| overrides.get(key.as_str()).copied())
        };
        let wanted = if overrides.is_empty() { by_default } else { setting().unwrap_or(by_default) };
        if wanted && gate.is_none_or(|(_, _, gate)| features.on(*gate)) {
            catalog.add(Served::new(*resource, None));
        }
    }
    Ok(catalog)
}

fn overrides<'a>(flags: &'a Flags, features: &Features) -> Result<BTreeMap<&'a str, bool>, StartupError> {
    let (mut overrides, mut unknown) = (BTreeMap::new(), BTreeSet::new());
    for setting in flags.list("runtime-config").into_iter().filter(|setting| !setting.is_empty()) {
        let (key, value) =
            setting.split_once('=').map_or((setting.trim(), ""), |(key, value)| (key.trim(), value.trim()));
        let on = if value.is_empty() { Ok(true) } else { parse_bool(value) };
        let on = on.map_err(|why| format!("invalid value of {key}: {value}, err: {why}"))?;
        let key = if matches!(key, "api/v1" | "api/legacy") { "v1" } else { key.trim_start_matches('/') };
        let (group, _) = Kind::split(key);
        if !matches!(group, "" | "api" | "v1" | "extensions" | "imagepolicy.k8s.io" | "admission.k8s.io")
            && !BuiltIn::of(features.release()).any(|row| row.resource.group == group)
        {
            unknown.insert(group);
        }
        overrides.insert(key, on);
    }
    if !unknown.is_empty() {
        return Err(format!("unknown api groups {}", go::join(unknown, ",")).into());
    }
    if overrides.len() == 1 && overrides.get("api/all") == Some(&false) {
        return Err("invalid key with only api/all=false".to_owned().into());
    }
    Ok(overrides)
}

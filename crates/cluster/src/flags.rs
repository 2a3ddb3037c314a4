//! Finds kube-apiserver's flags. A managed cluster does not show them, so there they are inferred from what it serves
//! and from its metrics.

use crate::{
    api::Api,
    discovery::Discovery,
    listing::{Listing, list},
};
use kadmit_admission::flags::Flags;
use kadmit_api::{BuiltIn, Features, Release, View, go, view::metadata, views::core_v1::Pod};
use kadmit_scenario::Description;
use serde::Deserialize;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

const STATIC_PODS: &str = "/api/v1/namespaces/kube-system/pods?labelSelector=component%3Dkube-apiserver";
const FLAGZ: &str = "application/json;v=v1beta1;g=config.k8s.io;as=Flagz";
const CONFIG_FILE: &str = "admission-control-config-file";
const PLUGIN_METRIC: &str = "apiserver_admission_controller_admission_duration_seconds_count{";
const GATE_METRIC: &str = "kubernetes_feature_enabled{";

/// A flag's name without dashes, and its value.
type Flag = (String, String);

#[derive(Deserialize)]
struct Flagz {
    flags: BTreeMap<String, String>,
}

/// Fills in what a description says of the flags.
pub(crate) fn describe(
    api: &Api,
    discovery: &Discovery,
    listings: &BTreeMap<String, Listing>,
    description: &mut Description,
) {
    let release = description.release().unwrap_or_else(|nearest| nearest);
    let (source, flags) = if let Some(flags) = of_static_pod(api, release) {
        ("static pod", flags)
    } else if let Some(flags) = of_flagz(api) {
        ("flagz", flags)
    } else {
        let mut flags = of_discovery(discovery, listings, release);
        flags.extend(discovery.emulated_version.clone().map(|version| ("emulated-version".to_owned(), version)));
        match api.get_as("/metrics", "text/plain") {
            Ok(metrics) => {
                flags.extend(of_metrics(&String::from_utf8_lossy(&metrics), release));
                ("metrics", flags)
            }
            Err(_) => ("discovery", flags),
        }
    };
    description.flags_from = source.to_owned();
    for (name, value) in flags {
        if name == CONFIG_FILE {
            description.admission_config_file = Some(value);
        } else if Flags::bears_on_answers(&name) {
            description.flags.push(format!("--{name}={value}"));
        }
    }
}

/// kubeadm, and most others that run the control plane on nodes, show it as a pod.
fn of_static_pod(api: &Api, release: Release) -> Option<Vec<Flag>> {
    let pod: Value = serde_json::from_str(list(api, STATIC_PODS).ok()?.first()?.get()).ok()?;
    for container in Pod::of(&pod).spec().containers() {
        let words: Vec<&str> = container.command().iter().chain(container.args().iter()).collect();
        if let Some(binary) = words.iter().position(|word| word.rsplit('/').next() == Some("kube-apiserver")) {
            let arguments = Flags::parse(&words[binary + 1..], release).ok()?.arguments();
            let flags = arguments.iter().filter_map(|argument| argument.trim_start_matches('-').split_once('='));
            return Some(flags.map(|(name, value)| (name.to_owned(), value.to_owned())).collect());
        }
    }
    None
}

/// It lists every flag, set or not, as Go prints the value: a list in brackets, and a gate after its component's colon.
fn of_flagz(api: &Api) -> Option<Vec<Flag>> {
    let flagz: Flagz = serde_json::from_slice(&api.get_as("/flagz", FLAGZ).ok()?).ok()?;
    let mut flags = Vec::new();
    for (name, printed) in flagz.flags {
        let mut value = printed.trim_start_matches('[').trim_end_matches(']').to_owned();
        if name == "feature-gates" {
            value = go::join(value.split(',').map(|gate| gate.trim_start_matches(':')), ",");
        }
        let is_unset = value.is_empty() || value == "0s" || value == "false" && name.contains("emulation");
        if !is_unset {
            flags.push((name, value));
        }
    }
    Some(flags)
}

/// Only a server with the RBAC authorizer creates the role `cluster-admin`, or forbids anything.
fn of_discovery(discovery: &Discovery, listings: &BTreeMap<String, Listing>, release: Release) -> Vec<Flag> {
    let mut flags = Vec::new();
    let has_rbac = listings.get("clusterroles.rbac.authorization.k8s.io").is_some_and(|roles| {
        roles.is_forbidden || roles.objects().any(|role| metadata(&role).name() == "cluster-admin")
    });
    if has_rbac {
        flags.push(("authorization-mode".to_owned(), "Node,RBAC".to_owned()));
    }
    let mut settings = Vec::new();
    for row in BuiltIn::of(release).filter(|row| row.resource.subresource.is_empty()) {
        let key = format!("{}/{}", row.resource.api_version(), row.resource.name);
        let is_served = discovery.served.contains(&key);
        if is_served != row.by_default && !row.resource.group.is_empty() {
            settings.push(format!("{key}={is_served}"));
        }
    }
    if !settings.is_empty() {
        flags.push(("runtime-config".to_owned(), settings.join(",")));
    }
    flags
}

fn of_metrics(metrics: &str, release: Release) -> Vec<Flag> {
    let mut plugins = BTreeSet::new();
    let mut operations = BTreeSet::new();
    let mut gates = Vec::new();
    let defaults = Features::new(release);
    for line in metrics.lines() {
        if line.starts_with(PLUGIN_METRIC) {
            plugins.extend(label(line, "name"));
            operations.extend(label(line, "operation"));
        } else if line.starts_with(GATE_METRIC)
            && let Some(gate) = label(line, "name")
        {
            let is_on = line.ends_with(" 1");
            let is_settable = !gate.starts_with("All") && defaults.clone().set(gate, is_on).is_ok();
            if is_settable && defaults.by_name(gate) == Some(!is_on) {
                gates.push(format!("{gate}={is_on}"));
            }
        }
    }
    // A plugin is counted once it has seen an operation that it handles, whatever the resource.
    let has_seen_all = operations.contains("CREATE") && operations.contains("UPDATE");
    let mut enabled = Vec::new();
    let mut disabled = Vec::new();
    for (registration, is_on_by_default) in kadmit_server::registrations(release) {
        match (is_on_by_default, plugins.contains(registration.name)) {
            (false, true) => enabled.push(registration.name.to_owned()),
            (true, false) if has_seen_all => disabled.push(registration.name.to_owned()),
            _ => {}
        }
    }
    let mut flags = Vec::new();
    for (name, values) in
        [("enable-admission-plugins", enabled), ("disable-admission-plugins", disabled), ("feature-gates", gates)]
    {
        if !values.is_empty() {
            flags.push((name.to_owned(), values.join(",")));
        }
    }
    flags
}

fn label<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = line.split_once(&format!("{name}=\""))?;
    rest.split('"').next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn metrics_show_the_plugins_and_gates_that_differ_from_the_defaults() {
        let mut metrics = String::new();
        let defaults = kadmit_server::registrations(Release::V1_34).filter(|(it, on)| *on && it.name != "PodSecurity");
        for name in defaults.map(|(registration, _)| registration.name).chain(["AlwaysPullImages"]) {
            metrics += &format!("{PLUGIN_METRIC}name=\"{name}\",operation=\"CREATE\"}} 3\n");
        }
        metrics += &format!("{GATE_METRIC}name=\"MutatingAdmissionPolicy\",stage=\"BETA\"}} 1\n");
        metrics += &format!("{GATE_METRIC}name=\"PodLevelResources\",stage=\"BETA\"}} 1\n");
        let written = |metrics: &str| -> Vec<String> {
            of_metrics(metrics, Release::V1_34).iter().map(|(name, value)| format!("{name}={value}")).collect()
        };
        let enabled = "enable-admission-plugins=AlwaysPullImages";
        let gates = "feature-gates=MutatingAdmissionPolicy=true";
        assert_eq!(written(&metrics), [enabled, gates]);

        metrics += &format!("{PLUGIN_METRIC}name=\"Priority\",operation=\"UPDATE\"}} 3\n");
        assert_eq!(written(&metrics), [enabled, "disable-admission-plugins=PodSecurity", gates]);
    }
}

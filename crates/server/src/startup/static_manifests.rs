//! Checks the manifests in each plugin's `staticManifestsDir`, and gives them their defaults.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/manifest`, `pkg/admission/plugin/policy/manifest`.

use super::{Config, chain};
use crate::{Served, Server, cluster::ForRegistry, server::StaticObjects};
use kadmit_admission::{Cluster, InitError, STATIC_SUFFIX, StartupError};
use kadmit_api::{
    Change, Gate, Release, User, View,
    decode::Empties,
    field::Errors,
    go::{self, quote},
    view::{metadata, read},
    views::admissionregistration_v1::{
        ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding, ValidatingWebhookConfiguration,
    },
};
use kadmit_registry::Context;
use serde_json::Value;
use std::sync::Arc;

/// `staticManifestsDir` is read, if only to be refused while its gate is off. Case: `startup/v1-36-static-gate-off`.
const FOLDERS_ARE_READ: Change = Change::since(Release::V1_36);

/// Each plugin that takes static manifests, with the kinds that it takes.
const PLUGINS: [(&str, &[&str]); 4] = [
    ("MutatingAdmissionPolicy", &["MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding"]),
    ("MutatingAdmissionWebhook", &["MutatingWebhookConfiguration"]),
    ("ValidatingAdmissionPolicy", &["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"]),
    ("ValidatingAdmissionWebhook", &["ValidatingWebhookConfiguration"]),
];

/// One object in a `staticManifestsDir`.
#[derive(Clone, Debug)]
pub struct StaticManifest {
    /// The path of its file.
    pub file: String,
    /// The object, as it was written.
    pub object: Value,
}

pub(super) fn load(server: &Server, config: &Config) -> Result<StaticObjects, StartupError> {
    let mut objects = StaticObjects::new();
    for (plugin, kinds) in PLUGINS {
        let is_on = server.chain.links().iter().any(|link| link.name == plugin && link.enablement.is_on());
        let folder = chain::written_configuration(config, plugin).map_or("", |it| read(it, "staticManifestsDir"));
        if !is_on || folder.is_empty() || !server.features().has(FOLDERS_ARE_READ) {
            continue;
        }

        let failure = |error| chain::plugin_failure(plugin, error, server.features());
        let manifests = manifests_in(folder, server, config)
            .map_err(|why| failure(InitError::Construct(format!("staticManifestsDir: {why}"))))?;
        if let Err(why) = load_folder(manifests, kinds, server, &mut objects) {
            let what = if plugin.ends_with("Policy") { "policy" } else { "webhook" };
            let why = format!("failed to load static {what} manifests from {}: {why}", quote(folder));
            return Err(failure(InitError::Validate(why)));
        }
    }
    for of_resource in objects.values_mut() {
        of_resource.sort_by(|left, right| metadata(left).name().cmp(metadata(right).name()));
    }
    Ok(objects)
}

fn manifests_in<'a>(folder: &str, server: &Server, config: &'a Config) -> Result<&'a [StaticManifest], String> {
    let gate = Gate::ManifestBasedAdmissionControlConfig;
    if !server.features().on(gate) {
        return Err(format!("Forbidden: staticManifestsDir requires the {gate:?} feature gate to be enabled"));
    }
    let invalid = format!("Invalid value: {}", quote(folder));
    if !folder.starts_with('/') {
        return Err(format!("{invalid}: must be an absolute file path"));
    }
    match config.static_manifests.get(folder) {
        Some(manifests) => Ok(manifests),
        None => Err(format!("{invalid}: unable to read: stat {folder}: no such file or directory")),
    }
}

fn load_folder(
    manifests: &[StaticManifest],
    kinds: &[&str],
    server: &Server,
    objects: &mut StaticObjects,
) -> Result<(), String> {
    for (index, manifest) in manifests.iter().enumerate() {
        let in_file = |why: String| format!("error loading {}: {why}", manifest.file);
        let (resource, object) = decoded(&manifest.object, kinds, server).map_err(in_file)?;
        check_name(manifest, &manifests[..index]).map_err(in_file)?;
        check_stands_alone(manifest).map_err(in_file)?;
        objects.entry(resource).or_default().push(Arc::new(object));
    }

    for manifest in manifests {
        let binding = ValidatingAdmissionPolicyBinding::of(&manifest.object);
        let policy = binding.spec().policy_name();
        if !policy.is_empty() && find(manifests, kinds[0], policy).is_none() {
            let name = quote(binding.metadata().name());
            return Err(format!(
                "binding {name} references policy {} which does not exist in the manifest directory",
                quote(policy)
            ));
        }
    }
    Ok(())
}

fn find<'a>(manifests: &'a [StaticManifest], kind: &str, name: &str) -> Option<&'a StaticManifest> {
    manifests.iter().find(|it| read::<&str>(&it.object, "kind") == kind && metadata(&it.object).name() == name)
}

/// The valid object with its defaults, and its resource.
fn decoded(written: &Value, kinds: &[&str], server: &Server) -> Result<(&'static str, Value), String> {
    let version: &str = read(written, "apiVersion");
    let kind: &str = read(written, "kind");
    let catalog = server.catalog();
    let served = match catalog.kind(version, kind) {
        Some(served) if version == "admissionregistration.k8s.io/v1" => served,
        _ => return Err(format!("no kind {} is registered for version {}", quote(kind), quote(version))),
    };

    let mut object = written.clone();
    let mut findings = server.decode(&served.resource, &mut object)?;
    if !findings.unknown.is_empty() {
        let fields = findings.unknown.iter().map(|field| format!("unknown field {}", quote(&field.to_string())));
        return Err(format!("strict decoding error: {}", go::join(fields, ", ")));
    }
    if !kinds.contains(&kind) {
        return Err(format!("unsupported resource type *v1.{kind}"));
    }

    server.fill_defaults(&served.resource, &mut object, &mut findings.empties);
    let errors = errors_in(&object, served, &findings.empties, server);
    if !errors.is_empty() {
        let errors =
            go::aggregate(errors.0.iter().map(|error| format!("{}: {}", error.field, error.body(server.features()))));
        return Err(format!("{kind} {}: {errors}", quote(metadata(&object).name())));
    }
    Ok((served.resource.qualified, object))
}

/// What the API would find wrong with the object, apart from its reserved name.
fn errors_in(object: &Value, served: &Served, empties: &Empties, server: &Server) -> Errors {
    let context = Context {
        features: server.features(),
        resource: &served.resource,
        verb: "create",
        user: &User::admin(),
        now: server.now(),
        dry_run: true,
        settings: &server.fixed.settings,
        objects: &ForRegistry(server),
        note: &drop,
        warn: &drop,
        empties,
    };
    let mut errors = kadmit_registry::errors_of(served.strategy(), object, None, &context);
    errors.0.retain(|error| !error.detail.contains("reserved for static"));
    errors
}

fn check_name(manifest: &StaticManifest, earlier: &[StaticManifest]) -> Result<(), String> {
    let name = metadata(&manifest.object).name();
    let file = quote(&manifest.file);
    if !name.ends_with(STATIC_SUFFIX) {
        return Err(format!("{} in file {file} must have a name ending with \"{STATIC_SUFFIX}\"", quote(name)));
    }
    if let Some(first) = find(earlier, read(&manifest.object, "kind"), name) {
        return Err(format!(
            "duplicate name {} found in file {file} (previously seen in {})",
            quote(name),
            quote(&first.file)
        ));
    }
    Ok(())
}

/// A static manifest may not depend on a stored object.
fn check_stands_alone(manifest: &StaticManifest) -> Result<(), String> {
    const UNSUPPORTED: &str = "is not supported for static manifests";
    let object = &manifest.object;
    let name = quote(metadata(object).name());
    if ValidatingAdmissionPolicy::of(object).spec().param_kind().present().is_some() {
        return Err(format!("{} {name}: spec.paramKind {UNSUPPORTED}", read::<&str>(object, "kind")));
    }

    let binding = ValidatingAdmissionPolicyBinding::of(object).spec();
    if !binding.policy_name().is_empty() && !binding.policy_name().ends_with(STATIC_SUFFIX) {
        let policy = quote(binding.policy_name());
        return Err(format!("binding {name}: spec.policyName {policy} must end with \"{STATIC_SUFFIX}\""));
    }
    if binding.param_ref().present().is_some() {
        return Err(format!("binding {name}: spec.paramRef {UNSUPPORTED}"));
    }

    for webhook in ValidatingWebhookConfiguration::of(object).webhooks() {
        if webhook.client_config().service().present().is_some() {
            let whose = format!("webhook {} in {name} (file {})", quote(webhook.name()), quote(&manifest.file));
            return Err(format!("{whose}: clientConfig.service {UNSUPPORTED}; use clientConfig.url instead"));
        }
    }
    Ok(())
}

//! Starts the plugins that the flags ask for, each with its configuration.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugins.go`, `config.go`.

use super::Config;
use crate::{plugins::PLUGINS, retired};
use kadmit_admission::{
    Chain, InitError, Link, Registration, Setup, StartupCause, StartupError,
    flags::{Enablement, Selection},
};
use kadmit_api::{
    Change, Features, Kind, Release, View, go, go_json,
    view::{List, Map, read},
};
use serde_json::Value;

/// After 1.24 start-up errors say "apply admission", and not "initialize admission".
/// Case: `startup/v1-24-event-rate-limit-needs-limits`.
const APPLIES_ADMISSION: Change = Change::since(Release::V1_29);

/// From 1.32 an unknown key in the admission configuration is an error. Case: `startup/v1-31-config-unknown-field`.
const CONFIGURATION_IS_STRICT: Change = Change::since(Release::V1_32);

/// Upstream asks that new plugins go just above these, which are the last.
const FIRST_DISPATCHERS: [&str; 2] = ["MutatingAdmissionPolicy", "MutatingAdmissionWebhook"];

/// A release's plugins in their order, each with whether it is on by default.
pub fn registrations(release: Release) -> impl Iterator<Item = (&'static Registration, bool)> {
    let rows = PLUGINS.iter().filter(move |row| row.releases.contains(release));
    rows.map(move |row| (&row.registration, row.on_by_default))
}

/// The mistakes in the flags that name plugins, and hints about them.
pub(super) fn mistakes(config: &Config) -> (Vec<String>, Vec<String>) {
    let names: Vec<&str> = registrations(config.release).map(|(registration, _)| registration.name).collect();
    Selection::mistakes(&config.flags, &names, |name| retired::plugin(name, config.release))
}

pub(super) fn start(config: &Config, features: &Features, notes: &mut Vec<String>) -> Result<Chain, StartupError> {
    let selection = Selection::new(&config.flags);

    let configured = entries(config.admission_config.as_ref(), features).map_err(|why| {
        failure(StartupCause::AdmissionConfiguration, format!("failed to read plugin config: {why}"), features)
    })?;
    let flags = config.flags.to_map();

    let mut links = Vec::new();
    for (registration, on_by_default) in registrations(config.release) {
        let name = registration.name;
        let enablement = selection.enablement(registration.name, on_by_default);
        if !enablement.is_on() && !on_by_default {
            links.push(Link { name: name.to_owned(), enablement, plugin: None });
            continue;
        }
        // A default plugin that a flag turns off is started too, so that traces can show it as skipped.
        let configuration = if enablement.is_on() { configuration_of(name, configured) } else { None };
        let plugin = (registration.start)(&Setup { features, configuration, flags: &flags })
            .map_err(|error| plugin_failure(name, error, features))?;
        links.push(Link { name: name.to_owned(), enablement, plugin: Some(plugin) });
    }
    for name in configured.iter().map(|entry| read::<&str>(entry, "name")) {
        if !links.iter().any(|link| link.name == name && link.enablement.is_on()) {
            notes.push(format!("the admission configuration of {} is not read: no such plugin is on", go::quote(name)));
        }
    }

    for plugin in &config.plugins {
        if links.iter().any(|link| link.name == plugin.name()) {
            let message = format!("the admission plugin {} was registered twice", go::quote(plugin.name()));
            return Err(StartupError::new(StartupCause::Plugin(plugin.name().to_owned()), message));
        }
        let place =
            links.iter().position(|link| FIRST_DISPATCHERS.contains(&link.name.as_str())).unwrap_or(links.len());
        links.insert(
            place,
            Link { name: plugin.name().to_owned(), enablement: Enablement::Added, plugin: Some(plugin.clone()) },
        );
    }
    Chain::new(links).reordered(&config.constraints, notes)
}

pub(super) fn plugin_failure(name: &str, error: InitError, features: &Features) -> StartupError {
    let why = match error {
        InitError::Construct(why) => format!("couldn't init admission plugin \"{name}\": {why}"),
        InitError::Validate(why) => format!("failed to initialize admission plugin \"{name}\": {why}"),
    };
    failure(StartupCause::Plugin(name.to_owned()), why, features)
}

fn failure(cause: StartupCause, why: String, features: &Features) -> StartupError {
    let verb = if features.has(APPLIES_ADMISSION) { "apply" } else { "initialize" };
    StartupError::new(cause, format!("failed to {verb} admission: {why}"))
}

/// A plugin's entry in the `AdmissionConfiguration`.
pub(super) fn written_configuration<'a>(config: &'a Config, plugin: &str) -> Option<&'a Value> {
    configuration_of(plugin, read::<List<&Value>>(config.admission_config.as_ref()?, "plugins").items())
}

fn configuration_of<'a>(plugin: &str, entries: &'a [Value]) -> Option<&'a Value> {
    let entry = entries.iter().find(|entry| read::<&str>(entry, "name") == plugin)?;
    read(entry, "configuration")
}

/// The `plugins` of an `AdmissionConfiguration`.
fn entries<'a>(config: Option<&'a Value>, features: &Features) -> Result<&'a [Value], String> {
    let Some(config) = config else { return Ok(&[]) };
    let version = read::<&str>(config, "apiVersion");
    let kind = read::<&str>(config, "kind");
    if kind.is_empty() {
        return Err(format!("Object 'Kind' is missing in '{config}'"));
    }
    if version.is_empty() {
        return Err(format!("Object 'apiVersion' is missing in '{config}'"));
    }
    let is_known_version = matches!(version, "apiserver.config.k8s.io/v1" | "apiserver.k8s.io/v1alpha1");
    if kind != "AdmissionConfiguration" || !is_known_version {
        return Err(format!("no kind {} is registered for version {}", go::quote(kind), go::quote(version)));
    }

    let written = read::<List<&Value>>(config, "plugins");
    let plugins = written.items();
    let (_, go_package) = Kind::split(version);
    let entry = format!("{go_package}.AdmissionPluginConfiguration");
    let mismatch =
        |found, wanted: &str| go_json::mismatch(found, "struct field AdmissionConfiguration.plugins", wanted);
    if !written.json().is_array() && !written.json().is_null() {
        return Err(mismatch(written.json(), &format!("[]{entry}")));
    }
    if let Some(other) = plugins.iter().find(|it| !it.is_object() && !it.is_null()) {
        return Err(mismatch(other, &entry));
    }
    let mut unknown = unknown_fields(config, "", &["apiVersion", "kind", "plugins"]);
    for (index, plugin) in plugins.iter().enumerate() {
        unknown.extend(unknown_fields(plugin, &format!("plugins[{index}]."), &["name", "path", "configuration"]));
    }
    if !unknown.is_empty() && features.has(CONFIGURATION_IS_STRICT) {
        return Err(format!("strict decoding error: {}", unknown.join(", ")));
    }
    Ok(plugins)
}

fn unknown_fields(object: &Value, prefix: &str, known: &[&str]) -> Vec<String> {
    let keys = Map::<&Value>::of(object).keys().filter(|key| !known.contains(key));
    keys.map(|key| format!("unknown field {}", go::quote(&format!("{prefix}{key}")))).collect()
}

//! The `PodSecurityConfiguration`: defaults for unlabelled namespaces, and exemptions.
//!
//! Upstream: `staging/src/k8s.io/pod-security-admission/admission/api`.

use crate::policy::{AUDIT, ENFORCE, Mode, Policy, Standard, WARN};
use kadmit_admission::{InitError, Setup};
use kadmit_api::{
    Change, Kind, Release, View,
    field::Errors,
    go, go_json, names,
    view::{List, Map, read},
    views::core_v1::PodSpec,
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;
use std::{collections::BTreeMap, str::FromStr};

/// 1.24 knows only the alpha and beta versions of the configuration.
/// Case: `versions/v1-24-podsecurity-config-v1-is-unknown`.
const CONFIGURATION_V1: Change = Change::since(Release::V1_29);
const KIND: &str = "PodSecurityConfiguration";
const V1ALPHA1: &str = "pod-security.admission.config.k8s.io/v1alpha1";
const V1BETA1: &str = "pod-security.admission.config.k8s.io/v1beta1";
const V1: &str = "pod-security.admission.config.k8s.io/v1";

/// A part of the configuration, as Go's decoder knows it.
struct Section {
    name: &'static str,
    go_struct: &'static str,
    fields: &'static [&'static str],
    /// Whether each field is a list of strings, and not one string.
    holds_lists: bool,
}

const SECTIONS: [Section; 2] = [
    Section {
        name: "defaults",
        go_struct: "PodSecurityDefaults",
        fields: &["enforce", "enforce-version", "audit", "audit-version", "warn", "warn-version"],
        holds_lists: false,
    },
    Section {
        name: "exemptions",
        go_struct: "PodSecurityExemptions",
        fields: &["usernames", "namespaces", "runtimeClasses"],
        holds_lists: true,
    },
];
#[derive(Default)]
pub struct Configuration {
    pub defaults: Policy,
    pub exemptions: Exemptions,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Exemptions {
    pub usernames: Vec<String>,
    pub namespaces: Vec<String>,
    runtime_classes: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    defaults: BTreeMap<String, String>,
    exemptions: Exemptions,
}

impl Configuration {
    pub fn read(setup: &Setup) -> Result<Self, InitError> {
        let Some(configuration) = setup.configuration else { return Ok(Self::default()) };
        let versions: &[&str] =
            if setup.features.has(CONFIGURATION_V1) { &[V1ALPHA1, V1BETA1, V1] } else { &[V1ALPHA1, V1BETA1] };
        setup.configured::<IgnoredAny>(KIND, versions)?;
        check_types(configuration).map_err(InitError::Construct)?;
        check_field_names(configuration).map_err(InitError::Construct)?;
        let written: Written = setup.configured_without_kind()?.unwrap_or_default();
        let defaults = defaults(&written.defaults)
            .map_err(|why| InitError::Validate(format!("PodSecurity configuration error: {why}")))?;
        let errors = written.exemptions.errors();
        if !errors.is_empty() {
            return Err(InitError::Validate(format!("PodSecurity invalid: {}", errors.message(setup.features))));
        }
        Ok(Self { defaults, exemptions: written.exemptions })
    }
}

/// Fails as Go does on the first known field that is of another type, such as an exemption without its list.
fn check_types(configuration: &Value) -> Result<(), String> {
    let (_, version) = Kind::split(read(configuration, "apiVersion"));
    for Section { name, go_struct, fields, holds_lists } in SECTIONS {
        let section = &configuration[name];
        check_type(section, Value::is_object, &format!("{KIND}.{name}"), &format!("{version}.{go_struct}"))?;
        for key in fields {
            let field = format!("{go_struct}.{name}.{key}");
            if !holds_lists {
                check_type(&section[key], Value::is_string, &field, "string")?;
                continue;
            }
            check_type(&section[key], Value::is_array, &field, "[]string")?;
            for item in read::<List<&Value>>(section, key) {
                check_type(item, Value::is_string, &field, "string")?;
            }
        }
    }
    Ok(())
}

fn check_type(found: &Value, fits: fn(&Value) -> bool, field: &str, go_type: &str) -> Result<(), String> {
    if found.is_null() || fits(found) {
        return Ok(());
    }
    Err(go_json::mismatch(found, &format!("struct field {field}"), go_type))
}

fn check_field_names(configuration: &Value) -> Result<(), String> {
    let mut unknown = Vec::new();
    for (name, written) in Map::<Map<&Value>>::of(configuration).iter() {
        if let Some(section) = SECTIONS.iter().find(|section| section.name == name) {
            let keys = written.keys().filter(|key| !section.fields.contains(key));
            unknown.extend(keys.map(|key| format!("{name}.{key}")));
        } else if name != "apiVersion" && name != "kind" {
            unknown.push(name.to_owned());
        }
    }
    if unknown.is_empty() {
        return Ok(());
    }
    let complaints = unknown.iter().map(|path| format!("unknown field {}", go::quote(path)));
    Err(format!("strict decoding error: {}", go::join(complaints, ", ")))
}

fn defaults(written: &BTreeMap<String, String>) -> Result<Policy, String> {
    let mut errors = Vec::new();
    let mut standard = |mode: Mode| Standard {
        level: parse_default(written, mode.name, &mut errors),
        version: parse_default(written, &format!("{}-version", mode.name), &mut errors),
    };
    let policy = Policy { enforce: standard(ENFORCE), audit: standard(AUDIT), warn: standard(WARN) };
    if errors.is_empty() { Ok(policy) } else { Err(go::aggregate(errors)) }
}

fn parse_default<T>(written: &BTreeMap<String, String>, key: &str, errors: &mut Vec<String>) -> T
where
    T: FromStr<Err = String> + Default,
{
    let text = written.get(key).map_or("", String::as_str);
    if text.is_empty() {
        return T::default();
    }
    text.parse().unwrap_or_else(|why| {
        errors.push(format!("{key}: {why}"));
        T::default()
    })
}

impl Exemptions {
    pub fn covers_runtime_class(&self, spec: PodSpec) -> bool {
        self.runtime_classes.iter().any(|class| Some(class.as_str()) == spec.runtime_class_name())
    }

    fn errors(&self) -> Errors {
        let mut errors = Errors::default();
        let mut check = |list: &str, entries: &[String], complain: fn(&str) -> Vec<String>| {
            for (index, entry) in entries.iter().enumerate() {
                let at = format!("exemptions.{list}[{index}]");
                let complaints = complain(entry);
                if !complaints.is_empty() {
                    errors.invalid(at, entry.as_str(), complaints.join(", "));
                } else if entries[..index].contains(entry) {
                    errors.duplicate(at, entry.as_str());
                }
            }
        };
        check("namespaces", &self.namespaces, names::dns_label);
        check("runtimeClasses", &self.runtime_classes, names::dns_subdomain);
        check("usernames", &self.usernames, |name| {
            if name.is_empty() { vec!["username must not be empty".to_owned()] } else { Vec::new() }
        });
        errors
    }
}

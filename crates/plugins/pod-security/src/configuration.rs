//! The `PodSecurityConfiguration`: defaults for unlabelled namespaces, and exemptions.

use crate::policy::{AUDIT, ENFORCE, Policy, Standard, WARN};
use kadmit_admission::{InitError, Setup};
use kadmit_api::{Change, Kind, Release, field::Errors, go, go_json, names, views::core_v1::PodSpec};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;
use std::{collections::BTreeMap, str::FromStr};

const CONFIGURATION_V1: Change = Change::since(Release::V1_29);
const VERSIONS: [&str; 3] = [
    "pod-security.admission.config.k8s.io/v1alpha1",
    "pod-security.admission.config.k8s.io/v1beta1",
    "pod-security.admission.config.k8s.io/v1",
];
const KIND: &str = "PodSecurityConfiguration";
/// Each section, with its Go struct and its fields.
const SECTIONS: [(&str, &str, &[&str]); 2] = [
    (
        "defaults",
        "PodSecurityDefaults",
        &["enforce", "enforce-version", "audit", "audit-version", "warn", "warn-version"],
    ),
    ("exemptions", "PodSecurityExemptions", &["usernames", "namespaces", "runtimeClasses"]),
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
        let versions = if setup.features.has(CONFIGURATION_V1) { &VERSIONS[..] } else { &VERSIONS[..2] };
        if setup.configured::<IgnoredAny>(KIND, versions)?.is_none() {
            return Ok(Self::default());
        }
        let unknown = setup.configuration.map(unknown_fields).unwrap_or_default();
        let strict = (!unknown.is_empty()).then(|| format!("strict decoding error: {}", unknown.join(", ")));
        if let Some(why) = setup.configuration.and_then(wrong_type).or(strict) {
            return Err(InitError::Construct(why));
        }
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

/// Go's complaint about the first known field that is of another type, such as an exemption without its list.
fn wrong_type(configuration: &Value) -> Option<String> {
    let misfit = |found: &Value, fits: fn(&Value) -> bool, field: &str, go_type: &str| {
        (!found.is_null() && !fits(found)).then(|| go_json::mismatch(found, &format!("struct field {field}"), go_type))
    };
    let version = Kind::split(configuration["apiVersion"].as_str()?).1;
    SECTIONS.iter().find_map(|(name, go_struct, fields)| {
        let section = &configuration[name];
        let whole = misfit(section, Value::is_object, &format!("{KIND}.{name}"), &format!("{version}.{go_struct}"));
        whole.or_else(|| {
            fields.iter().find_map(|key| match (&section[key], format!("{go_struct}.{name}.{key}")) {
                (text, field) if *name == "defaults" => misfit(text, Value::is_string, &field, "string"),
                (Value::Array(items), field) => {
                    items.iter().find_map(|it| misfit(it, Value::is_string, &field, "string"))
                }
                (other, field) => misfit(other, Value::is_array, &field, "[]string"),
            })
        })
    })
}

fn unknown_fields(configuration: &Value) -> Vec<String> {
    let mut paths = Vec::new();
    for (name, section) in configuration.as_object().into_iter().flatten() {
        let Some((.., known)) = SECTIONS.iter().find(|(known, ..)| known == name) else {
            paths.extend((name != "apiVersion" && name != "kind").then(|| name.clone()));
            continue;
        };
        let unknown = section.as_object().into_iter().flatten().filter(|(key, _)| !known.contains(&key.as_str()));
        paths.extend(unknown.map(|(key, _)| format!("{name}.{key}")));
    }
    paths.iter().map(|path| format!("unknown field {}", go::quote(path))).collect()
}

fn defaults(written: &BTreeMap<String, String>) -> Result<Policy, String> {
    fn field<T: FromStr<Err = String> + Default>(
        written: &BTreeMap<String, String>,
        key: &str,
        errors: &mut Vec<String>,
    ) -> T {
        let Some(text) = written.get(key).filter(|text| !text.is_empty()) else { return T::default() };
        text.parse().map_err(|why| errors.push(format!("{key}: {why}"))).unwrap_or_default()
    }
    let mut errors = Vec::new();
    let [enforce, audit, warn] = [ENFORCE, AUDIT, WARN].map(|mode| Standard {
        level: field(written, mode.name, &mut errors),
        version: field(written, &format!("{}-version", mode.name), &mut errors),
    });
    if errors.is_empty() { Ok(Policy { enforce, audit, warn }) } else { Err(go::aggregate(errors)) }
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
            Vec::from_iter(name.is_empty().then(|| "username must not be empty".to_owned()))
        });
        errors
    }
}

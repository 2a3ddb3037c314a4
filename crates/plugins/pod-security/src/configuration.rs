//! The `PodSecurityConfiguration`: defaults for unlabelled namespaces, and exemptions.

use crate::policy::{AUDIT, ENFORCE, Policy, Standard, WARN};
use kadmit_admission::{InitError, Setup};
use kadmit_api::{Change, Release, field::Errors, go, go_json, names, views::core_v1::PodSpec};
use serde::Deserialize;
use serde_json::Value;
use std::{collections::BTreeMap, str::FromStr};

const CONFIGURATION_V1: Change = Change::since(Release::V1_29);
const VERSIONS: [&str; 3] = [
    "pod-security.admission.config.k8s.io/v1alpha1",
    "pod-security.admission.config.k8s.io/v1beta1",
    "pod-security.admission.config.k8s.io/v1",
];
const FIELDS: [(&str, &[&str]); 4] = [
    ("apiVersion", &[]),
    ("kind", &[]),
    ("defaults", &["enforce", "enforce-version", "audit", "audit-version", "warn", "warn-version"]),
    ("exemptions", &["usernames", "namespaces", "runtimeClasses"]),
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
        setup.configuration.and_then(list_fault).map_or(Ok(()), |why| Err(InitError::Construct(why)))?;
        let Some(written) = setup.configured::<Written>("PodSecurityConfiguration", versions)? else {
            return Ok(Self::default());
        };
        let unknown = setup.configuration.map(unknown_fields).unwrap_or_default();
        if !unknown.is_empty() {
            return Err(InitError::Construct(format!("strict decoding error: {}", unknown.join(", "))));
        }
        let defaults = defaults(&written.defaults)
            .map_err(|why| InitError::Validate(format!("PodSecurity configuration error: {why}")))?;
        let errors = written.exemptions.errors();
        if !errors.is_empty() {
            return Err(InitError::Validate(format!("PodSecurity invalid: {}", errors.message(setup.features))));
        }
        Ok(Self { defaults, exemptions: written.exemptions })
    }
}

/// One exemption written without its list is a common slip.
fn list_fault(configuration: &Value) -> Option<String> {
    let mut lists = configuration["exemptions"].as_object()?.iter();
    let (name, found) = lists.find(|(_, list)| !list.is_array() && !list.is_null())?;
    Some(go_json::mismatch(found, &format!("struct field PodSecurityExemptions.exemptions.{name}"), "[]string"))
}

fn unknown_fields(configuration: &Value) -> Vec<String> {
    let mut paths = Vec::new();
    for (name, section) in configuration.as_object().into_iter().flatten() {
        let Some((_, known)) = FIELDS.iter().find(|(known, _)| known == name) else {
            paths.push(name.clone());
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
                let (at, complaints) = (format!("exemptions.{list}[{index}]"), complain(entry));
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

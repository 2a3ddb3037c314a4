//! PodSecurityPolicies.
//!
//! Upstream: `pkg/apis/policy/validation`, `pkg/registry/policy/podsecuritypolicy`.

use crate::{
    check::{FieldCheck, METADATA, SPEC, Seen, quoted},
    formats,
    pod::{annotations, security::is_sysctl, volumes::SOURCES},
    rules::{RETURNS_DELETED, Rules},
};
use kadmit_api::{
    Editor, View,
    field::Path,
    names,
    view::{List, Map, metadata, read},
    views::policy_v1beta1::*,
};
use serde_json::Value;

pub(super) static RULES: Rules = Rules {
    endpoint_options: RETURNS_DELETED,
    default: |object, _| PodSecurityPolicyMut::of(object).spec().allow_privilege_escalation().or(true),
    prepare: |object, old, context| {
        if !context.features.on(kadmit_api::Gate::ProcMountType) {
            crate::rules::drop_gated(object, old, &["spec.allowedProcMountTypes"]);
        }
        Ok(())
    },
    validate,
    ..Rules::NONE
};

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let spec = PodSecurityPolicy::of(object).spec();
    check.metadata_or_update(object, old, names::dns_subdomain);
    profiles(metadata(object).annotations(), check);
    identities(spec.run_as_user().json(), "runAsUser", &["MustRunAs", "MustRunAsNonRoot", "RunAsAny"], check);
    if let Some(group) = spec.run_as_group().present() {
        identities(group.json(), "runAsGroup", &["MayRunAs", "MustRunAs", "RunAsAny"], check);
        match (group.rule(), group.ranges().is_empty()) {
            ("RunAsAny", false) => {
                check.invalid("spec.runAsGroup.ranges", quoted(group.ranges().json()), "Ranges must be empty")
            }
            ("MustRunAs" | "MayRunAs", true) => check.invalid(
                "spec.runAsGroup.ranges",
                kadmit_api::field::BadValue::Typed("[]policy.IDRange", Value::Null),
                "must provide at least one range",
            ),
            _ => {}
        }
    }

    check.one_of(SPEC.child("seLinux.rule"), spec.se_linux().rule(), &["MustRunAs", "RunAsAny"]);
    for field in ["supplementalGroups", "fsGroup"] {
        identities(&spec.json()[field], field, &["MayRunAs", "MustRunAs", "RunAsAny"], check);
    }
    volumes(spec, check);
    capabilities(spec, check);
    if spec.default_allow_privilege_escalation() == Some(true) && spec.allow_privilege_escalation() == Some(false) {
        let why =
            "Cannot set DefaultAllowPrivilegeEscalation to true without also setting AllowPrivilegeEscalation to true";
        check.invalid(SPEC.child("defaultAllowPrivilegeEscalation"), true, why);
    }

    for (index, type_) in spec.allowed_proc_mount_types().iter().enumerate() {
        check.one_of(SPEC.item("allowedProcMountTypes", index), type_, &["Default", "Unmasked"]);
    }
    for (index, path) in spec.allowed_host_paths().iter().enumerate() {
        match path.path_prefix() {
            "" => check.required(SPEC.item("allowedHostPaths", index), "is required"),
            prefix => check.format(SPEC.item("allowedHostPaths", index), prefix, formats::no_backsteps),
        }
    }

    for (index, _) in spec.allowed_flex_volumes().iter().enumerate().filter(|(_, it)| it.driver().is_empty()) {
        check.required(SPEC.item("allowedFlexVolumes", index).child("driver"), "must specify a driver");
    }
    sysctls(spec, check);
    runtime_class(spec.runtime_class(), check);
}

fn profiles(given: Map<&str>, check: &mut FieldCheck) {
    for (key, value) in given.iter() {
        let at = METADATA.entry("annotations", key);
        let Some((domain, name @ ("defaultProfileName" | "allowedProfileNames"))) = key.split_once('/') else {
            continue;
        };
        for profile in value.split(',').filter(|it| !it.is_empty()) {
            match domain {
                "apparmor.security.beta.kubernetes.io" => annotations::app_armor_profile(profile, at, check),
                "seccomp.security.alpha.kubernetes.io" if profile == "*" && name == "allowedProfileNames" => {}
                "seccomp.security.alpha.kubernetes.io" => annotations::seccomp_profile(profile, at, check),
                _ => {}
            }
        }
    }
}

fn identities(strategy: &Value, field: &str, rules: &[&str], check: &mut FieldCheck) {
    let at = SPEC.child(field);
    check.one_of(at.child("rule"), read::<&str>(strategy, "rule"), rules);
    for (index, range) in read::<List<IDRange>>(strategy, "ranges").iter().enumerate() {
        let at = at.item("ranges", index);
        for (end, id) in [("min", range.min()), ("max", range.max())].into_iter().filter(|(_, id)| *id < 0) {
            check.invalid(at.child(end), id, format!("{end} cannot be negative"));
        }
        if range.min() > range.max() {
            check.invalid(at.child("min"), range.min(), "min cannot be greater than max");
        }
    }
}

fn volumes(spec: PodSecurityPolicySpec, check: &mut FieldCheck) {
    let mut known: Vec<&str> =
        SOURCES.iter().map(|it| crate::pod::storage::path_of(it)).filter(|it| *it != "image").collect();
    known.push("*");
    known.sort_unstable();
    for type_ in spec.volumes().iter() {
        check.one_of(SPEC.child("volumes"), type_, &known);
    }
}

fn capabilities(spec: PodSecurityPolicySpec, check: &mut FieldCheck) {
    let dropped = spec.required_drop_capabilities();
    if !dropped.is_empty() && spec.allowed_capabilities().contains("*") {
        let shown = kadmit_api::field::BadValue::Typed("[]core.Capability", dropped.json().clone());
        check.invalid(
            "requiredDropCapabilities",
            shown,
            "must be empty when all capabilities are allowed by a wildcard",
        );
    }
    for (field, added) in [
        ("defaultAddCapabilities", spec.default_add_capabilities()),
        ("allowedCapabilities", spec.allowed_capabilities()),
    ] {
        for name in dropped.iter().filter(|name| added.contains(name)) {
            check.invalid(field, name, format!("capability is listed in {field} and requiredDropCapabilities"));
        }
    }
}

fn sysctls(spec: PodSecurityPolicySpec, check: &mut FieldCheck) {
    for (field, patterns) in
        [("allowedUnsafeSysctls", spec.allowed_unsafe_sysctls()), ("forbiddenSysctls", spec.forbidden_sysctls())]
    {
        for (index, pattern) in patterns.iter().enumerate() {
            if pattern.is_empty() {
                check.invalid(SPEC.item(field, index), "", "empty sysctl not allowed");
            } else if !is_sysctl(&pattern.strip_suffix('*').map_or(pattern.to_owned(), |stem| format!("{stem}a"))) {
                let form = r"([a-z0-9]([-_a-z0-9]*[a-z0-9])?\.)*([a-z0-9][-_a-z0-9]*)?[a-z0-9*]";
                check.invalid(
                    SPEC.item(field, index),
                    pattern,
                    format!("must have at most 253 characters and match regex {form}"),
                );
            }
        }
        if patterns.len() > 1 && patterns.contains("*") {
            check.forbidden(SPEC.child(field).child("items"), "if '*' is present, must not specify other sysctls");
        }
    }
}

fn runtime_class(strategy: RuntimeClassStrategyOptions, check: &mut FieldCheck) {
    let at = Path::new("spec.runtimeClass.allowedRuntimeClassNames");
    let allowed = strategy.allowed_runtime_class_names();
    let mut seen = Seen::new();
    for (index, name) in allowed.iter().enumerate() {
        if name != "*" {
            check.format(at.index(index), name, names::dns_subdomain);
        }
        if seen.repeats(name) {
            check.duplicate(at.index(index), name);
        }
    }
    if let Some(name) = strategy.default_runtime_class_name() {
        check.format(SPEC.child("runtimeClass.defaultRuntimeClassName"), name, names::dns_subdomain);
        if !allowed.contains(name) && !allowed.contains("*") {
            check.required(at, format!("default \"{name}\" must be allowed"));
        }
    }

    if allowed.len() > 1 && allowed.contains("*") {
        check.invalid(at, quoted(allowed.json()), "if '*' is present, must not specify other RuntimeClass names");
    }
}

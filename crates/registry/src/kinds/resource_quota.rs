//! ResourceQuotas.
//!
//! Upstream: `pkg/apis/core/validation`, `pkg/registry/core/resourcequota`.

use crate::{
    Context,
    check::{FieldCheck, IMMUTABLE, SPEC, STATUS, quoted},
    resources::{self, ResourceList},
    rules::{RETURNS_DELETED, Rules},
};
use kadmit_api::{
    Change, Editor, Features, Release, View,
    field::{BadValue, Path},
    names,
    views::core_v1::*,
};
use serde_json::Value;
use std::collections::BTreeSet;

/// A message says `Exists`, where it said `Exist`. Case: `versions/v1-30-rare-rules`.
const EXISTS_IS_SPELLED_OUT: Change = Change::since(Release::V1_31);
/// There is a scope for VolumeAttributesClasses. Case: `plugins/quota-devices-and-classes`.
const VOLUME_ATTRIBUTES_SCOPE: Change = Change::since(Release::V1_33);
/// A quota that allows more requests than limits gets a warning. Case: `versions/v1-35-quota-warnings`.
const WARNS_OF_REQUESTS_ABOVE_LIMITS: Change = Change::since(Release::V1_35);

pub(super) static RULES: Rules =
    Rules { endpoint_options: RETURNS_DELETED, default, validate, validate_status, warnings, ..Rules::NONE };

fn default(object: &mut Value, _: &Features) {
    let mut quota = ResourceQuotaMut::of(object);
    resources::round(quota.spec().hard());
    resources::round(quota.status().hard());
    resources::round(quota.status().used());
}

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    match old {
        Some(old) => check.metadata_update(object, old),
        None => check.metadata(object, names::dns_subdomain),
    }
    let spec = ResourceQuota::of(object).spec();
    amounts(spec.hard(), SPEC.child("hard"), check);
    let at = SPEC.child("scopes");
    let scopes = spec.scopes();
    let shown = BadValue::Typed("[]core.ResourceQuotaScope", scopes.json().clone());
    for name in scopes {
        scope(name, spec, at, &shown, &shown, check);
    }

    conflicts(|name| scopes.contains(name), at, &shown, check);
    if let Some(selector) = spec.scope_selector().present() {
        scope_selector(selector, spec, check);
    }
    let set = |quota: &Value| BTreeSet::from_iter(ResourceQuota::of(quota).spec().scopes().iter().map(String::from));
    if old.is_some_and(|old| set(old) != set(object)) {
        check.invalid(at, shown, IMMUTABLE);
    }
}

fn validate_status(object: &Value, _: &Value, check: &mut FieldCheck) {
    let status = ResourceQuota::of(object).status();
    amounts(status.hard(), STATUS.child("hard"), check);
    amounts(status.used(), STATUS.child("used"), check);
}

fn amounts(amounts: ResourceList, at: Path, check: &mut FieldCheck) {
    for (name, amount) in amounts.iter() {
        check.resource_name(at.key(name), name);
        if !name.contains('/') && !resources::is_for_quota(name) {
            check.invalid_name(at.key(name), name, "must be a standard resource for quota");
        }
        check.amount(at.key(name), name, amount);
    }
}

fn scope(
    name: &str,
    spec: ResourceQuotaSpec,
    at: Path,
    as_name: &BadValue,
    as_whole: &BadValue,
    check: &mut FieldCheck,
) {
    if check.has_too_many_errors() {
        return;
    }

    let applies_to: Option<&[&str]> = match name {
        "Terminating" | "NotTerminating" | "NotBestEffort" | "PriorityClass" | "CrossNamespacePodAffinity" => {
            Some(&["pods", "cpu", "memory", "limits.cpu", "limits.memory", "requests.cpu", "requests.memory"])
        }
        "BestEffort" => Some(&["pods"]),
        "VolumeAttributesClass" if check.has(VOLUME_ATTRIBUTES_SCOPE) => {
            Some(&["persistentvolumeclaims", "requests.storage"])
        }
        _ => None,
    };

    let Some(applies_to) = applies_to else { return check.invalid(at, as_name.clone(), "unsupported scope") };
    for _ in spec.hard().keys().filter(|resource| resources::is_for_quota(resource) && !applies_to.contains(resource)) {
        if check.has_too_many_errors() {
            return;
        }
        let at = at.to_string().replace(".scopeName", "");
        check.invalid(at, as_whole.clone(), "unsupported scope applied to resource");
    }
}

fn conflicts(has: impl Fn(&str) -> bool, at: Path, shown: &BadValue, check: &mut FieldCheck) {
    for (one, other) in [("BestEffort", "NotBestEffort"), ("Terminating", "NotTerminating")] {
        if has(one) && has(other) {
            check.invalid(at, shown.clone(), "conflicting scopes");
        }
    }
}

fn scope_selector(selector: ScopeSelector, spec: ResourceQuotaSpec, check: &mut FieldCheck) {
    let at = SPEC.child("scopeSelector.matchExpressions");
    let expressions = selector.match_expressions();
    let as_whole = quoted(selector.json());
    for expression in expressions {
        let name = expression.scope_name();
        let operator = expression.operator();
        let values = expression.values();
        scope(name, spec, at.child("scopeName"), &name.into(), &as_whole, check);
        let takes_no_values = matches!(
            name,
            "BestEffort" | "NotBestEffort" | "Terminating" | "NotTerminating" | "CrossNamespacePodAffinity"
        );
        if takes_no_values && operator != "Exists" {
            let wanted = check.since(EXISTS_IS_SPELLED_OUT, "Exists", "Exist");
            let scopes = "ResourceQuotaScopeTerminating, ResourceQuotaScopeNotTerminating, \
                ResourceQuotaScopeBestEffort, ResourceQuotaScopeNotBestEffort or \
                ResourceQuotaScopeCrossNamespacePodAffinity";
            check.invalid(at.child("operator"), operator, format!("must be '{wanted}' when scope is any of {scopes}"));
        }
        match (operator, values.is_empty()) {
            ("In" | "NotIn", true) => {
                let why = "must be at least one value when `operator` is 'In' or 'NotIn' for scope selector";
                check.required(at.child("values"), why);
            }
            ("Exists" | "DoesNotExist", false) => {
                let why = "must be no value when `operator` is 'Exist' or 'DoesNotExist' for scope selector";
                check.invalid(at.child("values"), quoted(values.json()), why);
            }
            ("In" | "NotIn" | "Exists" | "DoesNotExist", _) => {}
            _ => check.invalid(at.child("operator"), operator, "not a valid selector operator"),
        }
    }
    let shown = BadValue::Typed("[]core.ResourceQuotaScope", spec.scopes().json().clone());
    conflicts(|name| expressions.iter().any(|it| it.scope_name() == name), at, &shown, check);
}

fn warnings(object: &Value, old: Option<&Value>, context: &Context) -> Vec<String> {
    if old.is_some() || !context.features.has(WARNS_OF_REQUESTS_ABOVE_LIMITS) {
        return Vec::new();
    }
    let hard = ResourceQuota::of(object).spec().hard();
    let excess = |resource: &str| {
        let requests = format!("requests.{resource}");
        let limits = format!("limits.{resource}");
        let bare = !hard.contains_key(&requests) && matches!(resource, "cpu" | "memory");
        let requests = if bare { resource } else { &requests };
        let request = hard.get(requests)?;
        let limit = hard.get(&limits)?;
        if request <= limit {
            return None;
        }
        Some(format!("ResourceQuota {requests} ({request}) should be less than {limits} ({limit})"))
    };
    ["cpu", "memory", "storage", "ephemeral-storage"].into_iter().filter_map(excess).collect()
}

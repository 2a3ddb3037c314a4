//! The rules for a definition's `spec`: its names, its list of versions, and its conversion.

use super::version::parts;
use crate::{
    check::{Check, SPEC, Seen, quoted},
    kinds::webhooks::client_config,
};
use kadmit_api::{
    View,
    field::Path,
    names,
    view::read,
    views::{admissionregistration_v1::WebhookClientConfig, apiextensions_v1::*},
};
use serde_json::Value;

const ONE_STORAGE: &str = "must have exactly one version marked as storage version";

pub(super) fn validate(spec: CustomResourceDefinitionSpec, check: &mut Check) {
    let group = spec.group();
    let versions = spec.versions();
    if check.given(SPEC.child("group"), group)
        && joined(SPEC.child("group"), group, names::dns_subdomain, check)
        && !group.contains('.')
    {
        check.invalid(SPEC.child("group"), group, "should be a domain with at least one dot");
    }
    check.required_one_of(SPEC.child("scope"), spec.scope(), &["Cluster", "Namespaced"]);
    for (index, _) in versions.iter().enumerate().filter(|(_, it)| it.json()["schema"]["openAPIV3Schema"].is_null()) {
        let why = check.since(crate::check::TERSE_MESSAGES, "", "schemas are required");
        check.required(SPEC.item("versions", index).child("schema.openAPIV3Schema"), why);
    }
    // What all versions have alike is reported once, at the place that it has in the server's internal type.
    let first = versions.items().first().unwrap_or(&Value::Null);
    let is_shared = |field: &str| versions.items().iter().all(|version| version[field] == first[field]);
    let has_status = |version: &Value| version["subresources"].get("status").is_some();
    let mut seen = Seen::new();
    let mut repeats = false;
    for (index, version) in versions.iter().enumerate() {
        let at = SPEC.item("versions", index);
        repeats |= seen.repeats(version.name());
        joined(at.child("name"), version.name(), names::dns_1035_label, check);
        if version.deprecation_warning().is_some() && !version.deprecated() {
            check.invalid(
                at.child("deprecationWarning"),
                version.deprecation_warning(),
                "can only be set for deprecated versions",
            );
        }
        parts(version.json(), at, "schema", has_status(version.json()), |field| !is_shared(field), check);
    }
    if repeats {
        check.invalid(SPEC.child("versions"), quoted(versions.json()), "must contain unique version names");
    }
    if versions.iter().filter(|version| version.storage()).count() != 1 {
        check.invalid(SPEC.child("versions"), quoted(versions.json()), ONE_STORAGE);
    }
    if let Some(name) = first["name"].as_str().filter(|name| !name.is_empty()) {
        joined(SPEC.child("version"), name, names::dns_1035_label, check);
    }
    validate_names(spec.names(), SPEC.child("names"), check);
    parts(first, SPEC, "validation", versions.items().iter().any(has_status), is_shared, check);
    conversion(spec.conversion(), SPEC.child("conversion"), check);
}

fn validate_names(own: CustomResourceDefinitionNames, at: Path, check: &mut Check) {
    for field in ["plural", "singular", "kind", "listKind"] {
        check.given(at.child(field), read(own.json(), field));
    }
    for (field, name) in
        [("plural", own.plural()), ("singular", own.singular())].into_iter().filter(|it| !it.1.is_empty())
    {
        joined(at.child(field), name, names::dns_1035_label, check);
    }
    for (field, name) in [("kind", own.kind()), ("listKind", own.list_kind())].into_iter().filter(|it| !it.1.is_empty())
    {
        check.kind_name(at.child(field), name);
    }
    for (field, list) in [("shortNames", own.short_names()), ("categories", own.categories())] {
        for (index, name) in list.iter().enumerate() {
            joined(at.item(field, index), name, names::dns_1035_label, check);
        }
    }
    if !own.kind().is_empty() && own.kind() == own.list_kind() {
        check.invalid(at.child("listKind"), own.list_kind(), "kind and listKind may not be the same");
    }
}

fn conversion(conversion: CustomResourceConversion, at: Path, check: &mut Check) {
    check.required_one_of(at.child("strategy"), conversion.strategy(), &["None", "Webhook"]);
    let config = conversion.webhook().client_config().present();
    let versions = conversion.webhook().conversion_review_versions();
    let config_at = at.child("webhookClientConfig");
    let versions_at = at.child("conversionReviewVersions");
    if conversion.strategy() != "Webhook" {
        for (at, _) in
            [(config_at, config.is_some()), (versions_at, !versions.is_empty())].into_iter().filter(|it| it.1)
        {
            check.forbidden(at, "should not be set when strategy is not set to Webhook");
        }
        return;
    }
    match config {
        Some(config) => client_config(WebhookClientConfig::of(config.json()), config_at, check),
        None => check.required(config_at, "required when strategy is set to Webhook"),
    }
    if versions.is_empty() {
        check.required(versions_at, "");
    } else if !versions.contains("v1") && !versions.contains("v1beta1") {
        check.invalid(versions_at, quoted(versions.json()), "must include at least one of v1, v1beta1");
    }
}

/// Reports a format's complaints as one, and says whether there are none.
fn joined(at: Path, text: &str, format: crate::check::Format, check: &mut Check) -> bool {
    let complaints = format(text);
    if !complaints.is_empty() {
        check.invalid(at, text, complaints.join(","));
    }
    complaints.is_empty()
}

//! The rules for a definition's `spec`: its names, its list of versions, and its conversion.
//!
//! Upstream: `staging/src/k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation`.

use super::version::{self, Part};
use crate::custom::schema::Schema;
use crate::{
    check::{FieldCheck, SPEC, Seen, quoted},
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

pub(super) fn validate(spec: CustomResourceDefinitionSpec, check: &mut FieldCheck) {
    let group = spec.group();
    let versions = spec.versions();
    if check.given(SPEC.child("group"), group)
        && joined(SPEC.child("group"), group, names::dns_subdomain, check)
        && !group.contains('.')
    {
        check.invalid(SPEC.child("group"), group, "should be a domain with at least one dot");
    }

    check.required_one_of(SPEC.child("scope"), spec.scope(), &["Cluster", "Namespaced"]);
    for (index, version) in versions.iter().enumerate() {
        if Schema::of_version(version).present().is_none() {
            check.required_once_with(
                SPEC.item("versions", index).child("schema.openAPIV3Schema"),
                "schemas are required",
            );
        }
    }

    // What all versions have alike is reported once, at the place that it has in the server's internal type.
    let first = versions.get(0).unwrap_or(View::of(&Value::Null));
    let (shared, own): (Vec<Part>, Vec<Part>) =
        Part::ALL.into_iter().partition(|part| versions.iter().all(|version| part.of(version) == part.of(first)));
    let has_status = |version: CustomResourceDefinitionVersion| version.subresources().status().present().is_some();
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
        version::validate(version, &own, at, "schema", has_status(version), check);
    }

    if repeats {
        check.invalid(SPEC.child("versions"), quoted(versions.json()), "must contain unique version names");
    }
    if versions.iter().filter(|version| version.storage()).count() != 1 {
        check.invalid(SPEC.child("versions"), quoted(versions.json()), ONE_STORAGE);
    }
    if !first.name().is_empty() {
        joined(SPEC.child("version"), first.name(), names::dns_1035_label, check);
    }

    validate_names(spec.names(), SPEC.child("names"), check);
    version::validate(first, &shared, SPEC, "validation", versions.iter().any(has_status), check);
    conversion(spec.conversion(), SPEC.child("conversion"), check);
}

fn validate_names(own: CustomResourceDefinitionNames, at: Path, check: &mut FieldCheck) {
    for field in ["plural", "singular", "kind", "listKind"] {
        check.given(at.child(field), read(own.json(), field));
    }
    for (field, name) in [("plural", own.plural()), ("singular", own.singular())] {
        if !name.is_empty() {
            joined(at.child(field), name, names::dns_1035_label, check);
        }
    }

    for (field, name) in [("kind", own.kind()), ("listKind", own.list_kind())] {
        if !name.is_empty() {
            check.kind_name(at.child(field), name);
        }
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

fn conversion(conversion: CustomResourceConversion, at: Path, check: &mut FieldCheck) {
    check.required_one_of(at.child("strategy"), conversion.strategy(), &["None", "Webhook"]);
    let config = conversion.webhook().client_config().present();
    let versions = conversion.webhook().conversion_review_versions();
    let config_at = at.child("webhookClientConfig");
    let versions_at = at.child("conversionReviewVersions");
    if conversion.strategy() != "Webhook" {
        let why = "should not be set when strategy is not set to Webhook";
        if config.is_some() {
            check.forbidden(config_at, why);
        }
        if !versions.is_empty() {
            check.forbidden(versions_at, why);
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
fn joined(at: Path, text: &str, format: crate::check::TextRule, check: &mut FieldCheck) -> bool {
    let complaints = format(text);
    if !complaints.is_empty() {
        check.invalid(at, text, complaints.join(","));
    }
    complaints.is_empty()
}

//! StorageVersionMigrations, which ask that every object of a resource be stored again.
//!
//! Upstream: `pkg/apis/storagemigration/validation`, `pkg/registry/storagemigration/storagemigration`.

use crate::{
    check::{FieldCheck, IMMUTABLE, SPEC, STATUS, quoted},
    rules::{NEEDS_VERSION, Rules, keep_metadata},
};
use kadmit_api::{
    View, names,
    views::storagemigration_v1::{StorageVersionMigration, StorageVersionMigrationStatus},
};
use serde_json::Value;

pub(super) static RULES: Rules = Rules {
    endpoint_options: NEEDS_VERSION,
    prepare_status: |object, old, _| keep_metadata(object, old),
    validate,
    validate_status,
    ..Rules::NONE
};

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let spec = StorageVersionMigration::of(object).spec();
    let at = SPEC.child("resource");
    check.metadata(object, names::dns_subdomain);
    match spec.resource().resource() {
        "" => check.required(at.child("resource"), "resource is required to be set"),
        resource => check.format(at.child("resource"), resource, names::dns_1035_label),
    }
    check.optional_format(at.child("group"), spec.resource().group(), names::dns_subdomain);
    if let Some(old) = old {
        check.metadata_update(object, old);
        check.immutable(SPEC, spec.json(), StorageVersionMigration::of(old).spec().json());
    }
}

fn validate_status(object: &Value, old: &Value, check: &mut FieldCheck) {
    let status = StorageVersionMigration::of(object).status();
    let before = StorageVersionMigration::of(old).status();
    let version = status.resource_version();
    let version_at = STATUS.child("resourceVersion");
    if version.starts_with('0') || !version.bytes().all(|byte| byte.is_ascii_digit()) {
        check.invalid(version_at, version, format!("resource version is not well formed: {version}"));
    }
    let at = STATUS.child("conditions");
    check.conditions(at, status.conditions());
    if !before.resource_version().is_empty() && before.resource_version() != version {
        check.invalid(version_at, version, IMMUTABLE);
    }

    let mut refuse = |why: &str| check.invalid(at, quoted(status.conditions().json()), why);
    if holds(status, "Succeeded") && holds(status, "Failed") {
        refuse("Both success and failed conditions cannot be true at the same time");
    }
    if holds(status, "Succeeded") && holds(status, "Running") {
        refuse("Running condition cannot be true when success condition is true");
    }
    if holds(status, "Failed") && holds(status, "Running") {
        refuse("Running condition cannot be true when failed condition is true");
    }
    if holds(before, "Succeeded") && !holds(status, "Succeeded") {
        refuse("Success condition cannot be set to false once it is true");
    }
    if holds(before, "Failed") && !holds(status, "Failed") {
        refuse("Failed condition cannot be set to false once it is true");
    }
}

fn holds(status: StorageVersionMigrationStatus, type_: &str) -> bool {
    status
        .conditions()
        .iter()
        .find(|condition| condition.type_() == type_)
        .is_some_and(|found| found.status() == "True")
}

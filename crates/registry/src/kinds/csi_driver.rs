//! CSIDrivers.
//!
//! Upstream: `pkg/apis/storage/validation`, `pkg/registry/storage/csidriver`.

use crate::{
    Context,
    check::{FieldCheck, SPEC, Seen, same_except},
    rules::{Rules, drop_each_gated},
};
use kadmit_api::{
    Change, Editor, Features, Gate, Release, Status, View, names,
    view::{metadata, metadata_mut},
    views::storage_v1::*,
};
use serde_json::Value;

/// `fsGroupPolicy` and `podInfoOnMount` may change. Case: `objects/more-kinds`.
const MORE_MAY_CHANGE: Change = Change::since(Release::V1_30);

/// A change of `storageCapacity` raises the generation. Case: `versions/corners-1-24`.
const CAPACITY_COUNTS: Change = Change::since(Release::V1_29);

pub(super) static RULES: Rules = Rules {
    endpoint_options: crate::EndpointOptions { require_resource_version: true, ..crate::rules::RETURNS_DELETED },
    default,
    prepare,
    validate,
    warnings,
    ..Rules::NONE
};

fn default(object: &mut Value, features: &Features) {
    let mut driver = CSIDriverMut::of(object);
    let mut spec = driver.spec();
    spec.attach_required().or(true);
    spec.pod_info_on_mount().or(false);
    spec.storage_capacity().or(false);
    spec.fs_group_policy().or("ReadWriteOnceWithFSType");
    spec.volume_lifecycle_modes().or(["Persistent"]);
    spec.requires_republish().or(false);
    if features.on(Gate::SELinuxMountReadWriteOncePod) {
        spec.se_linux_mount().or(false);
    }
    if features.on(Gate::VolumeLimitScaling) {
        spec.prevent_pod_scheduling_if_missing().or(false);
    }
}

fn prepare(object: &mut Value, old: Option<&Value>, context: &Context) -> Result<(), Status> {
    let gated = [
        (Gate::MutableCSINodeAllocatableCount, "spec.nodeAllocatableUpdatePeriodSeconds"),
        (Gate::CSIServiceAccountTokenSecrets, "spec.serviceAccountTokenInSecrets"),
        (Gate::VolumeLimitScaling, "spec.preventPodSchedulingIfMissing"),
    ];
    drop_each_gated(object, old, &gated, context.features);
    let Some(old) = old else { return Ok(()) };
    let uncounted: &[&str] = if context.features.has(CAPACITY_COUNTS) { &[] } else { &["storageCapacity"] };
    if !same_except(CSIDriver::of(old).spec().json(), CSIDriver::of(object).spec().json(), uncounted) {
        metadata_mut(object).generation().set(metadata(old).generation().saturating_add(1));
    }
    Ok(())
}

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let spec = CSIDriver::of(object).spec();
    check.metadata_or_update(object, old, names::dns_subdomain);
    check.one_of(SPEC.child("fsGroupPolicy"), spec.fs_group_policy(), &["File", "None", "ReadWriteOnceWithFSType"]);
    let mut seen = Seen::new();
    for (index, request) in spec.token_requests().iter().enumerate() {
        let at = SPEC.item("tokenRequests", index);
        if seen.repeats(request.audience()) {
            check.duplicate(at.child("audience"), request.audience());
        } else if let Some(seconds) = request.expiration_seconds() {
            check.token_lifetime(at.child("expirationSeconds"), seconds);
        }
    }

    for mode in spec.volume_lifecycle_modes() {
        check.one_of(SPEC.child("volumeLifecycleModes"), mode, &["Persistent", "Ephemeral"]);
    }
    if let Some(seconds @ ..10) = spec.node_allocatable_update_period_seconds() {
        let why = "must be greater than or equal to 10 seconds";
        check.invalid(SPEC.child("nodeAllocatableUpdatePeriodSeconds"), seconds, why);
    }

    if spec.service_account_token_in_secrets().is_some() && spec.token_requests().is_empty() {
        let why = "serviceAccountTokenInSecrets is set but no tokenRequests are specified";
        check.invalid(SPEC.child("serviceAccountTokenInSecrets"), spec.service_account_token_in_secrets(), why);
    }

    let Some(old) = old else { return };
    // Upstream misspells the field.
    let was_required = CSIDriver::of(old).spec().attach_required();
    check.immutable(SPEC.child("attachedRequired"), &spec.attach_required().into(), &was_required.into());
    if !check.has(MORE_MAY_CHANGE) {
        check.immutable_in_spec(object, old, &["fsGroupPolicy", "podInfoOnMount"]);
    }
    check.immutable_in_spec(object, old, &["volumeLifecycleModes"]);
}

fn warnings(object: &Value, old: Option<&Value>, context: &Context) -> Vec<String> {
    let spec = CSIDriver::of(object).spec();
    let is_unset = !spec.token_requests().is_empty() && spec.service_account_token_in_secrets().is_none();
    let is_unchanged = old.is_some_and(|old| CSIDriver::of(old).spec() == spec);
    if !is_unset || is_unchanged || !context.features.on(Gate::CSIServiceAccountTokenSecrets) {
        return Vec::new();
    }
    let advice =
        "if supported by this CSI driver, set to true to prevent possible logging of tokens in volume attributes";
    vec![format!("spec.serviceAccountTokenInSecrets is unset; {advice}")]
}

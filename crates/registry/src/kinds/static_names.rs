//! The names that are kept for the policies and webhook configurations that a server reads from files.
//!
//! Upstream: `pkg/registry/admissionregistration`.

use crate::{
    Context,
    check::{FieldCheck, METADATA},
};
use kadmit_admission::STATIC_SUFFIX;
use kadmit_api::{Change, Gate, Release, view::metadata};
use serde_json::Value;

/// While the gate is off, such a name gets a warning. Case: `versions/v1-36-more-changes`.
const SUFFIX_IS_RESERVED: Change = Change::since(Release::V1_36);

pub(super) fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let name = metadata(object).name();
    if old.is_none() && name.ends_with(STATIC_SUFFIX) && check.on(Gate::ManifestBasedAdmissionControlConfig) {
        check.invalid(METADATA.child("name"), name, reservation());
    }
}

pub(super) fn warnings(object: &Value, _: Option<&Value>, context: &Context) -> Vec<String> {
    if !metadata(object).name().ends_with(STATIC_SUFFIX) || !context.features.has(SUFFIX_IS_RESERVED) {
        return Vec::new();
    }
    vec![format!("metadata.name: {}", reservation())]
}

fn reservation() -> String {
    let purpose = "static manifest-based configurations";
    format!("names ending with \"{STATIC_SUFFIX}\" are reserved for {purpose} and cannot be managed via the API")
}

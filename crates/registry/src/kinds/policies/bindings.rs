//! The bindings of admission policies.
//!
//! Upstream: `pkg/apis/admissionregistration/validation`.

use super::{access, matching};
use crate::kinds::static_names;
use crate::{
    check::{FieldCheck, SPEC, Seen, quoted},
    formats, metadata,
    rules::Rules,
};
use kadmit_api::{
    Editor, Features, View,
    field::Path,
    names,
    views::admissionregistration_v1::{
        ParamRef, ValidatingAdmissionPolicyBinding, ValidatingAdmissionPolicyBindingMut,
    },
};
use serde_json::Value;

pub(crate) static VALIDATING: Rules = Rules { default, validate: validate_validating, ..super::RULES };
pub(crate) static MUTATING: Rules = Rules { default, validate: validate_mutating, ..super::RULES };

fn default(object: &mut Value, _: &Features) {
    let is_alpha = kadmit_api::view::api_version(object) == "admissionregistration.k8s.io/v1alpha1";
    let mut binding = ValidatingAdmissionPolicyBindingMut::of(object);
    if let Some(item) = binding.spec().match_resources().present() {
        matching::default(item);
    }
    if is_alpha && let Some(mut reference) = binding.spec().param_ref().present() {
        reference.parameter_not_found_action().or("Deny");
    }
}

fn validate_validating(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let binding = ValidatingAdmissionPolicyBinding::of(object);
    validate_shared(binding, check);
    let at = SPEC.child("validationActions");
    let actions = binding.spec().validation_actions();
    let mut seen = Seen::new();
    for (index, action) in actions.iter().enumerate() {
        check.one_of(at.index(index), action, &["Audit", "Deny", "Warn"]);
        if seen.repeats(action) {
            check.duplicate(at.index(index), action);
        }
    }
    if actions.contains("Deny") && actions.contains("Warn") {
        let why = "must not contain both Deny and Warn (repeating the same validation failure information in the API \
            response and headers serves no purpose)";
        check.invalid(at, quoted(actions.json()), why);
    } else if actions.is_empty() {
        check.required(at, "at least one validation action is required");
    }
    static_names::validate(object, old, check);
    access::binding(object, old, "validatingadmissionpolicies.admissionregistration.k8s.io", check);
}

fn validate_mutating(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let binding = ValidatingAdmissionPolicyBinding::of(object);
    validate_shared(binding, check);
    matching::refuse_deletes(binding.spec().match_resources(), SPEC.child("matchResources"), check);
    static_names::validate(object, old, check);
    access::binding(object, old, "mutatingadmissionpolicies.admissionregistration.k8s.io", check);
}

fn validate_shared(binding: ValidatingAdmissionPolicyBinding, check: &mut FieldCheck) {
    metadata::validate(binding.metadata(), names::dns_subdomain, check.context, check);
    check.required_format(SPEC.child("policyName"), binding.spec().policy_name(), names::dns_subdomain);
    if let Some(reference) = binding.spec().param_ref().present() {
        param_ref(reference, SPEC.child("paramRef"), check);
    }
    matching::validate(binding.spec().match_resources(), SPEC.child("matchResources"), check);
}

fn param_ref(reference: ParamRef, at: Path, check: &mut FieldCheck) {
    const EXCLUSIVE: &str = "name and selector are mutually exclusive";
    let has_name = !reference.name().is_empty();
    let has_selector = reference.selector().present().is_some();
    check.optional_format(at.child("name"), reference.name(), formats::path_segment);
    if has_name && has_selector {
        check.forbidden(at.child("name"), EXCLUSIVE);
    }
    check.selector(at.child("selector"), reference.selector());
    if has_name && has_selector {
        check.forbidden(at.child("selector"), EXCLUSIVE);
    } else if !has_name && !has_selector {
        check.required(at, "one of name or selector must be specified");
    }
    let action = reference.parameter_not_found_action().unwrap_or_default();
    check.required_one_of(at.child("parameterNotFoundAction"), action, &["Deny", "Allow"]);
}

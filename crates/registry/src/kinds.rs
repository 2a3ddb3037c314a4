//! The table of built-in kinds.

pub(crate) mod claim;
pub(crate) mod pod;
pub(crate) mod scale;
pub(crate) mod webhooks;

mod config;
mod limit_range;
mod namespace;
mod persistent_volume;
mod policies;
mod priority_class;
mod quota;
mod runtime_class;
mod storage_class;

use crate::{
    Context, Strategy,
    check::Check,
    rules::{Generation, Rules},
};
use kadmit_api::{Resource, Status, names, view::metadata_mut};
use serde_json::Value;

/// The strategy of a built-in resource or subresource.
pub fn strategy_of(resource: &Resource) -> &'static dyn Strategy {
    match resource.kind.name {
        "Pod" => &pod::RULES,
        "ConfigMap" => &config::CONFIG_MAP,
        "LimitRange" => &limit_range::RULES,
        "MutatingAdmissionPolicy" => &policies::MUTATING,
        "MutatingAdmissionPolicyBinding" => &policies::bindings::MUTATING,
        "MutatingWebhookConfiguration" => &webhooks::MUTATING,
        "Namespace" => &namespace::RULES,
        "PersistentVolume" => &persistent_volume::RULES,
        "PersistentVolumeClaim" => &claim::RULES,
        "PriorityClass" => &priority_class::RULES,
        "ResourceQuota" => &quota::RULES,
        "RuntimeClass" => &runtime_class::RULES,
        "Scale" => &scale::RULES,
        "Secret" => &config::SECRET,
        "ServiceAccount" => &config::SERVICE_ACCOUNT,
        "StorageClass" => &storage_class::RULES,
        "ValidatingAdmissionPolicy" => &policies::VALIDATING,
        "ValidatingAdmissionPolicyBinding" => &policies::bindings::VALIDATING,
        "ValidatingWebhookConfiguration" => &webhooks::VALIDATING,
        "VolumeAttributesClass" => &storage_class::ATTRIBUTES,
        _ => &UNMODELLED,
    }
}

/// A served kind whose own rules kadmit does not have.
static UNMODELLED: Rules = Rules {
    generation: Generation::Spec,
    validate: |_, _, check| note_unmodelled(check.context),
    validate_status: |_, _, check| note_unmodelled(check.context),
    ..Rules::NONE
};

fn note_unmodelled(context: &Context) {
    (context.note)(format!("the defaults and validation of {} are not modelled", context.resource.kind.qualified()));
}

/// For a kind that has no rule but that its name is a DNS subdomain.
fn validate_only_metadata(object: &Value, old: Option<&Value>, check: &mut Check) {
    if let Some(old) = old {
        check.metadata_update(object, old);
    }
    check.metadata(object, names::dns_subdomain);
}

/// For a kind whose generation starts at 1 and stays there.
fn start_generation(object: &mut Value, old: Option<&Value>, _: &Context) -> Result<(), Status> {
    if old.is_none() {
        metadata_mut(object).generation().set(1);
    }
    Ok(())
}

//! The validation and warnings of a whole pod.
//!
//! Upstream: `pkg/apis/core/validation`, `pkg/registry/core/pod`.

use super::update;
use crate::{
    Context,
    check::{FieldCheck, METADATA, SPEC},
    pod::{self, annotations, containers::untrimmed_image},
};
use kadmit_api::{Change, Release, View, field::Path, go, names, views::core_v1::*};
use serde_json::Value;

/// A name that is no DNS label gets a warning. Case: `objects/pod-defaults-and-warnings`.
pub(crate) const WARNS_OF_NAMES: Change = Change::since(Release::V1_29);

pub(super) fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    // A subresource takes only its own part of the pod that was sent.
    let taken = match check.context.resource.subresource {
        "ephemeralcontainers" => "spec.ephemeralContainers",
        "resize" => "spec.containers",
        _ => return validate_taken(object, old, check),
    };
    let mut empties = check.context.empties.clone();
    empties.keep_only(taken);
    let context = Context { empties: &empties, ..*check.context };
    validate_taken(object, old, &mut FieldCheck::new(&context, check));
}

fn validate_taken(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let pod = Pod::of(object);
    if let Some(old) = old {
        check.metadata_update(object, old);
    }
    validate_whole(pod, check);
    let Some(old) = old.map(Pod::of) else { return validate_create(pod, check) };
    match check.context.resource.subresource {
        "ephemeralcontainers" => update::ephemeral_containers(pod, old, check),
        "resize" => super::resize::validate(pod, old, check),
        _ => update::validate(pod, old, check),
    }
}

fn validate_whole(pod: Pod, check: &mut FieldCheck) {
    let meta = pod.metadata();
    let spec = pod.spec();
    check.metadata(pod.json(), names::dns_subdomain);
    annotations::validate(meta.annotations(), spec, METADATA.child("annotations"), check);
    pod::spec::validate(spec, Some(meta), &[], SPEC, check);
    if spec.service_account_name().is_empty() {
        for (index, volume) in spec.volumes().iter().enumerate() {
            for (place, source) in volume.projected().sources().iter().enumerate() {
                if source.service_account_token().present().is_some() {
                    let at = format!("spec.volumes[{index}].projected.sources[{place}].serviceAccountToken");
                    check.forbidden(at, "must not be specified when serviceAccountName is not set");
                }
            }
        }
    }

    for (list, containers) in [("containers", spec.containers()), ("initContainers", spec.init_containers())] {
        for (index, container) in containers.iter().enumerate() {
            untrimmed_image(container.image(), SPEC.item(list, index), check);
        }
    }
}

fn validate_create(pod: Pod, check: &mut FieldCheck) {
    let spec = pod.spec();
    if !spec.ephemeral_containers().is_empty() {
        check.forbidden(SPEC.child("ephemeralContainers"), "cannot be set on create");
    }
    if !spec.node_name().is_empty() && !spec.scheduling_gates().is_empty() {
        check.forbidden(SPEC.child("nodeName"), "cannot be set until all schedulingGates have been cleared");
    }
    annotations::agree_with_fields(pod.metadata().annotations(), spec, SPEC, check);
}

/// Only a new pod gets warnings: little of a pod can change.
pub(super) fn warnings(object: &Value, old: Option<&Value>, context: &Context) -> Vec<String> {
    if old.is_some() {
        return Vec::new();
    }
    let mut warnings = Vec::from_iter(name_warning(object, "the Pod's hostname", context));
    warnings.extend(pod::warnings::of(PodTemplateSpec::of(object), Path::new(""), context.features));
    warnings
}

/// The warning about a name that ends up in a hostname.
pub(crate) fn name_warning(object: &Value, used_in: &str, context: &Context) -> Option<String> {
    let complaints = names::dns_label(kadmit_api::view::metadata(object).name());
    if complaints.is_empty() || !context.features.has(WARNS_OF_NAMES) {
        return None;
    }
    let advice = "which can result in surprising behavior; a DNS label is recommended";
    Some(format!("metadata.name: this is used in {used_in}, {advice}: {}", go::list(complaints)))
}

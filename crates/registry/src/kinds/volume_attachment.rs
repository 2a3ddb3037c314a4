//! VolumeAttachments.
//!
//! Upstream: `pkg/apis/storage/validation`, `pkg/registry/storage/volumeattachment`.

use super::persistent_volume;
use crate::{
    Context, EndpointOptions,
    check::{FieldCheck, SPEC, STATUS},
    pod::defaults,
    resources,
    rules::{RETURNS_DELETED, Rules, VALIDATED_ONCE, drop_gated, keep_metadata},
};
use kadmit_api::{Editor, Features, Gate, View, field::Problem, names, views::storage_v1::*};
use serde_json::Value;

const MOST_METADATA_BYTES: usize = 256 << 10;
const MOST_MESSAGE_BYTES: usize = 1024;

pub(super) static RULES: Rules = Rules {
    endpoint_options: EndpointOptions { require_resource_version: true, ..RETURNS_DELETED },
    default,
    prepare_status,
    validate,
    validate_status,
    ..Rules::NONE
};

fn default(object: &mut Value, features: &Features) {
    if let Some(mut volume) = VolumeAttachmentMut::of(object).spec().source().inline_volume_spec().present() {
        resources::round(volume.capacity());
        defaults::volume_sources(volume.json(), features);
    }
}

fn prepare_status(object: &mut Value, old: &Value, context: &Context) {
    keep_metadata(object, old);
    if !context.features.on(Gate::MutableCSINodeAllocatableCount) {
        drop_gated(object, Some(old), &["status.attachError.errorCode", "status.detachError.errorCode"]);
    }
}

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let spec = VolumeAttachment::of(object).spec();
    validate_whole(object, check);
    if let Some(old) = old {
        if !check.has(VALIDATED_ONCE) {
            validate_whole(object, check);
        }
        return check.immutable(SPEC, spec.json(), VolumeAttachment::of(old).spec().json());
    }
    check.csi_driver_name(SPEC.child("attacher"), spec.attacher());
    if let Some(volume) = spec.source().persistent_volume_name() {
        check.format(SPEC.child("source.persistentVolumeName"), volume, names::dns_subdomain);
    }
}

fn validate_whole(object: &Value, check: &mut FieldCheck) {
    let spec = VolumeAttachment::of(object).spec();
    check.metadata(object, names::dns_subdomain);
    check.given(SPEC.child("attacher"), spec.attacher());
    let at = SPEC.child("source");
    let one_source = "must specify exactly one of inlineVolumeSpec and persistentVolumeName";
    match (spec.source().inline_volume_spec().present(), spec.source().persistent_volume_name()) {
        (None, None) => check.required(at, one_source),
        (Some(_), Some(_)) => check.forbidden(at, one_source),
        (None, Some("")) => {
            check.required(at.child("persistentVolumeName"), "must specify non empty persistentVolumeName")
        }
        (None, Some(_)) => {}
        (Some(volume), None) => persistent_volume::validate_inline(volume, at.child("inlineVolumeSpec"), check),
    }
    check.format(SPEC.child("nodeName"), spec.node_name(), names::dns_subdomain);
}

fn validate_status(object: &Value, _: &Value, check: &mut FieldCheck) {
    let status = VolumeAttachment::of(object).status();
    let metadata_bytes: usize = status.attachment_metadata().iter().map(|(key, value)| key.len() + value.len()).sum();
    for _ in 0..check.since(VALIDATED_ONCE, 1, 2) {
        if metadata_bytes > MOST_METADATA_BYTES {
            check.add(STATUS.child("attachmentMetadata"), Problem::TooLong(MOST_METADATA_BYTES), "");
        }
        for (field, error) in [("attachError", status.attach_error()), ("detachError", status.detach_error())] {
            let at = STATUS.child(field);
            if error.message().len() > MOST_MESSAGE_BYTES {
                // Upstream names the other limit here.
                check.add(at.child("message"), Problem::TooLong(MOST_METADATA_BYTES), "");
            }
            check.between(at.child("errorCode"), error.error_code(), 0, i32::MAX.into());
        }
    }
}

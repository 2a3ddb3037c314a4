//! PersistentVolumeClaims, and the claim spec that templates share.
//!
//! Upstream: `pkg/apis/core/validation`, `pkg/registry/core/persistentvolumeclaim`.

use crate::{
    Context,
    check::{FieldCheck, METADATA, NOT_POSITIVE, SPEC, STATUS, TERSE_MESSAGES, quoted, same, same_except},
    resources,
    rules::{RETURNS_DELETED, Rules, VALIDATED_ONCE, copy_field, drop_each_gated, drop_unless_used},
};
use kadmit_api::{
    Change, Editor, Features, Gate, Release, Status, View, field::Path, names, view::List, views::core_v1::*,
};
use serde_json::Value;

const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";
/// A claim without a class can be given one later; claims get warnings; a source's group is checked.
/// Case: `versions/v1-24-quota-sums`.
const RETROACTIVE_CLASS: Change = Change::since(Release::V1_29);

pub(super) static RULES: Rules = Rules {
    endpoint_options: RETURNS_DELETED,
    default: |object, _| default(PersistentVolumeClaimMut::of(object)),
    prepare,
    prepare_status,
    validate,
    validate_status,
    warnings,
    read_back: |object, _| PersistentVolumeClaimMut::of(object).status().phase().or("Pending"),
    ..Rules::NONE
};

pub(super) fn default(mut claim: PersistentVolumeClaimMut) {
    default_spec(claim.spec());
    claim.status().phase().or("Pending");
    resources::round(claim.status().capacity());
    resources::round(claim.status().allocated_resources());
}

pub(crate) fn default_spec(mut spec: PersistentVolumeClaimSpecMut) {
    spec.volume_mode().or("Filesystem");
    resources::round(spec.resources().limits());
    resources::round(spec.resources().requests());
}

fn prepare(object: &mut Value, old: Option<&Value>, context: &Context) -> Result<(), Status> {
    let mut claim = PersistentVolumeClaimMut::of(object);
    let old = old.map(|old| PersistentVolumeClaim::of(old).spec());
    let had_source = old.is_some_and(|old| old.data_source().present().is_some());
    let old = old.map(PersistentVolumeClaimSpec::json);
    let mut spec = claim.spec();
    if !context.features.on(Gate::VolumeAttributesClass) {
        drop_unless_used(spec.json(), old, "volumeAttributesClassName");
    }

    let crosses = spec.view().data_source_ref().namespace().is_some_and(|namespace| !namespace.is_empty());
    if crosses && !context.features.on(Gate::CrossNamespaceVolumeDataSource) {
        drop_unless_used(spec.json(), old, "dataSourceRef");
    }
    // `dataSource` has always ignored what it does not know, and `dataSourceRef` mirrors it.
    let source = spec.view().data_source();
    let reference = spec.view().data_source_ref();
    let known = matches!(
        (source.api_group().unwrap_or_default(), source.kind()),
        ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot")
    );
    match (source.present().map(|it| it.json().clone()), reference.present().map(|it| it.json().clone())) {
        (Some(source), None) if known || had_source => spec.data_source_ref().set(source),
        (Some(_), None) => {
            spec.data_source().clear();
        }
        (None, Some(mut reference)) if !crosses => {
            drop_unless_used(&mut reference, None, "namespace");
            spec.data_source().set(reference);
        }
        _ => {}
    }
    Ok(())
}

fn prepare_status(object: &mut Value, old: &Value, context: &Context) {
    let gated = [
        (Gate::VolumeAttributesClass, "status.currentVolumeAttributesClassName"),
        (Gate::VolumeAttributesClass, "status.modifyVolumeStatus"),
        (Gate::RecoverVolumeExpansionFailure, "status.allocatedResources"),
        (Gate::CSIVolumeHealth, "status.healthStatus"),
        (Gate::RecoverVolumeExpansionFailure, "status.allocatedResourceStatuses"),
    ];
    drop_each_gated(object, Some(old), &gated, context.features);
}

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let claim = PersistentVolumeClaim::of(object);
    let whole = |check: &mut FieldCheck| {
        check.metadata(object, names::dns_subdomain);
        validate_spec(claim.spec(), SPEC, check);
    };
    if old.is_none() || !check.has(VALIDATED_ONCE) {
        whole(check);
    }
    if let Some(old) = old {
        check.metadata_update(object, old);
        whole(check);
        validate_change(claim, PersistentVolumeClaim::of(old), check);
    }
}

pub(crate) fn validate_spec(spec: PersistentVolumeClaimSpec, at: Path, check: &mut FieldCheck) {
    if spec.access_modes().is_empty() {
        check.required(at.child("accessModes"), "at least 1 access mode is required");
    }
    check.selector(at.child("selector"), spec.selector());
    access_modes(spec.access_modes(), at.child("accessModes"), check);
    let storage = at.entry("resources", "storage");
    match spec.resources().requests().get("storage") {
        None => check.required(storage, ""),
        Some(size) if size.nanos() <= 0 => check.invalid(storage, size, NOT_POSITIVE),
        Some(_) => {}
    }

    check.optional_format(
        at.child("storageClassName"),
        spec.storage_class_name().unwrap_or_default(),
        names::dns_subdomain,
    );
    check.one_of(at.child("volumeMode"), spec.volume_mode(), &["Block", "Filesystem"]);
    let source = spec.data_source().json();
    let reference = spec.data_source_ref().json();
    data_source(source, at.child("dataSource"), check);
    data_source(reference, at.child("dataSourceRef"), check);
    if spec.data_source_ref().namespace().is_some_and(|namespace| !namespace.is_empty()) {
        if !source.is_null() {
            check.invalid(
                at,
                quoted(&serde_json::json!({})),
                "may not be specified when dataSourceRef.namespace is specified",
            );
        }
    } else if !source.is_null() && !reference.is_null() && !same_except(source, reference, &["namespace"]) {
        check.invalid(at, quoted(&serde_json::json!({})), "must match dataSourceRef");
    }
    let class = spec.volume_attributes_class_name().unwrap_or_default();
    check.optional_format(at.child("volumeAttributesClassName"), class, names::dns_subdomain);
}

pub(super) fn access_modes(modes: List<&str>, at: Path, check: &mut FieldCheck) {
    const OF_NODES: [&str; 3] = ["ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce"];
    let mut supported = OF_NODES.to_vec();
    if check.on(Gate::ReadWriteOncePod) {
        supported.push("ReadWriteOncePod");
    }
    for mode in modes {
        check.one_of(at, mode, &supported);
    }
    if modes.contains("ReadWriteOncePod") && OF_NODES.iter().any(|mode| modes.contains(mode)) {
        check.forbidden(at, "may not use ReadWriteOncePod with other access modes");
    }
}

fn data_source(source: &Value, at: Path, check: &mut FieldCheck) {
    let Some(source) = TypedObjectReference::of(source).present() else { return };
    check.all_given(at, source.json(), &["name", "kind"]);
    match source.api_group().unwrap_or_default() {
        "" if source.kind() == "PersistentVolumeClaim" => {}
        "" if check.has(RETROACTIVE_CLASS) => {
            check.invalid(at, source.kind(), "must be 'PersistentVolumeClaim' when referencing the default apiGroup");
        }
        "" => check.invalid(at, source.kind(), ""),
        group if check.has(RETROACTIVE_CLASS) => check.format(at.child("apiGroup"), group, names::dns_subdomain),
        _ => {}
    }
    check.optional_format(at.child("namespace"), source.namespace().unwrap_or_default(), names::dns_label);
}

fn validate_change(claim: PersistentVolumeClaim, old: PersistentVolumeClaim, check: &mut FieldCheck) {
    let spec = claim.spec();
    let old_spec = old.spec();
    let annotation = claim.metadata().annotations().get(CLASS_ANNOTATION);
    let old_annotation = old.metadata().annotations().get(CLASS_ANNOTATION);
    let mut allowed = old_spec.json().clone();
    if old_spec.volume_name().is_empty() {
        copy_field(&mut allowed, spec.json(), "volumeName");
    }

    let gains_class = old_spec.storage_class_name().is_none() && spec.storage_class_name().is_some();
    let moves_annotation = gains_class
        && spec.storage_class_name() == old_annotation
        && annotation.is_none_or(|it| Some(it) == old_annotation);
    if moves_annotation || gains_class && old_annotation.is_none() && check.has(RETROACTIVE_CLASS) {
        copy_field(&mut allowed, spec.json(), "storageClassName");
    }
    if !moves_annotation {
        let new = Value::from(annotation.unwrap_or_default());
        let old = Value::from(old_annotation.unwrap_or_default());
        check.immutable(Path::new("metadata.annotations").child(CLASS_ANNOTATION), &new, &old);
    }

    let size = spec.resources().requests().get("storage").unwrap_or_default();
    let old_size = old_spec.resources().requests().get("storage").unwrap_or_default();
    if claim.status().phase() == "Bound" {
        let mut edited = PersistentVolumeClaimSpecMut::of(&mut allowed);
        if spec.resources().requests().contains_key("storage") {
            edited.resources().requests().insert("storage", size);
        } else if !spec.resources().requests().is_empty() || check.was_sent_empty(SPEC.child("resources.requests")) {
            edited.resources().requests().remove("storage");
        }
        copy_field(&mut allowed, spec.json(), "volumeAttributesClassName");
    }
    if !same(spec.json(), &allowed) {
        let also = check.since(RETROACTIVE_CLASS, " and volumeAttributesClassName", "");
        let why = format!("spec is immutable after creation except resources.requests{also} for bound claims");
        check.forbidden(SPEC, format!("{why}\n{}", crate::diff::lines(&allowed, spec.json())));
    }

    if size < old_size {
        let at = SPEC.child("resources.requests.storage");
        if !check.on(Gate::RecoverVolumeExpansionFailure) {
            check.forbidden(at, "field can not be less than previous value");
        } else if size <= old.status().capacity().get("storage").unwrap_or_default() {
            check.forbidden(at, "field can not be less than status.capacity");
        }
    }

    check.all_immutable(Path::new(""), spec.json(), old_spec.json(), &["volumeMode"]);
    let in_use = old.status().current_volume_attributes_class_name().is_some();
    if in_use && spec.volume_attributes_class_name() != old_spec.volume_attributes_class_name() {
        let at = SPEC.child("volumeAttributesClassName");
        match spec.volume_attributes_class_name() {
            None => check
                .forbidden(at, "update to nil is forbidden when status.currentVolumeAttributesClassName is not nil"),
            Some("") => check.forbidden(
                at,
                "update to empty string is forbidden when status.currentVolumeAttributesClassName is not nil",
            ),
            Some(_) => {}
        }
    }
}

fn validate_status(object: &Value, _: &Value, check: &mut FieldCheck) {
    let status = PersistentVolumeClaim::of(object).status();
    let steps = [
        "ControllerResizeInProgress",
        "ControllerResizeInfeasible",
        "NodeResizeInProgress",
        "NodeResizeInfeasible",
        "NodeResizePending",
    ];
    for (name, amount) in status.capacity().iter() {
        check.non_negative_units(STATUS.entry("capacity", name), amount);
    }

    for (name, amount) in status.allocated_resources().iter() {
        if is_storage(name, STATUS.child("allocatedResources"), check) {
            check.non_negative_units(STATUS.entry("allocatedResources", name), amount);
        }
    }
    let at = STATUS.child(check.since(TERSE_MESSAGES, "allocatedResourceStatuses", "allocatedResourceStatus"));
    for (name, step) in status.allocated_resource_statuses().iter() {
        is_storage(name, at, check);
        if !steps.contains(&step) {
            let shown = check.typed_name(name);
            check.not_supported(at, shown, &steps);
        }
    }
}

fn is_storage(name: &str, at: Path, check: &mut FieldCheck) -> bool {
    let before = check.0.len();
    check.format(at, name, names::qualified_name);
    if check.0.len() == before && resources::is_native(name) {
        check.one_of(at, name, &["storage"]);
    }
    check.0.len() == before
}

fn warnings(object: &Value, _: Option<&Value>, context: &Context) -> Vec<String> {
    let claim = PersistentVolumeClaim::of(object);
    let mut warnings = Vec::new();
    if context.features.has(RETROACTIVE_CLASS) && claim.metadata().annotations().contains_key(CLASS_ANNOTATION) {
        let at = METADATA.entry("annotations", CLASS_ANNOTATION);
        warnings.push(format!("{at}: deprecated since v1.8; use \"storageClassName\" attribute instead"));
    }
    spec_warnings(claim.spec(), SPEC, context.features, &mut warnings);
    warnings
}

pub(crate) fn spec_warnings(
    spec: PersistentVolumeClaimSpec,
    at: Path,
    features: &Features,
    warnings: &mut Vec<String>,
) {
    if features.has(RETROACTIVE_CLASS) {
        for (list, amounts) in
            [("resources.requests", spec.resources().requests()), ("resources.limits", spec.resources().limits())]
        {
            warnings.extend(resources::fractional_bytes(amounts, "storage", at.child(list)));
        }
    }
}

//! PersistentVolumes.
//!
//! Upstream: `pkg/apis/core/validation`, `pkg/registry/core/persistentvolume`.

use super::claim;
use crate::{
    Context,
    check::{FieldCheck, METADATA, NOT_POSITIVE, SPEC, TERSE_MESSAGES, quoted, same},
    node_labels,
    pod::{defaults, storage},
    resources,
    rules::{RETURNS_DELETED, Rules, drop_unless_used},
};
use kadmit_api::{
    Change, Editor, Features, Gate, Release, Status, View,
    field::{BadValue, Path},
    names,
    views::core_v1::*,
};
use serde_json::Value;

/// A new volume loses the status that it comes with. Case: `versions/corners-1-24`.
const STARTS_PENDING: Change = Change::since(Release::V1_29);
/// An attributes class is dropped while its gate is off. Case: `versions/corners-1-30`.
const GATED_CLASS_DROPPED: Change = Change::since(Release::V1_31);
/// The reclaim policy `Recycle` gets a warning. Case: `versions/v1-29-rare-rules`.
const RECYCLING_DEPRECATED: Change = Change::since(Release::V1_30);

/// In the order that they are checked.
const SOURCES: &[&str] = &[
    "hostPath",
    "gcePersistentDisk",
    "awsElasticBlockStore",
    "glusterfs",
    "flocker",
    "nfs",
    "rbd",
    "quobyte",
    "cephfs",
    "iscsi",
    "cinder",
    "fc",
    "flexVolume",
    "azureFile",
    "vsphereVolume",
    "photonPersistentDisk",
    "portworxVolume",
    "azureDisk",
    "scaleIO",
    "local",
    "storageos",
    "csi",
];

/// The sources that may have the annotation of mount options.
const TAKE_MOUNT_OPTIONS: &[&str] = &[
    "awsElasticBlockStore",
    "azureDisk",
    "azureFile",
    "cephfs",
    "cinder",
    "gcePersistentDisk",
    "glusterfs",
    "iscsi",
    "nfs",
    "photonPersistentDisk",
    "quobyte",
    "rbd",
    "vsphereVolume",
];

pub(super) static RULES: Rules = Rules {
    endpoint_options: RETURNS_DELETED,
    keeps_sent_status: |old, features| old.is_none() && !features.has(STARTS_PENDING),
    default,
    prepare,
    prepare_status,
    validate,
    warnings,
    ..Rules::NONE
};

fn default(object: &mut Value, features: &Features) {
    let mut volume = PersistentVolumeMut::of(object);
    volume.status().phase().or("Pending");
    let mut spec = volume.spec();
    spec.persistent_volume_reclaim_policy().or("Retain");
    spec.volume_mode().or("Filesystem");
    resources::round(spec.capacity());
    defaults::volume_sources(spec.json(), features);
}

fn prepare(object: &mut Value, old: Option<&Value>, context: &Context) -> Result<(), Status> {
    let mut volume = PersistentVolumeMut::of(object);
    if !context.features.on(Gate::VolumeAttributesClass) && context.features.has(GATED_CLASS_DROPPED) {
        drop_unless_used(
            volume.spec().json(),
            old.map(|old| PersistentVolume::of(old).spec().json()),
            "volumeAttributesClassName",
        );
    }
    if old.is_none() && context.features.has(STARTS_PENDING) {
        volume.status().phase().set("Pending");
        if context.features.on(Gate::PersistentVolumeLastPhaseTransitionTime) {
            volume.status().last_phase_transition_time().set(context.now);
        }
    }
    Ok(())
}

fn prepare_status(object: &mut Value, old: &Value, context: &Context) {
    if !context.features.on(Gate::PersistentVolumeLastPhaseTransitionTime) {
        return;
    }
    let mut volume = PersistentVolumeMut::of(object);
    let old = PersistentVolume::of(old).status();
    let mut status = volume.status();
    let time = status.view().last_phase_transition_time();
    if status.view().phase() == old.phase() {
        status.last_phase_transition_time().or(old.last_phase_transition_time());
    } else if time.is_none() || time == old.last_phase_transition_time() {
        status.last_phase_transition_time().set(context.now);
    }
}

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    validate_whole(object, old, check);
    mount_options(PersistentVolume::of(object), check);
    let Some(stored) = old else { return };
    validate_whole(object, old, check);
    let spec = PersistentVolume::of(object).spec();
    let old = PersistentVolume::of(stored).spec();
    source_change(spec, old, check);
    check.all_immutable(Path::new(""), spec.json(), old.json(), &["volumeMode"]);
    if old.node_affinity().present().is_some() && !check.on(Gate::MutablePVNodeAffinity) {
        affinity_change(spec.node_affinity().json(), old.node_affinity().json(), check);
    }
    attributes_class_change(spec, old, check);
}

/// Nothing may change but that a CSI volume gets a Secret for expansion.
fn source_change(spec: PersistentVolumeSpec, old: PersistentVolumeSpec, check: &mut FieldCheck) {
    let mut allowed = old.json().clone();
    if let Some(mut csi) = PersistentVolumeSpecMut::of(&mut allowed).csi().present() {
        csi.controller_expand_secret_ref().or(spec.csi().controller_expand_secret_ref().json().clone());
    }
    if let Some(source) = SOURCES.iter().find(|source| !same(&spec.json()[source], &allowed[source])) {
        let diff = crate::diff::lines(&old.json()[source], &spec.json()[source]);
        let why = format!("spec.persistentvolumesource is immutable after creation\n{diff}");
        check.forbidden("spec.persistentvolumesource", why);
    }
}

fn mount_options(volume: PersistentVolume, check: &mut FieldCheck) {
    const KEY: &str = "volume.beta.kubernetes.io/mount-options";
    let takes_options = TAKE_MOUNT_OPTIONS.iter().any(|source| volume.spec().json().get(source).is_some());
    if volume.metadata().annotations().contains_key(KEY) && !takes_options {
        check.forbidden(
            Path::new("metadata.annotations").child(KEY),
            "may not specify mount options for this volume type",
        );
    }
}

fn attributes_class_change(spec: PersistentVolumeSpec, old: PersistentVolumeSpec, check: &mut FieldCheck) {
    let at = SPEC.child("volumeAttributesClassName");
    if spec.volume_attributes_class_name() == old.volume_attributes_class_name() {
        return;
    }
    if !check.on(Gate::VolumeAttributesClass) {
        check.forbidden(at, "update is forbidden when the VolumeAttributesClass feature gate is disabled");
    }
    if spec.volume_attributes_class_name().is_none() {
        check.forbidden(at, "update from non-nil value to nil is forbidden");
    }
}

/// Nothing may change but that a beta label gives way to its successor.
fn affinity_change(new: &Value, old: &Value, check: &mut FieldCheck) {
    let at = Path::new("nodeAffinity");
    let mut allowed = old.clone();
    let terms = VolumeNodeAffinity::of(new).required().node_selector_terms();
    if new.is_null() || !check.has(node_labels::STORAGE_WARNS) {
        return check.immutable(at, new, old);
    }
    if let Some(mut required) = VolumeNodeAffinityMut::of(&mut allowed).required().present() {
        for (mut allowed_term, term) in required.node_selector_terms().each().zip(terms) {
            for (mut before, now) in allowed_term.match_expressions().each().zip(term.match_expressions()) {
                if node_labels::successor(before.view().key()) == Some(now.key()) {
                    before.key().set(now.key());
                }
            }
        }
    }
    if !same(new, &allowed) {
        check.invalid(at, quoted(new), "field is immutable, except for updating from beta label to GA");
    }
}

fn validate_whole(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let had_class = old.is_some_and(|old| PersistentVolume::of(old).spec().volume_attributes_class_name().is_some());
    check.metadata(object, names::dns_subdomain);
    let spec = PersistentVolume::of(object).spec();
    check.all_given(SPEC, spec.json(), &["accessModes"]);
    claim::access_modes(spec.access_modes(), SPEC.child("accessModes"), check);
    check.all_given(SPEC, spec.json(), &["capacity"]);
    if !spec.capacity().keys().eq(["storage"]) {
        let sent = check.as_sent(SPEC.child("capacity"), spec.capacity().json());
        let shown = if sent.is_null() && !check.has(TERSE_MESSAGES) {
            BadValue::Raw("core.ResourceList(nil)".to_owned())
        } else {
            BadValue::Typed("core.ResourceList", sent)
        };
        check.not_supported(SPEC.child("capacity"), shown, &["storage"]);
    }

    for (name, size) in spec.capacity().iter() {
        check.non_negative_units(SPEC.entry("capacity", name), size);
        if size.nanos() <= 0 {
            check.invalid(SPEC.entry("capacity", name), size, NOT_POSITIVE);
        }
    }
    let policy_at = SPEC.child("persistentVolumeReclaimPolicy");
    let policy = spec.persistent_volume_reclaim_policy();
    check.one_of(policy_at, policy, &["Delete", "Recycle", "Retain"]);
    if let Some(affinity) = spec.node_affinity().present() {
        match affinity.required().present() {
            Some(required) => check.node_selector(SPEC.child("nodeAffinity.required"), required),
            None => check.required(SPEC.child("nodeAffinity.required"), "must specify required node constraints"),
        }
    }

    validate_sources(spec, object, SPEC, check);
    let path = spec.host_path().path();
    if policy == "Recycle" && path.starts_with('/') && is_root(path) {
        check.forbidden(policy_at, "may not be 'recycle' for a hostPath mount of '/'");
    }
    check.optional_format(SPEC.child("storageClassName"), spec.storage_class_name(), names::dns_subdomain);
    check.one_of(SPEC.child("volumeMode"), spec.volume_mode(), &["Block", "Filesystem"]);
    if (check.on(Gate::VolumeAttributesClass) || had_class)
        && let Some(class) = spec.volume_attributes_class_name()
    {
        match class {
            "" => check.required(SPEC.child("volumeAttributesClassName"), "an empty string is disallowed"),
            _ => check.format(SPEC.child("volumeAttributesClassName"), class, names::dns_subdomain),
        }
        if spec.csi().present().is_none() {
            check.required(SPEC.child("csi"), "has to be specified when using volumeAttributesClassName");
        }
    }
}

fn is_root(path: &str) -> bool {
    let mut depth = 0_usize;
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => depth = depth.saturating_sub(1),
            _ => depth += 1,
        }
    }
    depth == 0
}

/// The spec of a volume that a VolumeAttachment holds.
pub(super) fn validate_inline(spec: PersistentVolumeSpec, at: Path, check: &mut FieldCheck) {
    let forbid = |field: &str, why: &str, check: &mut FieldCheck| {
        check.forbidden(at.child(field), format!("{why} in the context of inline volumes"));
    };
    if spec.claim_ref().present().is_some() {
        forbid("claimRef", "may not be specified", check);
    }
    if !spec.capacity().is_empty() {
        forbid("capacity", "may not be specified", check);
    }
    if spec.csi().present().is_none() {
        check.required(at.child("csi"), "has to be specified in the context of inline volumes");
    }

    check.all_given(at, spec.json(), &["accessModes"]);
    claim::access_modes(spec.access_modes(), at.child("accessModes"), check);
    if !matches!(spec.persistent_volume_reclaim_policy(), "" | "Retain") {
        forbid("persistentVolumeReclaimPolicy", "may only be Retain", check);
    }
    if spec.node_affinity().present().is_some() {
        forbid("nodeAffinity", "may not be specified", check);
    }

    validate_sources(spec, &Value::Null, at, check);
    if !spec.storage_class_name().is_empty() {
        forbid("storageClassName", "may not be specified", check);
    }
    if spec.volume_mode().is_some_and(|mode| mode != "Filesystem") {
        forbid("volumeMode", "may not specify volumeMode other than Filesystem", check);
    }
}

fn validate_sources(spec: PersistentVolumeSpec, volume: &Value, at: Path, check: &mut FieldCheck) {
    let mut sources = SOURCES.iter().filter(|source| !spec.json()[source].is_null());
    let Some(first) = sources.next() else { return check.required(at, "must specify a volume type") };
    storage::validate(first, &spec.json()[first], at, storage::SourceOwner::Volume(volume), check);
    if *first == "local" && spec.node_affinity().present().is_none() {
        check.required(at.child("nodeAffinity"), "Local volume requires node affinity");
    }
    for source in sources {
        // Upstream forgets to count this one as one too many.
        if *source == "flexVolume" {
            storage::validate(source, &spec.json()[source], at, storage::SourceOwner::Volume(volume), check);
            continue;
        }
        check.forbidden(at.child(storage::path_of(source)), "may not specify more than 1 volume type");
    }
}

fn warnings(object: &Value, _: Option<&Value>, context: &Context) -> Vec<String> {
    let volume = PersistentVolume::of(object);
    let features = context.features;
    let mut warnings = Vec::new();
    if !features.has(node_labels::STORAGE_WARNS) {
        return warnings;
    }
    for (key, since, field) in
        [("storage-class", "v1.8", "storageClassName"), ("mount-options", "v1.31", "mountOptions")]
    {
        let key = format!("volume.beta.kubernetes.io/{key}");
        if volume.metadata().annotations().contains_key(&key)
            && (since == "v1.8" || features.has(storage::CEPH_REMOVED))
        {
            let at = METADATA.entry("annotations", &key);
            warnings.push(format!("{at}: deprecated since {since}; use \"{field}\" attribute instead"));
        }
    }

    let spec = volume.spec();
    if spec.persistent_volume_reclaim_policy() == "Recycle" && features.has(RECYCLING_DEPRECATED) {
        warnings.push(
            "spec.persistentVolumeReclaimPolicy: The Recycle reclaim policy is deprecated. Instead, the \
            recommended approach is to use dynamic provisioning."
                .to_owned(),
        );
    }

    for (index, term) in spec.node_affinity().required().node_selector_terms().iter().enumerate() {
        node_labels::term_warnings(
            term,
            SPEC.item("nodeAffinity.required.nodeSelectorTerms", index),
            false,
            features,
            &mut warnings,
        );
    }

    for source in ["cephfs", "photonPersistentDisk", "scaleIO", "storageos", "glusterfs", "rbd"] {
        if spec.json().get(source).is_none() {
            continue;
        }
        let advice = storage::deprecation(source, features);
        let field = if source == "storageos" { "storageOS" } else { source };
        warnings.extend(advice.map(|advice| format!("spec.{field}: {advice}")));
    }
    warnings
}

//! A pod's volumes, and the sources that only a pod can have.
//!
//! Upstream: `pkg/apis/core/validation`.

mod projections;

pub(crate) use projections::longest_certificate;

use super::{
    env,
    storage::{self, SourceOwner},
};
use crate::{
    check::{FieldCheck, Seen},
    formats,
    kinds::claim,
};
use kadmit_api::{
    Change, Release,
    field::Path,
    go, names,
    view::{List, read},
    views::core_v1::*,
};
use serde_json::Value;

/// An image volume needs its reference in a template too. Case: `versions/v1-37-pods`.
const TEMPLATES_NAME_THEIR_IMAGES: Change = Change::since(Release::V1_37);

/// In the order that upstream looks for them: the first is checked, and the others are refused.
pub(crate) const SOURCES: &[&str] = &[
    "emptyDir",
    "hostPath",
    "gitRepo",
    "gcePersistentDisk",
    "awsElasticBlockStore",
    "secret",
    "nfs",
    "iscsi",
    "glusterfs",
    "flocker",
    "persistentVolumeClaim",
    "rbd",
    "cinder",
    "cephfs",
    "quobyte",
    "downwardAPI",
    "fc",
    "flexVolume",
    "configMap",
    "azureFile",
    "vsphereVolume",
    "photonPersistentDisk",
    "portworxVolume",
    "azureDisk",
    "storageos",
    "projected",
    "scaleIO",
    "csi",
    "ephemeral",
    "image",
];

/// Returns the names of the valid volumes. A StatefulSet's `claims` come first, and replace volumes of their names.
pub(super) fn validate<'a>(
    spec: PodSpec<'a>,
    pod: &str,
    claims: &[&'a str],
    at: Path,
    check: &mut FieldCheck,
) -> Seen<&'a str> {
    let mut valid = Seen::new();
    for (index, name) in claims.iter().enumerate() {
        let before = check.0.len();
        check.given(at.index(index).child("persistentVolumeClaim.claimName"), name);
        check.required_format(at.index(index).child("name"), name, names::dns_label);
        if check.0.len() == before {
            valid.repeats(*name);
        }
    }

    let replaced: Seen<&str> = claims.iter().copied().collect();
    let ephemeral: Seen<&str> =
        spec.volumes().iter().filter(|it| it.ephemeral().present().is_some()).map(Volume::name).collect();
    let own = spec.volumes().iter().enumerate().filter(|(_, volume)| !replaced.contains(volume.name()));
    for (index, (index_as_sent, volume)) in own.enumerate() {
        let sent_at = at.index(index_as_sent);
        let at = at.index(claims.len() + index);
        let name = volume.name();
        let before = check.0.len();
        sources(volume, pod, at, sent_at, check);
        check.required_format(at.child("name"), name, names::dns_label);
        if valid.contains(name) {
            check.duplicate(at.child("name"), name);
        }
        if check.0.len() == before {
            valid.repeats(name);
        }
        let claim = volume.persistent_volume_claim().claim_name();
        let made_for = claim.strip_prefix(pod).and_then(|rest| rest.strip_prefix('-'));
        if !pod.is_empty() && made_for.is_some_and(|name| ephemeral.contains(name)) {
            let why = "must not reference a PVC that gets created for an ephemeral volume";
            check.invalid(at.child("persistentVolumeClaim.claimName"), claim, why);
        }
    }
    valid
}

/// `at` is where errors say that the volume is. In a StatefulSet that is not `sent_at`.
fn sources(volume: Volume, pod: &str, at: Path, sent_at: Path, check: &mut FieldCheck) {
    let fields = volume.json().as_object().into_iter().flatten();
    let placed = || fields.clone().filter_map(|(key, source)| Some((SOURCES.iter().position(|it| it == key)?, source)));
    let Some((first, source)) = placed().min_by_key(|(place, _)| *place) else {
        return check.required(at, "must specify a volume type");
    };
    match SOURCES[first] {
        "ephemeral" => ephemeral(volume, pod, at, sent_at, check),
        kind => self::source(kind, source, volume, pod, at, check),
    }
    if placed().count() > 1 {
        for kind in SOURCES[first + 1..].iter().filter(|kind| volume.json().get(kind).is_some()) {
            // The slip is upstream's.
            let field = if *kind == "downwardAPI" { "downwarAPI" } else { storage::path_of(kind) };
            check.forbidden(at.child(field), "may not specify more than 1 volume type");
        }
    }
}

fn source(kind: &str, source: &Value, volume: Volume, pod: &str, volume_at: Path, check: &mut FieldCheck) {
    let at = volume_at.child(kind);
    match kind {
        "emptyDir" if volume.empty_dir().size_limit().is_some_and(|size| size.is_negative()) => {
            check.forbidden(at.child("sizeLimit"), "SizeLimit field must be a valid resource quantity");
        }
        "gitRepo" => {
            check.all_given(at, source, &["repository"]);
            check.format(at.child("directory"), read(source, "directory"), formats::descending_path);
        }
        "secret" | "configMap" => {
            check.all_given(at, source, &[if kind == "secret" { "secretName" } else { "name" }]);
            mode(source, "defaultMode", at, check);
            for (index, item) in read::<List<KeyToPath>>(source, "items").iter().enumerate() {
                key_to_path(item, at.item("items", index), check);
            }
        }
        "persistentVolumeClaim" => check.all_given(at, source, &["claimName"]),
        "downwardAPI" => {
            mode(source, "defaultMode", at, check);
            for file in volume.downward_api().items().iter() {
                downward_file(file, at, check);
            }
        }
        "projected" => projections::validate(volume.projected(), at, check),
        "image" => {
            if !pod.is_empty() || check.has(TEMPLATES_NAME_THEIR_IMAGES) {
                check.all_given(at, source, &["reference"]);
            }
            check.required_one_of(
                at.child("pullPolicy"),
                read(source, "pullPolicy"),
                &["Always", "IfNotPresent", "Never"],
            );
        }
        _ => storage::validate(kind, source, volume_at, SourceOwner::Pod(volume.name()), check),
    }
}

fn ephemeral(volume: Volume, pod: &str, at: Path, sent_at: Path, check: &mut FieldCheck) {
    let place = "ephemeral.volumeClaimTemplate";
    claim_template(volume.ephemeral().volume_claim_template(), at.child(place), sent_at.child(place), check);
    if pod.is_empty() || volume.name().is_empty() {
        return;
    }
    let claim = format!("{pod}-{}", volume.name());
    for why in names::dns_subdomain(&claim) {
        check.invalid(at.child("name"), volume.name(), format!("PVC name {}: {why}", go::quote(&claim)));
    }
}

fn claim_template(template: PersistentVolumeClaimTemplate, at: Path, sent_at: Path, check: &mut FieldCheck) {
    if template.present().is_none() {
        return check.required(at, "");
    }
    check.template_metadata(at.child("metadata"), sent_at.child("metadata"), template.metadata());
    claim::validate_spec(template.spec(), at.child("spec"), check);
}

fn mode(parent: &Value, field: &str, at: Path, check: &mut FieldCheck) {
    if let Some(mode) = parent[field].as_i64()
        && !(0..=0o777).contains(&mode)
    {
        check.invalid(at.child(field), mode, "must be a number between 0 and 0777 (octal), both inclusive");
    }
}

fn file_path(path: &str, at: Path, check: &mut FieldCheck) {
    check.format(at.child("path"), path, formats::file_in_volume);
}

fn key_to_path(item: KeyToPath, at: Path, check: &mut FieldCheck) {
    check.all_given(at, item.json(), &["key", "path"]);
    file_path(item.path(), at, check);
    mode(item.json(), "mode", at, check);
}

fn downward_file(file: DownwardAPIVolumeFile, at: Path, check: &mut FieldCheck) {
    check.given(at.child("path"), file.path());
    file_path(file.path(), at, check);
    match (file.field_ref().present(), file.resource_field_ref().present()) {
        (Some(field), resource) => {
            env::field_reference(field, env::FOR_FILES, at.child("fieldRef"), check);
            if resource.is_some() {
                check.invalid(at, "resource", "fieldRef and resourceFieldRef can not be specified simultaneously");
            }
        }
        (None, Some(resource)) => env::resource_reference(resource, true, at.child("resourceFieldRef"), check),
        (None, None) => check.required(at, "one of fieldRef and resourceFieldRef is required"),
    }
    mode(file.json(), "mode", at, check);
}

impl FieldCheck<'_> {
    pub fn token_lifetime(&mut self, at: Path, seconds: i64) {
        if seconds < 600 {
            self.invalid(at, seconds, "may not specify a duration less than 10 minutes");
        } else if seconds > 1 << 32 {
            self.invalid(at, seconds, "may not specify a duration larger than 2^32 seconds");
        }
    }
}

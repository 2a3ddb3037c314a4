//! The volume sources that stand for outside storage, which a pod's volumes share with PersistentVolumes.
//!
//! Upstream: `pkg/apis/core/validation`.

use crate::{check::FieldCheck, formats};
use kadmit_api::{
    Change, Features, Release, View,
    field::Path,
    names,
    view::{metadata, read},
    views::core_v1::*,
};
use serde_json::Value;

/// The driver of `gitRepo` volumes is off by default. Case: `objects/more-pod-rules`.
const GIT_REPO_DISABLED: Change = Change::since(Release::V1_33);

/// The Ceph drivers are gone, and the annotation for mount options gets a warning. Case: `gaps/storage-rules`.
pub(crate) const CEPH_REMOVED: Change = Change::since(Release::V1_31);
/// More in-tree drivers had gone, and warnings say in which release. Case: `versions/v1-24-default-plugins-details`.
const DRIVERS_REMOVED: Change = Change::since(Release::V1_29);

/// The Secret of a CSI volume may have any Secret's name. Case: `versions/corners-1-24`.
const SECRET_NAMES_HAVE_DOTS: Change = Change::since(Release::V1_29);

/// What holds the source.
#[derive(Clone, Copy)]
pub(crate) enum SourceOwner<'a> {
    /// A pod's volume, by name.
    Pod(&'a str),
    /// A PersistentVolume.
    Volume(&'a Value),
}

/// The name by which errors call a source that is one too many.
pub(crate) fn path_of(source: &str) -> &str {
    if source == "cephfs" { "cephFS" } else { source }
}

pub(crate) fn deprecation(source: &str, features: &Features) -> Option<&'static str> {
    Some(match (source, features.has(DRIVERS_REMOVED)) {
        ("photonPersistentDisk", _) => "deprecated in v1.11, non-functional in v1.16+",
        ("gitRepo", _) if features.has(GIT_REPO_DISABLED) => "deprecated in v1.11, and disabled by default in v1.33+",
        ("gitRepo", _) => "deprecated in v1.11",
        ("scaleIO", _) => "deprecated in v1.16, non-functional in v1.22+",
        ("flocker" | "storageos" | "quobyte", true) => "deprecated in v1.22, non-functional in v1.25+",
        ("flocker" | "storageos" | "quobyte", false) => "deprecated in v1.22, support removal is planned in v1.26",
        ("glusterfs", true) => "deprecated in v1.25, non-functional in v1.26+",
        ("cephfs" | "rbd", true) => "deprecated in v1.28, non-functional in v1.31+",
        _ => return None,
    })
}

/// Checks the source in the field `kind` of the struct at `parent`.
pub(crate) fn validate(kind: &str, source: &Value, parent: Path, owner: SourceOwner, check: &mut FieldCheck) {
    let in_pod = matches!(owner, SourceOwner::Pod(_));
    let at = parent.child(if kind == "gcePersistentDisk" { "persistentDisk" } else { kind });
    let text = |field| read::<&str>(source, field);
    match kind {
        "hostPath" | "local" if text("path").is_empty() => check.required(at.child("path"), ""),
        "hostPath" | "local" => {
            check.format(at.child("path"), text("path"), formats::no_backsteps);
            let types =
                ["", "BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket"];
            check.one_of(at.child("type"), HostPathVolumeSource::of(source).type_(), &types);
        }
        "gcePersistentDisk" | "awsElasticBlockStore" => {
            check.all_given(at, source, &[if kind == "gcePersistentDisk" { "pdName" } else { "volumeID" }]);
            let partition: i64 = read(source, "partition");
            if !(0..=255).contains(&partition) {
                check.invalid(at.child("partition"), partition, "must be between 1 and 255, inclusive");
            }
        }
        "nfs" => {
            check.all_given(at, source, &["server", "path"]);
            if !text("path").starts_with('/') {
                check.invalid(at.child("path"), text("path"), "must be an absolute path");
            }
        }
        "glusterfs" => {
            check.all_given(at, source, &["endpoints", "path"]);
            if GlusterfsPersistentVolumeSource::of(source).endpoints_namespace() == Some("") {
                check.invalid(
                    at.child("endpointsNamespace"),
                    "",
                    "if the endpointnamespace is set, it must be a valid namespace name",
                );
            }
            check.optional_format(at.child("endpointsNamespace"), text("endpointsNamespace"), names::dns_label);
        }
        "rbd" => check.all_given(at, source, &["monitors", "image"]),
        "cephfs" => check.all_given(at, source, &["monitors"]),
        "cinder" | "portworxVolume" => {
            check.all_given(at, source, &["volumeID"]);
            secret_reference(source, at, in_pod, check);
        }
        "azureFile" => check.all_given(at, source, &["secretName", "shareName"]),
        "vsphereVolume" => check.all_given(at, source, &["volumePath"]),
        "photonPersistentDisk" => check.all_given(at, source, &["pdID"]),
        "scaleIO" => check.all_given(at, source, &["gateway", "system", "volumeName"]),
        "storageos" => {
            check.required_format(at.child("volumeName"), text("volumeName"), names::dns_label);
            check.optional_format(at.child("volumeNamespace"), text("volumeNamespace"), names::dns_label);
            secret_reference(source, at, in_pod, check);
        }
        "flocker" => match (text("datasetName"), text("datasetUUID")) {
            ("", "") => check.required(at, "one of datasetName and datasetUUID is required"),
            (name, uuid) => {
                if !name.is_empty() && !uuid.is_empty() {
                    check.invalid(at, "resource", "datasetName and datasetUUID can not be specified simultaneously");
                }
                if name.contains('/') {
                    check.invalid(at.child("datasetName"), name, "must not contain '/'");
                }
            }
        },
        "quobyte" => {
            let why = "must be a host:port pair or multiple pairs separated by commas";
            if text("registry").is_empty() {
                check.required(at.child("registry"), why);
            } else if text("tenant").len() > 64 {
                check.required(at.child("tenant"), "must be a UUID and may not exceed a length of 64 characters");
            } else {
                for _ in text("registry").split(',').filter(|pair| !is_host_and_port(pair)) {
                    if check.has_too_many_errors() {
                        break;
                    }
                    check.invalid(at.child("registry"), text("registry"), why);
                }
            }
            check.all_given(at, source, &["volume"]);
        }
        "flexVolume" => flex(source, at, check),
        "iscsi" => iscsi(View::of(source), at, owner, check),
        "fc" => fibre_channel(View::of(source), at, check),
        "azureDisk" => azure_disk(View::of(source), at, check),
        "csi" => csi(source, at, in_pod, check),
        _ => {}
    }
}

fn is_host_and_port(text: &str) -> bool {
    let Some((host, _)) = text.rsplit_once(':') else { return false };
    !host.contains([':', '[', ']']) || host.starts_with('[') && host.ends_with(']')
}

fn secret_reference(source: &Value, at: Path, in_pod: bool, check: &mut FieldCheck) {
    if let Some(reference) = source.get("secretRef") {
        check.all_given(at.child("secretRef"), reference, if in_pod { &["name"] } else { &["name", "namespace"] });
    }
}

fn flex(source: &Value, at: Path, check: &mut FieldCheck) {
    check.all_given(at, source, &["driver"]);
    for key in FlexVolumeSource::of(source).options().keys() {
        let domain = format!(".{}", key.split('/').next().unwrap_or_default().to_lowercase());
        if domain.ends_with(".kubernetes.io") || domain.ends_with(".k8s.io") {
            check.invalid(at.entry("options", key), key, "kubernetes.io and k8s.io namespaces are reserved");
        }
    }
}

fn iscsi(source: ISCSIVolumeSource, at: Path, owner: SourceOwner, check: &mut FieldCheck) {
    check.given(at.child("targetPortal"), source.target_portal());
    if check.given(at.child("iqn"), source.iqn()) {
        iscsi_name(source.iqn(), at.child("iqn"), owner, check);
    }
    check.between(at.child("lun"), source.lun(), 0, 255);
    if (source.chap_auth_discovery() || source.chap_auth_session()) && source.secret_ref().present().is_none() {
        check.required(at.child("secretRef"), "");
    }

    let Some(initiator) = source.initiator_name() else { return };
    iscsi_name(initiator, at.child("initiatorname"), owner, check);
    let name = owner.name();
    if name.len() + ":".len() + source.target_portal().len() > 64 {
        let why = "Total length of <volume name>:<iscsi.targetPortal> must be under 64 characters if \
            iscsi.initiatorName is specified.";
        check.invalid(at.to_string().replace(".iscsi", ".name"), name, why);
    }
}

fn iscsi_name(name: &str, at: Path, owner: SourceOwner, check: &mut FieldCheck) {
    let alphanumeric =
        |rest: &str, length| rest.len() == length && rest.bytes().skip(1).all(|it| it.is_ascii_alphanumeric());
    let is_well_formed = match name.split_at_checked("iqn".len()) {
        // The pattern is not anchored at the start.
        Some(("iqn", _)) => name.match_indices("iqn").any(|(start, found)| is_iqn(&name[start + found.len()..])),
        Some(("eui", rest)) => alphanumeric(rest, 17),
        Some(("naa", rest)) => alphanumeric(rest, 33),
        _ if matches!(owner, SourceOwner::Volume(_)) => false,
        _ => return check.invalid(at, name, "must be valid format starting with iqn, eui, or naa"),
    };
    if !is_well_formed {
        check.invalid(at, name, "must be valid format");
    }
}

impl<'a> SourceOwner<'a> {
    fn name(self) -> &'a str {
        match self {
            Self::Pod(name) => name,
            Self::Volume(volume) => metadata(volume).name(),
        }
    }
}

/// What follows `iqn`: `.2001-04.com.example:storage`.
fn is_iqn(rest: &str) -> bool {
    let Some((date, rest)) = rest.split_at_checked(9) else { return false };
    let dated = date
        .bytes()
        .zip(*b".0000-00.")
        .all(|(byte, form)| if form == b'0' { byte.is_ascii_digit() } else { byte == form });
    if !dated {
        return false;
    }
    let Some((authority, target)) = rest.split_once(':') else { return false };
    formats::is_made_of(authority, |byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte))
        && formats::is_made_of(target, |byte| !b",;*&$|".contains(&byte) && !byte.is_ascii_whitespace())
}

fn fibre_channel(source: FCVolumeSource, at: Path, check: &mut FieldCheck) {
    let targets = source.target_wwns();
    if targets.is_empty() {
        if source.wwids().is_empty() {
            check.required(at.child("targetWWNs"), "must specify either targetWWNs or wwids, but not both");
        }
        return;
    }
    if !source.wwids().is_empty() {
        let why = "targetWWNs and wwids can not be specified simultaneously";
        check.invalid(at.child("targetWWNs"), targets.json().clone(), why);
    }
    match source.lun() {
        Some(lun) => check.between(at.child("lun"), lun, 0, 255),
        None => check.required(at.child("lun"), "lun is required if targetWWNs is specified"),
    }
}

fn azure_disk(source: AzureDiskVolumeSource, at: Path, check: &mut FieldCheck) {
    check.all_given(at, source.json(), &["diskName", "diskURI"]);
    check.one_of(at.child("cachingMode"), source.caching_mode(), &["None", "ReadOnly", "ReadWrite"]);
    check.one_of(at.child("kind"), source.kind(), &["Dedicated", "Managed", "Shared"]);
    let (start, form) = if source.kind() == Some("Managed") {
        (
            "/subscriptions/",
            "/subscriptions/{sub-id}/resourcegroups/{group-name}/providers/microsoft.compute/disks/{disk-id}",
        )
    } else {
        ("https://", "https://{account-name}.blob.core.windows.net/{container-name}/{disk-name}.vhd")
    };
    if !source.disk_uri().starts_with(start) {
        check.not_supported(at.child("diskURI"), source.disk_uri(), &[form]);
    }
}

fn csi(source: &Value, at: Path, in_pod: bool, check: &mut FieldCheck) {
    check.csi_driver_name(at.child("driver"), read(source, "driver"));
    if in_pod {
        if let Some(secret) = CSIVolumeSource::of(source).node_publish_secret_ref().present() {
            let name = secret.name();
            // The server blames a wrong name on a field that does not exist.
            if check.given(at.child("nodePublishSecretRef.name"), name) {
                check.format(at.child("name"), name, names::dns_subdomain);
            }
        }
        return;
    }

    check.all_given(at, source, &["volumeHandle"]);
    let fields =
        ["controllerPublishSecretRef", "controllerExpandSecretRef", "nodePublishSecretRef", "nodeExpandSecretRef"];
    for field in fields {
        let Some(secret) = source.get(field).map(SecretReference::of) else { continue };
        let secret_at = at.child(field);
        if check.has(SECRET_NAMES_HAVE_DOTS) {
            check.required_format(secret_at.child("name"), secret.name(), names::dns_subdomain);
            check.required_format(secret_at.child("namespace"), secret.namespace(), names::dns_label);
            continue;
        }
        for (part, text) in [("name", secret.name()), ("namespace", secret.namespace())] {
            if check.given(secret_at.child(part), text) {
                check.format(at.child(part), text, names::dns_label);
            }
        }
    }
}

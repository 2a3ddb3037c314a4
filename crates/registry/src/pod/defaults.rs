//! The defaults of a pod spec. They walk the fields that are present, since most are not.
//!
//! Upstream: `pkg/apis/core/v1/defaults.go`.

use super::{CONTAINER_LISTS, REGULAR_LISTS};
use crate::{formats::is_made_of, kinds::claim, resources};
use kadmit_api::{Change, Editor, Features, Gate, Release, view, views::core_v1::*};
use serde_json::Value;

/// Only pods get `hostPort` from `hostNetwork`, and no longer templates. Case: `objects/unusual-but-valid`.
const TEMPLATES_KEEP_PORTS: Change = Change::since(Release::V1_29);

/// The retired annotations below are dropped after admission, and no longer on decoding.
/// Case: `versions/v1-37-changes`.
pub(crate) const RETIRED_ANNOTATIONS_REACH_ADMISSION: Change = Change::since(Release::V1_37);

/// They held init containers before those had a field.
const RETIRED_ANNOTATIONS: [&str; 4] = [
    "pod.alpha.kubernetes.io/init-container-statuses",
    "pod.alpha.kubernetes.io/init-containers",
    "pod.beta.kubernetes.io/init-container-statuses",
    "pod.beta.kubernetes.io/init-containers",
];

const FILE_MODE: i64 = 0o644;

pub(crate) fn template(mut template: PodTemplateSpecMut, features: &Features) {
    if !features.has(RETIRED_ANNOTATIONS_REACH_ADMISSION) {
        drop_retired_annotations(template.json());
    }
    let mut spec = template.spec();
    self::spec(&mut spec, features);
    let gate = features.on(Gate::DefaultHostNetworkHostPortsInPodTemplates);
    if gate || !features.has(TEMPLATES_KEEP_PORTS) {
        host_ports(&mut spec);
    }
}

/// Of a pod or a template. Case: `gaps/annotations-with-rules`.
pub(crate) fn drop_retired_annotations(pod: &mut Value) {
    for key in RETIRED_ANNOTATIONS {
        if view::metadata(pod).annotations().contains_key(key) {
            view::metadata_mut(pod).annotations().remove(key);
        }
    }
}

pub(crate) fn spec(spec: &mut PodSpecMut, features: &Features) {
    spec.dns_policy().or("ClusterFirst");
    spec.restart_policy().or("Always");
    spec.scheduler_name().or("default-scheduler");
    spec.security_context().edit();
    spec.termination_grace_period_seconds().or(30);
    let name = spec.view().service_account_name();
    let alias = spec.view().service_account();
    if name != alias {
        let name = if name.is_empty() { alias } else { name }.to_owned();
        spec.service_account().set(name.as_str());
        spec.service_account_name().set(name);
    }

    resources::round(spec.overhead());
    if let Some(own) = spec.resources().present() {
        requirements(own);
    }
    for mut it in spec.volumes().each() {
        volume(it.json(), features);
    }
    each_container(spec, &CONTAINER_LISTS, container);
}

pub(crate) fn each_container(spec: &mut PodSpecMut, lists: &[&str], mut edit: impl FnMut(ContainerMut)) {
    for list in lists {
        for item in items(view::get_mut(spec.json(), list)).map(ContainerMut::of) {
            edit(item);
        }
    }
}

pub(crate) fn host_ports(spec: &mut PodSpecMut) {
    if spec.view().host_network() {
        each_container(spec, &REGULAR_LISTS, |mut container| {
            for mut port in container.ports().each() {
                let number = port.view().container_port();
                port.host_port().or(number);
            }
        });
    }
}

fn container(mut container: ContainerMut) {
    if container.view().image_pull_policy().is_empty() {
        let policy = pull_policy(container.view().image());
        container.image_pull_policy().set(policy);
    }
    container.termination_message_path().or("/dev/termination-log");
    container.termination_message_policy().or("File");
    for (field, value) in fields(container.json()) {
        match field {
            "ports" => {
                for port in items(Some(value)) {
                    ContainerPortMut::of(port).protocol().or("TCP");
                }
            }
            "env" => {
                for variable in items(Some(value)) {
                    if let Some(mut source) = EnvVarMut::of(variable).value_from().present() {
                        references(source.json());
                    }
                }
            }
            "resources" => requirements(ResourceRequirementsMut::of(value)),
            "livenessProbe" | "readinessProbe" | "startupProbe" => probe(ProbeMut::of(value)),
            "lifecycle" => {
                for (_, hook) in fields(value) {
                    if let Some(action) = view::get_mut(hook, "httpGet") {
                        http_get(HTTPGetActionMut::of(action));
                    }
                }
            }
            _ => {}
        }
    }
}

fn requirements(mut requirements: ResourceRequirementsMut) {
    resources::round(requirements.limits());
    resources::round(requirements.requests());
}

fn probe(mut probe: ProbeMut) {
    probe.timeout_seconds().or(1);
    probe.period_seconds().or(10);
    probe.success_threshold().or(1);
    probe.failure_threshold().or(3);
    if let Some(action) = probe.http_get().present() {
        http_get(action);
    }
    if let Some(mut action) = probe.grpc().present() {
        action.service().or("");
    }
}

fn http_get(mut action: HTTPGetActionMut) {
    action.path().or("/");
    action.scheme().or("HTTP");
}

/// The source of a variable, or of a downward API file.
fn references(source: &mut Value) {
    for (field, value) in fields(source) {
        match field {
            "fieldRef" => ObjectFieldSelectorMut::of(value).api_version().or("v1"),
            "fileKeyRef" => FileKeySelectorMut::of(value).optional().or(false),
            _ => {}
        }
    }
}

fn volume(volume: &mut Value, features: &Features) {
    if fields(volume).all(|(field, _)| field == "name") {
        VolumeMut::of(volume).empty_dir().edit();
    }
    volume_sources(volume, features);
}

/// The sources of a pod's volume or of a PersistentVolume, which have the same defaults.
pub(crate) fn volume_sources(parent: &mut Value, features: &Features) {
    for (field, source) in fields(parent) {
        match field {
            "secret" | "configMap" => SecretVolumeSourceMut::of(source).default_mode().or(FILE_MODE),
            "downwardAPI" => {
                let mut volume = DownwardAPIVolumeSourceMut::of(source);
                volume.default_mode().or(FILE_MODE);
                for mut file in volume.items().each() {
                    references(file.json());
                }
            }
            "projected" => projected(ProjectedVolumeSourceMut::of(source)),
            "hostPath" => HostPathVolumeSourceMut::of(source).type_().or(""),
            "iscsi" => ISCSIVolumeSourceMut::of(source).iscsi_interface().or("default"),
            "rbd" => {
                let mut rbd = RBDVolumeSourceMut::of(source);
                rbd.pool().or("rbd");
                rbd.user().or("admin");
                rbd.keyring().or("/etc/ceph/keyring");
            }
            "azureDisk" => {
                let mut disk = AzureDiskVolumeSourceMut::of(source);
                disk.caching_mode().or("ReadWrite");
                disk.kind().or("Shared");
                disk.fs_type().or("ext4");
                disk.read_only().or(false);
            }
            "scaleIO" => {
                let mut scale_io = ScaleIOVolumeSourceMut::of(source);
                scale_io.storage_mode().or("ThinProvisioned");
                scale_io.fs_type().or("xfs");
            }
            "ephemeral" => {
                if let Some(mut template) = EphemeralVolumeSourceMut::of(source).volume_claim_template().present() {
                    claim::default_spec(template.spec());
                }
            }
            "image" if features.on(Gate::ImageVolume) => {
                let mut image = ImageVolumeSourceMut::of(source);
                let policy = pull_policy(image.view().reference());
                image.pull_policy().or(policy);
            }
            _ => {}
        }
    }
}

fn projected(mut volume: ProjectedVolumeSourceMut) {
    volume.default_mode().or(FILE_MODE);
    for mut projection in volume.sources().each() {
        if let Some(mut downward) = projection.downward_api().present() {
            for mut file in downward.items().each() {
                references(file.json());
            }
        }
        if let Some(mut token) = projection.service_account_token().present() {
            token.expiration_seconds().or(3600);
        }
    }
}

/// `Always` for the tag `latest`, which is implied without a tag or digest. A malformed reference has no tag.
fn pull_policy(image: &str) -> &'static str {
    let (tagged, digest) = image.split_once('@').map_or((image, None), |(tagged, digest)| (tagged, Some(digest)));
    let (name, tag) = match tagged.rsplit_once(':') {
        Some((name, tag)) if !tag.contains('/') => (name, Some(tag)),
        _ => (tagged, None),
    };
    let latest = tag.map_or(digest.is_none(), |tag| tag == "latest");
    if latest && is_repository(name) && digest.is_none_or(is_digest) { "Always" } else { "IfNotPresent" }
}

fn is_repository(name: &str) -> bool {
    let path = match name.split_once('/') {
        Some((host, path)) if is_registry(host) => path,
        _ => name,
    };
    let is_image_id = name.len() == 64 && is_hex(name);
    // A name without a registry is measured with Docker Hub's.
    let implied = if path.len() < name.len() {
        ""
    } else if name.contains('/') {
        "docker.io/"
    } else {
        "docker.io/library/"
    };
    !is_image_id && implied.len() + name.len() <= 255 && path.split('/').all(is_path_component)
}

fn is_registry(host: &str) -> bool {
    let (host, port) = match host.rsplit_once(':') {
        Some(parts) if !host.ends_with(']') => parts,
        _ => (host, "0"),
    };
    let is_label = |label: &str| {
        is_made_of(label, |byte| byte.is_ascii_alphanumeric() || byte == b'-') && label.trim_matches('-') == label
    };
    is_made_of(port, |byte| byte.is_ascii_digit()) && (host.starts_with('[') || host.split('.').all(is_label))
}

fn is_path_component(component: &str) -> bool {
    let is_letter = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    let is_separator = |run: &str| matches!(run, "." | "_" | "__") || run.bytes().all(|byte| byte == b'-');
    component.starts_with(is_letter) && component.ends_with(is_letter) && component.split(is_letter).all(is_separator)
}

fn is_digest(digest: &str) -> bool {
    let Some((algorithm, hex)) = digest.split_once(':') else { return false };
    matches!((algorithm, hex.len()), ("sha256", 64) | ("sha384", 96) | ("sha512", 128)) && is_hex(hex)
}

fn is_hex(text: &str) -> bool {
    is_made_of(text, |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn fields(parent: &mut Value) -> impl Iterator<Item = (&str, &mut Value)> {
    parent.as_object_mut().into_iter().flatten().map(|(field, value)| (field.as_str(), value))
}

fn items(list: Option<&mut Value>) -> impl Iterator<Item = &mut Value> {
    list.and_then(Value::as_array_mut).into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::pull_policy;

    #[test]
    fn only_a_well_formed_latest_is_always_pulled() {
        let digest = format!("@sha256:{}", "a".repeat(64));
        for image in ["nginx", "nginx:latest", "localhost:5000/a__b/c", &format!("nginx:latest{digest}")] {
            assert_eq!(pull_policy(image), "Always", "{image}");
        }
        for image in ["", "nginx:1", "Nginx", "nginx ", "a/b..c", &format!("nginx{digest}")] {
            assert_eq!(pull_policy(image), "IfNotPresent", "{image}");
        }
    }
}

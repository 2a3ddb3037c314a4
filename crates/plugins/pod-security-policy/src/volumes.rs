//! The types of volume, host paths and drivers that a policy allows.
//!
//! Upstream: `pkg/security/podsecuritypolicy/provider.go`.

use kadmit_api::{
    field::{Errors, Path},
    pod,
    views::{
        core_v1::{PodSpec, Volume, VolumeProjection},
        policy_v1beta1::PodSecurityPolicySpec,
    },
};

const VOLUMES: Path = Path::new("spec.volumes");
/// A volume with several sources, which validation has yet to refuse, counts as the first of these.
const VOLUME_TYPES: &str = "hostPath emptyDir gcePersistentDisk awsElasticBlockStore gitRepo secret nfs \
    iscsi glusterfs \
    persistentVolumeClaim rbd flexVolume cinder cephfs flocker downwardAPI fc azureFile configMap \
    vsphereVolume quobyte \
    azureDisk photonPersistentDisk storageos projected portworxVolume scaleIO csi ephemeral";

pub fn check(rules: PodSecurityPolicySpec, spec: PodSpec, errors: &mut Errors) {
    for (index, volume) in spec.volumes().iter().enumerate() {
        let source = VOLUME_TYPES.split(' ').find(|source| volume.json().get(source).is_some()).unwrap_or_default();
        let source = if source == "cephfs" { "cephFS" } else { source };
        let is_token = source == "projected" && volume.projected().sources().iter().all(is_part_of_token);
        let at = VOLUMES.index(index);
        let flex = volume.flex_volume().driver();
        let inline = volume.csi().driver();
        let flex_drivers = rules.allowed_flex_volumes();
        let inline_drivers = rules.allowed_csi_drivers();
        match source {
            _ if !rules.volumes().iter().any(|it| it == "*" || it == source || it == "secret" && is_token) => {
                errors.invalid(at, source, format!("{source} volumes are not allowed to be used"));
            }
            "hostPath" if !rules.allowed_host_paths().is_empty() => check_host_path(at, rules, volume, spec, errors),
            "flexVolume" if !flex_drivers.is_empty() && flex_drivers.iter().all(|it| it.driver() != flex) => {
                errors.invalid(at.child("driver"), flex, "Flexvolume driver is not allowed to be used");
            }
            "csi" if !inline_drivers.is_empty() && inline_drivers.iter().all(|it| it.name() != inline) => {
                errors.invalid(at.child("csi.driver"), inline, "Inline CSI driver is not allowed to be used");
            }
            _ => {}
        }
    }
}

/// The token was once a Secret, so policies that allow secrets go on allowing it.
fn is_part_of_token(source: VolumeProjection) -> bool {
    let token = source.service_account_token();
    let is_token = token.path() == "token" && token.audience().is_empty();

    let keys = source.config_map().items().iter().map(|item| (item.key(), item.path()));
    let is_root_certificate = source.config_map().name() == "kube-root-ca.crt" && keys.eq([("ca.crt", "ca.crt")]);

    let files = source.downward_api().items().iter().map(|item| (item.path(), item.field_ref().field_path()));
    let is_namespace = files.eq([("namespace", "metadata.namespace")]);

    is_token || is_root_certificate || is_namespace
}

fn check_host_path(at: Path, rules: PodSecurityPolicySpec, volume: Volume, spec: PodSpec, errors: &mut Errors) {
    let path = volume.host_path().path();
    let is_under = |prefix: &str| format!("{path}/").starts_with(&format!("{}/", prefix.trim_end_matches('/')));
    let matching: Vec<_> =
        rules.allowed_host_paths().iter().filter(|allowed| is_under(allowed.path_prefix())).collect();
    if matching.is_empty() {
        errors.invalid(at.child("hostPath.pathPrefix"), path, "is not allowed to be used");
        return;
    }
    if matching.iter().any(|allowed| !allowed.read_only()) {
        return;
    }
    for (at, container) in pod::containers_with_paths(spec) {
        for (index, mount) in container.volume_mounts().iter().enumerate() {
            if mount.name() == volume.name() && !mount.read_only() {
                errors.invalid(at.item("volumeMounts", index).child("readOnly"), false, "must be read-only");
            }
        }
    }
}

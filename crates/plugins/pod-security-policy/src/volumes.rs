//! The sorts of volume, host paths and drivers that a policy allows.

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
const SORTS: &str = "hostPath emptyDir gcePersistentDisk awsElasticBlockStore gitRepo secret nfs iscsi glusterfs \
    persistentVolumeClaim rbd flexVolume cinder cephfs flocker downwardAPI fc azureFile configMap vsphereVolume quobyte \
    azureDisk photonPersistentDisk storageos projected portworxVolume scaleIO csi ephemeral";

pub fn check(rules: PodSecurityPolicySpec, spec: PodSpec, errors: &mut Errors) {
    for (index, volume) in spec.volumes().iter().enumerate() {
        let sort = SORTS.split(' ').find(|sort| volume.json().get(sort).is_some()).unwrap_or_default();
        let sort = if sort == "cephfs" { "cephFS" } else { sort };
        let is_token = sort == "projected" && volume.projected().sources().iter().all(is_part_of_token);
        let at = VOLUMES.index(index);
        let flex = volume.flex_volume().driver();
        let inline = volume.csi().driver();
        let flex_drivers = rules.allowed_flex_volumes();
        let inline_drivers = rules.allowed_csi_drivers();
        match sort {
            _ if !rules.volumes().iter().any(|it| it == "*" || it == sort || it == "secret" && is_token) => {
                errors.invalid(at, sort, format!("{sort} volumes are not allowed to be used"));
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
    let map = source.config_map();
    let fields = source.downward_api();
    token.path() == "token" && token.audience().is_empty()
        || map.name() == "kube-root-ca.crt"
            && map.items().iter().map(|it| (it.key(), it.path())).eq([("ca.crt", "ca.crt")])
        || fields
            .items()
            .iter()
            .map(|it| (it.path(), it.field_ref().field_path()))
            .eq([("namespace", "metadata.namespace")])
}

fn check_host_path(at: Path, rules: PodSecurityPolicySpec, volume: Volume, spec: PodSpec, errors: &mut Errors) {
    let path = volume.host_path().path();
    let is_under = |prefix: &str| format!("{path}/").starts_with(&format!("{}/", prefix.trim_end_matches('/')));
    let mut matching = rules.allowed_host_paths().iter().filter(|allowed| is_under(allowed.path_prefix())).peekable();
    if matching.peek().is_none() {
        errors.invalid(at.child("hostPath.pathPrefix"), path, "is not allowed to be used");
    } else if matching.all(|allowed| allowed.read_only()) {
        for (at, container) in pod::containers_with_paths(spec) {
            let mounts = container.volume_mounts().iter().enumerate();
            for (index, _) in mounts.filter(|(_, mount)| mount.name() == volume.name() && !mount.read_only()) {
                errors.invalid(at.item("volumeMounts", index).child("readOnly"), false, "must be read-only");
            }
        }
    }
}

//! The other objects that a pod names.

use super::containers;
use crate::views::core_v1::{Pod, PodSpec, Volume};

/// The names of the Secrets that it uses in any way.
pub fn secrets(spec: PodSpec<'_>) -> impl Iterator<Item = &str> {
    let pulled = spec.image_pull_secrets().iter().map(|secret| secret.name());
    let variables = containers(spec).flat_map(|container| {
        let whole = container.env_from().iter().map(|source| source.secret_ref().name());
        whole.chain(container.env().iter().map(|variable| variable.value_from().secret_key_ref().name()))
    });
    pulled.chain(variables).chain(spec.volumes().iter().flat_map(secrets_of_volume)).filter(|name| !name.is_empty())
}

fn secrets_of_volume(volume: Volume<'_>) -> impl Iterator<Item = &str> {
    let direct = [
        volume.secret().secret_name(),
        volume.azure_file().secret_name(),
        volume.cephfs().secret_ref().name(),
        volume.cinder().secret_ref().name(),
        volume.csi().node_publish_secret_ref().name(),
        volume.flex_volume().secret_ref().name(),
        volume.iscsi().secret_ref().name(),
        volume.rbd().secret_ref().name(),
        volume.scale_io().secret_ref().name(),
        volume.storageos().secret_ref().name(),
    ];
    direct.into_iter().chain(volume.projected().sources().iter().map(|source| source.secret().name()))
}

/// The names of the ConfigMaps that it uses in any way.
pub fn config_maps(spec: PodSpec<'_>) -> impl Iterator<Item = &str> {
    let variables = containers(spec).flat_map(|container| {
        let whole = container.env_from().iter().map(|source| source.config_map_ref().name());
        whole.chain(container.env().iter().map(|variable| variable.value_from().config_map_key_ref().name()))
    });
    let volumes = spec.volumes().iter().flat_map(|volume| {
        let projected = volume.projected().sources().iter().map(|source| source.config_map().name());
        projected.chain([volume.config_map().name()])
    });
    variables.chain(volumes).filter(|name| !name.is_empty())
}

/// The names of the PersistentVolumeClaims that it mounts, with those that are made for its ephemeral volumes.
pub fn claims(pod: Pod<'_>) -> impl Iterator<Item = String> {
    pod.spec().volumes().iter().filter_map(move |volume| {
        if let Some(claim) = volume.persistent_volume_claim().present() {
            return Some(claim.claim_name().to_owned());
        }
        volume.ephemeral().present()?;
        Some(format!("{}-{}", pod.metadata().name(), volume.name()))
    })
}

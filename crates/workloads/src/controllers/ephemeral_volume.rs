//! Creates the claims of a pod's ephemeral volumes. The pod exists whether or not they are admitted, but cannot start
//! without them.
//!
//! Upstream: `pkg/controller/volume/ephemeral`.

use crate::{
    client::{Client, Sender},
    journal::Synced,
    key::{CLAIMS, Key},
    template,
};
use kadmit_api::{view::metadata_mut, views::core_v1::Pod};

pub(crate) fn create_claims(client: &mut Client, key: &Key, pod: Pod) -> Synced {
    for volume in pod.spec().volumes() {
        let Some(ephemeral) = volume.ephemeral().present() else { continue };
        let name = format!("{}-{}", key.name, volume.name());
        if key.sibling(CLAIMS, &name).exists(client.server) {
            continue;
        }
        let claim_template = ephemeral.volume_claim_template().json();
        let mut claim = template::controlled_by(pod.json(), claim_template, "v1", "PersistentVolumeClaim");
        metadata_mut(&mut claim).name().set(name.as_str());
        let event = format!("ephemeral volume {}: create PVC {name}", volume.name());
        client.create(&Sender::controller("ephemeral-volume-controller"), claim, &event)?;
    }
    Ok(())
}

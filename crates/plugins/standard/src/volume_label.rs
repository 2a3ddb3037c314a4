//! Pins a volume to the zone that it is in.
//!
//! Upstream: `plugin/pkg/admission/storage/persistentvolume/label`.

use crate::stateless;
use kadmit_admission::{About, Cluster, Registration, Request, Verdict};
use kadmit_api::views::core_v1::{PersistentVolume, PersistentVolumeMut};
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// The PersistentVolumeLabel plugin.
pub const PERSISTENT_VOLUME_LABEL: Registration = Registration {
    name: "PersistentVolumeLabel",
    about: About {
        purpose: "Keeps a volume's pods in the volume's zone. CSI drivers and cloud controllers replaced it.",
        reads: "The zone and region labels of a provisioned volume. Upstream asks the cloud about other disks; kadmit \
                adds a note.",
        changes: "A new PersistentVolume's `nodeAffinity`.",
        refuses: "A volume whose list of zones has an empty entry.",
    },
    start: |_| stateless::mutating(PERSISTENT_VOLUME_LABEL.name, mutate),
};

/// The keys of the two labels that say where a volume is.
struct TopologyKeys {
    zone: &'static str,
    region: &'static str,
}

const CURRENT_KEYS: TopologyKeys =
    TopologyKeys { zone: "topology.kubernetes.io/zone", region: "topology.kubernetes.io/region" };
const BETA_KEYS: TopologyKeys =
    TopologyKeys { zone: "failure-domain.beta.kubernetes.io/zone", region: "failure-domain.beta.kubernetes.io/region" };
const CLOUD_DISKS: [&str; 5] = ["awsElasticBlockStore", "azureDisk", "cinder", "gcePersistentDisk", "vsphereVolume"];

fn mutate(request: &mut Request, _: &dyn Cluster) -> Verdict {
    let Some(volume) = request.creating::<PersistentVolume>() else { return Ok(()) };
    let Some(keys) = provisioned_keys(volume) else {
        if let Some(disk) = CLOUD_DISKS.iter().find(|disk| volume.spec().json().get(disk).is_some()) {
            request.note(format!("PersistentVolumeLabel would ask the cloud where this `{disk}` is; kadmit does not"));
        }
        return Ok(());
    };
    let zones = volume.metadata().labels().get(keys.zone).unwrap_or_default();
    let region = volume.metadata().labels().get(keys.region).unwrap_or_default();
    let each_zone: BTreeSet<&str> = zones.split("__").map(str::trim).collect();
    if each_zone.contains("") {
        return Err(request.forbidden(format_args!("failed to convert label string for Zone: {zones} to a Set")));
    }

    let terms = volume.spec().node_affinity().required().node_selector_terms();
    if terms.iter().flat_map(|term| term.match_expressions()).any(|it| [keys.zone, keys.region].contains(&it.key())) {
        request.because("the volume's node affinity already speaks of its zone or region");
        return Ok(());
    }
    let requirements = [requirement(keys.zone, json!(each_zone)), requirement(keys.region, json!([region]))];
    request.because(format_args!("the provisioner's labels `{}` and `{}`", keys.zone, keys.region));
    if let Some(volume) = request.edit() {
        require(volume, &requirements);
    }
    Ok(())
}

/// The keys under which a provisioner has said where the volume is.
fn provisioned_keys(volume: PersistentVolume) -> Option<TopologyKeys> {
    if !volume.metadata().annotations().contains_key("pv.kubernetes.io/provisioned-by") {
        return None;
    }
    let labels = volume.metadata().labels();
    [CURRENT_KEYS, BETA_KEYS]
        .into_iter()
        .find(|keys| labels.contains_key(keys.zone) && labels.contains_key(keys.region))
}

fn requirement(key: &str, values: Value) -> Value {
    json!({"key": key, "operator": "In", "values": values})
}

fn require(mut volume: PersistentVolumeMut, requirements: &[Value]) {
    let mut spec = volume.spec();
    let mut affinity = spec.node_affinity().edit();
    let mut required = affinity.required().edit();
    required.node_selector_terms().or(json!([{}]));
    for mut term in required.node_selector_terms().each() {
        for requirement in requirements {
            term.match_expressions().push(requirement.clone());
        }
    }
}

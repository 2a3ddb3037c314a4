//! Pins a volume to the zone that it is in.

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
        reads: "The zone and region labels of a provisioned volume. Upstream asks the cloud about other disks; kadmit adds a note.",
        changes: "A new PersistentVolume's `nodeAffinity`.",
        refuses: "A volume whose list of zones has an empty entry.",
    },
    start: |_| stateless::mutating(PERSISTENT_VOLUME_LABEL.name, mutate),
};

/// The keys of a zone and a region, and their older names.
const LABELS: [[&str; 2]; 2] = [
    ["topology.kubernetes.io/zone", "topology.kubernetes.io/region"],
    ["failure-domain.beta.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/region"],
];
const CLOUD_DISKS: [&str; 5] = ["awsElasticBlockStore", "azureDisk", "cinder", "gcePersistentDisk", "vsphereVolume"];

fn mutate(request: &mut Request, _: &dyn Cluster) -> Verdict {
    let Some(volume) = request.creating::<PersistentVolume>() else { return Ok(()) };
    let labels = volume.metadata().labels();
    let stated = LABELS.into_iter().find_map(|keys| Some((keys, labels.get(keys[0])?, labels.get(keys[1])?)));
    let is_provisioned = volume.metadata().annotations().contains_key("pv.kubernetes.io/provisioned-by");
    let Some((keys, zones, region)) = stated.filter(|_| is_provisioned) else {
        if let Some(disk) = CLOUD_DISKS.iter().find(|disk| volume.spec().json().get(disk).is_some()) {
            request
                .journal
                .note(format!("PersistentVolumeLabel would ask the cloud where this `{disk}` is; kadmit does not"));
        }
        return Ok(());
    };
    let each_zone: BTreeSet<&str> = zones.split("__").map(str::trim).collect();
    if each_zone.contains("") {
        return Err(request.forbidden(format_args!("failed to convert label string for Zone: {zones} to a Set")));
    }
    let terms = volume.spec().node_affinity().required().node_selector_terms();
    if terms.iter().flat_map(|term| term.match_expressions()).any(|it| keys.contains(&it.key())) {
        request.because("the volume's node affinity already speaks of its zone or region");
        return Ok(());
    }
    let requirements = [requirement(keys[0], json!(each_zone)), requirement(keys[1], json!([region]))];
    request.because(format_args!("the provisioner's labels `{}` and `{}`", keys[0], keys[1]));
    request.edit().into_iter().for_each(|volume| require(volume, &requirements));
    Ok(())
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
        requirements.iter().for_each(|requirement| term.match_expressions().push(requirement.clone()));
    }
}

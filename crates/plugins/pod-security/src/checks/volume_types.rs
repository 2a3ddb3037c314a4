//! A volume must be one that the cluster manages: no host paths, and no storage that is named inline.

use super::{Subject, Values, Violation, named, plural, uses};
use kadmit_api::{Change, Release, pod::volume_type};

const IMAGES_ALLOWED: Change = Change::since(Release::V1_33);
const ALLOWED: [&str; 8] =
    ["configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "persistentVolumeClaim", "projected", "secret"];

pub(super) fn check(pod: &Subject) -> Option<Violation> {
    let mut types = Values::default();
    let offenders = pod.spec.volumes().iter().filter(|volume| {
        types.add(match volume_type(*volume) {
            "image" => (!pod.features.has(IMAGES_ALLOWED)).then_some("unknown"),
            type_ => (!ALLOWED.contains(&type_)).then_some(type_),
        })
    });
    let volumes = named("volume", &offenders.map(|volume| volume.name()).collect::<Vec<_>>())?;
    let (verb, ending) = (uses(&volumes), plural(types.0.len()));
    Violation::of(
        "restricted volume types",
        format!("{volumes} {verb} restricted volume type{ending} {}", types.quoted()),
    )
}

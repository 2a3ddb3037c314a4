//! No volume may be a `hostPath`, mounted or not.

use super::{Subject, Violation, named};

pub(super) fn check(pod: &Subject) -> Option<Violation> {
    let volumes = pod.spec.volumes().iter().filter(|volume| volume.host_path().present().is_some());
    Violation::of("hostPath volumes", named("volume", &volumes.map(|volume| volume.name()).collect::<Vec<_>>())?)
}

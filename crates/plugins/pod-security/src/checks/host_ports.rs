//! No port of a container may have a `hostPort`.

use super::{Subject, Violation, plural, uses};
use kadmit_api::go;
use std::collections::BTreeSet;

pub(super) fn check(pod: &Subject) -> Option<Violation> {
    // They are sorted as text: 10100, 443, 80.
    let mut ports = BTreeSet::new();
    let containers = pod.containers_where(|container, _| {
        let taken = container.ports().iter().map(|port| port.host_port()).filter(|port| *port != 0);
        taken.map(|port| ports.insert(port.to_string())).count() > 0
    })?;
    let (verb, ending) = (uses(&containers), plural(ports.len()));
    Violation::of("hostPort", format!("{containers} {verb} hostPort{ending} {}", go::join(ports, ", ")))
}

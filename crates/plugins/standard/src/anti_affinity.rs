//! Keeps one pod from claiming a whole zone for itself.

use crate::stateless;
use kadmit_admission::{About, Cluster, Registration, Request, Verdict};
use kadmit_api::views::core_v1::Pod;

/// The LimitPodHardAntiAffinityTopology plugin.
pub const LIMIT_POD_HARD_ANTI_AFFINITY_TOPOLOGY: Registration = Registration {
    name: "LimitPodHardAntiAffinityTopology",
    about: About {
        purpose: "Keeps one pod from shutting others out of more than its own node.",
        reads: "",
        changes: "",
        refuses: "A pod with required anti-affinity whose `topologyKey` is not `kubernetes.io/hostname`.",
    },
    start: |_| stateless::validating(LIMIT_POD_HARD_ANTI_AFFINITY_TOPOLOGY.name, validate),
};

const HOSTNAME: &str = "kubernetes.io/hostname";

fn validate(request: &Request, _: &dyn Cluster) -> Verdict {
    let apart = request.view::<Pod>().spec().affinity().pod_anti_affinity();
    let mut keys = apart.required_during_scheduling_ignored_during_execution().iter().map(|term| term.topology_key());
    match keys.find(|key| *key != HOSTNAME).filter(|_| request.is::<Pod>()) {
        Some(key) => Err(request.forbidden(format_args!(
            "affinity.PodAntiAffinity.RequiredDuringScheduling has TopologyKey {key} but only key {HOSTNAME} is allowed"
        ))),
        None => Ok(()),
    }
}

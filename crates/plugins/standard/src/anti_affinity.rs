//! Keeps one pod from claiming a whole zone for itself.
//!
//! Upstream: `plugin/pkg/admission/antiaffinity`.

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
    if !request.is::<Pod>() {
        return Ok(());
    }
    let anti_affinity = request.view::<Pod>().spec().affinity().pod_anti_affinity();
    for term in anti_affinity.required_during_scheduling_ignored_during_execution() {
        let key = term.topology_key();
        if key != HOSTNAME {
            return Err(request.forbidden(format_args!(
                "affinity.PodAntiAffinity.RequiredDuringScheduling has TopologyKey {key} but only key {HOSTNAME} is \
                 allowed"
            )));
        }
    }
    Ok(())
}

//! The three plugins of gang scheduling. They are idle unless the gate `GenericWorkload` is on, which it is in no
//! release by default. kadmit gives them their places in the chain, and notes a request that they could act on.
//!
//! Upstream: `plugin/pkg/admission/podgroup`, `plugin/pkg/admission/job`.

use crate::stateless;
use kadmit_admission::{About, Cluster, Registration, Request, Verdict};
use kadmit_api::Gate;

const POD_GROUPS: &str = "podgroups.scheduling.k8s.io";
const IDLE: About = About { purpose: "", reads: "", changes: "", refuses: "" };

/// The PodGroupProtection plugin.
pub const POD_GROUP_PROTECTION: Registration = Registration {
    name: "PodGroupProtection",
    about: About {
        purpose: "Gives a new PodGroup a finalizer, behind the gate `GenericWorkload`. Not modelled.",
        ..IDLE
    },
    start: |_| {
        stateless::mutating(POD_GROUP_PROTECTION.name, |request, cluster| {
            note(&POD_GROUP_PROTECTION, POD_GROUPS, request, cluster)
        })
    },
};

/// The PodGroupWorkloadExists plugin.
pub const POD_GROUP_WORKLOAD_EXISTS: Registration = Registration {
    name: "PodGroupWorkloadExists",
    about: About { purpose: "Demands a PodGroup's Workload, behind the gate `GenericWorkload`. Not modelled.", ..IDLE },
    start: |_| {
        stateless::validating(POD_GROUP_WORKLOAD_EXISTS.name, |request, cluster| {
            note(&POD_GROUP_WORKLOAD_EXISTS, POD_GROUPS, request, cluster)
        })
    },
};

/// The JobValidation plugin.
pub const JOB_VALIDATION: Registration = Registration {
    name: "JobValidation",
    about: About {
        purpose: "Judges updates of gang-scheduled Jobs, behind the gate `GenericWorkload`. Not modelled.",
        ..IDLE
    },
    start: |_| {
        stateless::validating(JOB_VALIDATION.name, |request, cluster| {
            note(&JOB_VALIDATION, "jobs.batch", request, cluster)
        })
    },
};

fn note(plugin: &Registration, resource: &str, request: &Request, cluster: &dyn Cluster) -> Verdict {
    if request.resource() == resource && request.writes() && cluster.features().on(Gate::GenericWorkload) {
        request.note(format!("the plugin {} is not modelled", plugin.name));
    }
    Ok(())
}

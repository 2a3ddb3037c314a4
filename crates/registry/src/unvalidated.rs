//! The fields that kadmit keeps while their gate is on, but has no rules for. No such gate is on by default.
//! A pod spec's are in `pod/gates.rs`.

use crate::{Context, rules::is_used};
use kadmit_api::Gate;
use serde_json::Value;

/// A gate, a resource and the paths of its fields.
const UNVALIDATED: &[(Gate, &str, &[&str])] = &[
    (Gate::CSIVolumeHealth, "pods", &["status.volumeHealth"]),
    (Gate::CSIVolumeHealth, "persistentvolumeclaims", &["status.healthStatus"]),
    (Gate::CSIVolumeHealth, "csinodes", &["status.storageHealth"]),
    (
        Gate::DRADerivedAttributes,
        "resourceclaims",
        &[
            "spec.devices.requests.*.exactly.derivedAttributes",
            "spec.devices.requests.*.firstAvailable.*.derivedAttributes",
        ],
    ),
    (
        Gate::DRADerivedAttributes,
        "resourceclaimtemplates",
        &[
            "spec.spec.devices.requests.*.exactly.derivedAttributes",
            "spec.spec.devices.requests.*.firstAvailable.*.derivedAttributes",
        ],
    ),
    (Gate::DRADeviceCompatibilityGroups, "resourceslices", &["spec.devices.*.consumesCounters.*.compatibilityGroups"]),
    (
        Gate::DRAListTypeAttributes,
        "resourceslices",
        &[
            "spec.devices.*.attributes.*.ints",
            "spec.devices.*.attributes.*.bools",
            "spec.devices.*.attributes.*.strings",
            "spec.devices.*.attributes.*.versions",
        ],
    ),
    (Gate::DRANodeAllocatableResources, "pods", &["status.nodeAllocatableResourceClaimStatuses"]),
    (
        Gate::DRANodeAllocatableResources,
        "resourceslices",
        &["spec.devices.*.nodeAllocatableResources", "spec.devices.*.nodeAllocatableResourceMappings"],
    ),
    (Gate::DRAOptionalNodeOperations, "resourceclaims", &["status.allocation.devices.results.*.skipNodeOperations"]),
    (Gate::DRAOptionalNodeOperations, "resourceslices", &["spec.skipNodeOperations"]),
    (Gate::DRAPartitionableDevicesType, "resourceslices", &["spec.partitionTypeAttribute"]),
    (Gate::ImageVolumeWithDigest, "pods", &["status.containerStatuses.*.volumeMounts.*.volumeStatus"]),
    (Gate::InPlacePodVerticalScalingSchedulerPreemption, "nodes", &["spec.podPreemptionPolicy"]),
    (Gate::WorkloadWithJob, "cronjobs", &["spec.jobTemplate.spec.scheduling"]),
    (Gate::WorkloadWithJob, "jobs", &["spec.scheduling"]),
];

/// Adds a note for each gate whose fields the object has.
pub(crate) fn note_fields(object: &Value, context: &Context) {
    for (gate, resource, paths) in UNVALIDATED {
        if context.features.on(*gate) && context.resource.name == *resource && is_used(Some(object), paths) {
            note(*gate, context);
        }
    }
}

pub(crate) fn note(gate: Gate, context: &Context) {
    (context.note)(format!("the validation of the fields behind the gate {gate:?} is not modelled"));
}

//! What a pod's status says of its devices: the claims that were made for it, and their health.
//!
//! Upstream: `pkg/apis/core/validation`. Case: `gaps/gated-pod-fields`.

use super::{CONTAINER_STATUSES, by_name};
use crate::check::{FieldCheck, STATUS, Seen};
use kadmit_api::{
    Change, Release,
    field::Path,
    names,
    view::{List, read},
    views::core_v1::*,
};

/// The error about the name of a claim's health has other words. Case: `versions/v1-37-gated-pod-fields`.
const CLAIM_FORMS_REWORDED: Change = Change::since(Release::V1_37);
/// A container's resource may be mapped to several requests. Case: `versions/v1-35-behind-gates`.
const MAPS_SEVERAL_REQUESTS: Change = Change::since(Release::V1_35);

pub(super) fn claims(pod: Pod, check: &mut FieldCheck) {
    let known: Seen<&str> = pod.spec().resource_claims().iter().map(PodResourceClaim::name).collect();
    let mut seen = Seen::new();
    for (index, claim) in pod.status().resource_claim_statuses().iter().enumerate() {
        let at = STATUS.item("resourceClaimStatuses", index);
        if !known.contains(claim.name()) {
            check.invalid(at.child("name"), claim.name(), "must match the name of an entry in `spec.resourceClaims`");
        }
        if seen.repeats(claim.name()) {
            check.duplicate(at.child("name"), claim.name());
        }
        if let Some(name) = claim.resource_claim_name() {
            check.format(at.child("name"), name, names::dns_subdomain);
        }
    }
}

pub(super) fn extended_resource_claim(pod: Pod, check: &mut FieldCheck) {
    let Some(claim) = pod.status().extended_resource_claim_status().present() else { return };
    let claim_at = STATUS.child("extendedResourceClaimStatus");
    if claim.request_mappings().is_empty() {
        check.required(claim_at.child("requestMappings"), "at least one request mapping is required");
    }
    let containers = by_name(pod.spec());
    let mut seen = Seen::new();
    for (index, mapping) in claim.request_mappings().iter().enumerate() {
        let at = claim_at.item("requestMappings", index);
        match containers.get(mapping.container_name()) {
            None => {
                let why = "must match the name of an entry in spec.initContainers.name or spec.containers.name";
                check.invalid(at.child("containerName"), mapping.container_name(), why);
            }
            Some(container) if !container.resources().requests().contains_key(mapping.resource_name()) => {
                let why = "must match the extended resource name of an entry in \
                           spec.initContainers.resources.requests or spec.containers.resources.requests";
                check.invalid(at.child("resourceName"), mapping.resource_name(), why);
            }
            Some(_) => {}
        }
        check.format(claim_at.child("requestName"), mapping.request_name(), names::dns_label);
        let request = check.since(MAPS_SEVERAL_REQUESTS, mapping.request_name(), "");
        if seen.repeats((mapping.container_name(), mapping.resource_name(), request)) {
            check.duplicate(at.child("containerName"), mapping.container_name());
            check.duplicate(at.child("resourceName"), mapping.resource_name());
            if check.has(MAPS_SEVERAL_REQUESTS) {
                check.duplicate(at.child("requestName"), request);
            }
        }
    }
    check.required_format(claim_at.child("resourceClaimName"), claim.resource_claim_name(), names::dns_subdomain);
}

pub(super) fn health(pod: Pod, check: &mut FieldCheck) {
    let containers = by_name(pod.spec());
    for list in CONTAINER_STATUSES {
        for (index, status) in read::<List<ContainerStatus>>(pod.status().json(), list).iter().enumerate() {
            let at = STATUS.item(list, index);
            for (index, resource) in status.allocated_resources_status().iter().enumerate() {
                let at = at.item("allocatedResourcesStatus", index);
                if let Some(container) = containers.get(status.name()) {
                    resource_name(resource.name(), container.resources(), at.child("name"), check);
                }
                each_device(resource, at, check);
            }
        }
    }
}

fn resource_name(name: &str, resources: ResourceRequirements, at: Path, check: &mut FieldCheck) {
    let Some(claim) = name.strip_prefix("claim:") else {
        if !resources.requests().contains_key(name) {
            check.invalid(at, name, "must match one of the container's resource requests");
        }
        return;
    };
    let wanted = claim.split_once('/').unwrap_or((claim, ""));
    if !resources.claims().iter().any(|claim| (claim.name(), claim.request()) == wanted) {
        let forms = check.since(CLAIM_FORMS_REWORDED,
"as 'claim:<claimName>/<requestName>' when container.resources.claims[*].request is set or 'claim:<claimName>' when \
 it is empty",
"in a format 'claim:<claimName>/<request>' or 'claim:<claimName>' if request is empty");
        check.invalid(at, name, format!("must match one of the container's resource claims {forms}"));
    }
}

fn each_device(resource: ResourceStatus, at: Path, check: &mut FieldCheck) {
    let mut seen = Seen::new();
    for (index, device) in resource.resources().iter().enumerate() {
        let at = at.item("resources", index);
        check.one_of(at.child("health"), device.health(), &["Healthy", "Unhealthy", "Unknown"]);
        if seen.repeats(device.resource_id()) {
            check.duplicate(at.child("resourceID"), device.resource_id());
        }
    }
}

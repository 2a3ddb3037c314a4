//! The right to write a ResourceClaim's status is not enough: the scheduler's part of it, and each driver's, needs a
//! right of its own. Case: `versions/v1-36-claim-status-rights`.
//!
//! Upstream: `pkg/registry/resource/utils.go`.

use super::allocation::reports_kept;
use crate::check::{FieldCheck, STATUS, same};
use kadmit_api::{
    Access, User, go,
    views::resource_v1::{AllocatedDeviceStatus, AllocationResult, ResourceClaim, ResourceClaimStatus},
};
use std::collections::BTreeSet;

const CLAIMS: Access = Access {
    verb: "",
    group: "resource.k8s.io",
    resource: "resourceclaims",
    subresource: "",
    namespace: "",
    name: "",
    path: "",
    field_selector: "",
};
/// A service account's token has this if its pod has a node.
const NODE_NAME: &str = "authentication.kubernetes.io/node-name";

pub(super) fn validate(claim: ResourceClaim, old: ResourceClaim, check: &mut FieldCheck) {
    validate_binding(claim.status(), old.status(), check);
    let reports: Vec<AllocatedDeviceStatus> = claim.status().devices().iter().collect();
    for driver in changed_drivers(&reports, &reports_kept(claim, old)) {
        validate_driver(driver, claim, check);
    }
}

fn validate_binding(status: ResourceClaimStatus, old: ResourceClaimStatus, check: &mut FieldCheck) {
    let keeps_allocation = same(status.allocation().json(), old.allocation().json());
    if keeps_allocation && same(status.reserved_for().json(), old.reserved_for().json()) {
        return;
    }
    let context = check.context;
    let verb = context.verb;
    if let Err(refusal) = context.objects.permit(context.user, &Access { verb, subresource: "binding", ..CLAIMS }) {
        let needed = format!("resource=\"resourceclaims/binding\", verb=\"{verb}\" permission");
        let why = format!("changing status.allocation or status.reservedFor requires {needed}: {}", refusal.message);
        check.forbidden(STATUS.child("allocation"), why);
    }
}

fn validate_driver(driver: &str, claim: ResourceClaim, check: &mut FieldCheck) {
    let context = check.context;
    let mut verbs = Vec::new();
    if runs_on_node_of(context.user, claim.status().allocation()) {
        verbs.push(format!("associated-node:{}", context.verb));
    }
    verbs.push(format!("arbitrary-node:{}", context.verb));

    let mut refusals = Vec::new();
    for verb in &verbs {
        let namespace = claim.metadata().namespace();
        let access = Access { verb, subresource: "driver", namespace, name: driver, ..CLAIMS };
        match context.objects.permit(context.user, &access) {
            Ok(()) => return,
            Err(refusal) => refusals.push(refusal.message),
        }
    }
    let needed = format!("resource=\"resourceclaims/driver\", verb=\"{}\" permission", go::list(&verbs));
    check.forbidden(STATUS.child("devices"), format!("changing status.devices requires {needed}: {}", refusals[0]));
}

/// The drivers whose reports are added, changed or removed.
fn changed_drivers<'a>(new: &[AllocatedDeviceStatus<'a>], old: &[AllocatedDeviceStatus<'a>]) -> BTreeSet<&'a str> {
    let added = new.iter().filter(|report| !old.contains(report));
    let removed = old.iter().filter(|report| !new.contains(report));
    added.chain(removed).map(|report| report.driver()).collect()
}

/// Whether the user is a service account on the one node that the allocation names.
fn runs_on_node_of(user: &User, allocation: AllocationResult) -> bool {
    let Some([node]) = user.extra.get(NODE_NAME).map(Vec::as_slice) else { return false };
    let requirement = serde_json::json!({"key": "metadata.name", "operator": "In", "values": [node]});
    let terms = serde_json::json!([{"matchFields": [requirement]}]);
    user.service_account().is_some() && *allocation.node_selector().node_selector_terms().json() == terms
}

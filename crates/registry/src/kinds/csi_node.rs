//! CSINodes, in which a kubelet lists its storage drivers.
//!
//! Upstream: `pkg/apis/storage/validation`, `pkg/registry/storage/csinode`.

use crate::{
    EndpointOptions,
    check::{FieldCheck, SPEC, Seen, quoted, same_except},
    rules::{MORE_VALIDATED_ONCE, RETURNS_DELETED, Rules},
};
use kadmit_api::{Change, Gate, Release, View, field::Path, names, views::storage_v1::*};
use serde_json::Value;
use std::collections::BTreeSet;

/// A changed driver is reported at `spec.drivers`. Case: `versions/rare-kinds-1-30`.
const NAMES_THE_FIELD: Change = Change::since(Release::V1_33);

pub(super) static RULES: Rules = Rules {
    endpoint_options: EndpointOptions { require_resource_version: true, ..RETURNS_DELETED },
    validates_twice: |features| !features.has(MORE_VALIDATED_ONCE),
    validate,
    ..Rules::NONE
};

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let drivers = CSINode::of(object).spec().drivers();
    check.metadata(object, names::dns_subdomain);
    let mut seen = BTreeSet::new();
    for (index, driver) in drivers.iter().enumerate() {
        let at = SPEC.item("drivers", index);
        check.csi_driver_name(at.child("name"), driver.name());
        if check.given(at.child("nodeID"), driver.node_id()) && driver.node_id().len() > 256 {
            check.invalid(at.child("nodeID"), driver.node_id(), "must be 256 characters or less");
        }
        check.non_negative(at.child("allocatable.count"), driver.allocatable().count());
        if !seen.insert(driver.name()) {
            check.duplicate(at.child("name"), driver.name());
        }
        topology_keys(driver, at, check);
    }

    let Some(old) = old else { return };
    let may_change: &[&str] = if check.on(Gate::MutableCSINodeAllocatableCount) { &["allocatable"] } else { &[] };
    let at = check.since(NAMES_THE_FIELD, "spec.drivers", "CSINodeDriver");
    for before in CSINode::of(old).spec().drivers() {
        for driver in drivers {
            if driver.name() == before.name() && !same_except(driver.json(), before.json(), may_change) {
                check.invalid(at, quoted(driver.json()), "field is immutable");
            }
        }
    }
}

fn topology_keys(driver: CSINodeDriver, at: Path, check: &mut FieldCheck) {
    let mut seen = Seen::new();
    for key in driver.topology_keys() {
        check.given(at, key);
        if seen.repeats(key) {
            check.duplicate(at, key);
        }
        check.format(at, key, names::qualified_name);
    }
}

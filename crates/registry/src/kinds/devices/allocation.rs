//! A ResourceClaim's status: the devices that it was given, who uses them, and what their drivers report.
//!
//! Upstream: `pkg/apis/resource/validation`, `pkg/registry/resource/resourceclaim`.

use super::{MOST_ITEMS, binding_conditions, claim, each, json_object, opaque, pool_name, rights, unique};
use crate::{
    Context,
    check::{FieldCheck, STATUS, Seen, quoted},
    ip,
    rules::keep_metadata,
};
use kadmit_api::{Editor, Gate, View, field::Path, names, views::resource_v1::*};
use serde_json::Value;
use std::collections::BTreeSet;

/// A device's driver, pool and name, and the share of it.
type DeviceId<'a> = (&'a str, &'a str, &'a str, &'a str);

/// What was reported of a device goes when the device does.
pub(super) fn prepare(object: &mut Value, old: &Value, context: &Context) {
    keep_metadata(object, old);
    let released = released(ResourceClaim::of(object), ResourceClaim::of(old));
    let mut claim = ResourceClaimMut::of(object);
    claim.status().devices().retain(|device| !released.contains(&id_of(AllocatedDeviceStatus::of(device))));
    claim::drop_disabled(object, Some(old), context.features);
}

pub(super) fn validate(object: &Value, old: &Value, check: &mut FieldCheck) {
    let claim = ResourceClaim::of(object);
    let allocation = claim.status().allocation();
    let before = ResourceClaim::of(old).status();
    if first_with_admin_access(before.allocation()).is_none()
        && let Some(index) = first_with_admin_access(allocation)
    {
        claim::admin_access(object, STATUS.item("allocation.devices.results", index).child("adminAccess"), check);
    }
    if check.on(Gate::DRAResourceClaimGranularStatusAuthorization) {
        rights::validate(claim, ResourceClaim::of(old), check);
    }

    let at = STATUS.child("reservedFor");
    let consumers = claim.status().reserved_for();
    each(consumers, 256, at, check, |it, at, check| check.all_given(at, it.json(), &["resource", "name", "uid"]));
    unique(consumers.iter().map(|consumer| consumer.uid()), at, "uid", check);
    validate_devices(claim, check);
    let is_new = |consumer| !before.reserved_for().items().contains(consumer);
    if !consumers.is_empty() && allocation.present().is_none() {
        check.forbidden(at, "may not be specified when `allocated` is not set");
    } else if claim.metadata().deletion_timestamp().is_some() && consumers.items().iter().any(is_new) {
        check
            .forbidden(at, "new entries may not be added while `deallocationRequested` or `deletionTimestamp` are set");
    }

    let at = STATUS.child("allocation");
    match (allocation.present(), before.allocation().present()) {
        (Some(allocation), Some(before)) if check.has(super::IN_THE_WORDS_OF_TAGS) => {
            if allocation != before {
                check.invalid(at, Value::Null, "field cannot be modified once set");
            }
        }
        (Some(allocation), Some(before)) => check.immutable(at, allocation.json(), before.json()),
        (Some(allocation), None) => validate_allocation(allocation, claim.spec().devices(), at, check),
        (None, _) => {}
    }
}

fn first_with_admin_access(allocation: AllocationResult) -> Option<usize> {
    allocation.devices().results().iter().position(|result| result.admin_access() == Some(true))
}

fn released<'a>(claim: ResourceClaim, old: ResourceClaim<'a>) -> BTreeSet<DeviceId<'a>> {
    let kept = allocated(claim);
    let mut released = allocated(old);
    released.retain(|device| !kept.contains(device));
    released
}

/// The stored reports that are left once those of released devices have gone.
pub(super) fn reports_kept<'a>(claim: ResourceClaim, old: ResourceClaim<'a>) -> Vec<AllocatedDeviceStatus<'a>> {
    let released = released(claim, old);
    old.status().devices().iter().filter(|report| !released.contains(&id_of(*report))).collect()
}

fn allocated(claim: ResourceClaim<'_>) -> BTreeSet<DeviceId<'_>> {
    let results = claim.status().allocation().devices().results().iter();
    results.map(|it| (it.driver(), it.pool(), it.device(), it.share_id().unwrap_or_default())).collect()
}

fn id_of(device: AllocatedDeviceStatus<'_>) -> DeviceId<'_> {
    (device.driver(), device.pool(), device.device(), device.share_id().unwrap_or_default())
}

fn validate_allocation(allocation: AllocationResult, requested: DeviceClaim, at: Path, check: &mut FieldCheck) {
    each(allocation.devices().results(), MOST_ITEMS, at.child("devices.results"), check, |result, at, check| {
        claim::request_reference(result.request(), requested, at.child("request"), check);
        check.csi_driver_name(at.child("driver"), result.driver());
        pool_name(result.pool(), at.child("pool"), check);
        check.format(at.child("device"), result.device(), names::dns_label);
        binding_conditions(result.binding_conditions(), result.binding_failure_conditions(), at, check);
        share_id(result.share_id(), at, check);
        if check.has(super::IN_THE_WORDS_OF_TAGS) {
            tolerations(result, at, check);
        }
    });
    // Those of the classes, and those of the claim.
    each(allocation.devices().config(), 2 * MOST_ITEMS, at.child("devices.config"), check, |config, at, check| {
        check.required_one_of(at.child("source"), config.source(), &["FromClaim", "FromClass"]);
        claim::request_references(config.requests(), requested, at, check);
        opaque(config.opaque(), at, check);
    });
    if let Some(selector) = allocation.node_selector().present() {
        check.node_selector(at.child("nodeSelector"), selector);
    }
}

fn tolerations(result: DeviceRequestAllocationResult, parent: Path, check: &mut FieldCheck) {
    for (index, toleration) in result.tolerations().iter().enumerate() {
        let at = parent.item("tolerations", index);
        check.one_of(at.child("operator"), toleration.operator(), &["Equal", "Exists"]);
        if !toleration.effect().is_empty() {
            check.one_of(at.child("effect"), toleration.effect(), super::effects(check));
        }
    }
}

fn validate_devices(claim: ResourceClaim, check: &mut FieldCheck) {
    let allocated = allocated(claim);
    for (index, device) in claim.status().devices().iter().enumerate() {
        let at = STATUS.item("devices", index);
        check.csi_driver_name(at.child("driver"), device.driver());
        pool_name(device.pool(), at.child("pool"), check);
        check.format(at.child("device"), device.device(), names::dns_label);
        share_id(device.share_id(), at, check);
        if !allocated.contains(&id_of(device)) {
            check.invalid(at, quoted(device.json()), "must be an allocated device in the claim");
        }
        check.at_most_items(at.child("conditions"), device.conditions().len(), 8);
        check.conditions(at.child("conditions"), device.conditions());
        if !device.data().is_null() {
            json_object(device.data(), at.child("data"), check);
        }
        validate_network(device.network_data(), at.child("networkData"), check);
    }

    let mut seen = Seen::new();
    for (index, device) in claim.status().devices().iter().enumerate() {
        if seen.repeats(id_of(device)) {
            let field = check.since(super::AS_DECLARATIVE, "", "deviceID");
            check.duplicate(STATUS.item("devices", index).child(field), quoted(device.json()));
        }
    }
}

fn validate_network(network: NetworkDeviceData, at: Path, check: &mut FieldCheck) {
    check.at_most_bytes(at.child("interfaceName"), network.interface_name(), 256);
    check.at_most_bytes(at.child("hardwareAddress"), network.hardware_address(), 128);
    let at = at.child("ips");
    each(network.ips(), 16, at, check, |address, at, check| check.format(at, address, ip::canonical_interface_address));
    unique(network.ips(), at, "", check);
}

fn share_id(id: Option<&str>, parent: Path, check: &mut FieldCheck) {
    let Some(id) = id else { return };
    let at = parent.child("shareID");
    let is_hexadecimal = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_grouped =
        |text: &str| text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && text.split('-').all(is_hexadecimal);
    if check.has(super::IN_THE_WORDS_OF_TAGS) && !(is_grouped(id) && id == id.to_ascii_lowercase()) {
        return check.invalid(at, id, "must be a lowercase UUID in 8-4-4-4-12 format");
    }

    let is_uuid = match id.len() {
        32 => is_hexadecimal(id),
        36 => is_grouped(id),
        38 => id.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).is_some_and(is_grouped),
        45 => id.to_ascii_lowercase().strip_prefix("urn:uuid:").is_some_and(is_grouped),
        length => return check.invalid(at, id, format!("error validating uid: invalid UUID length: {length}")),
    };

    if !is_uuid {
        let what = if id.len() == 38 { "bracketed UUID" } else { "UUID" };
        check.invalid(at, id, format!("error validating uid: invalid {what} format"));
    } else if id.len() != 36 || id != id.to_ascii_lowercase() {
        let form = "`xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx` with lowercase hexadecimal characters";
        check.invalid(at, id, format!("uid must be in RFC 4122 normalized form, {form}"));
    }
}

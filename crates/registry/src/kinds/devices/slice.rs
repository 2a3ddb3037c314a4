//! ResourceSlices: the devices that a driver offers.
//!
//! Upstream: `pkg/apis/resource/validation`, `pkg/registry/resource/resourceslice`.

use super::{binding_conditions, capacity, each, pool_name, qualified_name, unique, validate_taint};
use crate::{
    Context,
    check::{FieldCheck, NOT_POSITIVE, SPEC, quoted, same},
    rules::{RETURNS_DELETED, Rules, drop_each_gated, drop_gated},
};
use kadmit_api::{
    Change, Editor, Gate, Release, Status, View,
    field::Path,
    names,
    view::{List, Map},
    views::resource_v1::*,
};
use serde_json::Value;

/// A slice holds devices or shared counters, never both, and has other limits.
/// Case: `versions/v1-35-devices-behind-gates`.
const COUNTERS_STAND_APART: Change = Change::since(Release::V1_35);
/// A driver's name with capitals gets a warning. Case: `versions/v1-35-more-changes`.
const WARNS_OF_CAPITALS: Change = Change::since(Release::V1_35);

const MOST_DEVICES: usize = 128;
/// Of a device's attributes and capacities, of the counters that it consumes, and of a slice's shared counters.
const MOST_ENTRIES: usize = 32;
const MOST_CONSUMED_COUNTERS: usize = 1024;
const MOST_VALUE_BYTES: usize = 64;
/// A domain, a slash and an identifier.
const LONGEST_NAME: usize = 63 + 1 + 32;

pub(in crate::kinds) static RULES: Rules =
    Rules { endpoint_options: RETURNS_DELETED, prepare, validate, warnings, ..Rules::NONE };

fn warnings(object: &Value, _: Option<&Value>, context: &Context) -> Vec<String> {
    let driver = ResourceSlice::of(object).spec().driver();
    if !driver.contains(char::is_uppercase) || !context.features.has(WARNS_OF_CAPITALS) {
        return Vec::new();
    }
    vec![format!("spec.driver: driver names should be lowercase; \"{driver}\" contains uppercase characters")]
}

fn prepare(object: &mut Value, old: Option<&Value>, context: &Context) -> Result<(), Status> {
    let mut slice = ResourceSliceMut::of(object);
    for mut device in slice.spec().devices().each() {
        for mut taint in device.taints().each() {
            taint.time_added().or(context.now);
        }
    }
    // A field that is about to be dropped counts as a change too.
    let generation = match old.map(ResourceSlice::of) {
        Some(old) if same(old.spec().json(), slice.view().spec().json()) => old.metadata().generation(),
        Some(old) => old.metadata().generation().saturating_add(1),
        None => 1,
    };
    slice.metadata().generation().set(generation);

    let features = context.features;
    let gated = [
        (Gate::DRAPartitionableDevicesType, "spec.partitionTypeAttribute"),
        (Gate::DRAOptionalNodeOperations, "spec.skipNodeOperations"),
        (Gate::DRANodeAllocatableResources, "spec.devices.*.nodeAllocatableResources"),
        (Gate::DRANodeAllocatableResources, "spec.devices.*.nodeAllocatableResourceMappings"),
        (Gate::DRADeviceCompatibilityGroups, "spec.devices.*.consumesCounters.*.compatibilityGroups"),
        (Gate::DRAListTypeAttributes, "spec.devices.*.attributes.*.ints"),
        (Gate::DRAListTypeAttributes, "spec.devices.*.attributes.*.bools"),
        (Gate::DRAListTypeAttributes, "spec.devices.*.attributes.*.strings"),
        (Gate::DRAListTypeAttributes, "spec.devices.*.attributes.*.versions"),
    ];
    drop_each_gated(object, old, &gated, features);
    if !features.on(Gate::DRADeviceTaints) {
        drop_gated(object, old, &["spec.devices.*.taints"]);
    }
    if !features.on(Gate::DRAPartitionableDevices) {
        let fields = [
            "spec.sharedCounters",
            "spec.perDeviceNodeSelection",
            "spec.devices.*.consumesCounters",
            "spec.devices.*.nodeName",
            "spec.devices.*.nodeSelector",
            "spec.devices.*.allNodes",
        ];
        drop_gated(object, old, &fields);
    }

    if !features.on(Gate::DRADeviceBindingConditions) || !features.on(Gate::DRAResourceClaimDeviceStatus) {
        let fields = [
            "spec.devices.*.bindsToNode",
            "spec.devices.*.bindingConditions",
            "spec.devices.*.bindingFailureConditions",
        ];
        drop_gated(object, old, &fields);
    }
    if !features.on(Gate::DRAConsumableCapacity) {
        drop_gated(
            object,
            old,
            &["spec.devices.*.allowMultipleAllocations", "spec.devices.*.capacity.*.requestPolicy"],
        );
    }
    Ok(())
}

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let spec = ResourceSlice::of(object).spec();
    check.metadata_or_update(object, old, names::dns_subdomain);
    check.csi_driver_name(SPEC.child("driver"), spec.driver());
    validate_pool(spec.pool(), SPEC.child("pool"), check);
    if let Some(before) = old.map(|old| ResourceSlice::of(old).spec()) {
        check.all_immutable(SPEC.child("pool"), spec.pool().json(), before.pool().json(), &["name"]);
        check.all_immutable(SPEC, spec.json(), before.json(), &["driver", "nodeName"]);
    }
    validate_nodes(spec, check);

    let are_apart = check.has(COUNTERS_STAND_APART);
    if are_apart && !spec.shared_counters().is_empty() && !spec.devices().is_empty() {
        check.invalid(SPEC, "", "only one of `sharedCounters` or `devices` is allowed");
    }
    let is_costly = |device: Device| !device.taints().is_empty() || !device.consumes_counters().is_empty();
    let most = if are_apart && spec.devices().iter().any(is_costly) { MOST_DEVICES / 2 } else { MOST_DEVICES };
    let at = SPEC.child("devices");
    each(spec.devices(), most, at, check, |device, at, check| validate_device(device, spec, at, check));
    unique(spec.devices().iter().map(|device| device.name()), at, "name", check);
    if are_apart {
        let at = SPEC.child("sharedCounters");
        each(spec.shared_counters(), 8, at, check, |set, at, check| {
            check.required_format(at.child("name"), set.name(), names::dns_label);
            validate_counters(set.counters(), at, check);
        });
        return unique(spec.shared_counters().iter().map(|set| set.name()), at, "name", check);
    }

    let consumed = spec.devices().iter().map(consumed_counters).sum();
    at_most_in_total(consumed, MOST_CONSUMED_COUNTERS, "counters in devices", at, check);

    let at = SPEC.child("sharedCounters");
    let shared = spec.shared_counters().iter().map(|set| set.counters().len()).sum();
    at_most_in_total(shared, MOST_ENTRIES, "shared counters", at, check);
    for (index, set) in spec.shared_counters().iter().enumerate() {
        check.required_format(at.index(index).child("name"), set.name(), names::dns_label);
        validate_counters(set.counters(), at.index(index), check);
    }
    unique(spec.shared_counters().iter().map(|set| set.name()), at, "name", check);
}

fn validate_pool(pool: ResourcePool, at: Path, check: &mut FieldCheck) {
    pool_name(pool.name(), at.child("name"), check);
    if pool.resource_slice_count() <= 0 {
        check.invalid(at.child("resourceSliceCount"), pool.resource_slice_count(), NOT_POSITIVE);
    }
    if pool.generation() < 0 {
        check.invalid(at.child("generation"), pool.generation(), "must be greater than or equal to zero");
    }
}

fn validate_nodes(spec: ResourceSliceSpec, check: &mut FieldCheck) {
    let mut chosen = Vec::new();
    chosen.extend(node_name(spec.node_name(), SPEC, "must be either unset or set to a non-empty string", check));
    if let Some(selector) = spec.node_selector().present() {
        chosen.push("nodeSelector");
        check.node_selector(SPEC.child("nodeSelector"), selector);
        let terms = selector.node_selector_terms();
        if terms.len() != 1 {
            let why = "must have exactly one node selector term";
            check.invalid(SPEC.child("nodeSelector.nodeSelectorTerms"), quoted(terms.json()), why);
        }
    }

    chosen.extend(switch(spec.all_nodes(), SPEC, "allNodes", check));
    chosen.extend(switch(spec.per_device_node_selection(), SPEC, "perDeviceNodeSelection", check));
    let why = "exactly one of `nodeName`, `nodeSelector`, `allNodes`, `perDeviceNodeSelection` is required";
    match chosen.len() {
        0 => check.required(SPEC, why),
        1 => {}
        _ => check.invalid(SPEC, listed(&chosen), format!("{why}, but multiple fields are set")),
    }
}

fn validate_nodes_of_device(device: Device, spec: ResourceSliceSpec, at: Path, check: &mut FieldCheck) {
    let condition = "`perDeviceNodeSelection` is set to true in the ResourceSlice spec";
    let selector = device.node_selector().present();
    if spec.per_device_node_selection() != Some(true) {
        if device.node_name().is_some() || selector.is_some() || device.all_nodes().is_some() {
            let why = format!("`nodeName`, `nodeSelector` and `allNodes` can only be set if {condition}");
            check.invalid(at, Value::Null, why);
        }
        return;
    }

    let mut chosen = Vec::new();
    chosen.extend(node_name(device.node_name(), at, "must not be empty", check));
    if let Some(selector) = selector {
        chosen.push("nodeSelector");
        check.node_selector(at.child("nodeSelector"), selector);
    }
    chosen.extend(switch(device.all_nodes(), at, "allNodes", check));
    let why = format!("exactly one of `nodeName`, `nodeSelector`, or `allNodes` is required when {condition}");
    match chosen.len() {
        0 => check.required(at, why),
        1 => {}
        _ => check.invalid(at, listed(&chosen), why),
    }
}

/// Gives the field's name if it chooses a node.
fn node_name(name: Option<&str>, parent: Path, if_empty: &str, check: &mut FieldCheck) -> Option<&'static str> {
    let name = name?;
    if name.is_empty() {
        check.invalid(parent.child("nodeName"), name, if_empty);
        return None;
    }
    check.format(parent.child("nodeName"), name, names::dns_subdomain);
    Some("nodeName")
}

/// Gives the field's name if it is true.
fn switch(is_on: Option<bool>, parent: Path, field: &'static str, check: &mut FieldCheck) -> Option<&'static str> {
    if is_on? {
        return Some(field);
    }
    check.invalid(parent.child(field), false, "must be either unset or set to true");
    None
}

fn listed(fields: &[&str]) -> String {
    format!("{{`{}`}}", fields.join("`, `"))
}

fn validate_device(device: Device, spec: ResourceSliceSpec, at: Path, check: &mut FieldCheck) {
    check.format(at.child("name"), device.name(), names::dns_label);
    let entries = device.attributes().len() + device.capacity().len();
    at_most_in_total(entries, MOST_ENTRIES, "attributes and capacities", at, check);
    for (name, attribute) in device.attributes().iter() {
        let shown = shortened(name, LONGEST_NAME);
        qualified_name(name, at.entry("attributes", &shown), check);
        validate_attribute(attribute, at.entry("attributes", &shown), check);
    }

    for (name, capacity) in device.capacity().iter() {
        let shown = shortened(name, LONGEST_NAME);
        let at = at.entry("capacity", &shown);
        qualified_name(name, at, check);
        if device.allow_multiple_allocations() == Some(true) {
            capacity::validate_policy(capacity, at.child("requestPolicy"), check);
        } else if capacity.request_policy().present().is_some() {
            check.forbidden(at.child("requestPolicy"), "allowMultipleAllocations must be true");
        }
    }

    each(device.taints(), check.since(COUNTERS_STAND_APART, 16, 4), at.child("taints"), check, validate_taint);
    validate_consumption(device, spec.shared_counters(), at, check);
    validate_nodes_of_device(device, spec, at, check);
    binding_conditions(device.binding_conditions(), device.binding_failure_conditions(), at, check);
}

fn validate_attribute(attribute: DeviceAttribute, at: Path, check: &mut FieldCheck) {
    if let Some(text) = attribute.string() {
        check.at_most_bytes(at.child("string"), text, MOST_VALUE_BYTES);
    }
    if let Some(version) = attribute.version() {
        if !is_semantic_version(version) {
            check.invalid(at.child("version"), version, "must be a string compatible with semver.org spec 2.0.0");
        }
        check.at_most_bytes(at.child("version"), version, MOST_VALUE_BYTES);
    }
    match Map::<&Value>::of(attribute.json()).len() {
        0 => check.required(at, "exactly one value must be specified"),
        1 => {}
        _ => check.invalid(at, quoted(attribute.json()), "exactly one value must be specified"),
    }
}

fn is_semantic_version(text: &str) -> bool {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let is_number = |part: &str| is_digits(part) && (part == "0" || !part.starts_with('0'));
    let is_word =
        |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    let (version, build) = text.split_once('+').unwrap_or((text, "0"));
    let (numbers, prerelease) = version.split_once('-').unwrap_or((version, "0"));
    numbers.split('.').count() == 3
        && numbers.split('.').all(is_number)
        && prerelease.split('.').all(|part| is_number(part) || is_word(part) && !is_digits(part))
        && build.split('.').all(is_word)
}

fn validate_consumption(device: Device, shared: List<CounterSet>, device_at: Path, check: &mut FieldCheck) {
    let at = device_at.child("consumesCounters");
    let uses = device.consumes_counters();
    if check.has(COUNTERS_STAND_APART) {
        each(uses, 2, at, check, |used, at, check| {
            check.required_format(at.child("counterSet"), used.counter_set(), names::dns_label);
            validate_counters(used.counters(), at, check);
        });
        return unique(uses.iter().map(|used| used.counter_set()), at, "counterSet", check);
    }
    for (index, used) in uses.iter().enumerate() {
        check.given(at.index(index).child("counterSet"), used.counter_set());
        validate_counters(used.counters(), at.index(index), check);
    }
    unique(uses.iter().map(|used| used.counter_set()), at, "counterSet", check);
    at_most_in_total(consumed_counters(device), MOST_ENTRIES, "counters", device_at, check);
    let undefined = |what| format!("must reference a {what} defined in the ResourceSlice sharedCounters");
    for (index, used) in uses.iter().enumerate() {
        let at = at.index(index);
        let Some(set) = shared.iter().rfind(|set| set.name() == used.counter_set()) else {
            check.invalid(at.child("counterSet"), used.counter_set(), undefined("counterSet"));
            continue;
        };
        for name in used.counters().keys() {
            if !set.counters().contains_key(name) {
                check.invalid(at.child("counters"), name, undefined("counter"));
            }
        }
    }
}

fn consumed_counters(device: Device) -> usize {
    device.consumes_counters().iter().map(|used| used.counters().len()).sum()
}

fn validate_counters(counters: Map<Counter>, parent: Path, check: &mut FieldCheck) {
    if counters.is_empty() {
        check.required(parent.child("counters"), "");
    }
    if check.has(COUNTERS_STAND_APART) && !check.at_most_items(parent.child("counters"), counters.len(), MOST_ENTRIES) {
        return;
    }
    for name in counters.keys() {
        check.format(parent.entry("counters", &shortened(name, 63)), name, names::dns_label);
    }
}

fn at_most_in_total(count: usize, most: usize, what: &str, at: Path, check: &mut FieldCheck) {
    if count > most {
        check.invalid(at, count, format!("the total number of {what} must not exceed {most}"));
    }
}

/// A key as a path shows it: a long one loses its middle.
fn shortened(key: &str, longest: usize) -> String {
    if key.len() <= longest {
        return key.to_owned();
    }
    let kept = longest - "...".len();
    let start = &key[..key.floor_char_boundary(kept.div_ceil(2))];
    let end = &key[key.ceil_char_boundary(key.len() - kept / 2)..];
    format!("{start}...{end}")
}

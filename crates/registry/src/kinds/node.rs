//! Nodes.
//!
//! Upstream: `pkg/apis/core/validation`, `pkg/registry/core/node`.

mod annotations;

use crate::{
    Context,
    check::{FieldCheck, METADATA, NOT_POSITIVE, SPEC, STATUS, Seen, quoted},
    ip,
    pod::tolerations::EFFECTS,
    resources,
    rules::{Rules, drop_each_gated, drop_gated},
};
use kadmit_api::{
    Change, Editor, Features, Gate, Release, Status, View,
    field::{Path, Problem},
    names,
    view::List,
    views::core_v1::*,
};
use serde_json::{Value, json};

/// The error about a changed `providerID` has the words of declarative validation.
/// Case: `versions/v1-37-storage-and-nodes`.
const PROVIDER_ID_IS_SET_ONCE: Change = Change::since(Release::V1_37);

const GATED: &[(Gate, &str)] = &[
    (Gate::NodeDeclaredFeatures, "status.declaredFeatures"),
    (Gate::InPlacePodVerticalScalingSchedulerPreemption, "spec.podPreemptionPolicy"),
];

pub(super) static RULES: Rules = Rules {
    keeps_sent_status: |old, _| old.is_none(),
    default_nil: |object, empties| {
        if !empties.has("status.allocatable") {
            allocate_the_capacity(object);
        }
    },
    default,
    read_back: |object, _| allocate_the_capacity(object),
    prepare,
    // It keeps `declaredFeatures` even while their gate is off. Case: `versions/v1-35-repeated-errors`.
    prepare_status: |object, old, _| drop_gated(object, Some(old), &["status.config"]),
    validate,
    validate_status: |object, old, check| validate(object, Some(old), check),
    warnings,
    ..Rules::NONE
};

fn allocate_the_capacity(object: &mut Value) {
    let capacity = Node::of(object).status().capacity().json().clone();
    NodeMut::of(object).status().allocatable().or(capacity);
}

fn default(object: &mut Value, _: &Features) {
    let mut node = NodeMut::of(object);
    let mut status = node.status();
    resources::round(status.capacity());
    resources::round(status.allocatable());
    // The singular field wins where the two disagree, for the sake of older kubelets.
    let mut spec = node.spec();
    let only = spec.view().pod_cidr().to_owned();
    let first = spec.view().pod_cidrs().get(0).map(String::from);
    if only.is_empty() {
        spec.pod_cidr().set(first);
    } else if first.as_ref() != Some(&only) {
        spec.pod_cidrs().set(json!([only]));
    }
}

fn prepare(object: &mut Value, old: Option<&Value>, context: &Context) -> Result<(), Status> {
    drop_each_gated(object, old, GATED, context.features);
    drop_gated(object, old, &["spec.configSource"]);
    if old.is_none() {
        NodeMut::of(object).status().config().clear();
    }
    Ok(())
}

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let node = Node::of(object);
    check.metadata(object, names::dns_subdomain);
    annotations::validate(node.metadata().annotations(), check);
    taints(node.spec().taints(), METADATA.child("taints"), check);
    for (field, amounts) in [("capacity", node.status().capacity()), ("allocatable", node.status().allocatable())] {
        for (name, amount) in amounts.iter() {
            check.amount(STATUS.child(field).child(name), name, amount);
        }
    }
    if let Some(capacity @ ..=0) = node.status().node_info().swap().capacity() {
        check.invalid(METADATA.child("nodeSwapStatus.capacity"), capacity, NOT_POSITIVE);
    }

    declared_features(node.status().declared_features(), check);
    let ranges = node.spec().pod_cidrs();
    let mut families = Seen::new();
    let mut repeats_a_family = false;
    for (index, range) in ranges.iter().enumerate() {
        let network = check.cidr(SPEC.item("podCIDRs", index), range, "must be valid CIDR");
        if let Some(network) = network
            && families.repeats(network.address.is_ipv4())
        {
            repeats_a_family = true;
        }
    }
    if let Some((index, bad)) =
        ranges.iter().enumerate().find(|(_, it)| ranges.len() > 1 && ip::Cidr::parse(it).is_none())
    {
        let why = format!("invalid CIDR[{index}]: <nil> (invalid CIDR address: {bad})");
        let why = format!("invalid PodCIDRs. failed to check with dual stack with error:{why}");
        check.add(SPEC.child("podCIDRs"), Problem::Internal, why);
        repeats_a_family = true;
    }

    if repeats_a_family {
        check.invalid(
            SPEC.child("podCIDRs"),
            quoted(ranges.json()),
            "may specify no more than one CIDR for each IP family",
        );
    }

    check.repeated_addresses(SPEC.child("podCIDRs"), &Vec::from_iter(ranges), |range| range.into());
    if let Some(old) = old {
        check.metadata_update(object, old);
        annotations::validate(node.metadata().annotations(), check);
        validate_update(node, Node::of(old), check);
        taints(node.spec().taints(), METADATA.child("taints"), check);
    }
}

fn declared_features(features: List<&str>, check: &mut FieldCheck) {
    let is_segment = |segment: &str| {
        segment.starts_with(|first: char| first.is_ascii_alphabetic())
            && segment.bytes().all(|byte| byte.is_ascii_alphanumeric())
    };
    let mut previous = None;
    for (index, name) in features.iter().enumerate() {
        let at = STATUS.item("declaredFeatures", index);
        if previous == Some(name) {
            check.duplicate(at, name);
        } else if previous > Some(name) {
            check.invalid(at, name, "list must be sorted alphabetically");
        }
        previous = Some(name);

        if !name.starts_with(|first: char| first.is_ascii_uppercase()) || !name.split('/').all(is_segment) {
            let rule = "must start with an UpperCamelCase segment, with subsequent segments separated by '/' (e.g., \
                MyFeature or MyFeature/mySubFeature), and contain only alphanumeric characters and slashes";
            check.invalid(at, name, format!("invalid feature name {}: {rule}", kadmit_api::go::quote(name)));
        }
    }
}

fn taints(taints: List<Taint>, at: Path, check: &mut FieldCheck) {
    let mut seen = Seen::new();
    for (index, taint) in taints.iter().enumerate() {
        let at = at.index(index);
        check.format(at.child("key"), taint.key(), names::qualified_name);
        let complaints = names::label_value(taint.value());
        if !complaints.is_empty() {
            check.invalid(at.child("value"), taint.value(), complaints.join(";"));
        }
        check.required_one_of(at.child("effect"), taint.effect(), EFFECTS);
        if seen.repeats((taint.key(), taint.effect())) {
            check.add(at, Problem::Duplicate(quoted(taint.json())), "taints must be unique by key and effect pair");
        }
    }
}

fn validate_update(node: Node, old: Node, check: &mut FieldCheck) {
    let mut seen = Seen::new();
    for (index, address) in node.status().addresses().iter().enumerate() {
        if seen.repeats((address.type_(), address.address())) {
            check.duplicate(STATUS.item("addresses", index), quoted(address.json()));
        }
    }
    for (field, name) in [("podCIDRs", "podCIDR"), ("providerID", "providerID")] {
        if old.spec().json().get(field).is_some_and(|before| *before != node.spec().json()[field]) {
            if field == "providerID" && check.has(PROVIDER_ID_IS_SET_ONCE) {
                let why = if node.spec().provider_id().is_empty() {
                    "field cannot be cleared once set"
                } else {
                    "field cannot be modified once set"
                };
                check.invalid(SPEC.child(field), Value::Null, why);
                continue;
            }
            check.forbidden(SPEC.child(field), format!("node updates may not change {name} except from \"\" to valid"));
        }
    }
    if node.spec().external_id() != old.spec().external_id() {
        check.forbidden(SPEC.child("externalID"), "may not be updated");
    }
}

fn warnings(object: &Value, _: Option<&Value>, context: &Context) -> Vec<String> {
    let spec = Node::of(object).spec();
    let ranges = spec.pod_cidrs().iter().enumerate();
    let mut warnings: Vec<String> =
        ranges.filter_map(|(index, it)| ip::cidr_warning(SPEC.item("podCIDRs", index), it, context.features)).collect();
    if !spec.external_id().is_empty() && context.features.has(crate::node_labels::STORAGE_WARNS) {
        warnings.push("spec.externalID: this field is deprecated, and is unused by Kubernetes".to_owned());
    }
    warnings
}

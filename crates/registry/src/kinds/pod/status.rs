//! A pod's status: what is dropped from it, and its rules.

use super::{RESIZE_BETA, update};
use crate::{
    Context,
    check::{Check, METADATA, STATUS, Seen, quoted},
    ip, resources,
    rules::{copy_field, drop_unless_used},
};
use kadmit_api::{
    Change, Editor, Features, Gate, Release, View,
    field::{Path, Problem},
    names,
    view::{List, metadata_mut, read},
    views::core_v1::*,
};
use serde_json::Value;

/// The quality of service cannot be changed, or cleared.
const QOS_IS_FIXED: Change = Change::since(Release::V1_32);

const CONTAINER_STATUSES: [&str; 3] = ["containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"];
/// Each gate with a field that it guards, and the lists whose items have that field; none for the status's own.
const GATED: &[(Gate, &[&str], &str)] = &[
    (Gate::DRAExtendedResource, &[], "extendedResourceClaimStatus"),
    (Gate::DynamicResourceAllocation, &[], "resourceClaimStatuses"),
    (Gate::InPlacePodVerticalScaling, &[], "resize"),
    (Gate::InPlacePodVerticalScaling, &CONTAINER_STATUSES, "allocatedResources"),
    (Gate::InPlacePodVerticalScaling, &CONTAINER_STATUSES, "resources"),
    (Gate::PodObservedGenerationTracking, &[], "observedGeneration"),
    (Gate::PodObservedGenerationTracking, &["conditions"], "observedGeneration"),
    (Gate::RecursiveReadOnlyMounts, &CONTAINER_STATUSES, "volumeMounts"),
    (Gate::ResourceHealthStatus, &CONTAINER_STATUSES, "allocatedResourcesStatus"),
    (Gate::SupplementalGroupsPolicy, &CONTAINER_STATUSES, "user"),
];

pub(super) fn prepare(object: &mut Value, old: &Value, context: &Context) {
    metadata_mut(object).deletion_timestamp().clear();
    copy_field(&mut object["metadata"], &old["metadata"], "ownerReferences");
    if context.features.has(QOS_IS_FIXED) {
        PodMut::of(object).status().qos_class().or(Pod::of(old).status().qos_class());
    }
    for mut container in items(&mut object["status"], &CONTAINER_STATUSES).map(ContainerStatusMut::of) {
        resources::round(container.allocated_resources());
        if let Some(mut amounts) = container.resources().present() {
            resources::round(amounts.limits());
            resources::round(amounts.requests());
        }
    }
    // Until then, a gated field stayed until the next update of the pod itself.
    if context.features.has(RESIZE_BETA) {
        drop_disabled(object, old, context.features);
    }
}

/// Drops the fields of features that are off, unless the stored spec uses them already.
pub(super) fn drop_disabled(object: &mut Value, old: &Value, features: &Features) {
    let has_claims = !Pod::of(old).spec().resource_claims().is_empty();
    for (_, lists, field) in GATED.iter().filter(|(gate, ..)| !features.on(*gate)) {
        items(&mut object["status"], lists).for_each(|item| drop_unless_used(item, None, field));
        if lists.is_empty() && !(has_claims && *field == "resourceClaimStatuses") {
            drop_unless_used(&mut object["status"], None, field);
        }
    }
}

fn items<'a>(status: &'a mut Value, lists: &'a [&str]) -> impl Iterator<Item = &'a mut Value> {
    let fields = status.as_object_mut().into_iter().flatten().filter(|(name, _)| lists.contains(&name.as_str()));
    fields.filter_map(|(_, list)| list.as_array_mut()).flatten()
}

pub(super) fn validate(object: &Value, old: &Value, check: &mut Check) {
    let (pod, old) = (Pod::of(object), Pod::of(old));
    let status = pod.status();
    update::annotations(pod, old, check);
    let parent = check.since(RESIZE_BETA, STATUS, METADATA);
    for (index, condition) in status.conditions().iter().enumerate() {
        check.format(parent.item("conditions", index).child("Type"), condition.type_(), names::qualified_name);
    }
    if status.nominated_node_name() != old.status().nominated_node_name() {
        check.optional_format(STATUS.child("nominatedNodeName"), status.nominated_node_name(), names::dns_subdomain);
    }
    if check.on(Gate::PodObservedGenerationTracking) && status.observed_generation() < 0 {
        check.invalid(
            STATUS.child("observedGeneration"),
            status.observed_generation(),
            "must be a non-negative integer",
        );
    }
    if check.has(QOS_IS_FIXED) {
        check.immutable(STATUS.child("qosClass"), &status.json()["qosClass"], &old.status().json()["qosClass"]);
    }
    stay_terminated(pod, old, check);
    let mut seen = Seen::new();
    for (index, claim) in status.resource_claim_statuses().iter().enumerate() {
        let at = STATUS.item("resourceClaimStatuses", index);
        if pod.spec().resource_claims().iter().all(|it| it.name() != claim.name()) {
            check.invalid(at.child("name"), claim.name(), "must match the name of an entry in `spec.resourceClaims`");
        }
        if seen.repeats(claim.name()) {
            check.duplicate(at.child("name"), claim.name());
        }
        claim
            .resource_claim_name()
            .into_iter()
            .for_each(|name| check.format(at.child("name"), name, names::dns_subdomain));
    }
    addresses(status.pod_ips().iter().map(PodIP::ip).collect(), status.pod_ips().json(), STATUS.child("podIPs"), check);
    if status.host_ips().get(0).is_some_and(|first| first.ip() != status.host_ip()) {
        let first = status.host_ips().get(0).map(HostIP::ip);
        check.invalid("status.hostIPs[0].ip", first, "must be equal to `hostIP`");
    }
    addresses(
        status.host_ips().iter().map(HostIP::ip).collect(),
        status.host_ips().json(),
        STATUS.child("hostIPs"),
        check,
    );
    for list in CONTAINER_STATUSES {
        for (index, it) in read::<List<ContainerStatus>>(status.json(), list).iter().enumerate() {
            container(it, STATUS.item(list, index), check);
        }
    }
}

fn container(status: ContainerStatus, at: Path, check: &mut Check) {
    let (user, at) = (status.user().linux(), at.child(check.since(RESIZE_BETA, "user.linux", "linux")));
    check.between(at.child("uid"), user.uid(), 0, i32::MAX.into());
    check.between(at.child("gid"), user.gid(), 0, i32::MAX.into());
    for (index, group) in user.supplemental_groups().iter().enumerate() {
        check.between(at.item("supplementalGroups", index), group, 0, i32::MAX.into());
    }
    if !status.allocated_resources_status().is_empty() {
        (check.context.note)("a container's allocatedResourcesStatus is not checked".into());
    }
}

/// A container that will not be restarted cannot come back to life.
fn stay_terminated(pod: Pod, old: Pod, check: &mut Check) {
    let spec = old.spec();
    for field in CONTAINER_STATUSES {
        let [statuses, before] = [pod, old].map(|it| read::<List<ContainerStatus>>(it.status().json(), field));
        let policy = if field == "ephemeralContainerStatuses" { "Never" } else { spec.restart_policy() };
        for (index, was) in before.iter().enumerate() {
            let Some(end) = was.state().terminated().present() else { continue };
            let is_sidecar = spec
                .init_containers()
                .iter()
                .any(|it| it.name() == was.name() && it.restart_policy() == Some("Always"));
            let restarts = is_sidecar || policy == "Always" || policy == "OnFailure" && end.exit_code() != 0;
            if !restarts
                && statuses.iter().any(|now| now.name() == was.name() && now.state().terminated().present().is_none())
            {
                check.forbidden(
                    STATUS.item(field, index).child("state"),
                    "may not be transitioned to non-terminated state",
                );
            }
        }
    }
}

fn addresses(addresses: Vec<&str>, list: &Value, at: Path, check: &mut Check) {
    for (index, address) in addresses.iter().enumerate() {
        check.ip(at.index(index), address);
    }
    if let Some((index, bad)) =
        addresses.iter().enumerate().find(|(_, it)| addresses.len() > 1 && ip::parse(it).is_none())
    {
        check.add(
            at,
            Problem::Internal,
            format!("failed to check for dual stack with error:invalid IP[{index}]: {bad}"),
        );
    }
    let families: Seen<&str> = addresses.iter().filter_map(|text| ip::parse(text)).map(ip::family).collect();
    if addresses.len() > 2 || addresses.len() == 2 && !(families.contains("IPv4") && families.contains("IPv6")) {
        check.invalid(at, quoted(list), "may specify no more than one IP for each IP family");
    }
}

pub(super) fn warnings(object: &Value, features: &Features) -> Vec<String> {
    let of_list = |list| {
        let items = read::<List<&Value>>(&object["status"], list).iter().enumerate();
        items.filter_map(move |(index, it)| ip::warning(STATUS.item(list, index).child("ip"), read(it, "ip"), features))
    };
    ["podIPs", "hostIPs"].into_iter().flat_map(of_list).collect()
}

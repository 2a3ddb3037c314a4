//! A pod's status: what is dropped from it, and its rules.
//!
//! Upstream: `pkg/apis/core/validation`, `pkg/registry/core/pod`.

mod devices;

use super::{RESIZE_BETA, update};
use crate::{
    Context,
    check::{FieldCheck, METADATA, STATUS, Seen, quoted},
    ip, resources,
    rules::{copy_metadata, drop_gated, drop_unless_used},
};
use kadmit_api::{
    Change, Editor, Features, Gate, Release, View,
    field::{BadValue, Path, Problem},
    names,
    view::{List, metadata_mut, read},
    views::core_v1::*,
};
use serde_json::Value;
use std::collections::BTreeMap;

/// The quality of service cannot be changed, or cleared. Case: `versions/v1-31-rare-rules`.
const QOS_IS_FIXED: Change = Change::since(Release::V1_32);

/// A user's or a group's number may have 32 bits. Case: `versions/v1-37-rare-rules`.
const IDS_ARE_UNSIGNED: Change = Change::since(Release::V1_37);

const CONTAINER_STATUSES: [&str; 3] = ["containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"];
/// Each gate with a field that it guards, and the lists whose items have that field; none for the status's own.
const GATED: &[(Gate, &[&str], &str)] = &[
    (Gate::CSIVolumeHealth, &[], "volumeHealth"),
    (Gate::DRANodeAllocatableResources, &[], "nodeAllocatableResourceClaimStatuses"),
    (Gate::InPlacePodLevelResourcesVerticalScaling, &[], "allocatedResources"),
    (Gate::InPlacePodLevelResourcesVerticalScaling, &[], "resources"),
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
    copy_metadata(object, old, &["ownerReferences"]);
    if context.features.has(QOS_IS_FIXED) {
        PodMut::of(object).status().qos_class().or(Pod::of(old).status().qos_class());
    }
    for mut container in items(PodMut::of(object).status().json(), &CONTAINER_STATUSES).map(ContainerStatusMut::of) {
        resources::round(container.allocated_resources());
        if let Some(mut amounts) = container.resources().present() {
            resources::round(amounts.limits());
            resources::round(amounts.requests());
        }
    }
    resources::round(PodMut::of(object).status().allocated_resources());
    // Until then, a gated field stayed until the next update of the pod itself.
    if context.features.has(RESIZE_BETA) {
        drop_disabled(object, old, context.features);
    }
}

/// Drops the fields of features that are off, unless the stored spec uses them already.
pub(super) fn drop_disabled(object: &mut Value, old: &Value, features: &Features) {
    let has_claims = !Pod::of(old).spec().resource_claims().is_empty();
    let mut pod = PodMut::of(object);
    let mut status = pod.status();
    for (_, lists, field) in GATED.iter().filter(|(gate, ..)| !features.on(*gate)) {
        for item in items(status.json(), lists) {
            drop_unless_used(item, None, field);
        }
        if lists.is_empty() && !(has_claims && *field == "resourceClaimStatuses") {
            drop_unless_used(status.json(), None, field);
        }
    }
    if !features.on(Gate::ImageVolumeWithDigest) {
        let paths = [
            "status.containerStatuses.*.volumeMounts.*.volumeStatus",
            "status.initContainerStatuses.*.volumeMounts.*.volumeStatus",
            "status.ephemeralContainerStatuses.*.volumeMounts.*.volumeStatus",
        ];
        drop_gated(object, Some(old), &paths);
    }
}

fn items<'a>(status: &'a mut Value, lists: &'a [&str]) -> impl Iterator<Item = &'a mut Value> {
    let fields = status.as_object_mut().into_iter().flatten().filter(|(name, _)| lists.contains(&name.as_str()));
    fields.filter_map(|(_, list)| list.as_array_mut()).flatten()
}

pub(super) fn validate(object: &Value, old: &Value, check: &mut FieldCheck) {
    let pod = Pod::of(object);
    let old = Pod::of(old);
    let status = pod.status();
    update::annotations(pod, old, check);
    let parent = check.since(RESIZE_BETA, STATUS, METADATA);
    for (index, condition) in status.conditions().iter().enumerate() {
        check.format(parent.item("conditions", index).child("Type"), condition.type_(), names::qualified_name);
        if condition.observed_generation() < 0 {
            let at = parent.item("conditions", index);
            check.invalid(
                at.child("observedGeneration"),
                condition.observed_generation(),
                "must be a non-negative integer",
            );
        }
    }

    if status.nominated_node_name() != old.status().nominated_node_name() {
        check.optional_format(STATUS.child("nominatedNodeName"), status.nominated_node_name(), names::dns_subdomain);
        let is_bound = !old.spec().node_name().is_empty();
        if is_bound && !status.nominated_node_name().is_empty() && check.on(Gate::ClearingNominatedNodeNameAfterBinding)
        {
            check.forbidden(
                STATUS.child("nominatedNodeName"),
                "may not be set on pods that are already bound to a node",
            );
        }
    }
    if check.on(Gate::PodObservedGenerationTracking) && status.observed_generation() < 0 {
        check.invalid(
            STATUS.child("observedGeneration"),
            status.observed_generation(),
            "must be a non-negative integer",
        );
    }
    if check.has(QOS_IS_FIXED) {
        check.all_immutable(STATUS, status.json(), old.status().json(), &["qosClass"]);
    }

    stay_terminated(pod, old, check);
    devices::claims(pod, check);
    devices::extended_resource_claim(pod, check);
    let pod_ips: Vec<&str> = status.pod_ips().iter().map(PodIP::ip).collect();
    addresses(&pod_ips, status.pod_ips().json(), STATUS.child("podIPs"), check);
    check.repeated_addresses(STATUS.child("podIPs"), &pod_ips, |ip| BadValue::Raw(format!("core.PodIP{{IP:{ip:?}}}")));
    if status.host_ips().get(0).is_some_and(|first| first.ip() != status.host_ip()) {
        let first = status.host_ips().get(0).map(HostIP::ip);
        check.invalid("status.hostIPs[0].ip", first, "must be equal to `hostIP`");
    }

    let host_ips: Vec<&str> = status.host_ips().iter().map(HostIP::ip).collect();
    check.repeated_addresses(STATUS.child("hostIPs"), &host_ips, |ip| {
        BadValue::Raw(format!("core.HostIP{{IP:{ip:?}}}"))
    });
    addresses(&host_ips, status.host_ips().json(), STATUS.child("hostIPs"), check);
    for list in CONTAINER_STATUSES {
        for (index, it) in read::<List<ContainerStatus>>(status.json(), list).iter().enumerate() {
            user(it.user(), pod.spec(), STATUS.item(list, index), check);
        }
    }
    devices::health(pod, check);
}

fn user(user: ContainerUser, spec: PodSpec, container_at: Path, check: &mut FieldCheck) {
    let Some(user) = user.linux().present() else { return };
    let at = container_at.child(check.since(RESIZE_BETA, "user.linux", "linux"));
    if spec.os().name() == "windows" {
        return check.forbidden(at, "cannot be set for a windows pod");
    }
    check.between(at.child("uid"), user.uid(), 0, check.since(IDS_ARE_UNSIGNED, u32::MAX.into(), i32::MAX.into()));
    check.between(at.child("gid"), user.gid(), 0, i32::MAX.into());
    for (index, group) in user.supplemental_groups().iter().enumerate() {
        check.between(at.item("supplementalGroups", index), group, 0, i32::MAX.into());
    }
}

/// A container that will not be restarted cannot come back to life.
fn stay_terminated(pod: Pod, old: Pod, check: &mut FieldCheck) {
    let containers = by_name(old.spec());
    let restarts_all = |container: &Container| {
        container.restart_policy_rules().iter().any(|rule| rule.action() == "RestartAllContainers")
    };
    if containers.values().any(restarts_all) {
        return;
    }
    for field in CONTAINER_STATUSES {
        let statuses = read::<List<ContainerStatus>>(pod.status().json(), field);
        let before = read::<List<ContainerStatus>>(old.status().json(), field);
        let alive: Seen<&str> = statuses
            .iter()
            .filter(|it| it.state().terminated().present().is_none())
            .map(ContainerStatus::name)
            .collect();
        let pod_policy = if field == "ephemeralContainerStatuses" { "Never" } else { old.spec().restart_policy() };
        for (index, was) in before.iter().enumerate() {
            let Some(end) = was.state().terminated().present() else { continue };
            let container = containers.get(was.name()).copied().unwrap_or(Container::of(&Value::Null));
            if alive.contains(was.name()) && !restarts(container, pod_policy, end.exit_code()) {
                check.forbidden(
                    STATUS.item(field, index).child("state"),
                    "may not be transitioned to non-terminated state",
                );
            }
        }
    }
}

fn restarts(container: Container, pod_policy: &str, exit_code: i64) -> bool {
    for rule in container.restart_policy_rules() {
        let is_listed = rule.exit_codes().values().iter().any(|code| code == exit_code);
        if is_listed == (rule.exit_codes().operator() == "In") {
            return true;
        }
    }
    match container.restart_policy().unwrap_or(pod_policy) {
        "Always" => true,
        "OnFailure" => exit_code != 0,
        _ => false,
    }
}

fn by_name(spec: PodSpec<'_>) -> BTreeMap<&str, Container<'_>> {
    crate::pod::containers(spec).map(|(_, _, container)| (container.name(), container)).collect()
}

fn addresses(addresses: &[&str], list: &Value, at: Path, check: &mut FieldCheck) {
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
        let items = read::<List<&Value>>(Pod::of(object).status().json(), list).iter().enumerate();
        items.filter_map(move |(index, it)| ip::warning(STATUS.item(list, index).child("ip"), read(it, "ip"), features))
    };
    ["podIPs", "hostIPs"].into_iter().flat_map(of_list).collect()
}

//! The validation and warnings of a whole pod, and of its status.

use super::update;
use crate::{
    Context,
    check::{Check, METADATA, SPEC, STATUS, Seen, quoted},
    ip,
    pod::{self, annotations, containers::untrimmed_image},
};
use kadmit_api::{Change, Gate, Release, View, field::Path, go, names, views::core_v1::*};
use serde_json::Value;

/// A name that is no DNS label gets a warning.
pub(crate) const WARNS_OF_NAMES: Change = Change::since(Release::V1_29);
/// The quality of service cannot be changed.
const QOS_IS_FIXED: Change = Change::since(Release::V1_32);

pub(super) fn validate(object: &Value, old: Option<&Value>, check: &mut Check) {
    let pod = Pod::of(object);
    if let Some(old) = old {
        check.metadata_update(object, old);
    }
    whole(pod, check);
    let Some(old) = old.map(Pod::of) else { return new(pod, check) };
    match check.context.resource.subresource {
        "ephemeralcontainers" => update::ephemeral_containers(pod, old, check),
        "resize" => update::resize(pod, old, check),
        _ => update::validate(pod, old, check),
    }
}

fn whole(pod: Pod, check: &mut Check) {
    let (meta, spec) = (pod.metadata(), pod.spec());
    check.metadata(pod.json(), names::dns_subdomain);
    annotations::validate(meta.annotations(), spec, METADATA.child("annotations"), check);
    pod::spec::validate(spec, Some(meta), &[], SPEC, check);
    for (index, volume) in spec.volumes().iter().enumerate().filter(|_| spec.service_account_name().is_empty()) {
        for (place, source) in volume.projected().sources().iter().enumerate() {
            if source.service_account_token().present().is_some() {
                let at = format!("spec.volumes[{index}].projected.sources[{place}].serviceAccountToken");
                check.forbidden(at, "must not be specified when serviceAccountName is not set");
            }
        }
    }
    for (list, containers) in [("containers", spec.containers()), ("initContainers", spec.init_containers())] {
        for (index, container) in containers.iter().enumerate() {
            untrimmed_image(container.image(), SPEC.item(list, index), check);
        }
    }
}

fn new(pod: Pod, check: &mut Check) {
    let spec = pod.spec();
    if !spec.ephemeral_containers().is_empty() {
        check.forbidden(SPEC.child("ephemeralContainers"), "cannot be set on create");
    }
    if !spec.node_name().is_empty() && !spec.scheduling_gates().is_empty() {
        check.forbidden(SPEC.child("nodeName"), "cannot be set until all schedulingGates have been cleared");
    }
    annotations::agree_with_fields(pod.metadata().annotations(), spec, SPEC, check);
}

pub(super) fn status(object: &Value, old: &Value, check: &mut Check) {
    let (pod, old) = (Pod::of(object), Pod::of(old));
    let status = pod.status();
    update::annotations(pod, old, check);
    let parent = check.since(super::RESIZE_BETA, STATUS, METADATA);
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
}

/// A container that will not be restarted cannot come back to life.
fn stay_terminated(pod: Pod, old: Pod, check: &mut Check) {
    let spec = old.spec();
    for field in ["containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"] {
        let [statuses, before] = [pod, old]
            .map(|it| kadmit_api::view::read::<kadmit_api::view::List<ContainerStatus>>(it.status().json(), field));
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
    let families: Seen<&str> = addresses.iter().filter_map(|text| ip::parse(text)).map(ip::family).collect();
    if addresses.len() > 2 || addresses.len() == 2 && !(families.contains("IPv4") && families.contains("IPv6")) {
        check.invalid(at, quoted(list), "may specify no more than one IP for each IP family");
    }
}

/// Only a new pod gets warnings: little of a pod can change.
pub(super) fn warnings(object: &Value, old: Option<&Value>, context: &Context) -> Vec<String> {
    if old.is_some() {
        return Vec::new();
    }
    let mut warnings = Vec::from_iter(name_warning(object, "the Pod's hostname", context));
    warnings.extend(pod::warnings::of(PodTemplateSpec::of(object), Path::new(""), context.features));
    warnings
}

/// The warning about a name that ends up in a hostname.
pub(crate) fn name_warning(object: &Value, used_in: &str, context: &Context) -> Option<String> {
    let complaints = names::dns_label(kadmit_api::view::metadata(object).name());
    (!complaints.is_empty() && context.features.has(WARNS_OF_NAMES)).then(|| {
        let advice = "which can result in surprising behavior; a DNS label is recommended";
        format!("metadata.name: this is used in {used_in}, {advice}: {}", go::list(complaints))
    })
}

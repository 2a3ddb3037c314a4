//! The validation of a pod spec, part by part in the server's order.
//!
//! Upstream: `pkg/apis/core/validation`.

use super::{annotations, containers, env, gates, network, os, pod_level_resources, scheduling, security, volumes};
use crate::check::{FieldCheck, Seen, quoted};
use kadmit_api::{View, field::Path, names, views::core_v1::*, views::meta_v1::ObjectMeta};
use std::collections::BTreeSet;

/// What a container's rules need to know of its pod.
pub(super) struct PodContext<'a> {
    pub spec: PodSpec<'a>,
    /// The volumes that can be mounted, which are the valid ones.
    pub volumes: Seen<&'a str>,
    /// The volumes that cannot be block devices, which is all but claims.
    pub file_volumes: Seen<&'a str>,
    /// The names of its resource claims.
    pub claims: BTreeSet<&'a str>,
}

/// A template. `claims` are the volumes that a StatefulSet adds.
pub(crate) fn template<'a>(template: PodTemplateSpec<'a>, claims: &[&'a str], at: Path, check: &mut FieldCheck) {
    let meta = template.metadata();
    let spec = template.spec();
    check.labels(at.child("labels"), meta.labels());
    check.annotations(at.child("annotations"), meta.annotations());
    annotations::validate(meta.annotations(), spec, at.child("annotations"), check);
    validate(spec, None, claims, at.child("spec"), check);
    annotations::agree_with_fields(meta.annotations(), spec, at.child("spec"), check);
    if !spec.ephemeral_containers().is_empty() {
        check.forbidden(at.child("spec.ephemeralContainers"), "ephemeral containers not allowed in pod template");
    }
}

/// A spec, with the metadata of its pod unless it is a template's.
pub(crate) fn validate<'a>(
    spec: PodSpec<'a>,
    pod: Option<ObjectMeta>,
    claims: &[&'a str],
    at: Path,
    check: &mut FieldCheck,
) {
    let volumes = volumes::validate(spec, pod.map_or("", ObjectMeta::name), claims, at.child("volumes"), check);
    resource_claims(spec, at, check);
    let claim_names = spec.resource_claims().iter().map(PodResourceClaim::name).collect();
    let is_claim = |it: Volume| it.persistent_volume_claim().present().is_some() || it.ephemeral().present().is_some();
    let file_volumes = spec.volumes().iter().filter(|it| !is_claim(*it)).map(Volume::name).collect();
    let pod_context = PodContext { spec, volumes, file_volumes, claims: claim_names };
    containers::validate(&pod_context, at, check);
    pod_level_resources::validate(&pod_context, at, check);
    network::host_ports(spec, pod.is_some(), at, check);
    check.required_one_of(at.child("restartPolicy"), spec.restart_policy(), &["Always", "OnFailure", "Never"]);
    let policies = ["ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"];
    check.required_one_of(at.child("dnsPolicy"), spec.dns_policy(), &policies);
    check.labels(at.child("nodeSelector"), spec.node_selector());
    security::of_pod(spec, at, check);
    scheduling::affinity(spec.affinity(), at.child("affinity"), check);
    network::dns(spec, at.child("dnsConfig"), check);
    for (index, gate) in spec.readiness_gates().iter().enumerate() {
        check.format(
            at.item("readinessGates", index).child("conditionType"),
            gate.condition_type(),
            names::qualified_name,
        );
    }

    scheduling::gates(spec, at, check);
    scheduling::spread(spec, at, check);
    os::host_processes(spec, at, check);
    security::user_namespace(spec, at, check);
    network::hostname_override(spec, at.child("hostnameOverride"), check);
    check.optional_format(at.child("serviceAccountName"), spec.service_account_name(), names::dns_subdomain);
    check.optional_format(at.child("nodeName"), spec.node_name(), names::dns_subdomain);
    check.between(at.child("activeDeadlineSeconds"), spec.active_deadline_seconds(), 1, i32::MAX.into());
    check.optional_format(at.child("hostname"), spec.hostname(), names::dns_label);
    check.optional_format(at.child("subdomain"), spec.subdomain(), names::dns_label);
    check.tolerations(at.child("tolerations"), spec.tolerations());
    network::host_aliases(spec, at, check);
    check.optional_format(at.child("priorityClassName"), spec.priority_class_name(), names::dns_subdomain);
    if let Some(name) = spec.runtime_class_name() {
        check.format(at.child("runtimeClassName"), name, names::dns_subdomain);
    }

    if let Some(policy) = spec.preemption_policy() {
        check.required_one_of(at.child("preemptionPolicy"), policy, &["PreemptLowerPriority", "Never"]);
    }
    let no_requests = View::of(&serde_json::Value::Null);
    check.requirements(at.child("overhead"), spec.overhead(), no_requests, FieldCheck::container_resource_name);
    os::validate(spec, at, check);
    env::file_volumes(spec, claims, at, check);
    scheduling_group(spec, at.child("schedulingGroup.podGroupName"), check);
    gates::note_unvalidated(spec, check.context);
}

fn scheduling_group(spec: PodSpec, at: Path, check: &mut FieldCheck) {
    let Some(group) = spec.scheduling_group().present() else { return };
    match group.pod_group_name() {
        Some(name) => check.format(at, name, names::dns_subdomain),
        None => check.invalid(at, serde_json::Value::Null, "must specify one of: `podGroupName`"),
    }
}

fn resource_claims(spec: PodSpec, at: Path, check: &mut FieldCheck) {
    let mut seen = Seen::new();
    for (index, claim) in spec.resource_claims().iter().enumerate() {
        let at = at.item("resourceClaims", index);
        if !claim.name().is_empty() && seen.repeats(claim.name()) {
            check.duplicate(at.child("name"), claim.name());
        } else {
            check.required_format(at.child("name"), claim.name(), names::dns_label);
        }
        // The alpha API had the two names in a struct of their own.
        let (source, at) = match claim.source().present() {
            Some(source) => (source.json(), at.child("source")),
            None => (claim.json(), at),
        };
        let source = PodResourceClaim::of(source);
        let shown = || quoted(source.json());
        match (source.resource_claim_name(), source.resource_claim_template_name()) {
            (None, None) => {
                check.invalid(at, shown(), "must specify one of: `resourceClaimName`, `resourceClaimTemplateName`")
            }
            (Some(_), Some(_)) => {
                let why = "at most one of `resourceClaimName` or `resourceClaimTemplateName` may be specified";
                check.invalid(at, shown(), why);
            }
            _ => {}
        }
        if let Some(name) = source.resource_claim_name() {
            check.format(at.child("resourceClaimName"), name, names::dns_subdomain);
        }
        if let Some(name) = source.resource_claim_template_name() {
            check.format(at.child("resourceClaimTemplateName"), name, names::dns_subdomain);
        }
    }
}

//! The table of built-in kinds.

pub(crate) mod claim;
pub(crate) mod pod;
pub(crate) mod scale;
pub(crate) mod webhooks;

mod addresses;
mod api_service;
mod autoscaler;
mod certificate_signing_request;
mod cluster_trust_bundle;
mod config;
mod controller_revision;
mod cron_job;
mod csi_driver;
mod csi_node;
mod daemon_set;
mod deployment;
mod devices;
mod endpoints;
mod event;
mod flow_schema;
mod ingress;
mod job;
mod lease;
mod limit_range;
mod namespace;
mod network_policy;
mod node;
mod persistent_volume;
mod pod_certificate_request;
mod pod_disruption_budget;
mod pod_group;
mod pod_security_policy;
mod policies;
mod priority_class;
mod priority_level;
mod rbac;
mod replica_set;
mod resource_quota;
mod runtime_class;
mod service;
mod stateful_set;
mod static_names;
mod storage_capacity;
mod storage_class;
mod storage_version_migration;
mod subresources;
mod volume_attachment;

use crate::{
    Context, Strategy,
    check::FieldCheck,
    rules::{GenerationRule, Rules},
};
use kadmit_api::{Resource, Status, names, view::metadata_mut};
use serde_json::Value;

/// The strategy of a built-in resource or subresource.
pub fn strategy_of(resource: &Resource) -> &'static dyn Strategy {
    rules_of(resource).unwrap_or(&UNMODELLED)
}

fn rules_of(resource: &Resource) -> Option<&'static dyn Strategy> {
    // The betas of dynamic resource allocation are laid out otherwise.
    if resource.group == "resource.k8s.io" && resource.version != "v1" {
        return None;
    }
    Some(match resource.kind.name {
        "APIService" => &api_service::RULES,
        "Binding" => &subresources::BINDING,
        "CSIDriver" => &csi_driver::RULES,
        "CSINode" => &csi_node::RULES,
        "CSIStorageCapacity" => &storage_capacity::RULES,
        "CertificateSigningRequest" => &certificate_signing_request::RULES,
        "ClusterRole" | "Role" => &rbac::ROLE,
        "ClusterRoleBinding" | "RoleBinding" => &rbac::BINDING,
        "ClusterTrustBundle" => &cluster_trust_bundle::RULES,
        "CompositePodGroup" | "PodGroup" => &pod_group::RULES,
        "ConfigMap" => &config::CONFIG_MAP,
        "ControllerRevision" => &controller_revision::RULES,
        "CronJob" => &cron_job::RULES,
        "DaemonSet" => &daemon_set::RULES,
        "Deployment" => &deployment::RULES,
        "DeviceClass" => &devices::CLASS,
        "DeviceTaintRule" => &devices::taint_rule::RULES,
        "EndpointSlice" => &endpoints::SLICE,
        "Endpoints" => &endpoints::RULES,
        "Event" => &event::RULES,
        "Eviction" if resource.group != "lifecycle.k8s.io" => &subresources::EVICTION,
        "FlowSchema" => &flow_schema::RULES,
        "HorizontalPodAutoscaler" => &autoscaler::RULES,
        "IPAddress" => &addresses::IP_ADDRESS,
        "Ingress" => &ingress::RULES,
        "IngressClass" => &ingress::CLASS,
        "Job" => &job::RULES,
        "Lease" => &lease::RULES,
        "CustomResourceDefinition" => &crate::custom::definition::Definitions,
        "LimitRange" => &limit_range::RULES,
        "MutatingAdmissionPolicy" => &policies::MUTATING,
        "MutatingAdmissionPolicyBinding" => &policies::bindings::MUTATING,
        "MutatingWebhookConfiguration" => &webhooks::MUTATING,
        "Namespace" => &namespace::RULES,
        "NetworkPolicy" => &network_policy::RULES,
        "Node" => &node::RULES,
        "PersistentVolume" => &persistent_volume::RULES,
        "PersistentVolumeClaim" => &claim::RULES,
        "Pod" => &pod::RULES,
        "PodCertificateRequest" if resource.version == "v1" => &pod_certificate_request::RULES,
        "PodDisruptionBudget" => &pod_disruption_budget::RULES,
        "PodSecurityPolicy" => &pod_security_policy::RULES,
        "PodTemplate" => &replica_set::POD_TEMPLATE,
        "PriorityClass" => &priority_class::RULES,
        "PriorityLevelConfiguration" => &priority_level::RULES,
        "ReplicaSet" => &replica_set::RULES,
        "ReplicationController" => &replica_set::CONTROLLER,
        "ResourceClaim" => &devices::claim::RULES,
        "ResourceClaimTemplate" => &devices::claim::TEMPLATE,
        "ResourceQuota" => &resource_quota::RULES,
        "ResourceSlice" => &devices::slice::RULES,
        "RuntimeClass" => &runtime_class::RULES,
        "Scale" => &scale::RULES,
        "Secret" => &config::SECRET,
        "Service" => &service::RULES,
        "ServiceAccount" => &config::SERVICE_ACCOUNT,
        "ServiceCIDR" => &addresses::SERVICE_CIDR,
        "StatefulSet" => &stateful_set::RULES,
        "StorageClass" => &storage_class::RULES,
        "StorageVersionMigration" if resource.version == "v1" => &storage_version_migration::RULES,
        "ValidatingAdmissionPolicy" => &policies::VALIDATING,
        "ValidatingAdmissionPolicyBinding" => &policies::bindings::VALIDATING,
        "TokenRequest" => &subresources::TOKEN_REQUEST,
        "ValidatingWebhookConfiguration" => &webhooks::VALIDATING,
        "VolumeAttachment" => &volume_attachment::RULES,
        "VolumeAttributesClass" => &storage_class::ATTRIBUTES,
        // The server validates and answers reviews itself, and stores none.
        name if name.ends_with("Review") => &Rules::NONE,
        _ => return None,
    })
}

/// A kind that is not served by default, and whose own rules kadmit does not have.
const UNMODELLED: Rules = Rules {
    generation: GenerationRule::Spec,
    validate: |object, old, check| {
        let resource = check.context.resource;
        let has_own_names = matches!(resource.kind.name, "LeaseCandidate" | "StorageVersion");
        if resource.verbs.contains(&"update") && !has_own_names {
            check.metadata_or_update(object, old, names::dns_subdomain);
        }
        note_unmodelled(check.context);
    },
    validate_status: |_, _, check| note_unmodelled(check.context),
    ..Rules::NONE
};

fn note_unmodelled(context: &Context) {
    (context.note)(format!("the defaults and validation of {} are not modelled", context.resource.kind.qualified()));
}

/// For a kind that has no rule but that its name is a DNS subdomain.
fn validate_only_metadata(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    if let Some(old) = old {
        check.metadata_update(object, old);
    }
    check.metadata(object, names::dns_subdomain);
}

/// For a kind whose generation starts at 1 and stays there.
fn start_generation(object: &mut Value, old: Option<&Value>, _: &Context) -> Result<(), Status> {
    if old.is_none() {
        metadata_mut(object).generation().set(1);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use kadmit_api::{BuiltIn, Release};

    #[test]
    fn every_kind_that_can_be_written_by_default_has_rules() {
        for release in Release::all() {
            for BuiltIn { resource, by_default, .. } in BuiltIn::of(release) {
                let is_written = resource.verbs.contains(&"create") || resource.verbs.contains(&"update");
                // `exec`, `proxy` and the like have options, and no object.
                let is_connection = resource.kind.name.ends_with("Options");
                if *by_default && is_written && !is_connection {
                    assert!(super::rules_of(resource).is_some(), "{release} has no rules for {}", resource.kind);
                }
            }
        }
    }
}

//! The one table of built-in plugins, in upstream's order.
//!
//! Upstream: `pkg/kubeapiserver/options/plugins.go`.

use kadmit_admission::Registration;
use kadmit_api::{Release::*, Releases};
use kadmit_standard as standard;

/// A plugin, and the releases that have it.
pub(crate) struct Row {
    pub(crate) registration: Registration,
    pub(crate) releases: Releases,
    pub(crate) on_by_default: bool,
}

pub(crate) static PLUGINS: &[Row] = &[
    off(standard::ALWAYS_ADMIT),
    off(standard::NAMESPACE_AUTO_PROVISION),
    on(standard::NAMESPACE_LIFECYCLE),
    off(standard::NAMESPACE_EXISTS),
    off(standard::SECURITY_CONTEXT_DENY).only(Releases::until(V1_29)),
    off(standard::LIMIT_POD_HARD_ANTI_AFFINITY_TOPOLOGY),
    on(standard::LIMIT_RANGER),
    on(standard::SERVICE_ACCOUNT),
    off(standard::NODE_RESTRICTION),
    on(standard::TAINT_NODES_BY_CONDITION),
    off(standard::ALWAYS_PULL_IMAGES),
    off(standard::IMAGE_POLICY_WEBHOOK),
    on(kadmit_pod_security::POD_SECURITY),
    off(kadmit_pod_security_policy::POD_SECURITY_POLICY).only(Releases::until(V1_24)),
    off(standard::POD_NODE_SELECTOR),
    on(kadmit_priority::PRIORITY),
    on(standard::DEFAULT_TOLERATION_SECONDS),
    off(standard::POD_TOLERATION_RESTRICTION),
    off(standard::EVENT_RATE_LIMIT),
    off(standard::EXTENDED_RESOURCE_TOLERATION),
    off(standard::PERSISTENT_VOLUME_LABEL).only(Releases::until(V1_30)),
    on(standard::DEFAULT_STORAGE_CLASS),
    on(kadmit_storage_protection::STORAGE_OBJECT_IN_USE_PROTECTION),
    on(standard::POD_GROUP_PROTECTION).only(Releases::since(V1_36)),
    off(standard::OWNER_REFERENCES_PERMISSION_ENFORCEMENT),
    on(standard::PERSISTENT_VOLUME_CLAIM_RESIZE),
    on(kadmit_runtime_class::RUNTIME_CLASS),
    on(standard::CERTIFICATE_APPROVAL),
    on(standard::CERTIFICATE_SIGNING),
    on(standard::CLUSTER_TRUST_BUNDLE_ATTEST).only(Releases::since(V1_29)),
    on(standard::CERTIFICATE_SUBJECT_RESTRICTION),
    on(standard::DEFAULT_INGRESS_CLASS),
    off(standard::DENY_SERVICE_EXTERNAL_IPS),
    on(standard::POD_TOPOLOGY_LABELS).only(Releases::since(V1_33)),
    on(standard::POD_GROUP_WORKLOAD_EXISTS).only(Releases::ALL.only(&[V1_36])),
    on(standard::NODE_DECLARED_FEATURE_VALIDATOR).only(Releases::since(V1_35)),
    on(standard::JOB_VALIDATION).only(Releases::ALL.only(&[V1_36])),
    on(standard::POD_RESIZE_VALIDATOR).only(Releases::since(V1_36)),
    on(kadmit_policy::MUTATING).only(Releases::since(V1_32)),
    on(kadmit_webhook::MUTATING),
    on(kadmit_policy::VALIDATING).only(Releases::since(V1_29)),
    on(kadmit_webhook::VALIDATING),
    on(kadmit_quota::RESOURCE_QUOTA),
    off(standard::ALWAYS_DENY),
];

const fn on(registration: Registration) -> Row {
    Row { registration, releases: Releases::ALL, on_by_default: true }
}

const fn off(registration: Registration) -> Row {
    Row { on_by_default: false, ..on(registration) }
}

impl Row {
    const fn only(self, releases: Releases) -> Self {
        Self { releases, ..self }
    }
}

//! The one table of built-in plugins, in upstream's order.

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
    on(standard::NAMESPACE_LIFECYCLE),
    on(standard::LIMIT_RANGER),
    on(standard::SERVICE_ACCOUNT),
    on(standard::TAINT_NODES_BY_CONDITION),
    on(kadmit_pod_security::POD_SECURITY),
    on(kadmit_priority::PRIORITY),
    on(standard::DEFAULT_TOLERATION_SECONDS),
    on(standard::DEFAULT_STORAGE_CLASS),
    on(kadmit_storage_protection::STORAGE_OBJECT_IN_USE_PROTECTION),
    on(standard::PERSISTENT_VOLUME_CLAIM_RESIZE),
    on(kadmit_runtime_class::RUNTIME_CLASS),
    on(standard::CERTIFICATE_APPROVAL),
    on(standard::CERTIFICATE_SIGNING),
    on(standard::CLUSTER_TRUST_BUNDLE_ATTEST).only(Releases::since(V1_29)),
    on(standard::CERTIFICATE_SUBJECT_RESTRICTION),
    on(standard::DEFAULT_INGRESS_CLASS),
    on(standard::POD_TOPOLOGY_LABELS).only(Releases::since(V1_33)),
    on(kadmit_policy::MUTATING).only(Releases::since(V1_32)),
    on(kadmit_webhook::MUTATING),
    on(kadmit_policy::VALIDATING).only(Releases::since(V1_29)),
    on(kadmit_webhook::VALIDATING),
    on(kadmit_quota::RESOURCE_QUOTA),
];

const fn on(registration: Registration) -> Row {
    Row { registration, releases: Releases::ALL, on_by_default: true }
}

impl Row {
    const fn only(self, releases: Releases) -> Self {
        Self { releases, ..self }
    }
}

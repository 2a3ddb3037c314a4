//! The small built-in admission plugins, a module each. Plugins that share their rule share a module.

mod certificates;
mod claim_resize;
mod default_class;
mod default_toleration_seconds;
mod limit_ranger;
mod namespace_lifecycle;
mod service_account;
mod stateless;
mod taint_nodes;
mod topology_labels;

pub use certificates::{
    CERTIFICATE_APPROVAL, CERTIFICATE_SIGNING, CERTIFICATE_SUBJECT_RESTRICTION, CLUSTER_TRUST_BUNDLE_ATTEST,
};
pub use claim_resize::PERSISTENT_VOLUME_CLAIM_RESIZE;
pub use default_class::{DEFAULT_INGRESS_CLASS, DEFAULT_STORAGE_CLASS};
pub use default_toleration_seconds::DEFAULT_TOLERATION_SECONDS;
pub use limit_ranger::LIMIT_RANGER;
pub use namespace_lifecycle::NAMESPACE_LIFECYCLE;
pub use service_account::SERVICE_ACCOUNT;
pub use taint_nodes::TAINT_NODES_BY_CONDITION;
pub use topology_labels::POD_TOPOLOGY_LABELS;

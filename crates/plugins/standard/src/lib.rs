//! The small built-in admission plugins, a module each. Plugins that share their rule share a module.

mod always;
mod always_pull_images;
mod anti_affinity;
mod certificates;
mod claim_resize;
mod default_class;
mod default_toleration_seconds;
mod event_rate_limit;
mod extended_resources;
mod external_ips;
mod image_policy;
mod limit_ranger;
mod namespace_existence;
mod namespace_lifecycle;
mod node_features;
mod node_restriction;
mod owner_references;
mod pod_groups;
mod pod_node_selector;
mod pod_resize;
mod pod_toleration_restriction;
mod security_context_deny;
mod service_account;
mod stateless;
mod taint_nodes;
mod topology_labels;
mod volume_label;

pub use always::{ALWAYS_ADMIT, ALWAYS_DENY};
pub use always_pull_images::ALWAYS_PULL_IMAGES;
pub use anti_affinity::LIMIT_POD_HARD_ANTI_AFFINITY_TOPOLOGY;
pub use certificates::{
    CERTIFICATE_APPROVAL, CERTIFICATE_SIGNING, CERTIFICATE_SUBJECT_RESTRICTION, CLUSTER_TRUST_BUNDLE_ATTEST,
};
pub use claim_resize::PERSISTENT_VOLUME_CLAIM_RESIZE;
pub use default_class::{DEFAULT_INGRESS_CLASS, DEFAULT_STORAGE_CLASS};
pub use default_toleration_seconds::DEFAULT_TOLERATION_SECONDS;
pub use event_rate_limit::EVENT_RATE_LIMIT;
pub use extended_resources::EXTENDED_RESOURCE_TOLERATION;
pub use external_ips::DENY_SERVICE_EXTERNAL_IPS;
pub use image_policy::IMAGE_POLICY_WEBHOOK;
pub use limit_ranger::LIMIT_RANGER;
pub use namespace_existence::{NAMESPACE_AUTO_PROVISION, NAMESPACE_EXISTS};
pub use namespace_lifecycle::NAMESPACE_LIFECYCLE;
pub use node_features::NODE_DECLARED_FEATURE_VALIDATOR;
pub use node_restriction::NODE_RESTRICTION;
pub use owner_references::OWNER_REFERENCES_PERMISSION_ENFORCEMENT;
pub use pod_groups::{JOB_VALIDATION, POD_GROUP_PROTECTION, POD_GROUP_WORKLOAD_EXISTS};
pub use pod_node_selector::POD_NODE_SELECTOR;
pub use pod_resize::POD_RESIZE_VALIDATOR;
pub use pod_toleration_restriction::POD_TOLERATION_RESTRICTION;
pub use security_context_deny::SECURITY_CONTEXT_DENY;
pub use service_account::SERVICE_ACCOUNT;
pub use taint_nodes::TAINT_NODES_BY_CONDITION;
pub use topology_labels::POD_TOPOLOGY_LABELS;
pub use volume_label::PERSISTENT_VOLUME_LABEL;

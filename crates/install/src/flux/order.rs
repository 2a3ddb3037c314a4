//! The order in which Flux applies objects.
//!
//! Upstream: `ssa/sort.go` of fluxcd/pkg.

use kadmit_api::{
    Kind,
    view::{metadata, read},
};
use serde_json::Value;

/// Any other kind comes after these, by group and name, and webhook configurations come last.
const FIRST: [&str; 23] = [
    "CustomResourceDefinition",
    "Namespace",
    "ClusterRole",
    "ClusterClass",
    "RuntimeClass",
    "PriorityClass",
    "StorageClass",
    "VolumeSnapshotClass",
    "IngressClass",
    "GatewayClass",
    "ClusterRoleBinding",
    "ResourceQuota",
    "ServiceAccount",
    "Role",
    "RoleBinding",
    "ConfigMap",
    "Secret",
    "Service",
    "LimitRange",
    "Deployment",
    "StatefulSet",
    "CronJob",
    "PodDisruptionBudget",
];

/// A stage is applied, and waited for, before the next is tried.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ApplyStage {
    Definitions,
    Classes,
    Rest,
}

impl ApplyStage {
    pub(super) fn of(object: &Value) -> Self {
        match read::<&str>(object, "kind") {
            "CustomResourceDefinition" | "Namespace" | "ClusterRole" => Self::Definitions,
            kind if kind.ends_with("Class") => Self::Classes,
            _ => Self::Rest,
        }
    }
}

pub(super) fn sort_key(object: &Value) -> (usize, &str, &str, &str, &str) {
    let kind: &str = read(object, "kind");
    let (group, _) = Kind::split(read(object, "apiVersion"));
    let rank = match kind {
        "MutatingWebhookConfiguration" => FIRST.len() + 1,
        "ValidatingWebhookConfiguration" => FIRST.len() + 2,
        _ => FIRST.iter().position(|known| *known == kind).unwrap_or(FIRST.len()),
    };
    (rank, group, kind, metadata(object).namespace(), metadata(object).name())
}

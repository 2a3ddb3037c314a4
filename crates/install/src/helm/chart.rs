//! Sorts rendered manifests into what Helm makes of them: the definitions of `crds/`, the hooks and the rest.
//!
//! Upstream: `manifest_sorter.go` and `kind_sorter.go` of helm/helm.

use super::Version;
use crate::Manifest;
use kadmit_api::view::{metadata, read};

pub(super) const HOOK: &str = "helm.sh/hook";

/// Any other kind comes after these, in the order of the alphabet.
pub(crate) const INSTALL_ORDER: &[&str] = &[
    "PriorityClass",
    "Namespace",
    "NetworkPolicy",
    "ResourceQuota",
    "LimitRange",
    "PodSecurityPolicy",
    "PodDisruptionBudget",
    "ServiceAccount",
    "Secret",
    "ConfigMap",
    "StorageClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "CustomResourceDefinition",
    "ClusterRole",
    "ClusterRoleBinding",
    "Role",
    "RoleBinding",
    "Service",
    "DaemonSet",
    "Pod",
    "ReplicationController",
    "ReplicaSet",
    "Deployment",
    "HorizontalPodAutoscaler",
    "StatefulSet",
    "Job",
    "CronJob",
    "IngressClass",
    "Ingress",
    "APIService",
];
/// Helm 4 puts these right after the list.
const WEBHOOK_KINDS: [&str; 2] = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

/// Indexes into the release's manifests, each list in Helm's order of kinds.
#[derive(Default)]
pub(super) struct Chart {
    pub(super) definitions: Vec<usize>,
    pub(super) hooks: Vec<usize>,
    pub(super) resources: Vec<usize>,
}

impl Chart {
    pub(super) fn sort(manifests: &[Manifest], version: Version) -> Self {
        let mut chart = Self::default();
        for (index, manifest) in manifests.iter().enumerate() {
            // Helm looks at each document as a whole, so it finds no hook inside a List.
            let is_hook = !manifest.is_in_list && metadata(&manifest.node.value).annotations().contains_key(HOOK);
            if is_in_crds_folder(manifest) {
                chart.definitions.push(index);
            } else if is_hook {
                chart.hooks.push(index);
            } else {
                chart.resources.push(index);
            }
        }
        chart.hooks.sort_by_key(|index| rank(&manifests[*index], version));
        chart.resources.sort_by_key(|index| rank(&manifests[*index], version));
        chart
    }
}

fn rank(manifest: &Manifest, version: Version) -> (usize, &str) {
    let kind = if manifest.is_in_list { "List" } else { read(&manifest.node.value, "kind") };
    let later_kinds: &[&str] = if version == Version::Four { &WEBHOOK_KINDS } else { &[] };
    (INSTALL_ORDER.iter().chain(later_kinds).position(|known| *known == kind).unwrap_or(usize::MAX), kind)
}

/// The path is `CHART/crds/FILE`, with `charts/SUBCHART/` before `crds` for each level of dependency. A manifest that
/// Helm has not rendered goes by the folders of its own file.
fn is_in_crds_folder(manifest: &Manifest) -> bool {
    let Some(template) = &manifest.template else {
        let file = manifest.node.place.source().path();
        let has = |folder: &str| file.is_some_and(|file| file.components().any(|part| part.as_os_str() == folder));
        return has("crds") && !has("templates");
    };
    let parts: Vec<&str> = template.split('/').skip(1).collect();
    let mut rest = parts.as_slice();
    while let ["charts", _, inner @ ..] = rest {
        rest = inner;
    }
    // With --include-crds, Helm 3 prints the path of the chart's own definitions without the chart's name.
    rest.first() == Some(&"crds") || template.starts_with("crds/") && rest.first() != Some(&"templates")
}

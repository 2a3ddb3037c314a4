//! Hints about names that Kubernetes once had, or does not have yet.

use crate::plugins::PLUGINS;
use kadmit_api::{BuiltIn, Kind, Release, Status};

/// A plugin, the minor release that removed it, and what to do instead.
const REMOVED_PLUGINS: &[(&str, u32, &str)] = &[
    ("InitialResources", 11, "use the Vertical Pod Autoscaler"),
    ("GenericAdmissionWebhook", 9, "use MutatingAdmissionWebhook and ValidatingAdmissionWebhook"),
    ("Initializers", 14, "use a mutating admission webhook"),
    ("PodPreset", 20, "use a mutating admission webhook"),
    ("DenyEscalatingExec", 21, "guard `pods/exec` with RBAC or a ValidatingAdmissionPolicy"),
    ("DenyExecOnPrivileged", 21, "guard `pods/exec` with RBAC or a ValidatingAdmissionPolicy"),
    ("PodSecurityPolicy", 25, POD_SECURITY),
    ("SecurityContextDeny", 30, POD_SECURITY),
    ("PersistentVolumeLabel", 31, "the CSI driver or the cloud controller manager labels volumes"),
];

const POD_SECURITY: &str = "use the PodSecurity plugin, with `pod-security.kubernetes.io` labels on namespaces";
const WORKLOADS: &[&str] = &["DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"];
/// Stands for every kind of its version.
const ANY: &[&str] = &[];

/// A version, its kinds, the minor release that removed them, and what to do instead.
const REMOVED_APIS: &[(&str, &[&str], u32, &str)] = &[
    ("admission.k8s.io/v1alpha1", ANY, 9, "use admission.k8s.io/v1"),
    ("admissionregistration.k8s.io/v1alpha1", &["InitializerConfiguration"], 14, "use a mutating admission webhook"),
    (
        "admissionregistration.k8s.io/v1beta1",
        &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"],
        22,
        "use admissionregistration.k8s.io/v1",
    ),
    ("apiextensions.k8s.io/v1beta1", ANY, 22, "use apiextensions.k8s.io/v1"),
    ("apiregistration.k8s.io/v1beta1", ANY, 22, "use apiregistration.k8s.io/v1"),
    ("apps/v1beta1", WORKLOADS, 16, "use apps/v1"),
    ("apps/v1beta2", WORKLOADS, 16, "use apps/v1"),
    ("authentication.k8s.io/v1beta1", &["TokenReview"], 22, "use authentication.k8s.io/v1"),
    ("authorization.k8s.io/v1beta1", ANY, 22, "use authorization.k8s.io/v1"),
    ("autoscaling/v2beta1", ANY, 25, "use autoscaling/v2"),
    ("autoscaling/v2beta2", ANY, 26, "use autoscaling/v2"),
    ("batch/v1beta1", ANY, 25, "use batch/v1"),
    ("certificates.k8s.io/v1beta1", &["CertificateSigningRequest"], 22, "use certificates.k8s.io/v1"),
    ("coordination.k8s.io/v1beta1", &["Lease"], 22, "use coordination.k8s.io/v1"),
    ("discovery.k8s.io/v1beta1", ANY, 25, "use discovery.k8s.io/v1"),
    ("events.k8s.io/v1beta1", ANY, 25, "use events.k8s.io/v1"),
    ("extensions/v1beta1", WORKLOADS, 16, "use apps/v1"),
    ("extensions/v1beta1", &["Ingress"], 22, "use networking.k8s.io/v1"),
    ("extensions/v1beta1", &["NetworkPolicy"], 16, "use networking.k8s.io/v1"),
    ("extensions/v1beta1", &["PodSecurityPolicy"], 16, POD_SECURITY),
    ("flowcontrol.apiserver.k8s.io/v1beta1", ANY, 26, "use flowcontrol.apiserver.k8s.io/v1"),
    ("flowcontrol.apiserver.k8s.io/v1beta2", ANY, 29, "use flowcontrol.apiserver.k8s.io/v1"),
    ("flowcontrol.apiserver.k8s.io/v1beta3", ANY, 32, "use flowcontrol.apiserver.k8s.io/v1"),
    ("networking.k8s.io/v1beta1", &["Ingress", "IngressClass"], 22, "use networking.k8s.io/v1"),
    ("node.k8s.io/v1alpha1", ANY, 24, "use node.k8s.io/v1, where `spec.runtimeHandler` is `handler`"),
    ("node.k8s.io/v1beta1", ANY, 25, "use node.k8s.io/v1"),
    ("policy/v1beta1", &["PodDisruptionBudget"], 25, "use policy/v1, where an empty selector selects every pod"),
    ("policy/v1beta1", &["PodSecurityPolicy"], 25, POD_SECURITY),
    ("rbac.authorization.k8s.io/v1beta1", ANY, 22, "use rbac.authorization.k8s.io/v1"),
    ("scheduling.k8s.io/v1beta1", ANY, 22, "use scheduling.k8s.io/v1"),
    ("settings.k8s.io/v1alpha1", ANY, 20, "use a mutating admission webhook"),
    (
        "storage.k8s.io/v1beta1",
        &["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment"],
        22,
        "use storage.k8s.io/v1",
    ),
    ("storage.k8s.io/v1beta1", &["CSIStorageCapacity"], 27, "use storage.k8s.io/v1"),
];

/// When a plugin that `release` lacks went or came, and what replaced it.
pub fn plugin(name: &str, release: Release) -> Option<String> {
    for &(removed, minor, advice) in REMOVED_PLUGINS {
        if removed == name && minor <= release.minor() {
            return Some(format!("{name} was removed in Kubernetes 1.{minor}; {advice}"));
        }
    }
    let row = PLUGINS.iter().find(|row| row.registration.name == name)?;
    if row.releases.contains(release) {
        return None;
    }
    let first = after(release).find(|later| row.releases.contains(*later))?;
    Some(format!("{release} does not have {name} yet; {first} does"))
}

/// When a version of a kind, or of a resource, that `release` does not serve went, and what replaced it.
pub fn api(api_version: &str, kind: &str, release: Release) -> Option<String> {
    let is_meant = |listed: &&str| *listed == kind || plural(listed) == kind;
    for &(removed, kinds, minor, advice) in REMOVED_APIS {
        if removed == api_version && minor <= release.minor() && (kinds == ANY || kinds.iter().any(is_meant)) {
            return Some(format!("{kind} in {api_version} was removed in Kubernetes 1.{minor}; {advice}"));
        }
    }
    let (group, version) = Kind::split(api_version);
    let rows = |release| {
        let all = BuiltIn::of(release).map(|row| &row.resource);
        all.filter(|it| it.group == group && it.subresource.is_empty() && [it.kind.name, it.name].contains(&kind))
    };
    if rows(release).any(|it| it.version == version) {
        return Some(format!(
            "{kind} in {api_version} is off; it needs --runtime-config={api_version}=true, and its feature gate \
             if it has one"
        ));
    }
    if let Some(other) = rows(release).next() {
        return Some(format!("{release} has {kind} in {}, and not in {api_version}", other.api_version()));
    }
    let first = after(release).find(|later| rows(*later).any(|it| it.version == version))?;
    Some(format!("{release} does not have {kind} in {api_version} yet; {first} does"))
}

/// A hint for a refusal that a retired name has caused.
pub(crate) fn refusal(status: &Status, release: Release) -> Option<String> {
    let mut causes = status.details.iter().flat_map(|details| &details.causes);
    if !causes.any(|cause| cause.field.ends_with("admissionReviewVersions") && cause.message.contains("v1alpha1")) {
        return None;
    }
    api("admission.k8s.io/v1alpha1", "AdmissionReview", release)
}

fn after(release: Release) -> impl Iterator<Item = Release> {
    Release::all().skip_while(move |other| *other != release).skip(1)
}

fn plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None => format!("{kind}{}s", if kind.ends_with('s') { "e" } else { "" }),
    }
}

#[cfg(test)]
mod tests {
    use super::{api, plugin};
    use kadmit_api::Release::*;

    #[test]
    fn a_plugin_is_said_to_have_gone_or_to_be_coming() {
        assert_eq!(
            plugin("Initializers", V1_24).unwrap(),
            "Initializers was removed in Kubernetes 1.14; use a mutating admission webhook"
        );
        assert!(plugin("PodSecurityPolicy", V1_29).unwrap().contains("1.25; use the PodSecurity plugin"));
        assert_eq!(plugin("PodTopologyLabels", V1_30).unwrap(), "1.30 does not have PodTopologyLabels yet; 1.33 does");
        assert_eq!((plugin("PodSecurityPolicy", V1_24), plugin("Priorty", V1_34)), (None, None));
    }

    #[test]
    fn a_version_is_said_to_have_gone_to_be_off_or_to_be_another() {
        let hints = [
            ("batch/v1beta1", "CronJob", "removed in Kubernetes 1.25; use batch/v1"),
            ("extensions/v1beta1", "ingresses", "removed in Kubernetes 1.22; use networking.k8s.io/v1"),
            ("node.k8s.io/v1alpha1", "RuntimeClass", "removed in Kubernetes 1.24"),
            ("certificates.k8s.io/v1beta1", "ClusterTrustBundle", "--runtime-config=certificates.k8s.io/v1beta1=true"),
            ("apps/v2", "Deployment", "1.34 has Deployment in apps/v1"),
        ];
        for (version, kind, hint) in hints {
            assert!(api(version, kind, V1_34).unwrap().contains(hint), "{version} {kind}");
        }
        assert_eq!(api("example.com/v1", "Widget", V1_34), None);
    }
}

//! The fields of a pod spec that are dropped while their feature gate is off.
//!
//! Upstream: `pkg/api/pod/util.go`.

use crate::{Context, unvalidated};
use kadmit_api::{
    Change, Editor, Features, Gate, Release, View, view,
    views::core_v1::{PodSpec, PodSpecMut, PodTemplateSpec, Volume, VolumeMount},
};
use serde_json::Value;

/// A restart policy that makes no sidecar is dropped with the restart rules, where it used to be refused.
/// Case: `objects/more-pod-updates`.
const RESTART_POLICY_DROPPED: Change = Change::since(Release::V1_34);

/// Each gate with the fields it guards, as paths from the spec. Lists are entered, and `*` is any list of containers.
const GATED: &[(Gate, &[&[&str]])] = &[
    (Gate::AppArmorFields, &[&["securityContext", "appArmorProfile"], &["*", "securityContext", "appArmorProfile"]]),
    (
        Gate::AtomicWriteVolumeUserFields,
        &[
            &["volumes", "secret", "defaultUser"],
            &["volumes", "secret", "items", "user"],
            &["volumes", "configMap", "defaultUser"],
            &["volumes", "configMap", "items", "user"],
            &["volumes", "downwardAPI", "defaultUser"],
            &["volumes", "downwardAPI", "items", "user"],
            &["volumes", "projected", "defaultUser"],
            &["volumes", "projected", "sources", "secret", "items", "user"],
            &["volumes", "projected", "sources", "configMap", "items", "user"],
            &["volumes", "projected", "sources", "downwardAPI", "items", "user"],
            &["volumes", "projected", "sources", "serviceAccountToken", "user"],
            &["volumes", "projected", "sources", "clusterTrustBundle", "user"],
            &["volumes", "projected", "sources", "podCertificate", "user"],
        ],
    ),
    (Gate::ClusterTrustBundleProjection, &[&["volumes", "projected", "sources", "clusterTrustBundle"]]),
    (Gate::ContainerRestartRules, &[&["*", "restartPolicyRules"]]),
    (Gate::ContainerStopSignals, &[&["*", "lifecycle", "stopSignal"]]),
    (Gate::DynamicResourceAllocation, &[&["resourceClaims"], &["*", "resources", "claims"]]),
    (Gate::EmptyDirVolumeMode, &[&["volumes", "emptyDir", "mode"]]),
    (Gate::EnvFiles, &[&["*", "env", "valueFrom", "fileKeyRef"]]),
    (Gate::EphemeralContainers, &[&["ephemeralContainers"]]),
    (Gate::EvictionRequestAPI, &[&["evictionResponders"]]),
    (Gate::GenericWorkload, &[&["workloadRef"], &["schedulingGroup"]]),
    (
        Gate::GRPCContainerProbeTLS,
        &[
            &["*", "livenessProbe", "grpc", "mode"],
            &["*", "readinessProbe", "grpc", "mode"],
            &["*", "startupProbe", "grpc", "mode"],
        ],
    ),
    (
        Gate::H2CContainerProbe,
        &[
            &["*", "livenessProbe", "httpGet", "protocol"],
            &["*", "readinessProbe", "httpGet", "protocol"],
            &["*", "startupProbe", "httpGet", "protocol"],
            &["*", "lifecycle", "postStart", "httpGet", "protocol"],
            &["*", "lifecycle", "preStop", "httpGet", "protocol"],
        ],
    ),
    (Gate::HostnameOverride, &[&["hostnameOverride"]]),
    (Gate::InPlacePodVerticalScaling, &[&["*", "resizePolicy"]]),
    (
        Gate::MatchLabelKeysInPodAffinity,
        &[
            &["affinity", "podAffinity", REQUIRED, "matchLabelKeys"],
            &["affinity", "podAffinity", REQUIRED, "mismatchLabelKeys"],
            &["affinity", "podAffinity", PREFERRED, "podAffinityTerm", "matchLabelKeys"],
            &["affinity", "podAffinity", PREFERRED, "podAffinityTerm", "mismatchLabelKeys"],
            &["affinity", "podAntiAffinity", REQUIRED, "matchLabelKeys"],
            &["affinity", "podAntiAffinity", REQUIRED, "mismatchLabelKeys"],
            &["affinity", "podAntiAffinity", PREFERRED, "podAffinityTerm", "matchLabelKeys"],
            &["affinity", "podAntiAffinity", PREFERRED, "podAffinityTerm", "mismatchLabelKeys"],
        ],
    ),
    (Gate::MatchLabelKeysInPodTopologySpread, &[&["topologySpreadConstraints", "matchLabelKeys"]]),
    (Gate::MinDomainsInPodTopologySpread, &[&["topologySpreadConstraints", "minDomains"]]),
    (
        Gate::NodeInclusionPolicyInPodTopologySpread,
        &[&["topologySpreadConstraints", "nodeAffinityPolicy"], &["topologySpreadConstraints", "nodeTaintsPolicy"]],
    ),
    (Gate::PodCertificateRequest, &[&["volumes", "projected", "sources", "podCertificate"]]),
    (Gate::PodLevelResources, &[&["resources"]]),
    (
        Gate::PodLifecycleSleepAction,
        &[&["*", "lifecycle", "postStart", "sleep"], &["*", "lifecycle", "preStop", "sleep"]],
    ),
    (Gate::PodSchedulingReadiness, &[&["schedulingGates"]]),
    (
        Gate::ProbeTerminationGracePeriod,
        &[
            &["*", "livenessProbe", "terminationGracePeriodSeconds"],
            &["*", "startupProbe", "terminationGracePeriodSeconds"],
        ],
    ),
    (Gate::RecursiveReadOnlyMounts, &[&["*", "volumeMounts", "recursiveReadOnly"]]),
    (Gate::SELinuxChangePolicy, &[&["securityContext", "seLinuxChangePolicy"]]),
    (Gate::SidecarContainers, &[&["initContainers", "restartPolicy"]]),
    (Gate::SupplementalGroupsPolicy, &[&["securityContext", "supplementalGroupsPolicy"]]),
    (Gate::UserNamespacesSupport, &[&["hostUsers"]]),
    (Gate::VolumeBindMountOptions, &[&["*", "volumeMounts", "bindMountOptions"]]),
];

/// The gates whose fields kadmit keeps, but has no rules for.
const UNVALIDATED: [Gate; 6] = [
    Gate::AtomicWriteVolumeUserFields,
    Gate::EmptyDirVolumeMode,
    Gate::EvictionRequestAPI,
    Gate::GRPCContainerProbeTLS,
    Gate::H2CContainerProbe,
    Gate::VolumeBindMountOptions,
];

pub(crate) const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub(crate) const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// Drops the fields of features that are off, unless the stored spec uses them already.
pub(crate) fn drop_disabled(spec: &mut Value, old: Option<&Value>, features: &Features) {
    for (_, paths) in GATED.iter().filter(|(gate, _)| features.has_off(*gate)) {
        if !old.is_some_and(|old| paths.iter().any(|path| any(old, path, &|_| true))) {
            for path in *paths {
                edit(spec, path, &|fields, field| {
                    fields.remove(field);
                });
            }
        }
    }
    if features.has(RESTART_POLICY_DROPPED)
        && !features.on(Gate::ContainerRestartRules)
        && old.is_none_or(|old| !has_own_restart_policy(old))
    {
        for list in super::CONTAINER_LISTS {
            edit(spec, &[list, "restartPolicy"], &|fields, field| {
                if list != "initContainers" || fields[field] != "Always" {
                    fields.remove(field);
                }
            });
        }
    }

    if !features.on(Gate::ImageVolume) && !old.is_some_and(|old| any(old, &["volumes", "image"], &|_| true)) {
        drop_image_volumes(spec);
    }
    let proc_mount = &["*", "securityContext", "procMount"];
    if !features.on(Gate::ProcMountType) && !old.is_some_and(|old| any(old, proc_mount, &|it| it != "Default")) {
        edit(spec, proc_mount, &|fields, field| {
            fields.insert(field.to_owned(), "Default".into());
        });
    }
}

/// The same for a template.
pub(crate) fn drop_disabled_in_template(template: &mut Value, old: Option<PodTemplateSpec>, features: &Features) {
    super::defaults::drop_retired_annotations(template);
    if let Some(spec) = view::get_mut(template, "spec") {
        drop_disabled(spec, old.map(|old| old.spec().json()), features);
    }
}

/// Adds a note for each such gate whose fields the spec has.
pub(super) fn note_unvalidated(spec: PodSpec, context: &Context) {
    for gate in UNVALIDATED {
        if !context.features.on(gate) {
            continue;
        }
        let mut paths = GATED.iter().filter(|(own, _)| *own == gate).flat_map(|(_, paths)| *paths);
        if paths.any(|path| any(spec.json(), path, &|_| true)) {
            unvalidated::note(gate, context);
        }
    }
    if spec.workload_ref().present().is_some() {
        unvalidated::note(Gate::GenericWorkload, context);
    }
}

/// Such a volume goes whole, and its mounts with it.
fn drop_image_volumes(spec: &mut Value) {
    let volumes = PodSpec::of(spec).volumes().iter();
    let names: Vec<String> =
        volumes.filter(|volume| volume.image().present().is_some()).map(|volume| volume.name().to_owned()).collect();
    if names.is_empty() {
        return;
    }
    let mut spec = PodSpecMut::of(spec);
    spec.volumes().retain(|volume| Volume::of(volume).image().present().is_none());
    super::defaults::each_container(&mut spec, &super::CONTAINER_LISTS, |mut container| {
        container.volume_mounts().retain(|mount| !names.iter().any(|name| name == VolumeMount::of(mount).name()));
    });
}

fn has_own_restart_policy(spec: &Value) -> bool {
    any(spec, &["containers", "restartPolicy"], &|_| true)
        || any(spec, &["initContainers", "restartPolicy"], &|it| it != "Always")
}

fn any(value: &Value, path: &[&str], test: &dyn Fn(&Value) -> bool) -> bool {
    match (value, path) {
        (Value::Null, _) => false,
        (_, []) => test(value),
        (Value::Array(items), _) => items.iter().any(|item| any(item, path, test)),
        (_, ["*", rest @ ..]) => super::CONTAINER_LISTS.iter().any(|list| any(&value[list], rest, test)),
        (_, [field, rest @ ..]) => any(&value[field], rest, test),
    }
}

/// Calls `change` on each struct that has the field at the end of the path, and says whether there was one.
fn edit(value: &mut Value, path: &[&str], change: &dyn Fn(&mut serde_json::Map<String, Value>, &str)) -> bool {
    match (value, path) {
        (Value::Array(items), _) => {
            let mut found = false;
            for item in items {
                found |= edit(item, path, change);
            }
            found
        }
        (value, ["*", rest @ ..]) => {
            let mut found = false;
            for list in super::CONTAINER_LISTS {
                if let Some(containers) = view::get_mut(value, list) {
                    found |= edit(containers, rest, change);
                }
            }
            found
        }
        (value, [field, ..]) if view::get(value, field).is_none() => false,
        (Value::Object(fields), [field]) => {
            change(fields, field);
            true
        }
        (Value::Object(fields), [field, rest @ ..]) => {
            let found = fields.get_mut(*field).is_some_and(|inner| edit(inner, rest, change));
            // A lifecycle that held only a stop signal goes too.
            if found && rest == ["stopSignal"] && kadmit_api::go::is_empty(&fields[*field]) {
                fields.remove(*field);
            }
            found
        }
        _ => false,
    }
}

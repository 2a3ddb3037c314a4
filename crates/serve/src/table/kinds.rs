//! The columns of the common built-in kinds, as Kubernetes 1.34 has them.

use super::{
    autoscaler,
    cells::{self, NONE},
    column::{
        AGE,
        Cell::{Boolean, Computed, Count, Labels, Number, Ratio, Selector, Since, Text},
        Column, NAME, column, wide,
    },
    pod,
};

const UNSET: &str = "<unset>";
const CONTAINERS: Column = wide("Containers", Text("spec.template.spec.containers[*].name", ""));
const IMAGES: Column = wide("Images", Text("spec.template.spec.containers[*].image", ""));
const SELECTOR: Column = wide("Selector", Selector("spec.selector"));
const DESIRED: Column = column("Desired", Number("spec.replicas"));
const READY: Column = column("Ready", Ratio("status.readyReplicas", "spec.replicas"));
const STORAGE_CLASS: Column = column("StorageClass", Text("spec.storageClassName", ""));
const ATTRIBUTES: Column = column("VolumeAttributesClass", Text("spec.volumeAttributesClassName", UNSET));
const VOLUME_MODE: Column = wide("VolumeMode", Text("spec.volumeMode", UNSET));

const OTHER: &[Column] = &[NAME, column("Created At", Text("metadata.creationTimestamp", ""))];
const WEBHOOKS: &[Column] = &[NAME, column("Webhooks", Count(&["webhooks"])), AGE];
const BINDING: &[Column] = &[
    NAME,
    column("Role", Computed(|object| cells::pairs(object, "roleRef", ["kind", "name"], ""))),
    AGE,
    wide("Users", Computed(|object| cells::subjects(object, "User"))),
    wide("Groups", Computed(|object| cells::subjects(object, "Group"))),
    wide(
        "ServiceAccounts",
        Computed(|object| cells::pairs(object, "subjects[?(@.kind==ServiceAccount)]", ["namespace", "name"], "")),
    ),
];

#[rustfmt::skip]
const KINDS: &[(&str, &[Column])] = &[
    ("clusterrolebindings.rbac.authorization.k8s.io", BINDING),
    ("configmaps", &[NAME, column("Data", Count(&["data", "binaryData"])), AGE]),
    ("controllerrevisions.apps", &[
        NAME,
        column("Controller", Computed(cells::controller)),
        column("Revision", Number("revision")),
        AGE,
    ]),
    ("cronjobs.batch", &[
        NAME,
        column("Schedule", Text("spec.schedule", "")),
        column("Timezone", Text("spec.timeZone", NONE)),
        column("Suspend", Computed(cells::suspended)),
        column("Active", Count(&["status.active"])),
        column("Last Schedule", Since("status.lastScheduleTime", NONE)),
        AGE,
        wide("Containers", Text("spec.jobTemplate.spec.template.spec.containers[*].name", "")),
        wide("Images", Text("spec.jobTemplate.spec.template.spec.containers[*].image", "")),
        wide("Selector", Selector("spec.jobTemplate.spec.selector")),
    ]),
    ("daemonsets.apps", &[
        NAME,
        column("Desired", Number("status.desiredNumberScheduled")),
        column("Current", Number("status.currentNumberScheduled")),
        column("Ready", Number("status.numberReady")),
        column("Up-to-date", Number("status.updatedNumberScheduled")),
        column("Available", Number("status.numberAvailable")),
        column("Node Selector", Labels("spec.template.spec.nodeSelector")),
        AGE, CONTAINERS, IMAGES, SELECTOR,
    ]),
    ("deployments.apps", &[
        NAME, READY,
        column("Up-to-date", Number("status.updatedReplicas")),
        column("Available", Number("status.availableReplicas")),
        AGE, CONTAINERS, IMAGES, SELECTOR,
    ]),
    ("endpoints", &[NAME, column("Endpoints", Computed(cells::endpoints)), AGE]),
    ("endpointslices.discovery.k8s.io", &[
        NAME,
        column("AddressType", Text("addressType", "")),
        column("Ports", Computed(|object| cells::some_of(cells::texts(object, "ports[*].port"), UNSET))),
        column("Endpoints", Computed(|slice| cells::some_of(cells::texts(slice, "endpoints[*].addresses[*]"), UNSET))),
        AGE,
    ]),
    ("events", &[
        column("Last Seen", Computed(cells::last_seen)),
        column("Type", Text("type", "")),
        column("Reason", Text("reason", "")),
        column("Object", Computed(cells::involved)),
        wide("Subobject", Text("involvedObject.fieldPath", "")),
        wide("Source", Text("source.component", "")),
        column("Message", Text("message", "")),
        wide("First Seen", Since("firstTimestamp", "<unknown>")),
        wide("Count", Text("count", "1")),
        Column { priority: 1, ..NAME },
    ]),
    ("horizontalpodautoscalers.autoscaling", &[
        NAME,
        column("Reference", Computed(|object| cells::pairs(object, "spec.scaleTargetRef", ["kind", "name"], ""))),
        column("Targets", Computed(autoscaler::targets)),
        column("MinPods", Text("spec.minReplicas", UNSET)),
        column("MaxPods", Number("spec.maxReplicas")),
        column("Replicas", Number("status.currentReplicas")),
        AGE,
    ]),
    ("ingressclasses.networking.k8s.io", &[
        NAME,
        column("Controller", Text("spec.controller", "")),
        column("Parameters", Computed(cells::ingress_parameters)),
        AGE,
    ]),
    ("ingresses.networking.k8s.io", &[
        NAME,
        column("Class", Text("spec.ingressClassName", NONE)),
        column("Hosts", Text("spec.rules[*].host", "*")),
        column("Address", Computed(|object| cells::balancer(object).join(","))),
        column("Ports", Computed(cells::ingress_ports)),
        AGE,
    ]),
    ("jobs.batch", &[
        NAME,
        column("Status", Computed(cells::job_status)),
        column("Completions", Computed(cells::job_completions)),
        column("Duration", Computed(cells::job_duration)),
        AGE, CONTAINERS, IMAGES, SELECTOR,
    ]),
    ("leases.coordination.k8s.io", &[NAME, column("Holder", Text("spec.holderIdentity", "")), AGE]),
    ("mutatingwebhookconfigurations.admissionregistration.k8s.io", WEBHOOKS),
    ("namespaces", &[NAME, column("Status", Text("status.phase", "")), AGE]),
    ("networkpolicies.networking.k8s.io", &[NAME, column("Pod-Selector", Selector("spec.podSelector")), AGE]),
    ("nodes", &[
        NAME,
        column("Status", Computed(cells::node_status)),
        column("Roles", Computed(cells::node_roles)),
        AGE,
        column("Version", Text("status.nodeInfo.kubeletVersion", "")),
        wide("Internal-IP", Text("status.addresses[?(@.type==InternalIP)].address", NONE)),
        wide("External-IP", Text("status.addresses[?(@.type==ExternalIP)].address", NONE)),
        wide("OS-Image", Text("status.nodeInfo.osImage", "<unknown>")),
        wide("Kernel-Version", Text("status.nodeInfo.kernelVersion", "<unknown>")),
        wide("Container-Runtime", Text("status.nodeInfo.containerRuntimeVersion", "<unknown>")),
    ]),
    ("persistentvolumeclaims", &[
        NAME,
        column("Status", Computed(cells::phase)),
        column("Volume", Text("spec.volumeName", "")),
        column("Capacity", Text("status.capacity.storage", "")),
        column("Access Modes", Computed(|object| cells::access_modes(object, "status.accessModes[*]"))),
        STORAGE_CLASS, ATTRIBUTES, AGE, VOLUME_MODE,
    ]),
    ("persistentvolumes", &[
        NAME,
        column("Capacity", Text("spec.capacity.storage", "")),
        column("Access Modes", Computed(|object| cells::access_modes(object, "spec.accessModes[*]"))),
        column("Reclaim Policy", Text("spec.persistentVolumeReclaimPolicy", "")),
        column("Status", Computed(cells::phase)),
        column("Claim", Computed(|object| cells::pairs(object, "spec.claimRef", ["namespace", "name"], ""))),
        STORAGE_CLASS, ATTRIBUTES,
        column("Reason", Text("status.reason", "")),
        AGE, VOLUME_MODE,
    ]),
    ("poddisruptionbudgets.policy", &[
        NAME,
        column("Min Available", Text("spec.minAvailable", "N/A")),
        column("Max Unavailable", Text("spec.maxUnavailable", "N/A")),
        column("Allowed Disruptions", Number("status.disruptionsAllowed")),
        AGE,
    ]),
    ("pods", &[
        NAME,
        column("Ready", Computed(pod::ready)),
        column("Status", Computed(pod::status)),
        column("Restarts", Computed(pod::restarts)),
        AGE,
        wide("IP", Text("status.podIP", NONE)),
        wide("Node", Text("spec.nodeName", NONE)),
        wide("Nominated Node", Text("status.nominatedNodeName", NONE)),
        wide("Readiness Gates", Computed(pod::readiness_gates)),
    ]),
    ("podtemplates", &[
        NAME,
        column("Containers", Text("template.spec.containers[*].name", "")),
        column("Images", Text("template.spec.containers[*].image", "")),
        column("Pod Labels", Labels("template.metadata.labels")),
    ]),
    ("priorityclasses.scheduling.k8s.io", &[
        NAME,
        column("Value", Number("value")),
        column("Global-Default", Boolean("globalDefault")),
        AGE,
        column("PreemptionPolicy", Text("preemptionPolicy", "")),
    ]),
    ("replicasets.apps", &[
        NAME, DESIRED,
        column("Current", Number("status.replicas")),
        column("Ready", Number("status.readyReplicas")),
        AGE, CONTAINERS, IMAGES, SELECTOR,
    ]),
    ("replicationcontrollers", &[
        NAME, DESIRED,
        column("Current", Number("status.replicas")),
        column("Ready", Number("status.readyReplicas")),
        AGE, CONTAINERS, IMAGES,
        wide("Selector", Labels("spec.selector")),
    ]),
    ("resourcequotas", &[
        NAME,
        column("Request", Computed(cells::quota_requests)),
        column("Limit", Computed(cells::quota_limits)),
        AGE,
    ]),
    ("rolebindings.rbac.authorization.k8s.io", BINDING),
    ("runtimeclasses.node.k8s.io", &[NAME, column("Handler", Text("handler", "")), AGE]),
    ("scale", &[NAME, DESIRED, column("Available", Number("status.replicas")), AGE]),
    ("secrets", &[NAME, column("Type", Text("type", "")), column("Data", Count(&["data"])), AGE]),
    ("serviceaccounts", &[NAME, column("Secrets", Count(&["secrets"])), AGE]),
    ("services", &[
        NAME,
        column("Type", Text("spec.type", "")),
        column("Cluster-IP", Text("spec.clusterIP", NONE)),
        column("External-IP", Computed(cells::external_ips)),
        column("Port(s)", Computed(cells::service_ports)),
        AGE,
        wide("Selector", Labels("spec.selector")),
    ]),
    ("statefulsets.apps", &[NAME, READY, AGE, CONTAINERS, IMAGES]),
    ("storageclasses.storage.k8s.io", &[
        column("Name", Computed(cells::storage_class_name)),
        column("Provisioner", Text("provisioner", "")),
        column("ReclaimPolicy", Text("reclaimPolicy", "")),
        column("VolumeBindingMode", Text("volumeBindingMode", "")),
        column("AllowVolumeExpansion", Boolean("allowVolumeExpansion")),
        AGE,
    ]),
    ("validatingadmissionpolicies.admissionregistration.k8s.io", &[
        NAME,
        column("Validations", Count(&["spec.validations"])),
        column("ParamKind", Computed(|object| cells::pairs(object, "spec.paramKind", ["apiVersion", "kind"], UNSET))),
        AGE,
    ]),
    ("validatingadmissionpolicybindings.admissionregistration.k8s.io", &[
        NAME,
        column("PolicyName", Text("spec.policyName", "")),
        column("ParamRef", Computed(|object| cells::pairs(object, "spec.paramRef", ["namespace", "name"], UNSET))),
        AGE,
    ]),
    ("validatingwebhookconfigurations.admissionregistration.k8s.io", WEBHOOKS),
    ("volumeattributesclasses.storage.k8s.io", &[NAME, column("DriverName", Text("driverName", "")), AGE]),
];

pub(super) fn columns(resource: &str) -> &'static [Column<'static>] {
    KINDS.iter().find(|(name, _)| *name == resource).map_or(OTHER, |(_, columns)| columns)
}

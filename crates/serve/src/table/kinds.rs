//! The columns of the common built-in kinds, as Kubernetes 1.34 has them.

use super::{
    AGE,
    Cell::{Count, Labels, Number, Own, Ratio, Selector, Since, Switch, Text},
    Column, NAME, autoscaler,
    cells::{self, NONE},
    column, pod, wide,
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
    column("Role", Own(|it| cells::pairs(it, "roleRef", ["kind", "name"], ""))),
    AGE,
    wide("Users", Own(|it| cells::subjects(it, "User"))),
    wide("Groups", Own(|it| cells::subjects(it, "Group"))),
    wide(
        "ServiceAccounts",
        Own(|it| cells::pairs(it, "subjects[?(@.kind==ServiceAccount)]", ["namespace", "name"], "")),
    ),
];

#[rustfmt::skip]
const KINDS: &[(&str, &[Column])] = &[
    ("clusterrolebindings.rbac.authorization.k8s.io", BINDING),
    ("configmaps", &[NAME, column("Data", Count(&["data", "binaryData"])), AGE]),
    ("controllerrevisions.apps", &[NAME, column("Controller", Own(cells::controller)), column("Revision", Number("revision")), AGE]),
    ("cronjobs.batch", &[
        NAME,
        column("Schedule", Text("spec.schedule", "")),
        column("Timezone", Text("spec.timeZone", NONE)),
        column("Suspend", Own(cells::suspended)),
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
    ("endpoints", &[NAME, column("Endpoints", Own(cells::endpoints)), AGE]),
    ("endpointslices.discovery.k8s.io", &[
        NAME,
        column("AddressType", Text("addressType", "")),
        column("Ports", Own(|it| cells::some_of(cells::texts(it, "ports[*].port"), UNSET))),
        column("Endpoints", Own(|it| cells::some_of(cells::texts(it, "endpoints[*].addresses[*]"), UNSET))),
        AGE,
    ]),
    ("events", &[
        column("Last Seen", Own(cells::last_seen)),
        column("Type", Text("type", "")),
        column("Reason", Text("reason", "")),
        column("Object", Own(cells::involved)),
        wide("Subobject", Text("involvedObject.fieldPath", "")),
        wide("Source", Text("source.component", "")),
        column("Message", Text("message", "")),
        wide("First Seen", Since("firstTimestamp", "<unknown>")),
        wide("Count", Text("count", "1")),
        Column { priority: 1, ..NAME },
    ]),
    ("horizontalpodautoscalers.autoscaling", &[
        NAME,
        column("Reference", Own(|it| cells::pairs(it, "spec.scaleTargetRef", ["kind", "name"], ""))),
        column("Targets", Own(autoscaler::targets)),
        column("MinPods", Text("spec.minReplicas", UNSET)),
        column("MaxPods", Number("spec.maxReplicas")),
        column("Replicas", Number("status.currentReplicas")),
        AGE,
    ]),
    ("ingressclasses.networking.k8s.io", &[
        NAME,
        column("Controller", Text("spec.controller", "")),
        column("Parameters", Own(cells::ingress_parameters)),
        AGE,
    ]),
    ("ingresses.networking.k8s.io", &[
        NAME,
        column("Class", Text("spec.ingressClassName", NONE)),
        column("Hosts", Text("spec.rules[*].host", "*")),
        column("Address", Own(|it| cells::balancer(it).join(","))),
        column("Ports", Own(cells::ingress_ports)),
        AGE,
    ]),
    ("jobs.batch", &[
        NAME,
        column("Status", Own(cells::job_status)),
        column("Completions", Own(cells::job_completions)),
        column("Duration", Own(cells::job_duration)),
        AGE, CONTAINERS, IMAGES, SELECTOR,
    ]),
    ("leases.coordination.k8s.io", &[NAME, column("Holder", Text("spec.holderIdentity", "")), AGE]),
    ("mutatingwebhookconfigurations.admissionregistration.k8s.io", WEBHOOKS),
    ("namespaces", &[NAME, column("Status", Text("status.phase", "")), AGE]),
    ("networkpolicies.networking.k8s.io", &[NAME, column("Pod-Selector", Selector("spec.podSelector")), AGE]),
    ("nodes", &[
        NAME,
        column("Status", Own(cells::node_status)),
        column("Roles", Own(cells::node_roles)),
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
        column("Status", Own(cells::phase)),
        column("Volume", Text("spec.volumeName", "")),
        column("Capacity", Text("status.capacity.storage", "")),
        column("Access Modes", Own(|it| cells::access_modes(it, "status.accessModes[*]"))),
        STORAGE_CLASS, ATTRIBUTES, AGE, VOLUME_MODE,
    ]),
    ("persistentvolumes", &[
        NAME,
        column("Capacity", Text("spec.capacity.storage", "")),
        column("Access Modes", Own(|it| cells::access_modes(it, "spec.accessModes[*]"))),
        column("Reclaim Policy", Text("spec.persistentVolumeReclaimPolicy", "")),
        column("Status", Own(cells::phase)),
        column("Claim", Own(|it| cells::pairs(it, "spec.claimRef", ["namespace", "name"], ""))),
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
        column("Ready", Own(pod::ready)),
        column("Status", Own(pod::status)),
        column("Restarts", Own(pod::restarts)),
        AGE,
        wide("IP", Text("status.podIP", NONE)),
        wide("Node", Text("spec.nodeName", NONE)),
        wide("Nominated Node", Text("status.nominatedNodeName", NONE)),
        wide("Readiness Gates", Own(pod::readiness_gates)),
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
        column("Global-Default", Switch("globalDefault")),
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
        column("Request", Own(|it| cells::quota(it, false))),
        column("Limit", Own(|it| cells::quota(it, true))),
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
        column("External-IP", Own(cells::external_ips)),
        column("Port(s)", Own(cells::service_ports)),
        AGE,
        wide("Selector", Labels("spec.selector")),
    ]),
    ("statefulsets.apps", &[NAME, READY, AGE, CONTAINERS, IMAGES]),
    ("storageclasses.storage.k8s.io", &[
        column("Name", Own(cells::storage_class_name)),
        column("Provisioner", Text("provisioner", "")),
        column("ReclaimPolicy", Text("reclaimPolicy", "")),
        column("VolumeBindingMode", Text("volumeBindingMode", "")),
        column("AllowVolumeExpansion", Switch("allowVolumeExpansion")),
        AGE,
    ]),
    ("validatingadmissionpolicies.admissionregistration.k8s.io", &[
        NAME,
        column("Validations", Count(&["spec.validations"])),
        column("ParamKind", Own(|it| cells::pairs(it, "spec.paramKind", ["apiVersion", "kind"], UNSET))),
        AGE,
    ]),
    ("validatingadmissionpolicybindings.admissionregistration.k8s.io", &[
        NAME,
        column("PolicyName", Text("spec.policyName", "")),
        column("ParamRef", Own(|it| cells::pairs(it, "spec.paramRef", ["namespace", "name"], UNSET))),
        AGE,
    ]),
    ("validatingwebhookconfigurations.admissionregistration.k8s.io", WEBHOOKS),
    ("volumeattributesclasses.storage.k8s.io", &[NAME, column("DriverName", Text("driverName", "")), AGE]),
];

pub(super) fn columns(resource: &str) -> &'static [Column<'static>] {
    KINDS.iter().find(|row| row.0 == resource).map_or(OTHER, |row| row.1)
}

//! What one object consumes, under the names that quotas use.

use kadmit_api::{
    Change, Features, Format, Gate, Quantity, Release, View,
    pod::{self, Amounts, Side},
    views::{
        core_v1::{Container, PersistentVolumeClaim, Pod, Service},
        resource_v1::{ExactDeviceRequest, ResourceClaim},
    },
};
use serde_json::Value;
use std::cell::OnceCell;

/// Overhead no longer counts as a limit on a resource that the pod does not limit.
const OVERHEAD_ONLY_RAISES_LIMITS: Change = Change::since(Release::V1_29);
const STORAGE_CLASS: &str = ".storageclass.storage.k8s.io/";
const DEVICE_CLASS: &str = ".deviceclass.resource.k8s.io/devices";
const MOST_DEVICES: i64 = 32;
/// Events, and kinds that are never stored, are not counted.
const UNCOUNTED: [&str; 3] = ["events", "events.events.k8s.io", "bindings"];

/// The resource whose objects consume what a quota calls `name`, if any do.
pub fn consumer(name: &str) -> Option<&str> {
    if let Some(resource) = name.strip_prefix("count/") {
        return (!UNCOUNTED.contains(&resource)).then_some(resource);
    }
    match name {
        "pods"
        | "services"
        | "configmaps"
        | "secrets"
        | "replicationcontrollers"
        | "resourcequotas"
        | "persistentvolumeclaims" => Some(name),
        "services.nodeports" | "services.loadbalancers" => Some("services"),
        "requests.storage" => Some("persistentvolumeclaims"),
        _ if compute(name).is_some() => Some("pods"),
        _ if matches!(name.split_once(STORAGE_CLASS), Some((_, "persistentvolumeclaims" | "requests.storage"))) => {
            Some("persistentvolumeclaims")
        }
        _ => name.ends_with(DEVICE_CLASS).then_some("resourceclaims.resource.k8s.io"),
    }
}

/// The half of a pod's resources, and the resource in it, that a quota calls `name`.
pub fn compute(name: &str) -> Option<(Side, &str)> {
    let is_native = |name| matches!(name, "cpu" | "memory" | "ephemeral-storage");
    if let Some(resource) = name.strip_prefix("limits.") {
        return is_native(resource).then_some((Side::Limits, resource));
    }
    let resource = name.strip_prefix("requests.").unwrap_or(name);
    let is_extended = || resource != name && pod::is_extended_resource(resource);
    (is_native(resource) || resource.starts_with("hugepages-") || is_extended()).then_some((Side::Requests, resource))
}

/// One object, ready to be asked what it consumes.
pub struct Usage<'a> {
    pub resource: &'a str,
    pub object: &'a Value,
    pub features: &'a Features,
    /// A pod's requests and limits, once a quota has asked for them.
    totals: [OnceCell<Amounts<'a>>; 2],
}

impl<'a> Usage<'a> {
    pub fn new(resource: &'a str, object: &'a Value, features: &'a Features) -> Self {
        Self { resource, object, features, totals: Default::default() }
    }

    /// Whether a quota's `name` is about objects like this one.
    pub fn is_tracked_by(&self, name: &str) -> bool {
        consumer(name) == Some(self.resource)
    }

    /// How much of `name` it consumes.
    pub fn of(&self, name: &str) -> Quantity {
        match self.resource {
            _ if !self.is_tracked_by(name) => Quantity::default(),
            _ if name.starts_with("count/") => count(1),
            "pods" => self.of_pod(name),
            "services" => count(of_service(Service::of(self.object), name)),
            "persistentvolumeclaims" => self.of_claim(name),
            "resourceclaims.resource.k8s.io" => count(self.devices().filter(|it| it.0 == name).map(|it| it.1).sum()),
            _ => count(1),
        }
    }

    /// Every name under which it consumes something, sorted.
    pub fn names(&self) -> Vec<String> {
        let fixed = [self.resource, "services.nodeports", "services.loadbalancers", "requests.storage"];
        let mut names = Vec::from(fixed.map(String::from));
        names.push(format!("count/{}", self.resource));
        for (resource, _) in self.total(Side::Requests).iter().chain(self.total(Side::Limits).iter()) {
            names.extend(["", "requests.", "limits."].map(|side| format!("{side}{resource}")));
        }
        let class = storage_class(PersistentVolumeClaim::of(self.object));
        names.extend(["persistentvolumeclaims", "requests.storage"].map(|it| format!("{class}{STORAGE_CLASS}{it}")));
        names.extend(self.devices().map(|(name, _)| name));
        names.retain(|name| !name.starts_with('.') && !self.of(name).is_zero());
        names.sort();
        names.dedup();
        names
    }

    fn of_pod(&self, name: &str) -> Quantity {
        let pod = Pod::of(self.object);
        match compute(name) {
            _ if pod::is_finished(pod) || pod.metadata().deletion_grace_period_seconds() == Some(0) => {
                Quantity::default()
            }
            Some((side, resource)) => self.total(side).get(resource).unwrap_or_default(),
            None => count(1),
        }
    }

    fn total(&self, side: Side) -> &Amounts<'a> {
        self.totals[side as usize].get_or_init(|| {
            let pod = Pod::of(self.object);
            let mut total = pod::total(pod.spec(), side, |container| self.held(pod, container, side));
            for (resource, overhead) in pod.spec().overhead().iter() {
                let is_limited = || total.get(resource).is_some_and(|limit| !limit.is_zero());
                if side == Side::Requests || is_limited() || !self.features.has(OVERHEAD_ONLY_RAISES_LIMITS) {
                    total.add([(resource, overhead)]);
                }
            }
            total
        })
    }

    /// While a container is being resized, the greater of what it has and what it wants.
    fn held(&self, pod: Pod<'a>, container: Container<'a>, side: Side) -> Amounts<'a> {
        let mut held = Amounts::of(side.of(container.resources()));
        let status = pod.status();
        let mut statuses = status.container_statuses().iter().chain(status.init_container_statuses());
        let own = statuses.find(|own| own.name() == container.name() && own.resources().present().is_some());
        if let Some(own) = own.filter(|_| self.features.on(Gate::InPlacePodVerticalScaling)) {
            if status.conditions().iter().any(|it| it.type_() == "PodResizePending" && it.reason() == "Infeasible") {
                held = Amounts::default();
            }
            held.raise(side.of(own.resources()).iter());
            held.raise(own.allocated_resources().iter().filter(|_| side == Side::Requests));
        }
        held
    }

    fn of_claim(&self, name: &str) -> Quantity {
        let claim = PersistentVolumeClaim::of(self.object);
        match name.split_once(STORAGE_CLASS) {
            Some((class, _)) if class != storage_class(claim) => Quantity::default(),
            _ if name.ends_with("persistentvolumeclaims") => count(1),
            _ => {
                let asked = claim.spec().resources().requests().get("storage").unwrap_or_default();
                let allocated = claim.status().allocated_resources().get("storage").filter(|it| *it > asked);
                let size = allocated.unwrap_or(asked);
                Quantity::new(size.value().try_into().unwrap_or(i64::MAX), size.format())
            }
        }
    }

    /// The most devices of each class that each request of a ResourceClaim may get.
    fn devices(&self) -> impl Iterator<Item = (String, i64)> {
        ResourceClaim::of(self.object).spec().devices().requests().iter().flat_map(|request| {
            // Subrequests, and requests before `v1`, have the fields of an exact request.
            let exact = [request.exactly().json(), request.json()];
            let options = exact.into_iter().chain(request.first_available().items()).map(ExactDeviceRequest::of);
            let mut most = std::collections::BTreeMap::<String, i64>::new();
            for option in options.filter(|option| !option.device_class_name().is_empty()) {
                let devices = if option.allocation_mode() == "All" { MOST_DEVICES } else { option.count().max(1) };
                let entry = most.entry(format!("{}{DEVICE_CLASS}", option.device_class_name())).or_default();
                *entry = devices.min(i32::MAX.into()).max(*entry);
            }
            most
        })
    }
}

fn of_service(service: Service, name: &str) -> i64 {
    let spec = service.spec();
    let allocates = spec.allocate_load_balancer_node_ports() != Some(false);
    match (name, spec.type_()) {
        ("services", _) | ("services.loadbalancers", "LoadBalancer") => 1,
        ("services.nodeports", "NodePort") => spec.ports().len() as i64,
        ("services.nodeports", "LoadBalancer") => {
            spec.ports().iter().filter(|port| allocates || port.node_port() != 0).count() as i64
        }
        _ => 0,
    }
}

fn storage_class(claim: PersistentVolumeClaim<'_>) -> &str {
    let annotated = claim.metadata().annotations().get("volume.beta.kubernetes.io/storage-class");
    annotated.or(claim.spec().storage_class_name()).unwrap_or_default()
}

fn count(number: i64) -> Quantity {
    Quantity::new(number, Format::Decimal)
}

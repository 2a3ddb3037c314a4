//! What one object consumes, under the names that quotas use.
//!
//! Upstream: `pkg/quota/v1/evaluator/core`.

use kadmit_api::{
    Change, Features, Format, Gate, Quantity, Release, View,
    pod::{self, Amounts, Side},
    views::{
        core_v1::{Container, PersistentVolumeClaim, Pod, Service},
        resource_v1::{ExactDeviceRequest, ResourceClaim},
    },
};
use serde_json::Value;
use std::{cell::OnceCell, collections::BTreeMap};

/// After 1.24 overhead does not count as a limit on a resource that the pod does not limit.
/// Case: `versions/v1-24-quota-sums`.
const OVERHEAD_ONLY_RAISES_LIMITS: Change = Change::since(Release::V1_29);
const STORAGE_CLASS: &str = ".storageclass.storage.k8s.io/";
const DEVICE_CLASS: &str = ".deviceclass.resource.k8s.io/devices";
const MAX_DEVICES: i64 = 32;
/// Events, and kinds that are never stored, are not counted.
const UNCOUNTED: [&str; 3] = ["events", "events.events.k8s.io", "bindings"];

/// The resource whose objects consume what a quota calls `name`, such as `pods` for `requests.cpu`.
pub fn counted_resource(name: &str) -> Option<&str> {
    if let Some(resource) = name.strip_prefix("count/") {
        return if UNCOUNTED.contains(&resource) { None } else { Some(resource) };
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
        _ if compute_resource(name).is_some() => Some("pods"),
        _ if matches!(name.split_once(STORAGE_CLASS), Some((_, "persistentvolumeclaims" | "requests.storage"))) => {
            Some("persistentvolumeclaims")
        }
        _ if name.ends_with(DEVICE_CLASS) => Some("resourceclaims.resource.k8s.io"),
        _ => None,
    }
}

/// Splits a name such as `limits.cpu` into requests or limits, and the resource. A bare `cpu` means its requests.
pub fn compute_resource(name: &str) -> Option<(Side, &str)> {
    let is_native = |name| matches!(name, "cpu" | "memory" | "ephemeral-storage");
    if let Some(resource) = name.strip_prefix("limits.") {
        return if is_native(resource) { Some((Side::Limits, resource)) } else { None };
    }
    let resource = name.strip_prefix("requests.").unwrap_or(name);
    let is_extended = name.starts_with("requests.") && pod::is_extended_resource(resource);
    if is_native(resource) || resource.starts_with("hugepages-") || is_extended {
        return Some((Side::Requests, resource));
    }
    None
}

/// One object, ready to be asked what it consumes.
pub struct Usage<'a> {
    pub resource: &'a str,
    pub object: &'a Value,
    pub features: &'a Features,
    /// A pod's requests and limits, once a quota has asked for them.
    requests: OnceCell<Amounts<'a>>,
    limits: OnceCell<Amounts<'a>>,
}

impl<'a> Usage<'a> {
    pub fn new(resource: &'a str, object: &'a Value, features: &'a Features) -> Self {
        Self { resource, object, features, requests: OnceCell::new(), limits: OnceCell::new() }
    }

    /// Whether a quota's `name` is about objects like this one.
    pub fn is_tracked_by(&self, name: &str) -> bool {
        counted_resource(name) == Some(self.resource)
    }

    /// How much of `name` it consumes.
    pub fn of(&self, name: &str) -> Quantity {
        if !self.is_tracked_by(name) {
            return Quantity::default();
        }
        if name.starts_with("count/") {
            return count(1);
        }
        match self.resource {
            "pods" => self.of_pod(name),
            "services" => count(of_service(Service::of(self.object), name)),
            "persistentvolumeclaims" => self.of_claim(name),
            "resourceclaims.resource.k8s.io" => count(self.devices().get(name).copied().unwrap_or_default()),
            _ => count(1),
        }
    }

    /// Every name under which it consumes something, sorted.
    pub fn names(&self) -> Vec<String> {
        // List the names that an object of any kind could consume, and keep those that this one does.
        let fixed = [self.resource, "services.nodeports", "services.loadbalancers", "requests.storage"];
        let mut names = Vec::from(fixed.map(String::from));
        names.push(format!("count/{}", self.resource));
        for (resource, _) in self.total(Side::Requests).iter().chain(self.total(Side::Limits).iter()) {
            names.extend(["", "requests.", "limits."].map(|side| format!("{side}{resource}")));
        }
        let class = storage_class(PersistentVolumeClaim::of(self.object));
        names.extend(["persistentvolumeclaims", "requests.storage"].map(|it| format!("{class}{STORAGE_CLASS}{it}")));
        names.extend(self.devices().into_keys());
        names.retain(|name| !name.starts_with('.') && !self.of(name).is_zero());
        names.sort();
        names.dedup();
        names
    }

    fn of_pod(&self, name: &str) -> Quantity {
        let pod = Pod::of(self.object);
        if pod::is_finished(pod) || pod.metadata().deletion_grace_period_seconds() == Some(0) {
            return Quantity::default();
        }
        match compute_resource(name) {
            Some((side, resource)) => self.total(side).get(resource).unwrap_or_default(),
            None => count(1),
        }
    }

    fn total(&self, side: Side) -> &Amounts<'a> {
        let cached = if side == Side::Requests { &self.requests } else { &self.limits };
        cached.get_or_init(|| {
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
        if !self.features.on(Gate::InPlacePodVerticalScaling) {
            return held;
        }
        let status = pod.status();
        let mut statuses = status.container_statuses().iter().chain(status.init_container_statuses());
        let reported = statuses.find(|it| it.name() == container.name() && it.resources().present().is_some());
        let Some(reported) = reported else { return held };

        // What it wants does not count if it can never have it.
        if status.conditions().iter().any(|it| it.type_() == "PodResizePending" && it.reason() == "Infeasible") {
            held = Amounts::default();
        }
        held.raise(side.of(reported.resources()).iter());
        if side == Side::Requests {
            held.raise(reported.allocated_resources().iter());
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
                let allocated = claim.status().allocated_resources().get("storage");
                let size = match allocated {
                    Some(allocated) if allocated > asked => allocated,
                    _ => asked,
                };
                Quantity::new(size.value().try_into().unwrap_or(i64::MAX), size.format())
            }
        }
    }

    /// The most devices of each class that a ResourceClaim may get.
    fn devices(&self) -> BTreeMap<String, i64> {
        let mut total = BTreeMap::new();
        for request in ResourceClaim::of(self.object).spec().devices().requests() {
            // Subrequests, and requests before `v1`, have the fields of an exact request.
            let mut options = vec![request.exactly(), ExactDeviceRequest::of(request.json())];
            options.extend(request.first_available().items().iter().map(ExactDeviceRequest::of));
            options.retain(|option| !option.device_class_name().is_empty());

            let mut largest = BTreeMap::<&str, i64>::new();
            for option in options {
                let count = if option.allocation_mode() == "All" { MAX_DEVICES } else { option.count() };
                let entry = largest.entry(option.device_class_name()).or_default();
                *entry = count.clamp(1, i32::MAX.into()).max(*entry);
            }
            for (class, count) in largest {
                *total.entry(format!("{class}{DEVICE_CLASS}")).or_default() += count;
            }
        }
        total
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

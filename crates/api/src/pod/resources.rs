//! How much of each resource a whole pod asks for.
//!
//! Upstream: `staging/src/k8s.io/component-helpers/resource`.

use crate::{
    Features, Gate, Quantity, names,
    view::Map,
    views::core_v1::{Container, PodSpec, ResourceRequirements},
};

/// Amounts by resource name. There are seldom more than three, so a list beats a map.
#[derive(Clone, Debug, Default)]
pub struct Amounts<'a>(Vec<(&'a str, Quantity)>);

impl<'a> Amounts<'a> {
    /// The amounts in a resource list.
    pub fn of(list: Map<'a, Quantity>) -> Self {
        Self(list.iter().collect())
    }

    /// The amount of one resource.
    pub fn get(&self, name: &str) -> Option<Quantity> {
        self.iter().find(|(own, _)| *own == name).map(|(_, amount)| amount)
    }

    /// Every amount.
    pub fn iter(&self) -> impl Iterator<Item = (&'a str, Quantity)> {
        self.0.iter().copied()
    }

    /// Adds each amount.
    pub fn add(&mut self, amounts: impl IntoIterator<Item = (&'a str, Quantity)>) {
        self.combine(amounts, |own, other| own + other);
    }

    /// Raises each amount to at least the other's.
    pub fn raise(&mut self, amounts: impl IntoIterator<Item = (&'a str, Quantity)>) {
        self.combine(amounts, |own, other| if other > own { other } else { own });
    }

    fn combine(
        &mut self,
        amounts: impl IntoIterator<Item = (&'a str, Quantity)>,
        with: fn(Quantity, Quantity) -> Quantity,
    ) {
        for (name, amount) in amounts {
            match self.0.iter_mut().find(|(own, _)| *own == name) {
                Some((_, own)) => *own = with(*own, amount),
                None => self.0.push((name, amount)),
            }
        }
    }
}

impl<'a> FromIterator<(&'a str, Quantity)> for Amounts<'a> {
    fn from_iter<I: IntoIterator<Item = (&'a str, Quantity)>>(amounts: I) -> Self {
        Self(amounts.into_iter().collect())
    }
}

/// One half of a container's `resources`.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Requests,
    Limits,
}

impl Side {
    /// That half.
    pub fn of(self, resources: ResourceRequirements<'_>) -> Map<'_, Quantity> {
        if self == Self::Requests { resources.requests() } else { resources.limits() }
    }
}

/// The most that the pod needs at any moment, without its overhead. `running` gives the amounts of a container or a
/// sidecar.
///
/// Containers and sidecars run together. An init container runs alone, beside the sidecars that started before it.
/// What the pod states for itself replaces the sum.
pub fn total<'a>(spec: PodSpec<'a>, side: Side, running: impl Fn(Container<'a>) -> Amounts<'a>) -> Amounts<'a> {
    let mut total = Amounts::default();
    let mut sidecars = Amounts::default();
    let mut start_up = Amounts::default();
    for container in spec.containers() {
        total.add(running(container).0);
    }
    for container in spec.init_containers() {
        if container.restart_policy() == Some("Always") {
            let amounts = running(container);
            total.add(amounts.iter());
            sidecars.add(amounts.0);
            start_up.raise(sidecars.iter());
        } else {
            let mut amounts = Amounts::of(side.of(container.resources()));
            amounts.add(sidecars.iter());
            start_up.raise(amounts.0);
        }
    }

    total.raise(start_up.0);
    total.combine(side.of(spec.resources()).iter().filter(|(name, _)| is_pod_level_resource(name)), |_, own| own);
    total
}

/// Whether a pod can state this resource for itself.
pub fn is_pod_level_resource(name: &str) -> bool {
    matches!(name, "cpu" | "memory") || name.starts_with("hugepages-")
}

/// Whether the name is a vendor's, such as `example.com/gpu`.
pub fn is_extended_resource(name: &str) -> bool {
    name.contains('/')
        && !name.contains("kubernetes.io/")
        && !name.starts_with("requests.")
        && names::qualified_name(&format!("requests.{name}")).is_empty()
}

/// Whether it asks for no CPU and no memory at all.
pub fn is_best_effort(spec: PodSpec, features: &Features) -> bool {
    let asks = |resources: ResourceRequirements| {
        let amounts = resources.requests().iter().chain(resources.limits().iter());
        amounts.into_iter().any(|(name, amount)| matches!(name, "cpu" | "memory") && amount > Quantity::default())
    };
    match resources_for_qos(spec, features) {
        Some(own) => !asks(own),
        None => !spec.containers().iter().chain(spec.init_containers()).any(|container| asks(container.resources())),
    }
}

/// The pod's own resources, if those decide its QoS class in place of its containers'.
pub fn resources_for_qos<'a>(spec: PodSpec<'a>, features: &Features) -> Option<ResourceRequirements<'a>> {
    let own = spec.resources().present()?;
    let is_empty = own.requests().is_empty() && own.limits().is_empty();
    if is_empty && features.on(Gate::PodLevelResourcesFixKubeletQOSClass) { None } else { Some(own) }
}

//! The pod spec, which pods share with the templates of every workload.

pub(crate) mod annotations;
pub(crate) mod containers;
pub(crate) mod defaults;
pub(crate) mod gates;
pub(crate) mod profiles;
pub(crate) mod scheduling;
pub(crate) mod security;
pub(crate) mod spec;
pub(crate) mod storage;
pub(crate) mod tolerations;
pub(crate) mod volumes;
pub(crate) mod warnings;

mod env;
mod mounts;
mod network;
mod os;
mod overlaps;
mod pod_level_resources;
mod probes;

use kadmit_api::{
    Features, Quantity,
    view::{List, read},
    views::core_v1::{Container, PodSpec, ResourceRequirements},
};

/// The fields of a pod spec that hold containers, in the order that upstream visits them.
pub(crate) const CONTAINER_LISTS: [&str; 3] = ["initContainers", "containers", "ephemeralContainers"];

/// Those that a pod can be created with.
pub(crate) const REGULAR_LISTS: [&str; 2] = ["initContainers", "containers"];

/// Every container, with its list and its place there. An ephemeral container has all of a container's fields.
pub(crate) fn containers(spec: PodSpec<'_>) -> impl Iterator<Item = (&'static str, usize, Container<'_>)> {
    CONTAINER_LISTS.into_iter().flat_map(move |list| {
        let items = read::<List<Container>>(spec.json(), list).iter();
        items.enumerate().map(move |(index, container)| (list, index, container))
    })
}

/// The pod's quality of service, from its own resources if it has any, and otherwise its containers'.
pub(crate) fn qos_class(spec: PodSpec, features: &Features) -> &'static str {
    let all_resources: Vec<ResourceRequirements> = match kadmit_api::pod::resources_for_qos(spec, features) {
        Some(own) => vec![own],
        None => spec.containers().iter().chain(spec.init_containers()).map(Container::resources).collect(),
    };

    let mut asks_for_any = false;
    let mut is_guaranteed = true;
    for name in ["cpu", "memory"] {
        let mut requested = Quantity::default();
        let mut limited = Quantity::default();
        for resources in &all_resources {
            let request = resources.requests().get(name).filter(|amount| amount.nanos() > 0);
            let limit = resources.limits().get(name).filter(|amount| amount.nanos() > 0);
            asks_for_any |= request.is_some() || limit.is_some();
            is_guaranteed &= limit.is_some();
            requested = requested + request.unwrap_or_default();
            limited = limited + limit.unwrap_or_default();
        }
        is_guaranteed &= requested == limited;
    }

    if !asks_for_any {
        "BestEffort"
    } else if is_guaranteed {
        "Guaranteed"
    } else {
        "Burstable"
    }
}

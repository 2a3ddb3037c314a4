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
mod own_resources;
mod probes;

use kadmit_api::{
    Quantity,
    view::{List, read},
    views::core_v1::{Container, PodSpec},
};

/// The fields of a pod spec that hold containers, in the order that upstream visits them.
pub(crate) const CONTAINER_LISTS: [&str; 3] = ["initContainers", "containers", "ephemeralContainers"];

/// Every container, with its list and its place there. An ephemeral container has all of a container's fields.
pub(crate) fn containers(spec: PodSpec<'_>) -> impl Iterator<Item = (&'static str, usize, Container<'_>)> {
    CONTAINER_LISTS.into_iter().flat_map(move |list| {
        let items = read::<List<Container>>(spec.json(), list).iter();
        items.enumerate().map(move |(index, container)| (list, index, container))
    })
}

/// The pod's quality of service, from its own resources if it has any, and otherwise its containers'.
pub(crate) fn qos_class(spec: PodSpec) -> &'static str {
    let own = spec.resources().present();
    let containers = spec.containers().iter().chain(spec.init_containers()).filter(|_| own.is_none());
    let mut any = false;
    let mut limited = true;
    let mut excess = [Quantity::default(); 2];
    for resources in own.into_iter().chain(containers.map(Container::resources)) {
        let requests = resources.requests();
        let limits = resources.limits();
        for (name, excess) in ["cpu", "memory"].into_iter().zip(&mut excess) {
            let [request, limit] = [requests, limits].map(|list| list.get(name).filter(|it| it.nanos() > 0));
            any |= request.is_some() || limit.is_some();
            limited &= limit.is_some();
            *excess = *excess + limit.unwrap_or_default() - request.unwrap_or_default();
        }
    }
    match (any, limited && excess.iter().all(|excess| excess.is_zero())) {
        (false, _) => "BestEffort",
        (true, true) => "Guaranteed",
        (true, false) => "Burstable",
    }
}

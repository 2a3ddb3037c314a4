//! The defaults of a pod's own resources, which follow from its containers'.
//!
//! Upstream: `pkg/apis/core/v1/defaults.go`, `DefaultPodLevelResources` in `pkg/api/pod/util.go`.

use super::{container_totals, request_the_limits};
use crate::resources::is_huge_pages;
use kadmit_api::{
    Features, Gate,
    pod::{self, is_pod_level_resource},
    views::core_v1::{PodSpecMut, ResourceRequirements},
};

/// A pod with resources of its own requests what its containers do, or else its limits.
pub(super) fn fill(spec: &mut PodSpecMut, features: &Features) {
    let own = spec.view().resources();
    if !features.on(Gate::PodLevelResources) || own.limits().is_empty() && own.requests().is_empty() {
        return;
    }
    let mut huge_pages = container_totals(spec.view(), ResourceRequirements::limits);
    huge_pages.retain(|name, _| {
        is_huge_pages(name) && !own.limits().contains_key(name) && !own.requests().contains_key(name)
    });
    let mut requests = container_totals(spec.view(), ResourceRequirements::requests);
    requests.retain(|name, _| matches!(name.as_str(), "cpu" | "memory") && !own.requests().contains_key(name));

    let is_fixed = features.on(Gate::PodLevelResourcesFixDefaulting);
    let mut own = spec.resources().edit();
    for (name, total) in huge_pages {
        own.limits().insert(name, total);
    }
    if is_fixed || !own.view().limits().is_empty() {
        for (name, total) in requests {
            own.requests().insert(name, total);
        }
        request_the_limits(own, is_pod_level_resource);
    }
    if is_fixed {
        limit_what_every_container_limits(spec);
    }
}

fn limit_what_every_container_limits(spec: &mut PodSpecMut) {
    for (name, total) in container_totals(spec.view(), ResourceRequirements::limits) {
        let own = spec.view().resources();
        let is_limited_everywhere =
            pod::containers(spec.view()).all(|container| container.resources().limits().contains_key(&name));
        if let Some(request) = own.requests().get(&name)
            && is_pod_level_resource(&name)
            && !own.limits().contains_key(&name)
            && is_limited_everywhere
        {
            spec.resources().edit().limits().insert(name, if request > total { request } else { total });
        }
    }
}

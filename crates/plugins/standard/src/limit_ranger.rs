//! Gives containers the default resources of their namespace, and holds pods and claims to its bounds.
//!
//! Upstream: `plugin/pkg/admission/limitranger`.

mod bounds;

use crate::stateless;
use kadmit_admission::{About, Cluster, Operation, Registration, Request, Verdict};
use kadmit_api::{
    Object, ObjectRef, View, go,
    pod::Side,
    view::{Map, Stored, metadata},
    views::core_v1::{ContainerMut, LimitRange, PersistentVolumeClaim, Pod, PodMut},
};
use std::collections::BTreeMap;

/// The LimitRanger plugin.
pub const LIMIT_RANGER: Registration = Registration {
    name: "LimitRanger",
    about: About {
        purpose: "Gives containers default requests and limits, and holds pods and claims to their namespace's bounds.",
        reads: "The LimitRanges of the namespace.",
        changes: "The `resources` that a new pod's containers leave out, and the annotation \
                  `kubernetes.io/limit-ranger`.",
        refuses: "A container, pod or claim outside a minimum, a maximum or a ratio of limit to request.",
    },
    start: |_| stateless::both(LIMIT_RANGER.name, mutate, validate),
};

const ANNOTATION: &str = "kubernetes.io/limit-ranger";

fn mutate(request: &mut Request, cluster: &dyn Cluster) -> Verdict {
    if request.resource() != Pod::RESOURCE {
        return Ok(());
    }
    let mut ranges_with_defaults = 0;
    for range in limit_ranges(request, cluster) {
        let defaults = Defaults::of(LimitRange::of(&range));
        if defaults.is_empty() {
            continue;
        }
        ranges_with_defaults += 1;
        let Some(pod) = request.edit::<PodMut>() else { break };
        let has_changed = fill_in(pod, &defaults);
        if has_changed {
            request.because_of(&range);
        }
    }

    if ranges_with_defaults > 1 {
        request.note(format!(
            "several LimitRanges in `{}` have defaults. kube-apiserver applies them in any order; kadmit goes by name",
            request.namespace
        ));
    }
    Ok(())
}

fn validate(request: &Request, cluster: &dyn Cluster) -> Verdict {
    for stored in limit_ranges(request, cluster) {
        let range = LimitRange::of(&stored);
        let violations = match request.resource() {
            Pod::RESOURCE => bounds::check_pod(range, request.view(), cluster.features()),
            _ => bounds::check_claim(range, request.view()),
        };
        if !violations.is_empty() {
            request.because_of(&stored);
            return Err(request.forbidden(go::aggregate(violations)).with_source(ObjectRef::of(&stored)));
        }
    }
    Ok(())
}

/// The LimitRanges that have a say in this request.
fn limit_ranges(request: &Request, cluster: &dyn Cluster) -> Vec<Object> {
    let concerned = match (request.operation, request.resource(), request.subresource()) {
        (Operation::Create, Pod::RESOURCE, "") | (Operation::Update, Pod::RESOURCE, "resize") => true,
        _ => request.writes() && request.is::<PersistentVolumeClaim>(),
    };
    if !concerned || metadata(request.old_view()).deletion_timestamp().is_some() {
        return Vec::new();
    }
    cluster.list(LimitRange::RESOURCE, &request.namespace)
}

struct Defaults<'a> {
    requests: BTreeMap<&'a str, &'a str>,
    limits: BTreeMap<&'a str, &'a str>,
}

impl<'a> Defaults<'a> {
    fn of(range: LimitRange<'a>) -> Self {
        let items = || range.spec().limits().iter().filter(|item| item.type_() == "Container");
        Self {
            requests: items().flat_map(|item| Map::of(item.default_request().json()).iter()).collect(),
            limits: items().flat_map(|item| Map::of(item.default().json()).iter()).collect(),
        }
    }

    fn is_empty(&self) -> bool {
        self.requests.is_empty() && self.limits.is_empty()
    }

    /// Fills in one container, and adds what it set to the annotation's `clauses`.
    fn give(&self, mut container: ContainerMut, container_type: &str, clauses: &mut Vec<String>) {
        for (side, word, defaults) in
            [(Side::Requests, "request", &self.requests), (Side::Limits, "limit", &self.limits)]
        {
            let own = side.of(container.view().resources());
            let given: Vec<&str> = defaults.keys().copied().filter(|resource| !own.contains_key(resource)).collect();
            if given.is_empty() {
                continue;
            }
            clauses.push(format!("{} {word} for {container_type} {}", given.join(", "), container.view().name()));
            let mut resources = container.resources();
            for resource in given {
                let amounts = if side == Side::Requests { resources.requests() } else { resources.limits() };
                amounts.insert(resource, defaults[resource]);
            }
        }
    }
}

/// Says whether anything was missing.
fn fill_in(mut pod: PodMut, defaults: &Defaults) -> bool {
    let mut clauses = Vec::new();
    for container in pod.spec().containers().each() {
        defaults.give(container, "container", &mut clauses);
    }
    for container in pod.spec().init_containers().each() {
        defaults.give(container, "init container", &mut clauses);
    }
    if clauses.is_empty() {
        return false;
    }
    pod.metadata().annotations().insert(ANNOTATION, format!("LimitRanger plugin set: {}", clauses.join("; ")));
    true
}

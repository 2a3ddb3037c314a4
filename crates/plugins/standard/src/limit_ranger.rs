//! Gives containers the default resources of their namespace, and holds pods and claims to its bounds.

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
        changes: "The `resources` that a new pod's containers leave out, and the annotation `kubernetes.io/limit-ranger`.",
        refuses: "A container, pod or claim outside a minimum, a maximum or a ratio of limit to request.",
    },
    start: |_| stateless::both(LIMIT_RANGER.name, mutate, validate),
};

const ANNOTATION: &str = "kubernetes.io/limit-ranger";

fn mutate(request: &mut Request, cluster: &dyn Cluster) -> Verdict {
    if request.resource() != Pod::RESOURCE {
        return Ok(());
    }
    let ranges = ranges(request, cluster);
    if ranges.len() > 1
        && ranges.iter().filter(|range| !Defaults::of(LimitRange::of(range)).is_empty()).nth(1).is_some()
    {
        request.journal.note(format!(
            "several LimitRanges in `{}` have defaults. kube-apiserver applies them in any order; kadmit goes by name",
            request.namespace
        ));
    }
    for range in ranges.iter().map(|range| LimitRange::of(range)) {
        if request.edit().is_some_and(|pod| fill_in(pod, &Defaults::of(range))) {
            request.because_of(range.json());
        }
    }
    Ok(())
}

fn validate(request: &Request, cluster: &dyn Cluster) -> Verdict {
    for range in ranges(request, cluster).iter().map(|range| LimitRange::of(range)) {
        let breaches = match request.resource() {
            Pod::RESOURCE => bounds::of_pod(range, request.view(), cluster.features()),
            _ => bounds::of_claim(range, request.view()),
        };
        if !breaches.is_empty() {
            request.because_of(range.json());
            return Err(request.forbidden(go::aggregate(breaches)).with_source(ObjectRef::of(range.json())));
        }
    }
    Ok(())
}

/// The LimitRanges that have a say in this request.
fn ranges(request: &Request, cluster: &dyn Cluster) -> Vec<Object> {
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
    fn give(&self, mut container: ContainerMut, sort: &str, clauses: &mut Vec<String>) {
        for (side, word, defaults) in
            [(Side::Requests, "request", &self.requests), (Side::Limits, "limit", &self.limits)]
        {
            let own = side.of(container.view().resources());
            let given: Vec<&str> = defaults.keys().copied().filter(|resource| !own.contains_key(resource)).collect();
            if given.is_empty() {
                continue;
            }
            clauses.push([&given.join(", "), word, "for", sort, container.view().name()].join(" "));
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
    pod.spec().containers().each().for_each(|it| defaults.give(it, "container", &mut clauses));
    pod.spec().init_containers().each().for_each(|it| defaults.give(it, "init container", &mut clauses));
    if !clauses.is_empty() {
        pod.metadata().annotations().insert(ANNOTATION, format!("LimitRanger plugin set: {}", clauses.join("; ")));
    }
    !clauses.is_empty()
}

//! Finds where a pod or a claim breaks the bounds of a LimitRange.
//!
//! Upstream: `plugin/pkg/admission/limitranger/admission.go`.

use kadmit_api::{
    Change, Features, Quantity, Release,
    pod::{self, Amounts, Side},
    views::core_v1::{LimitRange, LimitRangeItem, PersistentVolumeClaim, Pod, PodSpec},
};

/// After 1.24 a pod has a sum for a resource that only some of its containers state.
/// Case: `versions/v1-24-default-plugins-details`.
const PARTIAL_SUMS_COUNT: Change = Change::since(Release::V1_29);

/// The server's complaints about a pod and its containers.
pub fn check_pod(range: LimitRange, pod: Pod, features: &Features) -> Vec<String> {
    let spec = pod.spec();
    let mut violations = Vec::new();
    for item in range.spec().limits() {
        if item.type_() == "Container" {
            for container in spec.containers().iter().chain(spec.init_containers()) {
                let requests = container.resources().requests();
                let limits = container.resources().limits();
                check(item, |name| Stated { request: requests.get(name), limit: limits.get(name) }, &mut violations);
            }
        } else if item.type_() == "Pod" {
            let requests = total(spec, Side::Requests, features);
            let limits = total(spec, Side::Limits, features);
            check(item, |name| Stated { request: requests.get(name), limit: limits.get(name) }, &mut violations);
        }
    }
    violations
}

/// The server's complaints about a claim. Only its requests count, for the maximum too.
pub fn check_claim(range: LimitRange, claim: PersistentVolumeClaim) -> Vec<String> {
    let requests = claim.spec().resources().requests();
    let mut violations = Vec::new();
    for item in range.spec().limits() {
        if item.type_() != "PersistentVolumeClaim" {
            continue;
        }
        for (resource, min) in item.min().iter() {
            if let Some(how) = below(min, Stated { request: requests.get(resource), limit: None }) {
                violations.push(format!("minimum {resource} usage per PersistentVolumeClaim is {min}{how}"));
            }
        }
        for (resource, max) in item.max().iter() {
            let how = match requests.get(resource) {
                None => ".  No request is specified".to_owned(),
                Some(request) if request.millis() > max.millis() => format!(", but request is {request}"),
                Some(_) => continue,
            };
            violations.push(format!("maximum {resource} usage per PersistentVolumeClaim is {max}{how}"));
        }
    }
    violations
}

/// What a container, pod or claim says of one resource.
#[derive(Clone, Copy)]
struct Stated {
    request: Option<Quantity>,
    limit: Option<Quantity>,
}

fn check(item: LimitRangeItem, stated: impl Fn(&str) -> Stated, violations: &mut Vec<String>) {
    let kind = item.type_();
    for (resource, min) in item.min().iter() {
        if let Some(how) = below(min, stated(resource)) {
            violations.push(format!("minimum {resource} usage per {kind} is {min}{how}"));
        }
    }
    for (resource, max) in item.max().iter() {
        if let Some(how) = above(max, stated(resource)) {
            violations.push(format!("maximum {resource} usage per {kind} is {max}{how}"));
        }
    }
    for (resource, max) in item.max_limit_request_ratio().iter() {
        if let Some(how) = above_ratio(max, stated(resource)) {
            violations.push(format!("{resource} max limit to request ratio per {kind} is {max}, but {how}"));
        }
    }
}

/// A minimum demands a request, and bounds the limit too if there is one.
fn below(min: Quantity, stated: Stated) -> Option<String> {
    match (stated.request, stated.limit) {
        (None, _) => Some(".  No request is specified".to_owned()),
        (Some(request), _) if request.millis() < min.millis() => Some(format!(", but request is {request}")),
        (_, Some(limit)) if limit.millis() < min.millis() => Some(format!(", but limit is {limit}")),
        _ => None,
    }
}

/// A maximum demands a limit, and bounds the request too if there is one.
fn above(max: Quantity, stated: Stated) -> Option<String> {
    match (stated.limit, stated.request) {
        (None, _) => Some(".  No limit is specified".to_owned()),
        (Some(limit), _) if limit.millis() > max.millis() => Some(format!(", but limit is {limit}")),
        (_, Some(request)) if request.millis() > max.millis() => Some(format!(", but request is {request}")),
        _ => None,
    }
}

fn above_ratio(max: Quantity, stated: Stated) -> Option<String> {
    let request = stated.request.unwrap_or_default().millis();
    let limit = stated.limit.unwrap_or_default().millis();
    if request == 0 {
        return Some("no request is specified or request is 0".to_owned());
    }
    if limit == 0 {
        return Some("no limit is specified or limit is 0".to_owned());
    }
    let ratio = limit as f64 / request as f64;
    if ratio * 1000.0 > max.millis() as f64 { Some(format!("provided ratio is {ratio:.6}")) } else { None }
}

fn total<'a>(spec: PodSpec<'a>, side: Side, features: &Features) -> Amounts<'a> {
    let is_stated_by_all =
        |resource: &str| spec.containers().iter().all(|it| side.of(it.resources()).contains_key(resource));
    pod::total(spec, side, |container| {
        let stated = side.of(container.resources()).iter();
        stated.filter(|(resource, _)| features.has(PARTIAL_SUMS_COUNT) || is_stated_by_all(resource)).collect()
    })
}

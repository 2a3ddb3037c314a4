//! Finds where a pod or a claim breaks the bounds of a LimitRange.

use kadmit_api::{
    Change, Features, Quantity, Release,
    pod::{self, Amounts, Side},
    views::core_v1::{LimitRange, LimitRangeItem, PersistentVolumeClaim, Pod, PodSpec},
};

/// A pod has a sum for a resource that only some of its containers state.
const PARTIAL_SUMS_COUNT: Change = Change::since(Release::V1_29);

pub fn of_pod(range: LimitRange, pod: Pod, features: &Features) -> Vec<String> {
    let spec = pod.spec();
    let mut breaches = Vec::new();
    for item in range.spec().limits() {
        match item.type_() {
            "Container" => {
                for resources in spec.containers().iter().chain(spec.init_containers()).map(|it| it.resources()) {
                    check(item, |side, resource| side.of(resources).get(resource), &mut breaches);
                }
            }
            "Pod" => {
                let totals = [Side::Requests, Side::Limits].map(|side| total(spec, side, features));
                check(item, |side, resource| totals[side as usize].get(resource), &mut breaches);
            }
            _ => {}
        }
    }
    breaches
}

fn total<'a>(spec: PodSpec<'a>, side: Side, features: &Features) -> Amounts<'a> {
    let is_stated_by_all =
        |resource: &str| spec.containers().iter().all(|it| side.of(it.resources()).contains_key(resource));
    pod::total(spec, side, |container| {
        let stated = side.of(container.resources()).iter();
        stated.filter(|(resource, _)| features.has(PARTIAL_SUMS_COUNT) || is_stated_by_all(resource)).collect()
    })
}

/// A claim's limits are not looked at.
pub fn of_claim(range: LimitRange, claim: PersistentVolumeClaim) -> Vec<String> {
    let requests = claim.spec().resources().requests();
    let mut breaches = Vec::new();
    for item in range.spec().limits().iter().filter(|item| item.type_() == "PersistentVolumeClaim") {
        for (extreme, bounds) in [(Extreme::Minimum, item.min()), (Extreme::Maximum, item.max())] {
            let found = bounds.iter().filter_map(|(resource, bound)| {
                extreme.breach(item, resource, bound, [("request", requests.get(resource)), ("limit", None)])
            });
            breaches.extend(found);
        }
    }
    breaches
}

fn check(item: LimitRangeItem, stated: impl Fn(Side, &str) -> Option<Quantity>, breaches: &mut Vec<String>) {
    let request = |resource| ("request", stated(Side::Requests, resource));
    let limit = |resource| ("limit", stated(Side::Limits, resource));
    for (resource, bound) in item.min().iter() {
        breaches.extend(Extreme::Minimum.breach(item, resource, bound, [request(resource), limit(resource)]));
    }
    for (resource, bound) in item.max().iter() {
        breaches.extend(Extreme::Maximum.breach(item, resource, bound, [limit(resource), request(resource)]));
    }
    for (resource, bound) in item.max_limit_request_ratio().iter() {
        let kind = item.type_();
        let fault = ratio_fault(bound, request(resource).1, limit(resource).1);
        breaches
            .extend(fault.map(|it| format!("{resource} max limit to request ratio per {kind} is {bound}, but {it}")));
    }
}

#[derive(Clone, Copy)]
enum Extreme {
    Minimum,
    Maximum,
}

impl Extreme {
    /// The first of the two amounts must be stated; the second is bounded only if it is.
    fn breach(
        self,
        item: LimitRangeItem,
        resource: &str,
        bound: Quantity,
        amounts: [(&str, Option<Quantity>); 2],
    ) -> Option<String> {
        let (word, wrong) = match self {
            Self::Minimum => ("minimum", std::cmp::Ordering::Less),
            Self::Maximum => ("maximum", std::cmp::Ordering::Greater),
        };
        let rule = || format!("{word} {resource} usage per {} is {bound}", item.type_());
        if let (side, None) = amounts[0] {
            return Some(format!("{}.  No {side} is specified", rule()));
        }
        let mut stated = amounts.into_iter().filter_map(|(side, amount)| Some((side, amount?)));
        let (side, amount) = stated.find(|(_, amount)| amount.millis().cmp(&bound.millis()) == wrong)?;
        Some(format!("{}, but {side} is {amount}", rule()))
    }
}

fn ratio_fault(bound: Quantity, request: Option<Quantity>, limit: Option<Quantity>) -> Option<String> {
    let [request, limit] = [request, limit].map(|amount| amount.unwrap_or_default().millis() as f64);
    if let Some((side, _)) = [("request", request), ("limit", limit)].into_iter().find(|(_, amount)| *amount == 0.0) {
        return Some(format!("no {side} is specified or {side} is 0"));
    }
    let ratio = limit / request;
    (ratio * 1000.0 > bound.millis() as f64).then(|| format!("provided ratio is {ratio:.6}"))
}

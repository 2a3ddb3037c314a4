//! LimitRanges.
//!
//! Upstream: `pkg/apis/core/validation`, `pkg/registry/core/limitrange`.

use crate::{
    Context,
    check::{FieldCheck, SPEC, Seen},
    resources::{self, ResourceList},
    rules::{CREATES_ON_UPDATE, Rules},
};
use kadmit_api::{
    Editor, Features, Quantity, Status, View,
    field::Path,
    names,
    view::{metadata, metadata_mut},
    views::core_v1::*,
};
use serde_json::Value;
use std::collections::BTreeSet;

const LISTS: [&str; 5] = ["max", "min", "default", "defaultRequest", "maxLimitRequestRatio"];

pub(super) static RULES: Rules =
    Rules { endpoint_options: CREATES_ON_UPDATE, default, prepare, validate, ..Rules::NONE };

fn default(object: &mut Value, _: &Features) {
    for mut item in LimitRangeMut::of(object).spec().limits().each() {
        if item.view().type_() == "Container" {
            for (to, from) in [("default", "max"), ("defaultRequest", "default"), ("defaultRequest", "min")] {
                for (name, amount) in item.view().json()[from].as_object().cloned().unwrap_or_default() {
                    if item.view().json()[to].get(&name).is_none() {
                        item.json()[to][name] = amount;
                    }
                }
            }
        }
        resources::round(item.max());
        resources::round(item.min());
        resources::round(item.default());
        resources::round(item.default_request());
        resources::round(item.max_limit_request_ratio());
    }
}

/// Alone of all kinds, it names itself if it must.
fn prepare(object: &mut Value, _: Option<&Value>, context: &Context) -> Result<(), Status> {
    if metadata(object).name().is_empty() {
        let high = format!("{:016x}", context.objects.random());
        let low = format!("{:016x}", context.objects.random());
        let name = format!("{}-{}-{}-{}-{}", &high[..8], &high[8..12], &high[12..], &low[..4], &low[4..]);
        metadata_mut(object).name().set(name);
    }
    Ok(())
}

fn validate(object: &Value, _: Option<&Value>, check: &mut FieldCheck) {
    check.metadata(object, names::dns_subdomain);
    let mut types = Seen::new();
    for (index, item) in LimitRange::of(object).spec().limits().iter().enumerate() {
        let at = SPEC.item("limits", index);
        let type_ = item.type_();
        let complaints = names::qualified_name(type_);
        if complaints.is_empty()
            && !type_.contains('/')
            && !matches!(type_, "Pod" | "Container" | "PersistentVolumeClaim")
        {
            check.invalid(at.child("type"), type_, "must be a standard limit type or fully qualified");
        }
        check.invalid_each(at.child("type"), type_, complaints);
        if types.repeats(type_) {
            check.duplicate(at.child("type"), type_);
        }
        validate_item(item, at, check);
    }
}

fn validate_item(item: LimitRangeItem, at: Path, check: &mut FieldCheck) {
    let mut lists = LISTS.map(|list| ResourceList::of(&item.json()[list]));
    let mut names = BTreeSet::new();
    for (list, amounts) in LISTS.into_iter().zip(&mut lists) {
        if item.type_() == "Pod" && list.starts_with("default") && !amounts.is_empty() {
            check.forbidden(at.child(list), "may not be specified when `type` is 'Pod'");
            *amounts = ResourceList::of(&Value::Null);
        }
        let bounded = || item.min().contains_key("storage") || item.max().contains_key("storage");
        if list == "maxLimitRequestRatio" && item.type_() == "PersistentVolumeClaim" && !bounded() {
            check.required(
                at.child("limits"),
                "either minimum or maximum storage value is required, but neither was provided",
            );
        }
        for name in amounts.keys() {
            match item.type_() {
                "Pod" | "Container" => check.container_resource_name(at.entry(list, name), name),
                _ => check.resource_name(at.entry(list, name), name),
            }
            names.insert(name);
        }
    }

    for name in names {
        validate_order(name, lists.map(|amounts| amounts.get(name)), at, check);
    }
}

fn validate_order(
    name: &str,
    [max, min, default, request, ratio]: [Option<Quantity>; 5],
    at: Path,
    check: &mut FieldCheck,
) {
    let pairs = [
        ("min", min, ("min", min), ("max", max)),
        ("defaultRequest", request, ("min", min), ("default request", request)),
        ("defaultRequest", request, ("default request", request), ("max", max)),
        ("defaultRequest", request, ("default request", request), ("default limit", default)),
        ("default", min, ("min", min), ("default", default)),
        ("default", max, ("default", default), ("max", max)),
    ];
    for (list, blamed, (lower_name, lower), (upper_name, upper)) in pairs {
        if let (Some(blamed), Some(lower), Some(upper)) = (blamed, lower, upper)
            && lower > upper
        {
            let why = format!("{lower_name} value {lower} is greater than {upper_name} value {upper}");
            let blamed = check.go_quantity(blamed);
            check.invalid(at.entry(list, name), blamed, why);
        }
    }

    if let Some(ratio) = ratio {
        let at = at.entry("maxLimitRequestRatio", name);
        let shown = check.go_quantity(ratio);
        if ratio.millis() < 1000 {
            check.invalid(at, shown.clone(), format!("ratio {ratio} is less than 1"));
        }
        let widest = max.zip(min).map(|(max, min)| max.millis() as f64 / min.millis() as f64);
        if let Some(widest) = widest
            && ratio.millis() as f64 / 1000.0 > widest
        {
            check.invalid(at, shown, format!("ratio {ratio} is greater than max/min = {widest:.6}"));
        }
    }

    if let (Some(default), Some(request)) = (default, request)
        && !resources::can_overcommit(name)
        && default != request
    {
        let why = format!("default value {default} must equal to defaultRequest value {request} in {name}");
        let request = check.go_quantity(request);
        check.invalid(at.entry("defaultRequest", name), request, why);
    }
}

//! Pods: what they have beyond the spec that they share with templates.
//!
//! Upstream: `pkg/apis/core/v1/defaults.go`, `pkg/registry/core/pod`.

mod resize;
mod resource_defaults;
mod status;
mod update;
mod validation;

pub(crate) use validation::name_warning;

use crate::{
    Context,
    check::same_spec,
    pod::{self, REGULAR_LISTS, defaults, gates, profiles},
    rules::{RETURNS_DELETED, Rules, copy_field, copy_metadata},
};
use kadmit_api::{
    Change, Editor, Features, Gate, Quantity, Release, Status, View,
    view::{Map, metadata, metadata_mut},
    views::core_v1::*,
};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// `ephemeralcontainers` and `resize` give their sender the fields that it changes. Case: `versions/v1-32-pod-resize`.
const SUBRESOURCES_RECORD_OWNERS: Change = Change::since(Release::V1_33);
/// Pods count their generation, and containers no longer get a default `resizePolicy`.
/// Case: `versions/v1-32-every-plugin`.
pub(super) const RESIZE_BETA: Change = Change::since(Release::V1_33);
/// A negative grace period becomes one second. Case: `webhooks/between-webhooks`.
const NEGATIVE_GRACE_MENDED: Change = Change::since(Release::V1_29);
/// A new pod keeps the QoS class that its status claims. Case: `random/defaults-and-qos`.
const QOS_IS_BELIEVED: Change = Change::since(Release::V1_29);

/// The condition of a gated pod says since when it holds. Case: `versions/v1-30-default-chain`.
const CONDITION_IS_TIMED: Change = Change::since(Release::V1_31);

/// The class that a new pod's status claims no longer counts. Case: `versions/v1-37-defaults-and-qos`.
const QOS_IS_COMPUTED_AGAIN: Change = Change::since(Release::V1_37);

pub(super) static RULES: Rules = Rules {
    endpoint_options: RETURNS_DELETED,
    keeps_sent_status: |old, _| old.is_none(),
    default,
    prepare,
    prepare_status: status::prepare,
    validate: validation::validate,
    validate_status: status::validate,
    status_warnings: status::warnings,
    warnings: validation::warnings,
    read_back,
    index,
    grace_period,
    ..Rules::NONE
};

fn default(object: &mut Value, features: &Features) {
    if !features.has(defaults::RETIRED_ANNOTATIONS_REACH_ADMISSION) {
        defaults::drop_retired_annotations(object);
    }
    let mut pod = PodMut::of(object);
    let mut spec = pod.spec();
    defaults::spec(&mut spec, features);
    defaults::host_ports(&mut spec);
    spec.enable_service_links().or(true);
    defaults::each_container(&mut spec, &REGULAR_LISTS, |mut it| request_the_limits(it.resources(), |_| true));
    if features.on(Gate::InPlacePodVerticalScaling) && !features.has(RESIZE_BETA) {
        for item in spec.containers().each() {
            default_resize_policy(item);
        }
    }

    if !features.on(Gate::PodLevelResourcesFixDefaulting) {
        resource_defaults::fill(&mut spec, features);
    }
    if features.has(NEGATIVE_GRACE_MENDED) && spec.view().termination_grace_period_seconds() < Some(0) {
        spec.termination_grace_period_seconds().set(1);
    }
    // The singular field wins where the two disagree, for the sake of older kubelets.
    let status = pod.view().status();
    match (status.pod_ip(), status.pod_ips().get(0).map(PodIP::ip)) {
        ("", Some(first)) => {
            let first = first.to_owned();
            pod.status().pod_ip().set(first);
        }
        (only, first) if !only.is_empty() && first != Some(only) => {
            let list = json!([{"ip": only}]);
            pod.status().pod_ips().set(list);
        }
        _ => {}
    }
}

/// What a plugin has given the containers now counts towards the pod's own resources. Case: `gaps/default-huge-pages`.
fn read_back(object: &mut Value, features: &Features) {
    if !features.on(Gate::PodLevelResourcesFixDefaulting) {
        resource_defaults::fill(&mut PodMut::of(object).spec(), features);
    }
}

fn request_the_limits(mut resources: ResourceRequirementsMut, applies: fn(&str) -> bool) {
    let limits = resources.view().limits().json();
    let requests = resources.view().requests();
    let missing = limits.as_object().into_iter().flatten().filter(|(it, _)| applies(it) && !requests.contains_key(it));
    for (name, limit) in missing.map(|(name, limit)| (name.clone(), limit.clone())).collect::<Vec<_>>() {
        resources.requests().insert(name, limit);
    }
}

fn default_resize_policy(mut container: ContainerMut) {
    for name in ["cpu", "memory"] {
        let view = container.view();
        if view.resources().requests().contains_key(name)
            && view.resize_policy().iter().all(|it| it.resource_name() != name)
        {
            container.resize_policy().push(json!({"resourceName": name, "restartPolicy": "NotRequired"}));
        }
    }
}

/// The most that the containers need at one time: sidecars run beside all that start after them.
pub(crate) fn container_totals<'a>(
    spec: PodSpec<'a>,
    list: fn(ResourceRequirements<'a>) -> Map<'a, Quantity>,
) -> BTreeMap<String, Quantity> {
    let mut running = BTreeMap::<&str, Quantity>::new();
    let mut peak = BTreeMap::<String, Quantity>::new();
    let init = spec.init_containers().iter().map(|it| (it, it.restart_policy() == Some("Always")));
    for (container, stays) in init.chain(spec.containers().iter().map(|it| (it, true))) {
        for (name, amount) in list(container.resources()).iter() {
            let total = running.get(name).map_or(amount, |running| *running + amount);
            if stays {
                running.insert(name, total);
            }
            peak.entry(name.to_owned()).and_modify(|peak| *peak = total.max(*peak)).or_insert(total);
        }
    }
    peak
}

fn prepare(object: &mut Value, old: Option<&Value>, context: &Context) -> Result<(), Status> {
    let features = context.features;
    match (old, context.resource.subresource) {
        (Some(old), "ephemeralcontainers") => {
            take_only(object, old, features, |spec, new| copy_field(spec, new, "ephemeralContainers"));
        }
        (Some(old), "resize") => {
            take_only(object, old, features, |spec, sent| resize::take_resources(spec, sent, features));
            resize::mark_as_proposed(object, old, features);
        }
        _ => {}
    }

    if features.has(defaults::RETIRED_ANNOTATIONS_REACH_ADMISSION) {
        defaults::drop_retired_annotations(object);
    }
    if features.on(Gate::PodLevelResourcesFixDefaulting) {
        let mut pod = PodMut::of(object);
        match old {
            // A client that does not know the field cannot remove it.
            Some(old) if context.resource.subresource != "resize" => {
                pod.spec().resources().or(Pod::of(old).spec().resources().json().clone())
            }
            _ => resource_defaults::fill(&mut pod.spec(), features),
        }
    }
    gates::drop_disabled(PodMut::of(object).spec().json(), old.map(|old| Pod::of(old).spec().json()), features);
    if features.has(RESIZE_BETA) {
        let generation = match old {
            None => 1,
            Some(old) if same_spec(object, old) => metadata(old).generation(),
            Some(old) => metadata(old).generation().saturating_add(1),
        };
        metadata_mut(object).generation().set(generation);
    }

    match old {
        None => prepare_new(&mut PodMut::of(object), context),
        Some(old) => status::drop_disabled(object, old, features),
    }
    Ok(())
}

fn prepare_new(pod: &mut PodMut, context: &Context) {
    let claimed = pod.view().status().qos_class();
    let is_believed =
        !claimed.is_empty() && context.features.has(QOS_IS_BELIEVED) && !context.features.has(QOS_IS_COMPUTED_AGAIN);
    let class = if is_believed { claimed } else { pod::qos_class(pod.view().spec(), context.features) };
    let status = json!({"phase": "Pending", "qosClass": class});
    *pod.status().json() = status;
    if !pod.view().spec().scheduling_gates().is_empty() {
        let since = if context.features.has(CONDITION_IS_TIMED) { context.now.into() } else { Value::Null };
        pod.status().conditions().push(json!({
            "type": "PodScheduled", "status": "False", "reason": "SchedulingGated",
            "message": "Scheduling is blocked due to non-empty scheduling gates",
            "lastProbeTime": null, "lastTransitionTime": since,
        }));
    }
    merge_label_keys(pod, context.features);
    profiles::synchronize(pod, context);
}

/// Turns `matchLabelKeys` and `mismatchLabelKeys` into requirements on the pod's own values of those labels.
fn merge_label_keys(pod: &mut PodMut, features: &Features) {
    let spec = pod.view().spec();
    if spec.affinity().present().is_none() && spec.topology_spread_constraints().is_empty() {
        return;
    }
    let labels = pod.view().metadata().labels().json().clone();
    let merge = |term: &mut Value| {
        for (field, operator) in [("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")] {
            let keys = term[field].as_array().cloned().unwrap_or_default();
            for (key, value) in keys.iter().filter_map(|key| Some((key, labels.get(key.as_str()?)?))) {
                if let Some(mut selector) = PodAffinityTermMut::of(term).label_selector().present() {
                    selector.match_expressions().push(json!({"key": key, "operator": operator, "values": [value]}));
                }
            }
        }
    };

    let mut spec = pod.spec();
    for side in ["/affinity/podAffinity", "/affinity/podAntiAffinity"] {
        let Some(mut side) = spec.json().pointer_mut(side).map(PodAffinityMut::of) else { continue };
        for mut it in side.required_during_scheduling_ignored_during_execution().each() {
            merge(it.json());
        }
        for mut weighted in side.preferred_during_scheduling_ignored_during_execution().each() {
            merge(weighted.pod_affinity_term().json());
        }
    }
    if features.on(Gate::MatchLabelKeysInPodTopologySpreadSelectorMerge) {
        for mut it in spec.topology_spread_constraints().each() {
            merge(it.json());
        }
    }
}

/// A subresource starts from the stored pod, and takes just its own part of the spec that was sent.
fn take_only(object: &mut Value, old: &Value, features: &Features, take: impl Fn(&mut Value, &Value)) {
    let sent = std::mem::replace(object, old.clone());
    take(PodMut::of(object).spec().json(), Pod::of(&sent).spec().json());
    copy_metadata(object, &sent, &["resourceVersion"]);
    if features.has(SUBRESOURCES_RECORD_OWNERS) {
        copy_metadata(object, &sent, &["managedFields"]);
    }
}

fn index(object: &Value) -> Vec<String> {
    let pod = Pod::of(object);
    let namespace = pod.metadata().namespace();
    let mut terms: Vec<String> =
        kadmit_api::pod::claims(pod).map(|claim| format!("claim:{namespace}/{claim}")).collect();
    if !pod.spec().node_name().is_empty() {
        terms.push(format!("node:{}", pod.spec().node_name()));
    }
    terms
}

/// A pod that no node runs is removed at once.
fn grace_period(object: &Value, requested: Option<i64>) -> Option<i64> {
    let pod = Pod::of(object);
    if pod.spec().node_name().is_empty() || matches!(pod.status().phase(), "Failed" | "Succeeded") {
        return Some(0);
    }
    let period = requested.or(pod.spec().termination_grace_period_seconds()).unwrap_or_default();
    Some(if period < 0 { 1 } else { period })
}

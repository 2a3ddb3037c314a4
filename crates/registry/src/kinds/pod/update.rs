//! What may change in a pod, directly and through its subresources.
//!
//! Upstream: `pkg/apis/core/validation`.

use super::RESIZE_BETA;
use crate::{
    check::{FieldCheck, METADATA, SPEC, Seen, quoted, same, same_except},
    diff,
    pod::{self, REGULAR_LISTS, annotations::MIRROR, gates::REQUIRED, profiles::CONTAINER_APP_ARMOR},
    rules::copy_field,
};
use kadmit_api::{Change, Gate, Release, field::BadValue, go, views::core_v1::*};
use serde_json::Value;

/// Any update is checked for a change of QoS class. Case: `random/updates-1.24`.
const QOS_IS_CHECKED: Change = Change::since(Release::V1_29);
/// Only a resize still is. Case: `random/updates-1.31`.
const QOS_IS_LEFT_TO_RESIZE: Change = Change::since(Release::V1_32);

const MUTABLE: &str = "`spec.containers[*].image`,`spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,\
    `spec.tolerations` (only additions to existing tolerations),\
    `spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)";

pub(super) fn validate(pod: Pod, old: Pod, check: &mut FieldCheck) {
    let spec = pod.spec();
    let old_spec = old.spec();
    annotations(pod, old, check);
    for (list, new, old) in [
        ("containers", spec.containers(), old_spec.containers()),
        ("initContainers", spec.init_containers(), old_spec.init_containers()),
    ] {
        if new.len() != old.len() {
            return check.forbidden(SPEC.child(list), "pod updates may not add or remove containers");
        }
        for (index, container) in new.iter().enumerate() {
            check.given(SPEC.item(list, index).child("image"), container.image());
            pod::containers::untrimmed_image(container.image(), SPEC.item(list, index), check);
        }
    }

    if !deadline(spec.active_deadline_seconds(), old_spec.active_deadline_seconds(), check) {
        return;
    }
    let tolerations: Seen<_> = spec.tolerations().iter().map(fixed_part).collect();
    if !old_spec.tolerations().iter().all(|old| tolerations.contains(fixed_part(old))) {
        check.forbidden(
            SPEC.child("tolerations"),
            "existing toleration can not be modified except its tolerationSeconds",
        );
    } else {
        check.tolerations(SPEC.child("tolerations"), spec.tolerations());
    }

    let old_gates: Seen<&str> = old_spec.scheduling_gates().iter().map(PodSchedulingGate::name).collect();
    for (index, gate) in spec.scheduling_gates().iter().enumerate() {
        if !old_gates.contains(gate.name()) {
            let why = format!("only deletion is allowed, but found new scheduling gate '{}'", gate.name());
            check.forbidden(SPEC.item("schedulingGates", index).child("name"), why);
        }
    }
    if !same(spec.json(), old_spec.json()) {
        let checks_qos = check.has(QOS_IS_CHECKED) && !check.has(QOS_IS_LEFT_TO_RESIZE);
        let old_class = match old.status().qos_class() {
            "" => pod::qos_class(old_spec, check.context.features),
            stored => stored,
        };
        if checks_qos && pod::qos_class(spec, check.context.features) != old_class {
            check.invalid(METADATA, pod.status().qos_class(), "Pod QoS is immutable");
        }
        validate_other_fields(spec, old_spec, check);
    }
}

/// All but `tolerationSeconds`.
fn fixed_part(toleration: Toleration<'_>) -> [&str; 4] {
    [toleration.key(), toleration.operator(), toleration.value(), toleration.effect()]
}

/// Undoes the changes that are allowed, and refuses what remains.
fn validate_other_fields(spec: PodSpec, old: PodSpec, check: &mut FieldCheck) {
    let mut undone = spec.json().clone();
    let resizes = check.on(Gate::InPlacePodVerticalScaling) && !check.has(RESIZE_BETA);
    undo_in_containers(&mut undone, old.json(), if resizes { &["image", "resources"] } else { &["image"] });
    for field in ["activeDeadlineSeconds", "schedulingGates", "tolerations"] {
        copy_field(&mut undone, old.json(), field);
    }
    if old.termination_grace_period_seconds() < Some(0) && spec.termination_grace_period_seconds() == Some(1) {
        copy_field(&mut undone, old.json(), "terminationGracePeriodSeconds");
    }
    if !old.scheduling_gates().is_empty() {
        validate_gated_placement(spec, old, check);
        copy_field(&mut undone, old.json(), "nodeSelector");
        if only_node_affinity_differs(spec.affinity(), old.affinity()) {
            copy_field(&mut undone, old.json(), "affinity");
        }
    }

    if !same(&undone, old.json()) {
        let difference = diff::lines(old.json(), &undone);
        check.forbidden(SPEC, format!("pod updates may not change fields other than {MUTABLE}\n{difference}"));
    }
}

/// An affinity that is there but empty is not the same as none, unless an affinity to nodes comes or goes with it.
fn only_node_affinity_differs(new: Affinity, old: Affinity) -> bool {
    let has_nodes = new.node_affinity().present().is_some() || old.node_affinity().present().is_some();
    has_nodes && same_except(new.json(), old.json(), &["nodeAffinity"])
}

fn undo_in_containers(spec: &mut Value, old: &Value, fields: &[&str]) {
    for list in REGULAR_LISTS {
        for (index, container) in spec.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten().enumerate() {
            for field in fields.iter() {
                copy_field(container, &old[list][index], field);
            }
        }
    }
}

/// Says whether validation goes on.
fn deadline(new: Option<i64>, old: Option<i64>, check: &mut FieldCheck) -> bool {
    let at = SPEC.child("activeDeadlineSeconds");
    match (new, old) {
        (Some(new), _) if !(0..=i32::MAX.into()).contains(&new) => check.between(at, new, 0, i32::MAX.into()),
        (Some(new), Some(old)) if new > old => check.invalid(at, new, "must be less than or equal to previous value"),
        (None, Some(_)) => {
            check.invalid(at, Value::Null, "must not update from a positive integer to nil value");
            return true;
        }
        _ => return true,
    }
    false
}

/// A pod that waits at a gate may be confined to fewer nodes.
fn validate_gated_placement(spec: PodSpec, old: PodSpec, check: &mut FieldCheck) {
    if old.node_selector().iter().any(|(key, value)| spec.node_selector().get(key) != Some(value)) {
        let why = "only additions to spec.nodeSelector are allowed (no mutations or deletions)";
        let sent = check.as_sent(SPEC.child("nodeSelector"), spec.node_selector().json());
        check.invalid(SPEC.child("nodeSelector"), BadValue::Typed("map[string]string", sent), why);
    }
    let terms =
        spec.affinity().node_affinity().required_during_scheduling_ignored_during_execution().node_selector_terms();
    let old_terms =
        old.affinity().node_affinity().required_during_scheduling_ignored_during_execution().node_selector_terms();
    let at = format!("spec.affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms");
    if !old_terms.is_empty() && terms.len() != old_terms.len() {
        return check.invalid(
            at,
            BadValue::Typed("[]core.NodeSelectorTerm", terms.json().clone()),
            "no additions/deletions to non-empty NodeSelectorTerms list are allowed",
        );
    }

    for (index, (term, old)) in terms.iter().zip(old_terms).enumerate() {
        let extends = term.match_expressions().items().starts_with(old.match_expressions().items())
            && term.match_fields().items().starts_with(old.match_fields().items());
        if !extends || go::is_empty(old.json()) && !go::is_empty(term.json()) {
            check.invalid(
                format!("{at}[{index}]"),
                quoted(term.json()),
                "only additions are allowed (no mutations or deletions)",
            );
        }
    }
}

pub(super) fn annotations(pod: Pod, old: Pod, check: &mut FieldCheck) {
    let at = METADATA.child("annotations");
    let new = pod.metadata().annotations();
    let old = old.metadata().annotations();
    let changed =
        old.iter().filter(|(key, value)| new.get(key) != Some(value)).map(|(key, _)| (key, "remove or update"));
    for (key, verb) in changed.chain(new.keys().filter(|key| !old.contains_key(key)).map(|key| (key, "add"))) {
        if key.starts_with(CONTAINER_APP_ARMOR) {
            check.forbidden(at.key(key), format!("may not {verb} AppArmor annotations"));
        } else if key == MIRROR {
            check.forbidden(at.key(key), format!("may not {verb} mirror pod annotation"));
        }
    }
    pod::annotations::validate(new, pod.spec(), at, check);
}

pub(super) fn ephemeral_containers(pod: Pod, old: Pod, check: &mut FieldCheck) {
    annotations(pod, old, check);
    if old.metadata().annotations().contains_key(MIRROR) {
        check.0.clear();
        return check.forbidden("[]", "static pods do not support ephemeral containers");
    }
    for before in old.spec().ephemeral_containers() {
        let at = SPEC.child("ephemeralContainers");
        let name = go::quote(before.name());
        match pod.spec().ephemeral_containers().iter().find(|it| it.name() == before.name()) {
            None => check.forbidden(at, format!("existing ephemeral containers {name} may not be removed\n")),
            Some(now) if same(now.json(), before.json()) => {}
            Some(now) => {
                let difference = diff::lines(before.json(), now.json());
                check.forbidden(at, format!("existing ephemeral containers {name} may not be changed\n{difference}"));
            }
        }
    }
}

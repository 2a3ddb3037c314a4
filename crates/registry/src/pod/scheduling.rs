//! Affinity, topology spread and scheduling gates.
//!
//! Upstream: `pkg/apis/core/validation`.

use super::gates::{PREFERRED, REQUIRED};
use crate::check::{FieldCheck, NOT_POSITIVE, Seen};
use kadmit_api::{
    Gate, View,
    field::Path,
    names,
    view::List,
    views::{core_v1::*, meta_v1::LabelSelector},
};
use std::collections::BTreeMap;

const IN_BOTH: &str = "exists in both matchLabelKeys and labelSelector";
const NEEDS_SELECTOR: &str = "must not be specified when labelSelector is not set";

pub(crate) fn affinity(affinity: Affinity, at: Path, check: &mut FieldCheck) {
    if affinity.present().is_none() {
        return;
    }
    let nodes = affinity.node_affinity();
    let nodes_at = at.child("nodeAffinity");
    if let Some(selector) = nodes.required_during_scheduling_ignored_during_execution().present() {
        check.node_selector(nodes_at.child(REQUIRED), selector);
    }

    for (index, term) in nodes.preferred_during_scheduling_ignored_during_execution().iter().enumerate() {
        let at = nodes_at.item(PREFERRED, index);
        weight(term.weight(), at, check);
        check.node_selector_term(at.child("preference"), term.preference(), false);
    }
    for side in ["podAffinity", "podAntiAffinity"] {
        let terms = PodAffinity::of(&affinity.json()[side]);
        let at = at.child(side);
        for (index, required) in terms.required_during_scheduling_ignored_during_execution().iter().enumerate() {
            term(required, at.item(REQUIRED, index), check);
        }
        for (index, preferred) in terms.preferred_during_scheduling_ignored_during_execution().iter().enumerate() {
            let at = at.item(PREFERRED, index);
            weight(preferred.weight(), at, check);
            term(preferred.pod_affinity_term(), at.child("podAffinityTerm"), check);
        }
    }
}

fn weight(weight: i64, at: Path, check: &mut FieldCheck) {
    if !(1..=100).contains(&weight) {
        check.invalid(at.child("weight"), weight, "must be in the range 1-100");
    }
}

fn term(term: PodAffinityTerm, at: Path, check: &mut FieldCheck) {
    check.selector(at.child("labelSelector"), term.label_selector());
    check.selector(at.child("namespaceSelector"), term.namespace_selector());
    for name in term.namespaces() {
        check.format(at.child("namespace"), name, names::dns_label);
    }
    label_keys(term.match_label_keys(), term.label_selector(), at.child("matchLabelKeys"), check);
    label_keys(term.mismatch_label_keys(), term.label_selector(), at.child("mismatchLabelKeys"), check);
    merged_keys(term.match_label_keys(), term.label_selector(), at, check);
    let mismatched: Seen<&str> = term.mismatch_label_keys().iter().collect();
    for (index, key) in term.match_label_keys().iter().enumerate() {
        if mismatched.contains(key) {
            check.invalid(at.item("matchLabelKeys", index), key, "exists in both matchLabelKeys and mismatchLabelKeys");
        }
    }
    if term.topology_key().is_empty() {
        check.required(at.child("topologyKey"), "can not be empty");
    }
    check.format(at.child("topologyKey"), term.topology_key(), names::qualified_name);
}

fn label_keys(keys: List<&str>, selector: LabelSelector, at: Path, check: &mut FieldCheck) {
    if !keys.is_empty() && selector.present().is_none() {
        return check.forbidden(at, NEEDS_SELECTOR);
    }
    for (index, key) in keys.iter().enumerate() {
        check.format(at.index(index), key, names::qualified_name);
    }
}

/// A new pod's keys are in its selector once already, so only a second mention is the user's.
fn merged_keys(keys: List<&str>, selector: LabelSelector, at: Path, check: &mut FieldCheck) {
    let places: BTreeMap<&str, usize> = keys.iter().enumerate().map(|(index, key)| (key, index)).collect();
    let mut seen: Seen<&str> = selector.match_labels().keys().collect();
    for key in selector.match_expressions().iter().map(|expression| expression.key()) {
        if seen.repeats(key)
            && let Some(&index) = places.get(key)
        {
            check.invalid(at.index(index), key, IN_BOTH);
        }
    }
}

pub(super) fn gates(spec: PodSpec, at: Path, check: &mut FieldCheck) {
    let mut seen = Seen::new();
    for (index, gate) in spec.scheduling_gates().iter().enumerate() {
        check.format(at.item("schedulingGates", index), gate.name(), names::qualified_name);
        if seen.repeats(gate.name()) {
            check.duplicate(at.item("schedulingGates", index), gate.name());
        }
    }
}

pub(super) fn spread(spec: PodSpec, at: Path, check: &mut FieldCheck) {
    let constraints = spec.topology_spread_constraints();
    let pairs = constraints.iter().map(|it| (it.topology_key(), it.when_unsatisfiable()));
    let last_places: BTreeMap<_, usize> = pairs.enumerate().map(|(index, pair)| (pair, index)).collect();
    for (index, constraint) in constraints.iter().enumerate() {
        let at = at.item("topologySpreadConstraints", index);
        let key = constraint.topology_key();
        let action = constraint.when_unsatisfiable();
        if constraint.max_skew() <= 0 {
            check.invalid(at.child("maxSkew"), constraint.max_skew(), NOT_POSITIVE);
        }
        if key.is_empty() {
            check.required(at.child("topologyKey"), "can not be empty");
        }
        check.one_of(at.child("whenUnsatisfiable"), action, &["DoNotSchedule", "ScheduleAnyway"]);
        if last_places[&(key, action)] > index {
            check.duplicate(at.child("{topologyKey, whenUnsatisfiable}"), format!("{{{key}, {action}}}"));
        }
        if let Some(domains) = constraint.min_domains() {
            if domains <= 0 {
                check.invalid(at.child("minDomains"), domains, NOT_POSITIVE);
            }
            if action != "DoNotSchedule" {
                let why = format!("can only use minDomains if whenUnsatisfiable=DoNotSchedule, not {action}");
                check.invalid(at.child("minDomains"), domains, why);
            }
        }
        check.one_of(at.child("nodeAffinityPolicy"), constraint.node_affinity_policy(), &["Honor", "Ignore"]);
        check.one_of(at.child("nodeTaintsPolicy"), constraint.node_taints_policy(), &["Honor", "Ignore"]);
        spread_keys(constraint.match_label_keys(), constraint.label_selector(), at, check);
        if check.has(crate::selectors::VALUES_CHECKED) {
            check.selector(at.child("labelSelector"), constraint.label_selector());
        }
    }
}

fn spread_keys(keys: List<&str>, selector: LabelSelector, at: Path, check: &mut FieldCheck) {
    label_keys(keys, selector, at.child("matchLabelKeys"), check);
    if check.on(Gate::MatchLabelKeysInPodTopologySpreadSelectorMerge) {
        return merged_keys(keys, selector, at, check);
    }
    let in_expressions: Seen<&str> = selector.match_expressions().iter().map(|it| it.key()).collect();
    for (index, key) in keys.iter().enumerate() {
        if selector.match_labels().contains_key(key) || in_expressions.contains(key) {
            check.invalid(at.item("matchLabelKeys", index), key, IN_BOTH);
        }
    }
}

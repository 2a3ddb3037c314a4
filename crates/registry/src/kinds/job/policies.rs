//! A Job's policies for failure, success and the replacement of pods.
//!
//! Upstream: `pkg/apis/batch/validation`.

use crate::check::{FieldCheck, Seen, quoted};
use kadmit_api::{
    field::{BadValue, Path},
    go, names,
    views::batch_v1::*,
};

pub(super) fn validate(spec: JobSpec, at: Path, check: &mut FieldCheck) {
    let rules = spec.pod_failure_policy().rules();
    let rules_at = at.child("podFailurePolicy.rules");
    check.at_most_items(rules_at, rules.len(), 20);
    let containers: Seen<&str> = crate::pod::containers(spec.template().spec()).map(|(_, _, it)| it.name()).collect();
    for (index, rule) in rules.iter().enumerate() {
        failure_rule(rule, spec, &containers, rules_at.index(index), check);
    }
    if let Some(policy) = spec.success_policy().present() {
        success(policy, spec, at.child("successPolicy"), check);
    }
    let supported: &[&str] =
        if spec.pod_failure_policy().present().is_some() { &["Failed"] } else { &["Failed", "TerminatingOrFailed"] };
    check.one_of(at.child("podReplacementPolicy"), spec.pod_replacement_policy(), supported);
}

fn failure_rule(rule: PodFailurePolicyRule, spec: JobSpec, containers: &Seen<&str>, at: Path, check: &mut FieldCheck) {
    if rule.action() == "FailIndex" && spec.backoff_limit_per_index().is_none() {
        check.invalid(at.child("action"), "FailIndex", "requires the backoffLimitPerIndex to be set");
    }
    choice(rule.action(), &["Count", "FailIndex", "FailJob", "Ignore"], at.child("action"), check);
    if let Some(codes) = rule.on_exit_codes().present() {
        exit_codes(codes, containers, at.child("onExitCodes"), check);
    }

    check.at_most_items(at.child("onPodConditions"), rule.on_pod_conditions().len(), 20);
    for (index, pattern) in rule.on_pod_conditions().iter().enumerate() {
        let at = at.item("onPodConditions", index);
        check.format(at.child("type"), pattern.type_(), names::qualified_name);
        choice(pattern.status(), &["False", "True", "Unknown"], at.child("status"), check);
    }
    match (rule.on_exit_codes().present(), rule.on_pod_conditions().is_empty()) {
        (Some(_), false) => {
            check.invalid(at, BadValue::Omitted, "specifying both OnExitCodes and OnPodConditions is not supported")
        }
        (None, true) => {
            check.invalid(at, BadValue::Omitted, "specifying one of OnExitCodes and OnPodConditions is required")
        }
        _ => {}
    }
}

fn choice(text: &str, supported: &[&str], at: Path, check: &mut FieldCheck) {
    match text {
        "" => check.required(at, format!("valid values: {}", go::list(supported.iter().map(|it| go::quote(it))))),
        _ => check.one_of(at, text, supported),
    }
}

fn exit_codes(
    codes: PodFailurePolicyOnExitCodesRequirement,
    containers: &Seen<&str>,
    at: Path,
    check: &mut FieldCheck,
) {
    choice(codes.operator(), &["In", "NotIn"], at.child("operator"), check);
    if let Some(name) = codes.container_name()
        && !containers.contains(name)
    {
        check.invalid(
            at.child("containerName"),
            name,
            "must be one of the container or initContainer names in the pod template",
        );
    }

    let at = at.child("values");
    let values = codes.values();
    if values.is_empty() {
        check.invalid(at, BadValue::Typed("[]int32", values.json().clone()), "at least one value is required");
    }
    check.at_most_items(at, values.len(), 255);
    let mut seen = Seen::new();
    for (index, value) in values.iter().enumerate() {
        if value == 0 && codes.operator() == "In" {
            check.invalid(at.index(index), 0, "must not be 0 for the In operator");
        }
        if seen.repeats(value) {
            check.duplicate(at.index(index), value);
        }
    }

    if !values.iter().is_sorted() {
        check.invalid(at, BadValue::Typed("[]int32", values.json().clone()), "must be ordered");
    }
}

fn success(policy: SuccessPolicy, spec: JobSpec, at: Path, check: &mut FieldCheck) {
    if spec.completion_mode() != Some("Indexed") {
        return check.invalid(at, quoted(policy.json()), "requires indexed completion mode");
    }
    let at = at.child("rules");
    let completions = spec.completions().unwrap_or_default();
    if policy.rules().is_empty() {
        check.required(at, "at least one rules must be specified when the successPolicy is specified");
    }

    check.at_most_items(at, policy.rules().len(), 20);
    for (index, rule) in policy.rules().iter().enumerate() {
        let at = at.index(index);
        let count = rule.succeeded_count();
        let mut total = None;
        if let Some(text) = rule.succeeded_indexes() {
            let counted = indexes(text, completions);
            if let Err(why) = &counted {
                check.invalid(at.child("succeededIndexes"), text, format!("error parsing succeededIndexes: {why}"));
            }
            total = Some(counted.unwrap_or(0));
        }
        if count.is_none() && total.is_none() {
            check.required(at, "at least one of succeededCount or succeededIndexes must be specified");
        }
        check.non_negative(at.child("succeededCount"), count);
        if count > Some(completions) {
            let why = format!("must be less than or equal to {completions} (the number of specified completions)");
            check.invalid(at.child("succeededCount"), count, why);
        }
        if let Some(total) = total
            && count > Some(total)
        {
            let why = format!(
                "must be less than or equal to {total} (the number of indexes in the specified succeededIndexes field)"
            );
            check.invalid(at.child("succeededCount"), count, why);
        }
    }
}

/// How many indexes a list such as `1,3-5` has.
pub(super) fn indexes(text: &str, completions: i64) -> Result<i64, String> {
    if text.is_empty() {
        return Ok(0);
    }
    let mut total = 0;
    let mut previous = -1;
    for interval in text.split(',') {
        if interval.matches('-').count() > 1 {
            return Err(format!(
                "the fragment {} violates the requirement that an index interval can have at most two parts separated \
                 by '-'",
                go::quote(interval)
            ));
        }
        for (place, end) in interval.split('-').enumerate() {
            let index: i64 =
                end.parse().map_err(|_| format!("cannot convert string to integer for index: {}", go::quote(end)))?;
            if index >= completions {
                return Err(format!("too large index: {}", go::quote(end)));
            } else if index <= previous {
                return Err(format!("non-increasing order, previous: {previous}, current: {index}"));
            }
            total += if place == 0 { 1 } else { index - previous };
            previous = index;
        }
    }
    Ok(total)
}

//! A Job's status, which any controller may write since a Job can name its own.
//!
//! Upstream: `pkg/apis/batch/validation`, `pkg/registry/batch/job`.

use super::policies::indexes;
use crate::{
    check::{FieldCheck, IMMUTABLE, STATUS, Seen, TERSE_MESSAGES, quoted, same},
    workload,
};
use kadmit_api::{Change, Gate, Release, View, field::BadValue, go, views::batch_v1::Job};
use serde_json::Value;

/// The condition `SuccessCriteriaMet` has rules. Case: `versions/corners-1-29`.
const HAS_SUCCESS_CRITERIA: Change = Change::since(Release::V1_30);
/// A Job may have it without a success policy. Case: `versions/corners-1-30`.
const ANY_JOB_MEETS_CRITERIA: Change = Change::since(Release::V1_31);
/// A suspended Job of no completions finishes without ever starting. Case: `versions/corners-1-32`.
const MAY_FINISH_UNSTARTED: Change = Change::since(Release::V1_33);

/// A changed start is no longer called a removed one. Case: `versions/v1-36-objects`.
const START_IS_IMMUTABLE: Change = Change::since(Release::V1_36);

pub(super) fn validate(object: &Value, old: &Value, check: &mut FieldCheck) {
    workload::counts(object, &["active", "succeeded", "failed", "ready", "terminating"], &[], check);
    let job = Job::of(object);
    let old = Job::of(old);
    uncounted(job, check);
    if check.on(Gate::JobManagedBy) && !same(job.status().json(), old.status().json()) {
        conditions(job, check);
        counts(job, check);
        validate_update(job, old, check);
    }
    if check.has(HAS_SUCCESS_CRITERIA) {
        success_criteria(job, old, check);
    }
}

fn success_criteria(job: Job, old: Job, check: &mut FieldCheck) {
    let is_met = holds(job, "SuccessCriteriaMet");
    let was_met = holds(old, "SuccessCriteriaMet");
    let has_policy = job.spec().success_policy().present().is_some();
    let is_for_any_job = was_met
        || check.has(ANY_JOB_MEETS_CRITERIA)
            && [Gate::JobManagedBy, Gate::JobSuccessPolicy, Gate::JobPodReplacementPolicy]
                .iter()
                .any(|it| check.on(*it));
    let is_indexed = job.spec().completion_mode() == Some("Indexed");
    let rules = [
        (is_met && !is_for_any_job && !is_indexed, "cannot set SuccessCriteriaMet to NonIndexed Job"),
        (is_met && holds(job, "Failed"), "cannot set SuccessCriteriaMet=True and Failed=true conditions"),
        (is_met && holds(job, "FailureTarget"), "cannot set SuccessCriteriaMet=True and FailureTarget=true conditions"),
        (is_met && !is_for_any_job && !has_policy, "cannot set SuccessCriteriaMet=True for Job without SuccessPolicy"),
        (
            !is_met && has_policy && holds(job, "Complete"),
            "cannot set Complete=True for Job with SuccessPolicy unless SuccessCriteriaMet=True",
        ),
        (!is_met && was_met, "cannot disable the SuccessCriteriaMet=True condition"),
        (
            is_met && !was_met && holds(old, "Complete"),
            "cannot set SuccessCriteriaMet=True for Job already has Complete=true conditions",
        ),
    ];
    for (is_broken, why) in rules {
        if is_broken {
            check.invalid(STATUS.child("conditions"), BadValue::Omitted, why);
        }
    }
}

fn uncounted(job: Job, check: &mut FieldCheck) {
    let pods = job.status().uncounted_terminated_pods();
    let at = STATUS.child("uncountedTerminatedPods");
    let mut seen = Seen::new();
    for (field, uids) in [("succeeded", pods.succeeded()), ("failed", pods.failed())] {
        for (index, uid) in uids.iter().enumerate() {
            if uid.is_empty() {
                check.invalid(at.item(field, index), uid, "must not be empty");
            } else if seen.repeats(uid) {
                check.duplicate(at.item(field, index), uid);
            }
        }
    }
}

/// What a Job has done cannot be undone.
fn validate_update(job: Job, old: Job, check: &mut FieldCheck) {
    let status = job.status();
    let before = old.status();
    for type_ in ["Failed", "Complete", "FailureTarget"].into_iter().filter(|it| holds(old, it) && !holds(job, it)) {
        let why = format!("cannot disable the terminal {type_}=True condition");
        check.invalid(STATUS.child("conditions"), BadValue::Omitted, why);
    }
    if status.failed() < before.failed() {
        check.invalid(STATUS.child("failed"), status.failed(), "cannot decrease the failed counter");
    }

    let may_shrink =
        job.spec().completion_mode() == Some("Indexed") && job.spec().completions() == job.spec().parallelism();
    if status.succeeded() < before.succeeded() && !may_shrink {
        check.invalid(STATUS.child("succeeded"), status.succeeded(), "cannot decrease the succeeded counter");
    }
    if let Some(end) = status.completion_time()
        && before.completion_time().is_some_and(|it| it != end)
    {
        let shown = time(end, check);
        let why = check.since(TERSE_MESSAGES, IMMUTABLE, "completionTime cannot be mutated");
        check.invalid(STATUS.child("completionTime"), shown, why);
    }

    if before.start_time().is_some_and(|it| Some(it) != status.start_time()) && job.spec().suspend() != Some(true) {
        let at = STATUS.child("startTime");
        if check.has(START_IS_IMMUTABLE) {
            check.invalid(at, status.start_time(), "field is immutable for unsuspended job once set");
        } else {
            check.required(at, "startTime cannot be removed for unsuspended job");
        }
    }
}

fn time(time: &str, check: &FieldCheck) -> BadValue {
    let dump = time.replace('T', " ").replace('Z', " +0000 UTC");
    check.since(TERSE_MESSAGES, time.into(), BadValue::Raw(dump))
}

fn holds(job: Job, condition: &str) -> bool {
    job.status().conditions().iter().any(|it| it.type_() == condition && it.status() == "True")
}

fn conditions(job: Job, check: &mut FieldCheck) {
    let status = job.status();
    let at = STATUS.child("conditions");
    let end_at = STATUS.child("completionTime");
    let complete = holds(job, "Complete");
    let failed = holds(job, "Failed");
    for other in ["Failed", "FailureTarget"].into_iter().filter(|other| complete && holds(job, other)) {
        check.invalid(at, BadValue::Omitted, format!("cannot set Complete=True and {other}=true conditions"));
    }

    match status.completion_time() {
        Some(end) if !complete => {
            let shown = time(end, check);
            check.invalid(end_at, shown, "cannot set completionTime when there is no Complete=True condition")
        }
        None if complete => check.required(end_at, "completionTime is required for Complete jobs"),
        _ => {}
    }
    if let Some(end) = status.completion_time()
        && Some(end) < status.start_time()
    {
        let why = "completionTime cannot be set before startTime";
        let shown = time(end, check);
        let why = check.since(TERSE_MESSAGES, "must be equal to or after `startTime`", why);
        check.invalid(end_at, shown, why);
    }

    if failed && !holds(job, "FailureTarget") {
        check.invalid(
            at,
            BadValue::Omitted,
            "cannot set Failed=True condition without the FailureTarget=true condition",
        );
    }
    if complete && !holds(job, "SuccessCriteriaMet") {
        check.invalid(
            at,
            BadValue::Omitted,
            "cannot set Complete=True condition without the SuccessCriteriaMet=true condition",
        );
    }

    if (complete || failed) && status.active() > 0 {
        check.invalid(STATUS.child("active"), status.active(), "active>0 is invalid for finished job");
    }
    let never_starts =
        job.spec().suspend() == Some(true) && job.spec().completions() == Some(0) && check.has(MAY_FINISH_UNSTARTED);
    if (complete || failed) && status.start_time().is_none() && !never_starts {
        check.required(STATUS.child("startTime"), "startTime is required for finished job");
    }

    let uncounted = status.uncounted_terminated_pods().json();
    if (complete || failed) && !go::is_empty(uncounted) {
        let why = check.since(TERSE_MESSAGES, "must", "uncountedTerminatedPods needs to");
        check.invalid(
            STATUS.child("uncountedTerminatedPods"),
            quoted(uncounted),
            format!("{why} be empty for finished job"),
        );
    }
}

fn counts(job: Job, check: &mut FieldCheck) {
    let spec = job.spec();
    let status = job.status();
    let is_indexed = spec.completion_mode() == Some("Indexed");
    let limits_each_index = spec.backoff_limit_per_index().is_some();
    index_list(status.completed_indexes(), "completedIndexes", spec.completions(), check);
    if limits_each_index {
        index_list(status.failed_indexes().unwrap_or_default(), "failedIndexes", spec.completions(), check);
    }
    if !is_indexed && !status.completed_indexes().is_empty() {
        let why = "cannot set non-empty completedIndexes when non-indexed completion mode";
        check.invalid(STATUS.child("completedIndexes"), status.completed_indexes(), why);
    }

    if !limits_each_index && status.failed_indexes().is_some() {
        let why = "cannot set non-null failedIndexes when backoffLimitPerIndex is null";
        check.invalid(STATUS.child("failedIndexes"), status.failed_indexes(), why);
    }
    let failed = status.failed_indexes().unwrap_or_default();
    if let Some(index) = first_common_index(status.completed_indexes(), failed) {
        let why = format!("failedIndexes and completedIndexes overlap at index: {index}");
        check.invalid(STATUS.child("failedIndexes"), failed, why);
    }
    if status.terminating() > Some(0) && (holds(job, "Complete") || holds(job, "Failed")) {
        check.invalid(STATUS.child("terminating"), status.terminating(), "terminating>0 is invalid for finished job");
    }

    if status.ready() > Some(status.active()) {
        check.invalid(STATUS.child("ready"), status.ready(), "cannot set more ready pods than active");
    }
}

fn index_list(text: &str, field: &str, completions: Option<i64>, check: &mut FieldCheck) {
    if let Some(completions) = completions
        && let Err(why) = indexes(text, completions)
    {
        check.invalid(STATUS.child(field), text, format!("error parsing {field}: {why}"));
    }
}

/// Of two rising lists such as `1,3-5`.
fn first_common_index(one: &str, other: &str) -> Option<i64> {
    let mut ones = intervals(one).peekable();
    let mut others = intervals(other).peekable();
    loop {
        let (first, last) = *ones.peek()?;
        let (other_first, other_last) = *others.peek()?;
        if last < other_first {
            ones.next();
        } else if other_last < first {
            others.next();
        } else {
            return Some(first.max(other_first));
        }
    }
}

fn intervals(list: &str) -> impl Iterator<Item = (i64, i64)> {
    list.split(',').map_while(|interval| {
        let (first, last) = interval.split_once('-').unwrap_or((interval, interval));
        Some((first.parse().ok()?, last.parse().ok()?))
    })
}

//! A Job's status, which any controller may write since a Job can name its own.

use super::policies::indexes;
use crate::{
    check::{Check, IMMUTABLE, STATUS, Seen, TERSE_MESSAGES, quoted, same},
    workload,
};
use kadmit_api::{Gate, View, field::BadValue, go, views::batch_v1::Job};
use serde_json::Value;

pub(super) fn validate(object: &Value, old: &Value, check: &mut Check) {
    workload::counts(object, &["active", "succeeded", "failed", "ready", "terminating"], &[], check);
    let (job, old) = (Job::of(object), Job::of(old));
    uncounted(job, check);
    if check.on(Gate::JobManagedBy) && !same(job.status().json(), old.status().json()) {
        conditions(job, check);
        counts(job, check);
        change(job, old, check);
    }
}

fn uncounted(job: Job, check: &mut Check) {
    let (pods, at, mut seen) =
        (job.status().uncounted_terminated_pods(), STATUS.child("uncountedTerminatedPods"), Seen::new());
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
fn change(job: Job, old: Job, check: &mut Check) {
    let (status, before) = (job.status(), old.status());
    for sort in ["Failed", "Complete", "FailureTarget"].into_iter().filter(|it| holds(old, it) && !holds(job, it)) {
        let why = format!("cannot disable the terminal {sort}=True condition");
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
    if let Some(end) = status.completion_time().filter(|end| before.completion_time().is_some_and(|it| it != *end)) {
        let (shown, why) =
            (time(end, check), check.since(TERSE_MESSAGES, IMMUTABLE, "completionTime cannot be mutated"));
        check.invalid(STATUS.child("completionTime"), shown, why);
    }
    if before.start_time().is_some_and(|it| Some(it) != status.start_time()) && job.spec().suspend() != Some(true) {
        check.required(STATUS.child("startTime"), "startTime cannot be removed for unsuspended job");
    }
}

fn time(time: &str, check: &Check) -> BadValue {
    let dump = time.replace('T', " ").replace('Z', " +0000 UTC");
    check.since(TERSE_MESSAGES, time.into(), BadValue::Raw(dump))
}

fn holds(job: Job, condition: &str) -> bool {
    job.status().conditions().iter().any(|it| it.type_() == condition && it.status() == "True")
}

fn conditions(job: Job, check: &mut Check) {
    let (status, at, end_at) = (job.status(), STATUS.child("conditions"), STATUS.child("completionTime"));
    let (complete, failed) = (holds(job, "Complete"), holds(job, "Failed"));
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
    if let Some(end) = status.completion_time().filter(|end| Some(*end) < status.start_time()) {
        let why = "completionTime cannot be set before startTime";
        let (shown, why) =
            (time(end, check), check.since(TERSE_MESSAGES, "must be equal to or after `startTime`", why));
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
    if (complete || failed) && status.start_time().is_none() {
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

fn counts(job: Job, check: &mut Check) {
    let (spec, status) = (job.spec(), job.status());
    let lists = [
        (
            "completedIndexes",
            spec.completion_mode() == Some("Indexed"),
            "non-empty completedIndexes when non-indexed completion mode",
        ),
        (
            "failedIndexes",
            spec.backoff_limit_per_index().is_some(),
            "non-null failedIndexes when backoffLimitPerIndex is null",
        ),
    ];
    for (field, ..) in lists.into_iter().filter(|(field, allowed, _)| *allowed || *field == "completedIndexes") {
        let parsed = status.json()[field].as_str().zip(spec.completions()).map(|(text, count)| indexes(text, count));
        if let Some(Err(why)) = parsed {
            check.invalid(STATUS.child(field), quoted(&status.json()[field]), format!("error parsing {field}: {why}"));
        }
    }
    for (field, _, what) in lists.into_iter().filter(|(field, allowed, _)| !allowed && !status.json()[field].is_null())
    {
        check.invalid(STATUS.child(field), quoted(&status.json()[field]), format!("cannot set {what}"));
    }
    if status.terminating() > Some(0) && (holds(job, "Complete") || holds(job, "Failed")) {
        check.invalid(STATUS.child("terminating"), status.terminating(), "terminating>0 is invalid for finished job");
    }
    if status.ready() > Some(status.active()) {
        check.invalid(STATUS.child("ready"), status.ready(), "cannot set more ready pods than active");
    }
}

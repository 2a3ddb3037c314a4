//! A Job's status, which any controller may write since a Job can name its own.

use super::policies::indexes;
use crate::{
    check::{Check, STATUS, quoted, same},
    workload,
};
use kadmit_api::{Gate, View, field::BadValue, views::batch_v1::Job};
use serde_json::Value;

pub(super) fn validate(object: &Value, old: &Value, check: &mut Check) {
    workload::counts(object, &["active", "succeeded", "failed", "ready", "terminating"], &[], check);
    if check.on(Gate::JobManagedBy) && !same(&object["status"], &old["status"]) {
        conditions(Job::of(object), check);
        counts(Job::of(object), check);
    }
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
            check.invalid(end_at, end, "cannot set completionTime when there is no Complete=True condition")
        }
        None if complete => check.required(end_at, "completionTime is required for Complete jobs"),
        _ => {}
    }
    if let Some(end) = status.completion_time().filter(|end| Some(*end) < status.start_time()) {
        check.invalid(end_at, end, "must be equal to or after `startTime`");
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
    if status.ready() > Some(status.active()) {
        check.invalid(STATUS.child("ready"), status.ready(), "cannot set more ready pods than active");
    }
}

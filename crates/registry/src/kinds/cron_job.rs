//! CronJobs.
//!
//! Upstream: `pkg/apis/batch/validation`, `pkg/registry/batch/cronjob`.

use super::{job, pod::name_warning};
use crate::{
    Context,
    check::{FieldCheck, METADATA, SPEC, quoted, same_spec},
    cron, pod,
    rules::{GenerationRule, Rules, drop_gated},
};
use kadmit_api::{Change, Editor, Features, Gate, Release, Status, View, field::Path, names, views::batch_v1::*};
use serde_json::Value;

/// A time zone inside a new schedule is refused, where it used to get a warning. Case: `versions/v1-24-older-words`.
const ZONE_IN_SCHEDULE_REFUSED: Change = Change::since(Release::V1_29);

const JOB: Path = Path::new("spec.jobTemplate.spec");

pub(super) static RULES: Rules =
    Rules { generation: GenerationRule::Spec, default, prepare, validate, warnings, ..Rules::NONE };

fn default(object: &mut Value, features: &Features) {
    let mut cron_job = CronJobMut::of(object);
    let mut spec = cron_job.spec();
    spec.concurrency_policy().or("Allow");
    spec.suspend().or(false);
    spec.successful_jobs_history_limit().or(3);
    spec.failed_jobs_history_limit().or(1);
    job::default_parts(spec.job_template().spec(), false, features);
}

fn prepare(object: &mut Value, old: Option<&Value>, context: &Context) -> Result<(), Status> {
    if !context.features.on(Gate::CronJobTimeZone) {
        drop_gated(object, old, &["spec.timeZone"]);
    }
    let old_template = old.map(|old| CronJob::of(old).spec().job_template().json());
    crate::workload::drop_disabled(CronJobMut::of(object).spec().job_template().json(), old_template, context)
}

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let cron_job = CronJob::of(object);
    let old_spec = old.map(|old| CronJob::of(old).spec());
    let spec = cron_job.spec();
    check.metadata_or_update(object, old, names::dns_subdomain);
    validate_schedule(spec, old_spec, check);
    check.non_negative(SPEC.child("startingDeadlineSeconds"), spec.starting_deadline_seconds());
    if let Some(zone) = spec.time_zone()
        && old_spec.is_none_or(|old| old.time_zone() != Some(zone))
    {
        check.format(SPEC.child("timeZone"), zone, time_zone_errors);
    }

    check.one_of(SPEC.child("concurrencyPolicy"), spec.concurrency_policy(), &["Allow", "Forbid", "Replace"]);
    let job = spec.job_template().spec();
    job::validate_spec(job, JOB, check);
    if let Some(selector) = job.selector().present() {
        check.invalid(JOB.child("selector"), quoted(selector.json()), "`selector` will be auto-generated");
    }
    if job.manual_selector() == Some(true) {
        check.not_supported(JOB.child("manualSelector"), true, &["nil", "false"]);
    }

    check.all_non_negative(SPEC, spec.json(), &["successfulJobsHistoryLimit", "failedJobsHistoryLimit"]);
    // The controller adds eleven characters to name a Job.
    if old.is_none() {
        check.format(METADATA.child("name"), cron_job.metadata().name(), |name| names::length(name, 52));
    }
}

fn validate_schedule(spec: CronJobSpec, old: Option<CronJobSpec>, check: &mut FieldCheck) {
    let at = SPEC.child("schedule");
    let schedule = spec.schedule();
    if !check.given(at, schedule) {
        return;
    }
    if let Err(why) = cron::check(schedule) {
        check.invalid(at, schedule, why);
    }
    if !schedule.contains("TZ") {
        return;
    }

    let had_zone = old.is_some_and(|old| old.schedule().contains("TZ"));
    if check.has(ZONE_IN_SCHEDULE_REFUSED) && !had_zone {
        check.invalid(at, schedule, "cannot use TZ or CRON_TZ in schedule, use timeZone field instead");
    } else if spec.time_zone().is_some() {
        check.invalid(at, schedule, "cannot use both timeZone field and TZ or CRON_TZ in schedule");
    }
}

fn time_zone_errors(name: &str) -> Vec<String> {
    if name.is_empty() {
        return vec!["timeZone must be nil or non-empty string".to_owned()];
    }
    if name.eq_ignore_ascii_case("local") {
        return vec!["timeZone must be an explicit time zone as defined in https://www.iana.org/time-zones".to_owned()];
    }
    if !cron::is_time_zone(name) {
        return vec![format!("unknown time zone {name}")];
    }
    Vec::new()
}

fn warnings(object: &Value, old: Option<&Value>, context: &Context) -> Vec<String> {
    let spec = CronJob::of(object).spec();
    let mut warnings = Vec::new();
    if old.is_none() {
        warnings.extend(name_warning(object, "Pod names and hostnames", context));
    }
    if old.is_none_or(|old| !same_spec(old, object)) {
        warnings.extend(pod::warnings::of(
            spec.job_template().spec().template(),
            JOB.child("template"),
            context.features,
        ));
    }

    if spec.schedule().contains("TZ") {
        let why = if context.features.has(ZONE_IN_SCHEDULE_REFUSED) {
            "cannot use TZ or CRON_TZ in spec.schedule, use timeZone instead"
        } else {
            "CRON_TZ or TZ used in spec.spec.schedule is not officially supported"
        };
        let page = "https://kubernetes.io/docs/concepts/workloads/controllers/cron-jobs/";
        warnings.push(format!("{why}, see {page} for more details"));
    }
    warnings
}

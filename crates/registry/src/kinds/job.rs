//! Jobs, which get a selector of their own, and the job spec that CronJobs share.
//!
//! Upstream: `pkg/apis/batch/validation`, `pkg/registry/batch/job`.

mod policies;
mod status;

use crate::{
    Context,
    check::{FieldCheck, METADATA, SPEC, quoted, same_except},
    pod::{self, defaults},
    rules::{GenerationRule, Rules, copy_field, copy_metadata, drop_each_gated},
    workload::{self, TEMPLATE},
};
use kadmit_api::{
    Change, Editor, Features, Gate, Release, Status, View,
    decode::Empties,
    field::{Path, Problem},
    names,
    selector::Selector,
    views::{
        batch_v1::*,
        core_v1::{PodTemplateSpec, PodTemplateSpecMut},
    },
};
use serde_json::Value;

/// The generated labels come with a prefix too, the selector uses that, and `manualSelector` has a default.
/// Case: `versions/v1-24-default-plugins-details`.
const PREFIXED_LABELS: Change = Change::since(Release::V1_29);
/// An update is not asked for the generated labels. Case: `versions/v1-37-job-and-ingress-updates`.
const LABELS_CHECKED_ONCE: Change = Change::since(Release::V1_37);
/// A CronJob's patterns of pod conditions get the default that a Job's have. Case: `versions/v1-33-rare-rules`.
const PATTERNS_DEFAULTED: Change = Change::since(Release::V1_34);
/// An update no longer keeps a `managedBy` while its gate is off, only to refuse it. Case: `versions/v1-31-rare-rules`.
const MANAGER_DROPPED: Change = Change::since(Release::V1_32);
const UID_LABEL: &str = "batch.kubernetes.io/controller-uid";
const LEGACY_UID_LABEL: &str = "controller-uid";
const MOST_PARALLELISM: i64 = 100_000;

pub(super) static RULES: Rules = Rules {
    generation: GenerationRule::Spec,
    default_nil: remember_missing_labels,
    default,
    prepare,
    validate,
    validate_status: status::validate,
    warnings: workload::warnings,
    read_back: |object, _| default_labels(&mut JobMut::of(object)),
    ..Rules::NONE
};

fn default(object: &mut Value, features: &Features) {
    let mut job = JobMut::of(object);
    default_labels(&mut job);
    let mut spec = job.spec();
    if spec.view().parallelism().is_none() {
        spec.completions().or(1);
        spec.parallelism().set(1);
    }

    let retries = if spec.view().backoff_limit_per_index().is_some() { i32::MAX } else { 6 };
    spec.backoff_limit().or(retries);
    spec.completion_mode().or("NonIndexed");
    spec.suspend().or(false);
    if features.on(Gate::JobPodReplacementPolicy) {
        let policy =
            if spec.view().pod_failure_policy().present().is_some() { "Failed" } else { "TerminatingOrFailed" };
        spec.pod_replacement_policy().or(policy);
    }
    if features.has(PREFIXED_LABELS) {
        spec.manual_selector().or(false);
    }
    default_parts(spec, true, features);
}

/// The default is about to fill in the labels, and `generate_selector` must still know that there were none.
fn remember_missing_labels(object: &mut Value, empties: &mut Empties) {
    if Job::of(object).metadata().labels().is_empty() {
        empties.add_map("metadata.labels");
    }
}

fn default_labels(job: &mut JobMut) {
    let labels = job.view().spec().template().metadata().labels().json().clone();
    job.metadata().labels().or(labels);
}

/// The defaults that the spec has in a CronJob too.
pub(super) fn default_parts(mut spec: JobSpecMut, is_job: bool, features: &Features) {
    defaults::template(spec.template(), features);
    if (is_job || features.has(PATTERNS_DEFAULTED))
        && let Some(mut policy) = spec.pod_failure_policy().present()
    {
        for mut rule in policy.rules().each() {
            for mut pattern in rule.on_pod_conditions().each() {
                pattern.status().or("True");
            }
        }
    }
}

fn prepare(object: &mut Value, old: Option<&Value>, context: &Context) -> Result<(), Status> {
    let gated = [
        (Gate::JobSuccessPolicy, "spec.successPolicy"),
        (Gate::WorkloadWithJob, "spec.scheduling"),
        (Gate::JobPodFailurePolicy, "spec.podFailurePolicy"),
        (Gate::JobPodReplacementPolicy, "spec.podReplacementPolicy"),
        (Gate::JobBackoffLimitPerIndex, "spec.backoffLimitPerIndex"),
        (Gate::JobBackoffLimitPerIndex, "spec.maxFailedIndexes"),
    ];
    drop_each_gated(object, old, &gated, context.features);
    if old.is_none() || context.features.has(MANAGER_DROPPED) {
        drop_each_gated(object, old, &[(Gate::JobManagedBy, "spec.managedBy")], context.features);
    }
    if old.is_none() && Job::of(object).spec().manual_selector() != Some(true) {
        generate_selector(JobMut::of(object), context);
    }
    workload::drop_disabled(object, old, context)
}

/// The labels that tie pods to their Job, in the order in which the server checks them.
fn generated_labels(job: Job, features: &Features) -> Vec<(&'static str, String)> {
    let name = job.metadata().name();
    let uid = job.metadata().uid();
    let mut labels = vec![(LEGACY_UID_LABEL, uid.to_owned()), ("job-name", name.to_owned())];
    if features.has(PREFIXED_LABELS) {
        labels.push((UID_LABEL, uid.to_owned()));
        labels.push(("batch.kubernetes.io/job-name", name.to_owned()));
    }
    labels
}

fn generate_selector(mut job: JobMut, context: &Context) {
    let generated = generated_labels(job.view(), context.features);
    let uid = job.view().metadata().uid().to_owned();
    // Upstream's default shares one map between the Job and its template, so a Job without labels gets these too.
    let own = job.view().metadata().labels();
    let is_shared = context.empties.has("metadata.labels")
        && own.json() == job.view().spec().template().metadata().labels().json()
        && (!own.is_empty() || context.empties.has("spec.template.metadata.labels"));
    let mut spec = job.spec();
    for (key, value) in &generated {
        if !spec.view().template().metadata().labels().contains_key(key) {
            spec.template().metadata().labels().insert(*key, value.as_str());
        }
    }

    let selected = if context.features.has(PREFIXED_LABELS) { UID_LABEL } else { LEGACY_UID_LABEL };
    if !spec.view().selector().match_labels().contains_key(selected) {
        spec.selector().edit().match_labels().insert(selected, uid);
    }
    if is_shared {
        let labels = spec.view().template().metadata().labels().json().clone();
        job.metadata().labels().set(labels);
    }
}

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let job = Job::of(object);
    let spec = Job::of(object).spec();
    check.metadata(object, names::dns_subdomain);
    if spec.manual_selector() != Some(true) && spec.selector().present().is_some() {
        generated_selector(job, old.map(Job::of), check);
    }
    with_selector(spec, check);
    if let Some(last) = spec.completions()
        && last > 0
        && spec.completion_mode() == Some("Indexed")
    {
        let name = job.metadata().name();
        let hostname = format!("{}-{}", job.metadata().name(), last - 1);
        if !names::dns_label(&hostname).is_empty() {
            check.invalid(
                METADATA.child("name"),
                name,
                format!("will not able to create pod with invalid DNS label: {hostname}"),
            );
        }
    }

    if let Some(old) = old {
        check.metadata_update(object, old);
        with_selector(spec, check);
        validate_update(spec, Job::of(old), check);
    }
}

fn generated_selector(job: Job, old: Option<Job>, check: &mut FieldCheck) {
    if old.is_some() && check.has(LABELS_CHECKED_ONCE) {
        return;
    }
    let labels = job.spec().template().metadata().labels();
    let at = TEMPLATE.child("metadata.labels");
    let generated = generated_labels(job, check.context.features);
    for (key, wanted) in &generated {
        match labels.get(key) {
            Some(value) if value == wanted => {}
            Some(_) => check.invalid(at.key(key), labels.json().clone(), format!("must be '{wanted}'")),
            // A Job from before the prefixed labels goes without them.
            None if key.contains('/')
                && old.is_some_and(|old| !old.spec().template().metadata().labels().contains_key(key)) => {}
            None => check.required(at.key(key), format!("must be '{wanted}'")),
        }
    }
    let generated: Value = generated.into_iter().collect();
    if Selector::compile(job.spec().selector()).is_ok_and(|selector| !selector.matches(View::of(&generated))) {
        check.invalid(SPEC.child("selector"), quoted(job.spec().selector().json()), "`selector` not auto-generated");
    }
}

fn with_selector(spec: JobSpec, check: &mut FieldCheck) {
    validate_spec(spec, SPEC, check);
    match spec.selector().present() {
        Some(selector) => check.selector(SPEC.child("selector"), selector),
        None => check.required(SPEC.child("selector"), ""),
    }
    if let Ok(selector) = Selector::compile(spec.selector()) {
        workload::selects(&selector, spec.template(), TEMPLATE, check);
    }
}

pub(super) fn validate_spec(spec: JobSpec, at: Path, check: &mut FieldCheck) {
    let counts = [
        "parallelism",
        "completions",
        "activeDeadlineSeconds",
        "backoffLimit",
        "ttlSecondsAfterFinished",
        "backoffLimitPerIndex",
        "maxFailedIndexes",
    ];
    check.all_non_negative(at, spec.json(), &counts);
    if spec.max_failed_indexes().is_some() && spec.backoff_limit_per_index().is_none() {
        check.required(at.child("backoffLimitPerIndex"), "when maxFailedIndexes is specified");
    }

    if let Some(manager) = spec.managed_by() {
        check.domain_prefixed_path(at.child("managedBy"), manager);
        if manager.len() > 63 {
            let why = check.since(MANAGER_DROPPED, "", "may not be longer than 63");
            check.add(at.child("managedBy"), Problem::TooLong(63), why);
        }
    }

    completion(spec, at, check);
    policies::validate(spec, at, check);
    pod::spec::template(spec.template(), &[], at.child("template"), check);
    let at = at.child("template.spec.restartPolicy");
    match spec.template().spec().restart_policy() {
        "Always" => check.required(at, r#"valid values: "OnFailure", "Never""#),
        "OnFailure" if spec.pod_failure_policy().present().is_some() => {
            check.invalid(at, "OnFailure", r#"only "Never" is supported when podFailurePolicy is specified"#);
        }
        policy => check.one_of(at, policy, &["OnFailure", "Never"]),
    }
}

fn completion(spec: JobSpec, at: Path, check: &mut FieldCheck) {
    check.one_of(at.child("completionMode"), spec.completion_mode(), &["NonIndexed", "Indexed"]);
    if spec.completion_mode() != Some("Indexed") {
        let is_plain = matches!(spec.completion_mode(), None | Some("NonIndexed"));
        for (field, count) in
            [("backoffLimitPerIndex", spec.backoff_limit_per_index()), ("maxFailedIndexes", spec.max_failed_indexes())]
        {
            if is_plain && count.is_some() {
                check.invalid(at.child(field), count, "requires indexed completion mode");
            }
        }
        return;
    }

    if spec.completions().is_none() {
        check.required(at.child("completions"), "when completion mode is Indexed");
    }
    let at_most = |field: &str, most: i64, when: &str, check: &mut FieldCheck| {
        if let Some(count) = spec.json()[field].as_i64()
            && count > most
        {
            check.invalid(at.child(field), count, format!("must be less than or equal to {most}{when}"));
        }
    };

    at_most("parallelism", MOST_PARALLELISM, " when completion mode is Indexed", check);
    if spec.max_failed_indexes().zip(spec.completions()).is_some_and(|(failed, all)| failed > all) {
        check.invalid(
            at.child("maxFailedIndexes"),
            spec.max_failed_indexes(),
            "must be less than or equal to completions",
        );
    }

    at_most("maxFailedIndexes", MOST_PARALLELISM, "", check);
    if spec.completions() > Some(MOST_PARALLELISM) && spec.backoff_limit_per_index().is_some() {
        let when = format!(" when completions are above {MOST_PARALLELISM} and used with backoff limit per index");
        if spec.max_failed_indexes().is_none() {
            check.required(
                at.child("maxFailedIndexes"),
                format!("must be specified when completions is above {MOST_PARALLELISM}"),
            );
        }
        for field in ["parallelism", "maxFailedIndexes"] {
            at_most(field, 10_000, &when, check);
        }
    }
}

fn validate_update(spec: JobSpec, old_job: Job, check: &mut FieldCheck) {
    let old = old_job.spec();
    if spec.completion_mode() != Some("Indexed") || !check.on(Gate::ElasticIndexedJob) {
        check.all_immutable(SPEC, spec.json(), old.json(), &["completions"]);
    } else if spec
        .completions()
        .is_some_and(|count| Some(count) != old.completions() && Some(count) != spec.parallelism())
    {
        check.invalid(
            SPEC.child("completions"),
            spec.completions(),
            "can only be modified in tandem with spec.parallelism",
        );
    }

    check.all_immutable(SPEC, spec.json(), old.json(), &["selector"]);
    validate_template_update(spec.template(), old_job, check);
    let fixed = ["completionMode", "podFailurePolicy", "backoffLimitPerIndex", "managedBy", "successPolicy"];
    check.all_immutable(SPEC, spec.json(), old.json(), &fixed);
}

/// The template of a Job that waits may still be told where to run, and with what.
fn validate_template_update(template: PodTemplateSpec, old: Job, check: &mut FieldCheck) {
    let status = old.status();
    let is_suspended = old.spec().suspend() == Some(true);
    let has_stopped = status.conditions().iter().any(|it| it.type_() == "Suspended" && it.status() == "True");
    let is_idle = is_suspended && status.active() == 0 && (status.start_time().is_none() || has_stopped);
    let may_move = if check.on(Gate::MutableSchedulingDirectivesForSuspendedJobs) {
        is_idle
    } else {
        is_suspended && status.start_time().is_none()
    };

    let mut allowed = old.spec().template().json().clone();
    if may_move {
        allow_placement(PodTemplateSpecMut::of(&mut allowed), template);
    }
    if !is_idle || !check.on(Gate::MutablePodResourcesForSuspendedJobs) {
        return check.immutable(TEMPLATE, template.json(), &allowed);
    }
    let mut allowed = PodTemplateSpecMut::of(&mut allowed);
    let mut spec = allowed.spec();
    for (mut container, sent) in spec.containers().each().zip(template.spec().containers()) {
        copy_field(container.json(), sent.json(), "resources");
    }
    for (mut container, sent) in spec.init_containers().each().zip(template.spec().init_containers()) {
        copy_field(container.json(), sent.json(), "resources");
    }
    check.immutable(TEMPLATE.child("spec"), template.spec().json(), spec.json());
}

fn allow_placement(mut allowed: PodTemplateSpecMut, new: PodTemplateSpec) {
    copy_metadata(allowed.json(), new.json(), &["labels", "annotations"]);
    let mut spec = allowed.spec();
    for field in ["nodeSelector", "tolerations", "schedulingGates"] {
        copy_field(spec.json(), new.spec().json(), field);
    }
    if same_except(spec.view().affinity().json(), new.spec().affinity().json(), &["nodeAffinity"]) {
        copy_field(spec.json(), new.spec().json(), "affinity");
    }
}

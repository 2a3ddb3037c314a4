//! Runs a Job's pods, as many at once as its `parallelism` allows, and counts those that succeed. No pod fails here.
//!
//! Upstream: `pkg/controller/job`.

use crate::{
    client::{Client, Sender},
    conditions::{self, Condition},
    informer::{COMPLETION_INDEX, JOB_TRACKING, PodSummary},
    journal::{Progress, Synced},
    key::{JOBS, Key, controller_of},
    template,
};
use kadmit_admission::Cluster;
use kadmit_api::{
    Editor, Features, Gate, Time, View,
    view::metadata,
    views::{
        batch_v1::{Job, JobMut},
        core_v1::{ContainerMut, PodMut},
    },
};
use kadmit_server::PatchType;
use serde_json::{Value, json};
use std::{collections::BTreeSet, sync::Arc};

/// Once so many of its pods have succeeded, a Job's other completions are taken to go the same way.
const MOST_COMPLETIONS: usize = 1_000;

pub(crate) fn sender() -> Sender {
    Sender::controller("job-controller")
}

pub(super) fn sync(client: &mut Client, object: &Value) -> Synced {
    let job = Job::of(object);
    if job.spec().managed_by().is_some_and(|manager| manager != "kubernetes.io/job-controller") {
        client.note_idle(object, "is managed by another controller");
        return Ok(());
    }
    let pods = client.pods_of(object);
    let succeeded = count_succeeded(client, job, &pods)?;
    if conditions::is_true(object, "Complete") || conditions::is_true(object, "Failed") {
        return Ok(());
    }
    let scaled = scale(client, job, &pods, succeeded);
    let reported = report(client, job, succeeded, scaled.is_err());
    scaled.and(reported)
}

/// Takes the finalizer off a pod that has ended or is deleted, and whose Job is gone.
pub(crate) fn release_if_orphaned(client: &mut Client, key: &Key, pod: &Value) -> Synced {
    let job = controller_of(pod).and_then(|owner| key.sibling(JOBS, owner.name()).get(client.server));
    let is_counted_by = |job: &Value| {
        metadata(job).deletion_timestamp().is_none()
            && controller_of(pod).is_some_and(|it| it.uid() == metadata(job).uid())
    };
    if metadata(pod).finalizers().contains(JOB_TRACKING) && !job.is_some_and(|job| is_counted_by(&job)) {
        release(client, pod)?;
    }
    Ok(())
}

/// How many pods a Job runs at once.
pub(super) fn pods_at_once(job: Job) -> usize {
    let parallelism = template::count(job.spec().parallelism().unwrap_or(1));
    job.spec().completions().map_or(parallelism, |completions| parallelism.min(template::count(completions)))
}

/// A pod counts once its finalizer is off, so a policy that refuses that patch keeps the Job from completing.
fn count_succeeded(client: &mut Client, job: Job, pods: &[Arc<PodSummary>]) -> Synced<usize> {
    let mut counted = template::count(job.status().succeeded());
    for pod in pods.iter().filter(|pod| pod.is_tracked_by_job && !pod.is_active()) {
        if let Some(object) = pod.key.get(client.server) {
            release(client, &object)?;
            counted += usize::from(pod.has_succeeded);
        }
    }
    let succeeded = counted.max(pods.iter().filter(|pod| pod.has_succeeded).count());
    let completions = template::count(job.spec().completions());
    if (MOST_COMPLETIONS..completions).contains(&succeeded) {
        let name = job.metadata().name();
        client.activity().note(&format!("Job `{name}` is taken to complete as its first {MOST_COMPLETIONS} pods did"));
        return Ok(completions);
    }
    Ok(succeeded)
}

fn release(client: &mut Client, pod: &Value) -> Synced {
    let patch = json!({"metadata": {"$deleteFromPrimitiveList/finalizers": [JOB_TRACKING]}});
    client.patch(&sender(), pod, "", PatchType::Strategic, patch)
}

fn scale(client: &mut Client, job: Job, pods: &[Arc<PodSummary>], succeeded: usize) -> Synced {
    let active: Vec<&Arc<PodSummary>> = pods.iter().filter(|pod| pod.is_active()).collect();
    let wanted = match job.spec().completions() {
        _ if job.spec().suspend() == Some(true) => 0,
        Some(completions) => pods_at_once(job).min(template::count(completions).saturating_sub(succeeded)),
        // In a work queue, the first success means that nothing is left to start.
        None if succeeded > 0 => active.len(),
        None => pods_at_once(job),
    };
    for surplus in active.iter().skip(wanted) {
        client.delete_pod(&sender(), &surplus.key)?;
    }
    let running_or_done = pods.iter().filter(|pod| pod.is_active() || pod.has_succeeded);
    let taken: BTreeSet<usize> = running_or_done.filter_map(|pod| pod.completion_index).collect();
    // The pods of the first indexes may be gone.
    let first = succeeded.saturating_sub(pods.iter().filter(|pod| pod.has_succeeded).count());
    let free_indexes = (first..).filter(|index| !taken.contains(index));
    for (existing, index) in (active.len()..wanted).zip(free_indexes) {
        let pod = new_pod(job, index, client.server.features());
        client.create_pod(&sender(), pod, existing, "Error creating")?;
    }
    Ok(())
}

pub(crate) fn new_pod(job: Job, index: usize, features: &Features) -> Value {
    let mut object = template::pod(job.json(), job.spec().template().json());
    let mut pod = PodMut::of(&mut object);
    if features.on(Gate::JobTrackingWithFinalizers) {
        pod.metadata().finalizers().push(JOB_TRACKING);
    }
    if job.spec().completion_mode() != Some("Indexed") {
        return object;
    }
    let host = format!("{}-{index}", job.metadata().name());
    pod.metadata().generate_name().set(format!("{host}-"));
    pod.metadata().annotations().insert(COMPLETION_INDEX, index.to_string());
    if job.spec().backoff_limit_per_index().is_some() {
        pod.metadata().annotations().insert("batch.kubernetes.io/job-index-failure-count", "0");
    }
    let mut source = "annotations";
    if features.on(Gate::PodIndexLabel) {
        pod.metadata().labels().insert(COMPLETION_INDEX, index.to_string());
        source = "labels";
    }
    let mut spec = pod.spec();
    spec.hostname().set(host);
    for container in spec.init_containers().each() {
        add_index_variable(container, source);
    }
    for container in spec.containers().each() {
        add_index_variable(container, source);
    }
    object
}

fn add_index_variable(mut container: ContainerMut, source: &str) {
    const NAME: &str = "JOB_COMPLETION_INDEX";
    if container.view().env().iter().all(|variable| variable.name() != NAME) {
        let path = format!("metadata.{source}['{COMPLETION_INDEX}']");
        container.env().push(json!({"name": NAME, "valueFrom": {"fieldRef": {"fieldPath": path}}}));
    }
}

fn report(client: &mut Client, job: Job, succeeded: usize, is_refused: bool) -> Synced {
    let active = client.active_pods_of(job.json());
    let is_suspended = job.spec().suspend() == Some(true);
    let completions = job.spec().completions().map(template::count);
    if is_suspended {
        client.note_idle(job.json(), "is suspended");
        client.report_progress(Progress::default());
    } else {
        let is_stuck_later = is_refused && succeeded > 0;
        let wanted = if is_stuck_later { completions.unwrap_or_default() } else { pods_at_once(job) };
        client.report_progress(Progress {
            wanted,
            created: wanted.min(active.len() + succeeded),
            ..Progress::default()
        });
    }

    let is_complete = active.is_empty() && succeeded >= completions.unwrap_or(1);
    let ready = client.count_ready(&active);
    let now = client.now();
    let has_success_condition = client.is_on(Gate::JobSuccessPolicy) || client.is_on(Gate::JobManagedBy);
    let counts_terminating = client.is_on(Gate::JobPodReplacementPolicy);
    client.update(&sender(), job.json(), "status", |edited| {
        let mut editor = JobMut::of(edited);
        let mut status = editor.status();
        status.active().set(active.len());
        status.ready().set(ready);
        status.succeeded().set(succeeded);
        status.uncounted_terminated_pods().set(json!({}));
        if counts_terminating {
            status.terminating().set(0);
        }
        if job.spec().completion_mode() == Some("Indexed") {
            status.completed_indexes().set(first_indexes(succeeded));
        }
        if job.spec().backoff_limit_per_index().is_some() {
            status.failed_indexes().or("");
        }
        if !is_suspended || is_complete {
            status.start_time().or(now);
        }
        if is_complete {
            status.completion_time().set(now);
        }
        set_suspended(edited, is_suspended, now);
        if is_complete {
            set_complete(edited, has_success_condition, now);
        }
    })
}

/// The indexes below `count`, as `completedIndexes` writes them.
fn first_indexes(count: usize) -> String {
    match count {
        0 => String::new(),
        1 => "0".to_owned(),
        2 => "0,1".to_owned(),
        _ => format!("0-{}", count - 1),
    }
}

fn set_suspended(job: &mut Value, is_suspended: bool, now: Time) {
    let name = "Suspended";
    if is_suspended {
        conditions::set(
            job,
            &Condition { name, status: "True", reason: "JobSuspended", message: "Job suspended" },
            now,
        );
    } else if conditions::is_true(job, name) {
        conditions::set(job, &Condition { name, status: "False", reason: "JobResumed", message: "Job resumed" }, now);
    }
}

fn set_complete(job: &mut Value, has_success_condition: bool, now: Time) {
    let message = "Reached expected number of succeeded pods";
    let complete = Condition { name: "Complete", status: "True", reason: "CompletionsReached", message };
    if has_success_condition {
        conditions::set(job, &Condition { name: "SuccessCriteriaMet", ..complete }, now);
    }
    conditions::set(job, &complete, now);
}

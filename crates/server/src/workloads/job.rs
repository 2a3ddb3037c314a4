//! Jobs, and one run of a CronJob.

use super::{
    run::{self, Leeway, Run},
    template,
};
use kadmit_admission::{Cluster, Internals};
use kadmit_api::{
    Editor, View,
    view::{Stored, metadata, metadata_mut},
    views::{
        batch_v1::{CronJob, Job},
        core_v1::{ContainerMut, Pod},
    },
};
use serde_json::{Value, json};

const INDEX: &str = "batch.kubernetes.io/job-completion-index";

pub(super) fn control(run: &mut Run, job: &Value) {
    work(run, job, run.expansion.finishes);
}

/// The run ends at once, since a CronJob holds quota only now and then.
pub(super) fn schedule(run: &mut Run, cron_job: &Value) {
    let (spec, now) = (CronJob::of(cron_job).spec(), run.server.now());
    if spec.suspend() == Some(true) {
        return run.rollout.notes.push(idle("CronJob", cron_job, "is suspended"));
    }
    let mut job = template::owned(cron_job, spec.job_template().json(), "batch/v1", "Job");
    metadata_mut(&mut job).name().set(format!("{}-{}", metadata(cron_job).name(), now.unix() / 60));
    metadata_mut(&mut job).annotations().insert("batch.kubernetes.io/cronjob-scheduled-timestamp", now.to_string());
    run.remove(&job);
    run.rollout.wanted = wanted(Job::of(&job));
    match run.send(&run::request("cronjob", job)) {
        Ok(job) => work(run, &job, true),
        Err(refused) => run.refuse(Some(refused), "Error creating job"),
    }
}

fn work(run: &mut Run, object: &Value, finishes: bool) {
    let job = Job::of(object);
    let mut endings = job.status().conditions().iter().filter(|it| matches!(it.type_(), "Complete" | "Failed"));
    run.rollout.wanted = 0;
    if endings.any(|condition| condition.status() == "True") {
        return;
    } else if job.spec().suspend() == Some(true) {
        run.pods_of(object).iter().for_each(|pod| run.remove(pod));
        return run.rollout.notes.push(idle("Job", object, "is suspended"));
    } else if job.spec().managed_by().is_some_and(|manager| manager != "kubernetes.io/job-controller") {
        return run.rollout.notes.push(idle("Job", object, "is managed by another controller"));
    }
    let earlier = run.pods_of(object);
    run.rollout.wanted = wanted(job);
    run.rollout.created = earlier.len().min(run.rollout.wanted);
    run.roll("job", Leeway::default(), (earlier.len()..).map(|index| pod(object, index)));
    if !finishes {
        return run.report(object, &["active", "ready"], &Value::Null);
    }
    let born = run.born.iter().filter_map(|name| run.server.get(Pod::RESOURCE, run.namespace, name));
    born.chain(earlier).for_each(|pod| run.set_phase(&pod, "Succeeded"));
    if run.rollout.refusal.is_none() {
        let (now, succeeded) = (run.server.now(), job.spec().completions().unwrap_or(1));
        let conditions = json!([{"type": "Complete", "status": "True", "lastTransitionTime": now.to_string()}]);
        let status =
            json!({"active": 0, "succeeded": succeeded, "completionTime": now.to_string(), "conditions": conditions});
        run.report(object, &[], &status);
    }
}

/// How many of its pods run at once.
fn wanted(job: Job) -> usize {
    let left = job.spec().completions().map_or(i64::MAX, |all| all.saturating_sub(job.status().succeeded()));
    template::count(Some(job.spec().parallelism().unwrap_or(1).min(left)))
}

fn idle(kind: &str, object: &Value, why: &str) -> String {
    format!("{kind} `{}` {why}, so no pod is made of its template", metadata(object).name())
}

fn pod(job: &Value, index: usize) -> Value {
    let mut pod = template::pod(job);
    metadata_mut(&mut pod).finalizers().push("batch.kubernetes.io/job-tracking");
    if Job::of(job).spec().completion_mode() != Some("Indexed") {
        return pod;
    }
    let host = format!("{}-{index}", metadata(job).name());
    let mut identity = metadata_mut(&mut pod);
    identity.generate_name().set(format!("{host}-"));
    identity.labels().insert(INDEX, index.to_string());
    identity.annotations().insert(INDEX, index.to_string());
    pod["spec"]["hostname"] = host.into();
    let variable = json!({"name": "JOB_COMPLETION_INDEX", "valueFrom": {"fieldRef": {"fieldPath": format!("metadata.labels['{INDEX}']")}}});
    for list in ["initContainers", "containers"] {
        for mut container in pod["spec"][list].as_array_mut().into_iter().flatten().map(ContainerMut::of) {
            if container.view().env().iter().all(|own| variable["name"] != own.name()) {
                container.env().push(variable.clone());
            }
        }
    }
    pod
}

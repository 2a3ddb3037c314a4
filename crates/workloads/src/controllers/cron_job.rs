//! One run of a CronJob. Its schedule is not followed.
//!
//! Upstream: `pkg/controller/cronjob`.

use super::job;
use crate::{
    client::{Client, Sender},
    journal::{Progress, Synced},
    key::JOBS,
    template,
};
use kadmit_admission::Cluster;
use kadmit_api::{
    Gate, View,
    view::{metadata, metadata_mut},
    views::batch_v1::{CronJob, Job},
};
use kadmit_server::Server;
use serde_json::{Value, json};

pub(crate) fn sender() -> Sender {
    Sender::controller("cronjob-controller")
}

pub(super) fn run_once(client: &mut Client, object: &Value) -> Synced {
    let sender = sender();
    let spec = CronJob::of(object).spec();
    if spec.suspend() == Some(true) {
        client.note_idle(object, "is suspended");
        client.report_progress(Progress::default());
        return Ok(());
    }
    let name = job_name(object, client.server);
    if let Some(earlier) = client.key.sibling(JOBS, &name).get(client.server) {
        client.delete(&sender, &earlier, json!({"propagationPolicy": "Background"}))?;
    }
    let run = new_job(CronJob::of(object), client.server);
    client.report_progress(Progress { wanted: job::pods_at_once(Job::of(&run)), ..Progress::default() });
    client.create(&sender, run, "Error creating job").map(drop)
}

/// The Job of a run that starts now.
pub(crate) fn new_job(cron_job: CronJob, server: &Server) -> Value {
    let mut run = template::controlled_by(cron_job.json(), cron_job.spec().job_template().json(), "batch/v1", "Job");
    metadata_mut(&mut run).name().set(job_name(cron_job.json(), server));
    if server.features().on(Gate::CronJobsScheduledAnnotation) {
        let now = server.now().to_string();
        metadata_mut(&mut run).annotations().insert("batch.kubernetes.io/cronjob-scheduled-timestamp", now);
    }
    run
}

/// A run is named after its minute.
pub(crate) fn job_name(cron_job: &Value, server: &Server) -> String {
    format!("{}-{}", metadata(cron_job).name(), server.now().unix() / 60)
}

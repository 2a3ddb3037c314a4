//! Would a workload get its next pod, were one of its pods lost? That request is sent as a dry run, and in the place of
//! the lost pod, so that quota does not count the two at once.

use crate::{
    client::{Sender, subject},
    conditions,
    controllers::{cron_job, daemon_set, deployment::replica_sets, job, replica_set, stateful_set},
    journal::Attempt,
    key::{self, Key, PODS, REPLICA_SETS, controller_of},
    node, template,
};
use kadmit_admission::Cluster;
use kadmit_api::{
    Object, View, pod,
    view::{metadata, metadata_mut, read},
    views::{
        apps_v1::{DaemonSet, StatefulSet},
        batch_v1::{CronJob, Job},
        core_v1::Pod,
    },
};
use kadmit_server::{ApiRequest, Server};
use serde_json::Value;

/// The request for a workload's next pod, with its answer. For a CronJob whose Job is refused, it is that request.
/// There is none for what makes no more pods, such as a Job that has ended.
/// `stray_pod` is the one to lose if the state lacks the ReplicaSet between a Deployment and its pods.
pub fn try_next_pod(server: &Server, workload: &Value, stray_pod: Option<Object>, traced: bool) -> Option<Attempt> {
    let key = Key::of(server, workload)?;
    let send = |sender: Sender, object: Value, lost: Option<Object>| {
        let subject = subject(&object);
        let request = sender.sign(ApiRequest::create(object)).in_place_of(lost);
        let response = server.handle(request.clone().traced(traced));
        Attempt { verb: "create", subject, subresource: "", request, response }
    };
    let lost = active_pod(server, &key);
    let features = server.features();
    match key.resource {
        key::DEPLOYMENTS => {
            let set = newest_replica_set(server, &key, workload);
            let lost = active_pod(server, &key.sibling(REPLICA_SETS, metadata(&set).name())).or(stray_pod);
            Some(send(replica_set::sender(REPLICA_SETS), template::pod(&set, template::of(&set)), lost))
        }
        key::REPLICA_SETS | key::REPLICATION_CONTROLLERS => {
            Some(send(replica_set::sender(key.resource), template::pod(workload, template::of(workload)), lost))
        }
        key::STATEFUL_SETS => {
            let pod = stateful_set::next_pod(StatefulSet::of(workload), lost.as_deref(), features);
            Some(send(stateful_set::sender(), pod, lost))
        }
        key::DAEMON_SETS => {
            let node = lost.as_deref().map_or(node::ASSUMED_NODE, |lost| node::intended_for(Pod::of(lost)));
            Some(send(daemon_set::sender(), daemon_set::next_pod(DaemonSet::of(workload), node), lost))
        }
        key::JOBS if !has_ended(workload) => {
            Some(send(job::sender(), job::new_pod(Job::of(workload), 0, features), lost))
        }
        key::CRON_JOBS => {
            let run = send(cron_job::sender(), cron_job::new_job(CronJob::of(workload), server), None);
            if !run.response.is_allowed() {
                return Some(run);
            }
            Some(send(job::sender(), job::new_pod(Job::of(&run.response.body), 0, features), None))
        }
        _ => None,
    }
}

/// Whether it is a workload that is scaled to zero, suspended or finished, or that fits no node.
pub fn wants_no_pods(server: &Server, workload: &Value) -> bool {
    let spec: &Value = read(workload, "spec");
    match Key::of(server, workload).map(|key| key.resource) {
        Some(key::DAEMON_SETS) => {
            let status = DaemonSet::of(workload).status();
            status.observed_generation() > 0 && status.desired_number_scheduled() == 0
        }
        Some(key::JOBS | key::CRON_JOBS) => read(spec, "suspend") || has_ended(workload),
        Some(key::DEPLOYMENTS | key::REPLICA_SETS | key::REPLICATION_CONTROLLERS | key::STATEFUL_SETS) => {
            read::<i64>(spec, "replicas") == 0
        }
        _ => false,
    }
}

fn has_ended(job: &Value) -> bool {
    conditions::is_true(job, "Complete") || conditions::is_true(job, "Failed")
}

/// The one that a state lacks is made up.
fn newest_replica_set(server: &Server, key: &Key, deployment: &Value) -> Object {
    let names = server.store().dependents(REPLICA_SETS, &key.namespace, &key.name);
    let mut sets = names.iter().filter_map(|name| key.sibling(REPLICA_SETS, name).get(server));
    sets.find(|set| replica_sets::has_template_of(set, deployment)).unwrap_or_else(|| {
        let mut set = replica_sets::new(deployment, &template::hash(template::of(deployment)), 1);
        metadata_mut(&mut set).uid().set(metadata(deployment).uid());
        set.into()
    })
}

fn active_pod(server: &Server, owner: &Key) -> Option<Object> {
    let kind = server.catalog().preferred(owner.resource)?.resource.kind.name;
    let names = server.store().dependents(PODS, &owner.namespace, &owner.name);
    let mut pods = names.iter().filter_map(|name| owner.sibling(PODS, name).get(server));
    pods.find(|object| {
        let is_active = metadata(object).deletion_timestamp().is_none() && !pod::is_finished(Pod::of(object));
        is_active && controller_of(object).is_some_and(|controller| controller.kind() == kind)
    })
}

//! How far a workload came, put together from the journal.

use crate::{
    controllers::cron_job,
    journal::{Activity, Attempt, ControllerLog, Obstacle},
    key::{CRON_JOBS, DEPLOYMENTS, JOBS, Key, REPLICA_SETS},
};
use kadmit_api::{Object, RefusalKind, Status, view::read};
use kadmit_server::{ApiRequest, Server};
use serde_json::Value;

/// How far a workload's controller came.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Rollout {
    /// How many pods the workload should have.
    pub wanted: usize,
    /// How many of those it has, from before or from now.
    pub created: usize,
    /// Why it gets no further, as the controller's event words it.
    pub refusal: Option<String>,
    /// The creations up to and including the first pod's, since the other pods are like it, and then any refusal.
    pub attempts: Vec<Attempt>,
    /// What it has yet to create: a request for each sort of object, and how many like it.
    pub lacking: Vec<(ApiRequest, usize)>,
    /// The pods of an earlier template that are still there.
    pub outdated: Vec<Object>,
    /// Such as a rolling update that quota slows down.
    pub warnings: Vec<String>,
    /// What was assumed or not modelled.
    pub notes: Vec<String>,
    /// Those of the notes that could change the outcome.
    pub doubts: Vec<String>,
    /// The webhooks that matched and were skipped.
    pub not_evaluated: Vec<String>,
}

impl Rollout {
    pub(crate) fn new(server: &Server, journal: &ControllerLog, key: &Key, workload: &Value) -> Self {
        let nothing = Activity::default();
        let activity = journal.activities.get(&key.top_owner(server, workload)).unwrap_or(&nothing);
        let run = key.sibling(JOBS, &cron_job::job_name(workload, server));
        let own_run = if key.resource == CRON_JOBS { journal.progress.get(&run) } else { None };
        let progress = own_run.or(journal.progress.get(key)).cloned().unwrap_or_default();
        let mut rollout = Self {
            wanted: progress.wanted,
            created: progress.created,
            attempts: activity.attempts.clone(),
            outdated: progress.outdated.iter().filter_map(|pod| pod.get(server)).collect(),
            notes: activity.notes.clone(),
            doubts: activity.doubts.clone(),
            not_evaluated: activity.not_evaluated.clone(),
            ..Self::default()
        };
        let mut obstructed: Vec<&Key> = activity.obstructed.iter().collect();
        // During an update, what the newest ReplicaSet was told matters more than what an old one was.
        obstructed.sort_by_key(|key| key.resource == REPLICA_SETS && progress.current_set.as_ref() != Some(key));
        for standing in obstructed.into_iter().filter_map(|key| journal.standing.get(key)) {
            rollout.add_obstacle(&standing.obstacle);
        }
        let has_surged = key.resource == DEPLOYMENTS && activity.has_deleted_a_pod && rollout.refusal.is_none();
        if let Some(why) = &activity.lacked_room
            && (has_surged || activity.ignores_availability)
        {
            let consequence = if activity.ignores_availability {
                "it stalls until `maxUnavailable` lets an old pod go first"
            } else {
                "it goes only as fast as old pods are removed"
            };
            rollout
                .warnings
                .push(format!("quota leaves no room for the rolling update's surge, so {consequence}: {why}"));
        }
        rollout
    }

    /// The first pod that was admitted.
    pub fn first_pod(&self) -> Option<&Attempt> {
        self.attempts.iter().find(|attempt| attempt.response.is_allowed() && attempt.creates("Pod"))
    }

    /// The request that was refused.
    pub fn refused(&self) -> Option<&Attempt> {
        self.attempts.iter().find(|attempt| !attempt.response.is_allowed())
    }

    /// Whether quota refuses a new pod while old ones, which may not go yet, hold it.
    pub fn has_stalled(&self) -> bool {
        let status =
            self.refused().filter(|attempt| attempt.creates("Pod")).and_then(|attempt| attempt.response.status());
        !self.outdated.is_empty()
            && status.is_some_and(|status| matches!(status.grounds.kind, RefusalKind::QuotaExceeded(_)))
    }

    /// The refusal without the name of the refused pod, which differs from run to run.
    pub fn reason(&self) -> Option<&str> {
        let status = self.refused().and_then(|attempt| attempt.response.status());
        status.map(Status::detail).or(self.refusal.as_deref())
    }

    /// The first obstacle is the one to report. Each adds to what is lacking.
    fn add_obstacle(&mut self, obstacle: &Obstacle) {
        let is_first = self.refusal.is_none();
        if is_first {
            self.refusal = Some(obstacle.message.clone());
            self.attempts.extend(obstacle.attempt.clone());
        }
        self.lacking.extend(obstacle.lacking_claims.iter().cloned());
        let Some(attempt) = &obstacle.attempt else { return };
        let pod = if attempt.creates("Pod") { Some(&attempt.request) } else { obstacle.next_pod.as_ref() };
        match pod {
            Some(pod) if is_first => self.lacking.push((pod.clone(), self.wanted.saturating_sub(self.created))),
            None if attempt.creates("PersistentVolumeClaim") => self.add_lacking_claim(&attempt.request),
            _ => {}
        }
    }

    /// The claims of ephemeral volumes are refused pod by pod.
    fn add_lacking_claim(&mut self, claim: &ApiRequest) {
        let spec = |request: &ApiRequest| request.body().get("spec").cloned();
        match self.lacking.iter_mut().find(|(other, _)| spec(other) == spec(claim)) {
            Some((_, count)) => *count += 1,
            None => self.lacking.push((claim.clone(), 1)),
        }
    }
}

impl Attempt {
    /// Whether it is the creation of an object of that kind.
    pub fn creates(&self, kind: &str) -> bool {
        self.verb == "create" && self.subresource.is_empty() && read::<&str>(&self.subject, "kind") == kind
    }
}

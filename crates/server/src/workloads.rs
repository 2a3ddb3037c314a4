//! Turns a workload into the pods and claims that its controller would create, and sends them through the chain as that
//! controller. Pods are assumed to become ready at once.

mod daemon_set;
mod deployment;
mod job;
mod nodes;
mod run;
mod stateful_set;
mod template;

use crate::{ApiRequest, Response, Server};
use kadmit_api::{Kind, Object};
use run::Run;
use serde_json::Value;

type Controller = fn(&mut Run, &Value);

const CONTROLLERS: [(&str, &str, Controller); 7] = [
    ("apps", "Deployment", deployment::deploy),
    ("apps", "ReplicaSet", deployment::replicate),
    ("", "ReplicationController", deployment::replicate),
    ("apps", "StatefulSet", stateful_set::control),
    ("apps", "DaemonSet", daemon_set::control),
    ("batch", "Job", job::control),
    ("batch", "CronJob", job::schedule),
];

/// How a workload is expanded.
#[derive(Clone, Debug, Default)]
pub struct Expansion {
    /// The workload as it was stored before an update. The pods of a changed template are replaced.
    pub before: Option<Object>,
    /// Whether a Job runs to its end, and so gives its quota back. A CronJob's always does.
    pub finishes: bool,
    /// Whether each pod's status says that it is running and ready, which admission never looks at.
    pub marks_ready: bool,
    /// Whether the responses that are kept have a trace.
    pub traced: bool,
}

/// How far a workload's controller came.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Rollout {
    /// How many pods the workload should have.
    pub wanted: usize,
    /// How many of those it has, from before or from now.
    pub created: usize,
    /// Why it has no more, as the controller's event words it.
    pub refusal: Option<String>,
    /// The requests up to and including the first pod's, since the other pods are like it, and then any that was refused.
    pub attempts: Vec<Attempt>,
    /// What it has yet to create: a request for each sort of object, and how many like it.
    pub lacking: Vec<(ApiRequest, usize)>,
    /// The pods of an earlier template that are still there.
    pub outdated: Vec<Object>,
    /// Such as a rolling update that has no room for its surge.
    pub warnings: Vec<String>,
    /// What was assumed or not modelled.
    pub notes: Vec<String>,
    /// The webhooks that matched and were passed over.
    pub not_evaluated: Vec<String>,
}

/// One request of a controller.
#[derive(Clone)]
#[non_exhaustive]
pub struct Attempt {
    /// What was sent.
    pub request: ApiRequest,
    /// The answer.
    pub response: Response,
}

impl Server {
    /// Brings a stored workload to the pods that it should have, as far as admission lets it; none if it is no workload.
    /// The pods that it has already are kept, so a workload that fell short can be tried again.
    pub fn expand(&self, workload: &Value, expansion: &Expansion) -> Option<Rollout> {
        let control = controller(workload["apiVersion"].as_str()?, workload["kind"].as_str()?)?;
        let mut run = Run::new(self, workload, expansion);
        control(&mut run, workload);
        Some(run.rollout)
    }
}

/// Whether objects of that kind have pods.
pub fn is_workload(api_version: &str, kind: &str) -> bool {
    controller(api_version, kind).is_some()
}

fn controller(api_version: &str, kind: &str) -> Option<Controller> {
    CONTROLLERS.iter().find(|row| (row.0, row.1) == (Kind::split(api_version).0, kind)).map(|row| row.2)
}

impl Rollout {
    /// The first pod that was admitted.
    pub fn first_pod(&self) -> Option<&Attempt> {
        self.attempts.iter().find(|attempt| attempt.response.is_allowed() && attempt.response.body["kind"] == "Pod")
    }

    /// The request that was refused.
    pub fn refused(&self) -> Option<&Attempt> {
        self.attempts.iter().find(|attempt| !attempt.response.is_allowed())
    }
}

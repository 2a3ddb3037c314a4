//! What the controllers remember, so as not to parse it again. A sync looks at all the pods of its workload, so each is
//! parsed once and summarized.

use crate::{
    conditions,
    key::{Key, PODS, controller_of},
    node, template,
};
use kadmit_api::{Object, View, pod, view::metadata, views::core_v1::Pod};
use kadmit_server::Server;
use serde_json::Value;
use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

/// The finalizer that keeps a Job's pod until the Job has counted it.
pub(crate) const JOB_TRACKING: &str = "batch.kubernetes.io/job-tracking";
/// The annotation and label with a pod's index in its Job.
pub(crate) const COMPLETION_INDEX: &str = "batch.kubernetes.io/job-completion-index";

/// Enough for a workload's objects and its newest pod, each as it is and as it was.
const RECENT_WRITES: usize = 12;

/// The answers to the last writes. Controllers soon read what they wrote, and the store hands out an object that is
/// still kept here without parsing it.
#[derive(Default)]
pub(crate) struct RecentWrites(VecDeque<Object>);

impl RecentWrites {
    pub(crate) fn keep(&mut self, written: &Object) {
        self.0.push_front(written.clone());
        self.0.truncate(RECENT_WRITES);
    }
}

/// What controllers need to know of a pod.
pub(crate) struct PodSummary {
    pub(crate) key: Key,
    /// The kind and uid of its controller.
    pub(crate) controller: Option<(String, String)>,
    /// Its labels if it has no controller, and so may be adopted. Otherwise it is null.
    pub(crate) orphan_labels: Value,
    pub(crate) is_deleted: bool,
    pub(crate) has_ended: bool,
    pub(crate) has_succeeded: bool,
    pub(crate) reports_ready: bool,
    pub(crate) is_tracked_by_job: bool,
    /// The node that it is on, or is pinned to.
    pub(crate) node: String,
    /// Its `controller-revision-hash`.
    pub(crate) revision: String,
    pub(crate) completion_index: Option<usize>,
}

impl PodSummary {
    fn new(key: Key, object: &Value) -> Self {
        let pod = Pod::of(object);
        let identity = metadata(object);
        Self {
            key,
            controller: controller_of(object).map(|owner| (owner.kind().to_owned(), owner.uid().to_owned())),
            orphan_labels: if controller_of(object).is_none() { identity.labels().json().clone() } else { Value::Null },
            is_deleted: identity.deletion_timestamp().is_some(),
            has_ended: pod::is_finished(pod),
            has_succeeded: pod.status().phase() == "Succeeded",
            reports_ready: conditions::is_true(object, "Ready"),
            is_tracked_by_job: identity.finalizers().contains(JOB_TRACKING),
            node: node::intended_for(pod).to_owned(),
            revision: identity.labels().get(template::REVISION_LABEL).unwrap_or_default().to_owned(),
            completion_index: identity.annotations().get(COMPLETION_INDEX).and_then(|index| index.parse().ok()),
        }
    }

    /// Whether it counts as one of its workload's replicas.
    pub(crate) fn is_active(&self) -> bool {
        !self.is_deleted && !self.has_ended
    }
}

/// Each summary, with the store's revision of the pod that it was made from.
#[derive(Default)]
pub(crate) struct PodCache(HashMap<Key, (u64, Arc<PodSummary>)>);

impl PodCache {
    pub(crate) fn get(&mut self, server: &Server, key: &Key) -> Option<Arc<PodSummary>> {
        let revision = server.store().revision_of(PODS, &key.namespace, &key.name)?;
        if let Some((known, summary)) = self.0.get(key)
            && *known == revision
        {
            return Some(summary.clone());
        }
        let summary = Arc::new(PodSummary::new(key.clone(), &*key.get(server)?));
        self.0.insert(key.clone(), (revision, summary.clone()));
        Some(summary)
    }

    /// Summarizes a pod that has just been parsed for another reason.
    pub(crate) fn keep(&mut self, key: &Key, revision: u64, pod: &Value) {
        self.0.insert(key.clone(), (revision, Arc::new(PodSummary::new(key.clone(), pod))));
    }

    pub(crate) fn forget(&mut self, key: &Key) {
        self.0.remove(key);
    }
}

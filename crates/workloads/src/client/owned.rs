//! A workload's own objects: finding and adopting them, and creating and deleting its pods.
//!
//! Upstream: `pkg/controller/controller_ref_manager.go` and `controller_utils.go`.

use super::{Client, Sender};
use crate::{
    informer::PodSummary,
    journal::{Obstacle, Progress, Synced},
    key::{Key, PODS, controller_of},
    node,
    options::PodLifecycle,
    template,
};
use kadmit_api::{
    Object, View,
    selector::Selector,
    view::{metadata, read},
    views::meta_v1::LabelSelector,
};
use kadmit_server::PatchType;
use serde_json::{Value, json};
use std::sync::Arc;

/// Of one workload.
const MOST_PODS: usize = 20_000;

impl Client<'_> {
    /// The objects of that resource which the owner controls, sorted by name.
    pub(crate) fn controlled(&self, owner: &Value, resource: &'static str) -> Vec<Object> {
        let mut objects = Vec::new();
        for name in self.server.store().dependents(resource, &self.key.namespace, metadata(owner).name()) {
            let Some(object) = self.key.sibling(resource, &name).get(self.server) else { continue };
            if controller_of(&object).is_some_and(|controller| is_meant(owner, controller.kind(), controller.uid())) {
                objects.push(object);
            }
        }
        objects
    }

    /// The pods that the owner controls, sorted by name.
    pub(crate) fn pods_of(&mut self, owner: &Value) -> Vec<Arc<PodSummary>> {
        let mut pods = Vec::new();
        for name in self.server.store().dependents(PODS, &self.key.namespace, metadata(owner).name()) {
            let Some(pod) = self.pods.get(self.server, &self.key.sibling(PODS, &name)) else { continue };
            if pod.controller.as_ref().is_some_and(|(kind, uid)| is_meant(owner, kind, uid)) {
                pods.push(pod);
            }
        }
        pods
    }

    pub(crate) fn active_pods_of(&mut self, owner: &Value) -> Vec<Arc<PodSummary>> {
        let mut pods = self.pods_of(owner);
        pods.retain(|pod| pod.is_active());
        pods
    }

    pub(crate) fn is_ready(&self, pod: &PodSummary) -> bool {
        let has_started = match self.options.pods {
            PodLifecycle::AllRun => pod.reports_ready,
            PodLifecycle::Pending | PodLifecycle::FirstStarts => !self.journal.standing.contains_key(&pod.key),
        };
        pod.is_active() && has_started
    }

    pub(crate) fn count_ready(&self, pods: &[Arc<PodSummary>]) -> usize {
        pods.iter().filter(|pod| self.is_ready(pod)).count()
    }

    /// Makes the owner the controller of each object of that resource which has none and matches its selector.
    pub(crate) fn adopt(&mut self, sender: &Sender, owner: &Value, resource: &'static str) -> Synced {
        let orphans = self.server.store().uncontrolled(resource, &self.key.namespace);
        if orphans.is_empty() {
            return Ok(());
        }
        let Some(selector) = selector_of(owner) else { return Ok(()) };
        for name in orphans {
            let key = self.key.sibling(resource, &name);
            // A namespace may have thousands of bare pods, which are not parsed again for each workload.
            if resource == PODS
                && let Some(pod) = self.pods.get(self.server, &key)
                && !selector.matches(View::of(&pod.orphan_labels))
            {
                continue;
            }
            let Some(orphan) = key.get(self.server) else { continue };
            let identity = metadata(&orphan);
            if identity.deletion_timestamp().is_none() && selector.matches(identity.labels()) {
                let references = [template::controller_reference(owner)];
                let patch = json!({"metadata": {"ownerReferences": references, "uid": identity.uid()}});
                self.patch(sender, &orphan, "", PatchType::Strategic, patch)?;
            }
        }
        Ok(())
    }

    /// Creates one more pod for a workload that has `existing` of them.
    pub(crate) fn create_pod(&mut self, sender: &Sender, pod: Value, existing: usize, event: &str) -> Synced<Key> {
        if existing.max(self.activity().pods_created) >= MOST_PODS {
            let message = format!("kadmit creates at most {MOST_PODS} pods of one workload, which is its limit");
            return Err(Obstacle::new(message, None));
        }
        let created = self.create(sender, pod, event)?;
        self.activity().pods_created += 1;
        Ok(self.key.sibling(PODS, metadata(&created).name()))
    }

    pub(crate) fn delete_pod(&mut self, sender: &Sender, pod: &Key) -> Synced {
        let Some(pod) = pod.get(self.server) else { return Ok(()) };
        self.activity().has_deleted_a_pod = true;
        self.delete(sender, &pod, json!({})).map(drop)
    }

    /// Lets the node start or stop a pod now, for a controller that takes its pods one at a time. It returns the pod as
    /// it then is.
    pub(crate) fn wait_for(&mut self, pod: &Key) -> Option<Arc<PodSummary>> {
        let object = pod.get(self.server)?;
        let outcome = node::sync(self, pod, &object);
        self.journal.record(pod, self.top, 0, outcome);
        self.pods.get(self.server, pod)
    }

    pub(crate) fn report_progress(&mut self, progress: Progress) {
        self.journal.progress.insert(self.key.clone(), progress);
    }

    /// Notes that a workload has no pods on purpose.
    pub(crate) fn note_idle(&mut self, workload: &Value, why: &str) {
        let kind: &str = read(workload, "kind");
        let note = format!("{kind} `{}` {why}, so no pod is made of its template", metadata(workload).name());
        self.activity().note(&note);
    }
}

/// Whether a reference that has the owner's name means that owner. A state that was written by hand need not get uids
/// right, but a Job is often made anew under its old name.
fn is_meant(owner: &Value, kind: &str, uid: &str) -> bool {
    kind == read::<&str>(owner, "kind") && (kind != "Job" || uid == metadata(owner).uid())
}

fn selector_of(workload: &Value) -> Option<Selector> {
    let selector: &Value = read(read::<&Value>(workload, "spec"), "selector");
    if read::<&str>(workload, "kind") == "ReplicationController" {
        return Selector::compile(LabelSelector::of(&json!({"matchLabels": selector}))).ok();
    }
    Selector::compile(LabelSelector::of(selector)).ok()
}

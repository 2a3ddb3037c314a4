//! What every installer works with: it finds each object's resource, runs a [`Task`] for the object, and waits for the
//! workloads.

mod assumed_secrets;
mod inventory;
mod overtaken;
mod task;

pub(crate) use task::{Refused, Task};

use crate::{InstallRequest, InstallStep, Installation, Installer, ObjectRole, Stop};
use kadmit_admission::{Cluster, Journal};
use kadmit_api::{
    Object, Resource,
    view::{metadata, metadata_mut, read},
};
use kadmit_scenario::Target;
use kadmit_server::{ApiRequest, Server};
use kadmit_workloads::{Controllers, Options, PodLifecycle};
use serde_json::Value;
use std::sync::Arc;

/// An object whose kind the server has.
#[derive(Clone)]
pub(crate) struct Item {
    /// Its index among the release's manifests.
    pub(crate) manifest: Option<usize>,
    pub(crate) role: ObjectRole,
    /// With its namespace, if its kind has one, and otherwise without.
    pub(crate) object: Value,
    pub(crate) resource: Resource,
}

impl Item {
    /// Two items with one identity are the same object, though perhaps in two versions.
    pub(crate) fn identity(&self) -> (&'static str, &str, &str) {
        (self.resource.qualified, metadata(&self.object).namespace(), metadata(&self.object).name())
    }

    pub(crate) fn kind(&self) -> &'static str {
        self.resource.kind.name
    }

    pub(crate) fn annotation(&self, key: &str) -> Option<&str> {
        metadata(&self.object).annotations().get(key)
    }
}

pub(crate) struct Session<'a> {
    pub(crate) server: &'a Server,
    pub(crate) release: &'a InstallRequest,
    pub(crate) installation: Installation,
    installer: Installer,
    is_traced: &'a dyn Fn(&Target) -> bool,
    controllers: Controllers<'a>,
    /// The steps of the workloads and pods that no one has waited for yet.
    running: Vec<usize>,
    /// The steps of CronJobs, which run when all else is done.
    scheduled: Vec<usize>,
    /// Whether an object has been refused, or a workload that was waited for is short of pods.
    has_failed: bool,
    /// The last copy of the server, with its revision.
    copy: Option<(u64, Arc<Server>)>,
}

impl<'a> Session<'a> {
    pub(crate) fn new(
        server: &'a Server,
        release: &'a InstallRequest,
        installer: Installer,
        is_traced: &'a dyn Fn(&Target) -> bool,
    ) -> Self {
        Self {
            server,
            release,
            installation: Installation::default(),
            installer,
            is_traced,
            controllers: Controllers::new(server, Options { pods: PodLifecycle::FirstStarts, ..Options::default() }),
            running: Vec::new(),
            scheduled: Vec::new(),
            has_failed: false,
            copy: None,
        }
    }

    /// Looks an object's kind up, as a client does in the server's discovery documents.
    pub(crate) fn locate(&self, object: &Value, manifest: Option<usize>, role: ObjectRole) -> Option<Item> {
        let resource = self.server.resource(read(object, "apiVersion"), read(object, "kind"))?;
        let mut object = object.clone();
        if !resource.namespaced {
            metadata_mut(&mut object).namespace().clear();
        } else if metadata(&object).namespace().is_empty() {
            metadata_mut(&mut object).namespace().set(self.release.namespace.as_str());
        }
        Some(Item { manifest, role, object, resource })
    }

    /// As [`Self::locate`], with a refused step for a kind that the server does not have.
    pub(crate) fn build(&mut self, object: &Value, manifest: Option<usize>, role: ObjectRole) -> Option<Item> {
        let item = self.locate(object, manifest, role);
        if item.is_none() {
            self.refuse_kind(object, manifest, role);
        }
        item
    }

    /// As [`Self::build`], for the manifest at that index.
    pub(crate) fn build_manifest(&mut self, index: usize, role: ObjectRole) -> Option<Item> {
        let release = self.release;
        self.build(&release.manifests[index].node.value, Some(index), role)
    }

    /// Adds the step of an object whose kind the server did not have when the installer looked.
    pub(crate) fn refuse_kind(&mut self, object: &Value, manifest: Option<usize>, role: ObjectRole) {
        let mut target = Target::new("create", object);
        if target.namespace.is_empty() {
            target.namespace.clone_from(&self.release.namespace);
        }
        // The server's notes say what has become of a kind that it once had.
        let hints = self.server.handle(ApiRequest::get(object)).notes;
        self.has_failed = true;
        self.installation.steps.push(task::unserved(target, role, manifest, self.installer, hints));
    }

    /// The object of an item's name, in the item's version. Only the model knows this without asking.
    pub(crate) fn stored(&self, item: &Item) -> Option<Object> {
        stored(self.server, item)
    }

    /// Creates or updates an object, and lets the controllers act on it. It says whether the object was admitted.
    pub(crate) fn write(&mut self, item: &Item, work: impl FnOnce(&mut Task) -> Result<(), Refused>) -> bool {
        let mut task = self.task(item);
        let outcome = work(&mut task);
        let index = self.record(task.into_step(outcome));
        if outcome.is_ok() {
            self.start(index);
        }
        outcome.is_ok()
    }

    /// Asks something before an object's turn, and says whether all is well. Only a refusal, or an answer that is in
    /// doubt, becomes a step.
    pub(crate) fn precheck(&mut self, item: &Item, work: impl FnOnce(&mut Task) -> Result<(), Refused>) -> bool {
        let mut task = self.task(item);
        let outcome = work(&mut task);
        let mut step = task.into_step(outcome);
        // An object that has had its own step is not counted twice.
        let has_step = |other: &InstallStep| other.manifest == item.manifest && other.role == item.role;
        if outcome.is_ok() || self.installation.steps.iter().any(has_step) {
            step.role = ObjectRole::Own;
        }
        if outcome.is_err() || !step.not_evaluated.is_empty() {
            self.record(step);
        }
        outcome.is_ok()
    }

    /// Whether the server would answer that work with `Invalid` or `Conflict`. It is tried on a copy of the server.
    pub(crate) fn would_be_invalid(&self, item: &Item, work: impl FnOnce(&mut Task) -> Result<(), Refused>) -> bool {
        let copy = self.server.fork();
        let mut task = Task::new(&copy, item, &self.release.user, self.installer, false);
        let outcome = work(&mut task);
        matches!(task.into_step(outcome).response.code, 409 | 422)
    }

    /// Deletes an object, and lets the garbage collector act. It says whether that was allowed.
    pub(crate) fn delete(&mut self, item: &Item, work: impl FnOnce(&mut Task) -> Result<(), Refused>) -> bool {
        let mut task = self.task(item);
        let outcome = work(&mut task);
        let mut step = task.into_step(outcome);
        if step.target.verb != "unchanged" && (step.before.is_some() || outcome.is_err()) {
            step.target.verb = "delete";
            self.record(step);
        }
        self.controllers.settle();
        outcome.is_ok()
    }

    /// Waits for the Job or the pod of the last step to end, and says whether it could.
    pub(crate) fn wait_for_last(&mut self) -> bool {
        let last = self.installation.steps.len().saturating_sub(1);
        let awaited: Vec<usize> = self.running.pop_if(|index| *index == last).into_iter().collect();
        self.wait_for(&awaited)
    }

    /// Waits for every workload so far, and says whether all have their pods.
    pub(crate) fn wait(&mut self) -> bool {
        let awaited = std::mem::take(&mut self.running);
        self.wait_for(&awaited)
    }

    /// The real installer gives up now, if anything has failed so far.
    pub(crate) fn stop_if_failed(&mut self, moment: &'static str) {
        if self.has_failed && self.installation.stop.is_none() {
            self.installation.stop = Some(Stop { steps: self.installation.steps.len(), moment });
        }
    }

    pub(crate) fn skip(&mut self, object: &Value) {
        self.installation.skipped.push(Target::new("create", object));
    }

    /// Waits for what is left, and lets each CronJob run once.
    pub(crate) fn finish(mut self) -> Installation {
        self.wait();
        for index in std::mem::take(&mut self.scheduled) {
            self.roll_out(index);
            self.take_rollout(index);
        }
        self.installation
    }

    fn task<'t>(&mut self, item: &'t Item) -> Task<'t>
    where
        'a: 't,
    {
        let (resource, namespace, _) = item.identity();
        self.installation.looked_up.insert((resource, namespace.to_owned()));
        let traced = (self.is_traced)(&Target::new("create", &item.object));
        Task::new(self.server, item, &self.release.user, self.installer, traced)
    }

    fn record(&mut self, mut step: InstallStep) -> usize {
        if !step.response.is_allowed() {
            self.has_failed = true;
            step.server_at_refusal = Some(self.copy_of_server());
        }
        self.installation.steps.push(step);
        self.installation.steps.len() - 1
    }

    fn start(&mut self, index: usize) {
        let step = &self.installation.steps[index];
        if step.target.kind == "CronJob" && kadmit_workloads::is_workload(&step.target.api_version, "CronJob") {
            self.scheduled.push(index);
        } else if self.roll_out(index) {
            self.running.push(index);
        }
        self.controllers.settle();
    }

    /// Says whether the step's object has pods.
    fn roll_out(&mut self, index: usize) -> bool {
        let step = &mut self.installation.steps[index];
        self.controllers.set_traced((self.is_traced)(&step.target));
        step.rollout = step.after.as_ref().and_then(|after| self.controllers.roll_out(after, step.before.as_deref()));
        step.rollout.is_some()
    }

    /// A controller that was refused tries again, and by then Jobs have ended and given their quota back.
    fn wait_for(&mut self, awaited: &[usize]) -> bool {
        self.controllers.retry();
        for index in awaited {
            let step = &self.installation.steps[*index];
            if let ("Job" | "Pod", Some(object)) = (step.target.kind.as_str(), &step.after) {
                self.controllers.let_finish(object);
            }
        }
        self.controllers.settle();
        self.controllers.retry();
        for index in awaited {
            self.take_rollout(*index);
        }
        awaited.iter().all(|index| !self.installation.steps[*index].has_failed())
    }

    fn take_rollout(&mut self, index: usize) {
        let step = &mut self.installation.steps[index];
        step.rollout = step.after.as_ref().and_then(|after| self.controllers.rollout(after));
        self.stop_overtaken_rollout(index);
        if self.installation.steps[index].has_failed() {
            self.has_failed = true;
            self.installation.steps[index].server_at_refusal = Some(self.copy_of_server());
        }
    }

    fn copy_of_server(&mut self) -> Arc<Server> {
        let revision = self.server.store().revision();
        let current = self.copy.take().filter(|(copied_at, _)| *copied_at == revision);
        self.copy.insert(current.unwrap_or_else(|| (revision, Arc::new(self.server.fork())))).1.clone()
    }
}

fn stored(server: &Server, item: &Item) -> Option<Object> {
    let (resource, namespace, name) = item.identity();
    server.as_read(&server.store().get(resource, namespace, name)?, &item.resource, &Journal::default()).ok()
}

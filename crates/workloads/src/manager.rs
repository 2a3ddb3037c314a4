//! Follows a server's changes, and gives each object that they bear on to its controller.

mod queue;

use crate::{
    assumed,
    client::Client,
    controllers::{self, garbage_collector::Bereaved},
    informer::{PodCache, RecentWrites},
    journal::{Attempt, ControllerLog, Obstacle},
    key::{CLAIMS, CRON_JOBS, DAEMON_SETS, JOBS, Key, NAMESPACES, NODES, PODS, REPLICA_SETS, controller_of},
    options::{Options, PodLifecycle},
    rollout::Rollout,
};
use kadmit_api::{
    View, pod,
    view::{metadata, read},
    views::core_v1::Pod,
};
use kadmit_server::Server;
use kadmit_store::{Event, Stored};
use parking_lot::Mutex;
use queue::Queue;
use serde_json::Value;
use std::{collections::HashSet, sync::Arc};

/// The controllers and the nodes of one server. They act only when they are called.
pub struct Controllers<'a> {
    server: &'a Server,
    options: Options,
    /// The changes that have not been looked at yet.
    feed: Arc<Mutex<Vec<Event>>>,
    queue: Queue,
    pods: PodCache,
    recent: RecentWrites,
    journal: ControllerLog,
    bereaved: Bereaved,
    /// The objects that wait for a finalizer.
    deleted: HashSet<Key>,
    /// The pods, and the Jobs whose pods, are to run to their end.
    finishing: HashSet<Key>,
    /// The namespaces that have yet to get their `kube-root-ca.crt`.
    new_namespaces: HashSet<Key>,
    /// A controller and its top owner, since the pods of one workload come in a row.
    last_top_owner: Option<(Key, Key)>,
}

impl<'a> Controllers<'a> {
    /// Begins to follow the server's changes.
    pub fn new(server: &'a Server, options: Options) -> Self {
        let feed = Arc::new(Mutex::new(Vec::new()));
        let follower = Arc::downgrade(&feed);
        server.store().watch(Box::new(move |event| {
            let Some(feed) = follower.upgrade() else { return false };
            feed.lock().push(event.clone());
            true
        }));
        Self {
            server,
            options,
            feed,
            queue: Queue::default(),
            pods: PodCache::default(),
            recent: RecentWrites::default(),
            journal: ControllerLog::default(),
            bereaved: Bereaved::default(),
            deleted: HashSet::new(),
            finishing: HashSet::new(),
            new_namespaces: HashSet::new(),
            last_top_owner: None,
        }
    }

    /// Whether the requests that are kept from now on have a trace.
    pub fn set_traced(&mut self, traced: bool) {
        self.options.traced = traced;
    }

    /// Takes up the objects that the server had already, as a controller does when it starts.
    pub fn resync(&mut self) {
        for resource in self.server.store().resources() {
            for ((namespace, name), stored) in self.server.store().entries(resource, "") {
                self.changed(&Key { resource, namespace, name }, &stored.object());
            }
        }
    }

    /// Works until nothing is left to do, or all that is left has been refused.
    pub fn settle(&mut self) {
        loop {
            self.follow_changes();
            let Some(key) = self.queue.next() else { return };
            self.sync(&key);
        }
    }

    /// Tries once more all that was refused, since objects that it needs may have come, and settles.
    pub fn retry(&mut self) {
        for key in self.journal.standing.keys() {
            self.queue.wake(key.clone());
        }
        self.settle();
    }

    /// Brings a stored workload to the pods that it should have, as far as admission lets it, or starts a pod; none for
    /// any other object. A CronJob runs once, to its end. `before` is the workload as it was stored before an update.
    pub fn roll_out(&mut self, workload: &Value, before: Option<&Value>) -> Option<Rollout> {
        let key = Key::of(self.server, workload).filter(|key| key.is_workload() || key.resource == PODS)?;
        if let Some(before) = before
            && key.is_workload()
        {
            assumed::add_history(self.server, &key, before);
        }
        self.journal.activities.remove(&key);
        if key.resource == CRON_JOBS {
            let job = controllers::cron_job::job_name(workload, self.server);
            self.finishing.insert(key.sibling(JOBS, &job));
        }
        self.queue.wake(key.clone());
        self.settle();
        // A Deployment that has not changed may still be short of pods.
        for name in self.server.store().dependents(REPLICA_SETS, &key.namespace, &key.name) {
            let set = key.sibling(REPLICA_SETS, &name);
            if !self.journal.progress.contains_key(&set) && set.get(self.server).is_some_and(|set| has_replicas(&set)) {
                self.queue.wake(set);
            }
        }
        self.settle();
        self.rollout(workload)
    }

    /// Takes a rolling update on that has stalled for want of quota, as someone would who removes the old pods by hand.
    pub fn force_update(&mut self, workload: &Value) -> Option<Rollout> {
        let key = Key::of(self.server, workload)?;
        self.journal.activities.entry(key.clone()).or_default().ignores_availability = true;
        self.queue.wake(key);
        self.retry();
        self.rollout(workload)
    }

    /// How far a workload has come by now.
    pub fn rollout(&self, workload: &Value) -> Option<Rollout> {
        let key = Key::of(self.server, workload).filter(|key| key.is_workload() || key.resource == PODS)?;
        Some(Rollout::new(self.server, &self.journal, &key, workload))
    }

    /// Lets a pod, or the pods of a Job, run to the end at the next settling.
    pub fn let_finish(&mut self, object: &Value) {
        let Some(key) = Key::of(self.server, object) else { return };
        for name in self.server.store().dependents(PODS, &key.namespace, &key.name) {
            self.queue.wake(key.sibling(PODS, &name));
        }
        self.queue.wake(key.clone());
        self.finishing.insert(key);
    }

    /// The requests worth showing since the last call: each workload's up to its first pod, new refusals, and what was
    /// collected as garbage. The rollouts are forgotten.
    pub fn take_news(&mut self) -> Vec<Attempt> {
        self.journal.take_news()
    }

    fn sync(&mut self, key: &Key) {
        let Some(object) = key.get(self.server) else { return };
        let top = self.top_owner(key, &object);
        let mut client = Client {
            server: self.server,
            options: &self.options,
            journal: &mut self.journal,
            pods: &mut self.pods,
            recent: &mut self.recent,
            finishing: &self.finishing,
            key,
            top: &top,
        };
        let outcome = if self.queue.is_restless(key) {
            let message = "its controller never comes to rest, because admission keeps changing what it writes";
            Err(Obstacle::new(message.to_owned(), None))
        } else if self.new_namespaces.remove(key) {
            self.queue.wake(key.clone());
            controllers::root_ca::publish(&mut client, &object)
        } else {
            controllers::sync(&mut client, &object, &mut self.bereaved)
        };
        if outcome.is_err() {
            self.queue.wait_for_room(key.clone());
        }
        self.journal.record(key, &top, metadata(&object).generation(), outcome);
    }

    fn top_owner(&mut self, key: &Key, object: &Value) -> Key {
        let Some(controller) = controller_of(object).and_then(|owner| key.owner(self.server, owner)) else {
            return key.clone();
        };
        if let Some((last_controller, top)) = &self.last_top_owner
            && *last_controller == controller
        {
            return top.clone();
        }
        let top = key.top_owner(self.server, object);
        if top != *key {
            self.last_top_owner = Some((controller, top.clone()));
        }
        top
    }

    fn follow_changes(&mut self) {
        let events = std::mem::take(&mut *self.feed.lock());
        for Event { resource, key: (namespace, name), before, after, revision } in events {
            let key = Key { resource, namespace, name };
            let before = before.as_ref().map(Stored::object);
            if let Some(before) = &before {
                self.wake_owners(&key, before);
            }
            let after = after.as_ref().map(Stored::object);
            match &after {
                Some(pod) if resource == PODS => self.pods.keep(&key, revision, pod),
                _ => self.last_top_owner = None,
            }
            match (before, after) {
                (Some(before), None) => self.removed(&key, &before),
                (None, Some(after)) => self.created(&key, &after),
                (_, Some(after)) => {
                    self.wake_owners(&key, &after);
                    self.changed(&key, &after);
                }
                (None, None) => {}
            }
            if resource == NODES {
                self.wake_daemon_sets();
            }
        }
    }

    fn created(&mut self, key: &Key, object: &Value) {
        match key.resource {
            PODS => self.queue.note_progress(),
            NAMESPACES => {
                self.new_namespaces.insert(key.clone());
                self.queue.wake(key.clone());
            }
            _ => {}
        }
        self.wake_owners(key, object);
        self.changed(key, object);
    }

    fn changed(&mut self, key: &Key, object: &Value) {
        let is_deleted = metadata(object).deletion_timestamp().is_some();
        if is_deleted {
            self.deleted.insert(key.clone());
        }
        let has_work = match key.resource {
            PODS => true,
            CLAIMS => self.options.pods == PodLifecycle::AllRun,
            // Its time never comes.
            CRON_JOBS => false,
            // Its status does not say which generation it is about.
            JOBS => true,
            _ => key.is_workload() && is_unobserved(object),
        };
        if is_deleted || has_work {
            self.queue.wake(key.clone());
        }
        if key.resource == PODS && pod::is_finished(Pod::of(object)) {
            self.queue.note_room();
        }
    }

    fn removed(&mut self, key: &Key, object: &Value) {
        self.deleted.remove(key);
        self.pods.forget(key);
        self.journal.standing.remove(key);
        if !key.exists(self.server) {
            self.finishing.remove(key);
        }
        self.queue.note_room();
        for dependent in self.bereaved.owner_removed(self.server, key, metadata(object).uid()) {
            self.queue.wake(dependent);
        }
        let namespace = Key::new(NAMESPACES, "", &key.namespace);
        if self.deleted.contains(&namespace) {
            self.queue.wake(namespace);
        }
    }

    /// A workload follows what it controls, and an owner that is deleted may have waited for this object.
    fn wake_owners(&mut self, key: &Key, object: &Value) {
        for reference in metadata(object).owner_references() {
            let Some(owner) = key.owner(self.server, reference) else { continue };
            let is_followed =
                reference.controller() == Some(true) && owner.is_workload() && owner.resource != CRON_JOBS;
            if is_followed || self.deleted.contains(&owner) {
                self.queue.wake(owner);
            }
        }
    }

    fn wake_daemon_sets(&mut self) {
        for ((namespace, name), _) in self.server.store().entries(DAEMON_SETS, "") {
            self.queue.wake(Key { resource: DAEMON_SETS, namespace, name });
        }
    }
}

fn is_unobserved(workload: &Value) -> bool {
    read::<i64>(read::<&Value>(workload, "status"), "observedGeneration") != metadata(workload).generation()
}

fn has_replicas(set: &Value) -> bool {
    read::<i64>(read::<&Value>(set, "spec"), "replicas") > 0
}

//! Reads without a lock of their own, and writes under the one commit lock.

use crate::{
    Event, Index, Key, Stored, Watcher,
    resource::{Item, ResourceStore},
};
use dashmap::DashMap;
use kadmit_api::{Object, storage_key};
use parking_lot::{Mutex, MutexGuard};
use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

/// Shared by all stores, so that a stamp never means two things.
static NEXT_STAMP: AtomicU64 = AtomicU64::new(1);

/// All the objects of one server, to read and to watch. A `resource` is a plural with its group, such as
/// `deployments.apps`.
pub struct Store {
    resources: DashMap<&'static str, Arc<ResourceStore>>,
    log: Mutex<Log>,
}

#[derive(Default)]
struct Log {
    revision: u64,
    watchers: Vec<Watcher>,
}

/// The commit lock. While it is held, no one else writes.
pub struct Commit<'a> {
    store: &'a Store,
    log: MutexGuard<'a, Log>,
}

/// The store as its server has it, which alone may write.
pub struct WritableStore(Store);

impl Default for WritableStore {
    fn default() -> Self {
        // The default asks the system how many cores it has, which costs more than the rest of start-up.
        Self(Store { resources: DashMap::with_shard_amount(16), log: Mutex::default() })
    }
}

impl std::ops::Deref for WritableStore {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.0
    }
}

impl WritableStore {
    /// Takes the commit lock.
    pub fn commit(&self) -> Commit<'_> {
        Commit { store: self, log: self.log.lock() }
    }

    /// An independent copy, without the watchers.
    pub fn fork(&self) -> Self {
        let log = self.log.lock();
        let copy = Log { revision: log.revision, watchers: Vec::new() };
        Self(Store { resources: self.resources.clone(), log: Mutex::new(copy) })
    }
}

impl Store {
    /// One object.
    pub fn get(&self, resource: &str, namespace: &str, name: &str) -> Option<Object> {
        self.read(resource, |objects| objects.get(namespace, name).map(|item| item.stored.clone()))
            .map(|stored| stored.object())
    }

    /// The revision at which an object was last written, if it exists.
    pub fn revision_of(&self, resource: &str, namespace: &str, name: &str) -> Option<u64> {
        self.read(resource, |objects| objects.get(namespace, name).map(|item| item.revision))
    }

    /// The objects of a namespace, or of all if it is empty, sorted by namespace and name.
    pub fn list(&self, resource: &str, namespace: &str) -> Vec<Stored> {
        self.collect(resource, namespace, |_, _, item| item.stored.clone())
    }

    /// As [`Self::list`], with each object's key.
    pub fn entries(&self, resource: &str, namespace: &str) -> Vec<(Key, Stored)> {
        self.collect(resource, namespace, |namespace, name, item| {
            ((namespace.clone(), name.clone()), item.stored.clone())
        })
    }

    /// The objects that were stored with that index term.
    pub fn find(&self, resource: &str, term: &str) -> Vec<Key> {
        self.read(resource, |objects| objects.find(term))
    }

    /// The names of a namespace's objects that have an owner of that name, of whatever kind.
    pub fn dependents(&self, resource: &str, namespace: &str, owner: &str) -> Vec<Arc<str>> {
        self.read(resource, |objects| objects.dependents(namespace, owner))
    }

    /// The names of a namespace's objects that a workload could adopt, because they have no controller.
    pub fn uncontrolled(&self, resource: &str, namespace: &str) -> Vec<Arc<str>> {
        self.dependents(resource, namespace, "")
    }

    /// The first name in a namespace.
    pub fn first_name(&self, resource: &str, namespace: &str) -> Option<Arc<str>> {
        self.read(resource, |objects| objects.namespaces.get(namespace)?.items.keys().next().cloned())
    }

    /// The resources that have held an object, sorted.
    pub fn resources(&self) -> Vec<&'static str> {
        let mut names: Vec<&'static str> = self.resources.iter().map(|objects| *objects.key()).collect();
        names.sort_unstable();
        names
    }

    /// A number that changes whenever an object of the resource does; zero while it has never had one.
    pub fn stamp(&self, resource: &str) -> u64 {
        self.read(resource, |objects| objects.stamp)
    }

    /// The revision of the last write. It waits for a write that is under way, and for that write's watchers.
    pub fn revision(&self) -> u64 {
        self.log.lock().revision
    }

    /// Adds a watcher, which sees every later change.
    pub fn watch(&self, watcher: Watcher) {
        self.log.lock().watchers.push(watcher);
    }

    fn read<T: Default>(&self, resource: &str, read: impl FnOnce(&ResourceStore) -> T) -> T {
        self.resources.get(storage_key(resource)).map(|objects| read(&objects)).unwrap_or_default()
    }

    fn collect<T>(&self, resource: &str, namespace: &str, pick: impl Fn(&Arc<str>, &Arc<str>, &Item) -> T) -> Vec<T> {
        self.read(resource, |objects| {
            let namespaces: Vec<_> = match namespace {
                "" => objects.namespaces.iter().collect(),
                _ => objects.namespaces.get_key_value(namespace).into_iter().collect(),
            };
            let mut picked = Vec::new();
            for (namespace, in_namespace) in namespaces {
                picked.extend(in_namespace.items.iter().map(|(name, item)| pick(namespace, name, item)));
            }
            picked
        })
    }
}

impl Commit<'_> {
    /// The revision of the last write. The next has this plus one, which its `resourceVersion` must say.
    pub fn revision(&self) -> u64 {
        self.log.revision
    }

    /// Stores an object, to be found by its key and by its index.
    pub fn put(&mut self, resource: &'static str, namespace: &str, name: &str, stored: Stored, index: Index) {
        let item = Item { stored, revision: self.revision() + 1, index };
        self.write(resource, (namespace.into(), name.into()), Some(item));
    }

    /// Stores a cluster-scoped object at start-up, as part of the last write. The revisions of later writes, which
    /// users' snapshots may quote, stay as they would be without it.
    pub fn seed(&mut self, resource: &'static str, name: &str, stored: Stored) {
        let item = Item { stored, revision: self.revision(), index: Default::default() };
        self.replace(resource, &("".into(), name.into()), Some(item));
    }

    /// Removes an object.
    pub fn remove(&mut self, resource: &'static str, namespace: &str, name: &str) {
        self.write(resource, (namespace.into(), name.into()), None);
    }

    fn write(&mut self, resource: &'static str, key: Key, item: Option<Item>) {
        let resource = storage_key(resource);
        self.log.revision += 1;
        let after = item.as_ref().map(|item| item.stored.clone());
        let before = self.replace(resource, &key, item);
        let event = Event { revision: self.log.revision, resource, key, before, after };
        self.log.watchers.retain_mut(|watcher| watcher(&event));
    }

    fn replace(&mut self, resource: &'static str, key: &Key, item: Option<Item>) -> Option<Stored> {
        let mut objects = self.store.resources.entry(resource).or_default();
        let objects = Arc::make_mut(&mut objects);
        objects.stamp = NEXT_STAMP.fetch_add(1, Ordering::Relaxed);
        objects.replace(key, item)
    }
}

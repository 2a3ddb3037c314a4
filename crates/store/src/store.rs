//! Reads without a lock of their own, and writes under the one commit lock.

use crate::{
    Event, Key, Stored, Watcher,
    shelf::{Item, Shelf},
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

/// All the objects of one server. A `resource` is a plural with its group, such as `deployments.apps`.
pub struct Store {
    shelves: DashMap<&'static str, Arc<Shelf>>,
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

impl Default for Store {
    fn default() -> Self {
        // The default asks the system how many cores it has, which costs more than the rest of start-up.
        Self { shelves: DashMap::with_shard_amount(16), log: Mutex::default() }
    }
}

impl Store {
    /// One object.
    pub fn get(&self, resource: &str, namespace: &str, name: &str) -> Option<Object> {
        self.read(resource, |shelf| shelf.get(namespace, name).map(|item| item.stored.clone()))
            .map(|stored| stored.object())
    }

    /// The revision at which an object was last written, if it exists.
    pub fn revision_of(&self, resource: &str, namespace: &str, name: &str) -> Option<u64> {
        self.read(resource, |shelf| shelf.get(namespace, name).map(|item| item.revision))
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
        self.read(resource, |shelf| shelf.find(term))
    }

    /// The resources that have held an object, sorted.
    pub fn resources(&self) -> Vec<&'static str> {
        let mut names: Vec<&'static str> = self.shelves.iter().map(|shelf| *shelf.key()).collect();
        names.sort_unstable();
        names
    }

    /// A number that changes whenever an object of the resource does; zero while it has never had one.
    pub fn stamp(&self, resource: &str) -> u64 {
        self.read(resource, |shelf| shelf.stamp)
    }

    /// Takes the commit lock.
    pub fn commit(&self) -> Commit<'_> {
        Commit { store: self, log: self.log.lock() }
    }

    /// An independent copy, without the watchers.
    pub fn fork(&self) -> Self {
        let log = self.log.lock();
        Self { shelves: self.shelves.clone(), log: Mutex::new(Log { revision: log.revision, watchers: Vec::new() }) }
    }

    fn read<T: Default>(&self, resource: &str, read: impl FnOnce(&Shelf) -> T) -> T {
        self.shelves.get(storage_key(resource)).map(|shelf| read(&shelf)).unwrap_or_default()
    }

    fn collect<T>(&self, resource: &str, namespace: &str, pick: impl Fn(&Arc<str>, &Arc<str>, &Item) -> T) -> Vec<T> {
        self.read(resource, |shelf| {
            let one = shelf.namespaces.get_key_value(namespace).filter(|_| !namespace.is_empty());
            let all = namespace.is_empty().then(|| shelf.namespaces.iter()).into_iter().flatten();
            let items = one
                .into_iter()
                .chain(all)
                .flat_map(|(namespace, names)| names.iter().map(move |item| (namespace, item)));
            items.map(|(namespace, (name, item))| pick(namespace, name, item)).collect()
        })
    }
}

impl Commit<'_> {
    /// The revision of the last write. The next has this plus one, which its `resourceVersion` must say.
    pub fn revision(&self) -> u64 {
        self.log.revision
    }

    /// Stores an object, to be found by its key and by each of `terms`.
    pub fn put(&mut self, resource: &'static str, namespace: &str, name: &str, stored: Stored, terms: Vec<String>) {
        let item = Item { stored, revision: self.revision() + 1, terms: terms.into_iter().map(Arc::from).collect() };
        self.write(resource, (namespace.into(), name.into()), Some(item));
    }

    /// Removes an object.
    pub fn remove(&mut self, resource: &'static str, namespace: &str, name: &str) {
        self.write(resource, (namespace.into(), name.into()), None);
    }

    /// Adds a watcher, which sees every later change.
    pub fn watch(&mut self, watcher: Watcher) {
        self.log.watchers.push(watcher);
    }

    fn write(&mut self, resource: &'static str, key: Key, item: Option<Item>) {
        let resource = storage_key(resource);
        self.log.revision += 1;
        let after = item.as_ref().map(|item| item.stored.clone());
        let before = {
            let mut shelf = self.store.shelves.entry(resource).or_default();
            let shelf = Arc::make_mut(&mut shelf);
            shelf.stamp = NEXT_STAMP.fetch_add(1, Ordering::Relaxed);
            shelf.replace(&key, item).map(|old| old.stored)
        };
        let event = Event { revision: self.log.revision, resource, key, before, after };
        self.log.watchers.retain_mut(|watcher| watcher(&event));
    }
}

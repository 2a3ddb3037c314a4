//! The recent changes of each resource. A watch is only a position in them, so a slow one holds up no one and takes no
//! memory; and a later page of a list is the store with the changes since the first page undone.

use kadmit_api::Status;
use kadmit_store::{Event, Key, Store, Stored};
use parking_lot::Mutex;
use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    sync::Arc,
};
use tokio::sync::watch;

/// For one resource.
const MOST_BYTES: usize = 256 << 20;
/// What an object that is kept parsed is taken to weigh.
const PARSED_BYTES: usize = 8 << 10;

pub(crate) struct WatchCache {
    /// The store's revision when it began.
    first: u64,
    most_events: usize,
    log: Mutex<EventLog>,
}

struct EventLog {
    revision: u64,
    resources: HashMap<&'static str, ResourceEvents>,
}

#[derive(Default)]
struct ResourceEvents {
    events: VecDeque<Event>,
    bytes: usize,
    /// The revision of the last change that was dropped.
    forgotten: u64,
    changed: watch::Sender<()>,
}

impl WatchCache {
    /// No one may write to the store meanwhile.
    pub(crate) fn follow(store: &Store, most_events: usize) -> Arc<Self> {
        let revision = store.revision();
        let log = Mutex::new(EventLog { revision, resources: HashMap::new() });
        let cache = Arc::new(Self { first: revision, most_events, log });
        let weak = Arc::downgrade(&cache);
        // The store drops a watcher that answers false.
        store.watch(Box::new(move |event| {
            let Some(cache) = weak.upgrade() else { return false };
            cache.add(event);
            true
        }));
        cache
    }

    fn add(&self, event: &Event) {
        let mut log = self.log.lock();
        log.revision = event.revision;
        let recent = log.resources.entry(event.resource).or_default();
        recent.bytes += weight(event);
        recent.events.push_back(event.clone());
        while (recent.events.len() > self.most_events || recent.bytes > MOST_BYTES)
            && let Some(oldest) = recent.events.pop_front()
        {
            recent.bytes -= weight(&oldest);
            recent.forgotten = oldest.revision;
        }
        recent.changed.send_replace(());
    }

    /// Is woken at each change of the resource.
    pub(crate) fn subscribe(&self, resource: &'static str) -> watch::Receiver<()> {
        self.log.lock().resources.entry(resource).or_default().changed.subscribe()
    }

    /// The first changes after a revision, and the revision that they lead to.
    pub(crate) fn since(&self, resource: &str, revision: u64, most: usize) -> Result<(Vec<Event>, u64), Status> {
        let log = self.log.lock();
        let recent = log.resources.get(resource);
        let oldest = self.first.max(recent.map_or(0, |recent| recent.forgotten));
        if revision < oldest {
            return Err(Status::new(410, "Expired", format!("too old resource version: {revision} ({oldest})")));
        }

        let mut events: Vec<Event> = Vec::new();
        if let Some(recent) = recent {
            let first = recent.events.partition_point(|event| event.revision <= revision);
            events.extend(recent.events.range(first..).take(most).cloned());
        }
        let reached = match events.last() {
            Some(last) if events.len() == most => last.revision,
            _ => log.revision,
        };
        Ok((events, reached.max(revision)))
    }

    /// The objects of a namespace, or of all if it is empty, as they were at a revision.
    pub(crate) fn objects_at(
        &self,
        store: &Store,
        resource: &str,
        namespace: &str,
        revision: u64,
    ) -> Result<BTreeMap<Key, Stored>, Status> {
        let mut objects: BTreeMap<Key, Stored> = store.entries(resource, namespace).into_iter().collect();
        // A write that was just seen in the store is in the cache once its commit has ended, which this waits for.
        store.revision();
        let (events, _) = self.since(resource, revision, usize::MAX)?;
        for Event { key, before, .. } in events.into_iter().rev() {
            let (own_namespace, _) = &key;
            if !namespace.is_empty() && **own_namespace != *namespace {
                continue;
            }
            match before {
                Some(before) => objects.insert(key, before),
                None => objects.remove(&key),
            };
        }
        Ok(objects)
    }
}

fn weight(event: &Event) -> usize {
    let mut bytes = 0;
    for stored in event.before.iter().chain(&event.after) {
        bytes += match stored {
            Stored::Serialized(text) => text.len(),
            _ => PARSED_BYTES,
        };
    }
    bytes
}

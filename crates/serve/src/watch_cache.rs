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

/// For all resources together, so that those which come and go leave nothing behind.
const MOST_BYTES: usize = 64 << 20;

pub(crate) struct WatchCache {
    /// The store's revision when it began.
    first: u64,
    most_events: usize,
    log: Mutex<EventLog>,
}

#[derive(Default)]
struct EventLog {
    revision: u64,
    /// The resource of each change, oldest first.
    order: VecDeque<&'static str>,
    bytes: usize,
    resources: HashMap<&'static str, ResourceEvents>,
}

#[derive(Default)]
struct ResourceEvents {
    events: VecDeque<Event>,
    /// The revision of the last change that was dropped.
    forgotten: u64,
    changed: watch::Sender<()>,
}

impl WatchCache {
    /// No one may write to the store meanwhile.
    pub(crate) fn follow(store: &Store, most_events: usize) -> Arc<Self> {
        let revision = store.revision();
        let log = Mutex::new(EventLog { revision, ..EventLog::default() });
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
        let event = Event {
            before: event.before.as_ref().map(as_text),
            after: event.after.as_ref().map(as_text),
            ..event.clone()
        };
        let mut log = self.log.lock();
        log.revision = event.revision;
        log.bytes += weight(&event);
        log.order.push_back(event.resource);
        let recent = log.resources.entry(event.resource).or_default();
        recent.events.push_back(event);
        recent.changed.send_replace(());

        while log.order.len() > self.most_events || log.bytes > MOST_BYTES {
            log.forget_oldest();
        }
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

impl EventLog {
    fn forget_oldest(&mut self) {
        const IN_STEP: &str = "each change is both in the order and among those of its resource";
        let recent = self.order.pop_front().and_then(|resource| self.resources.get_mut(resource)).expect(IN_STEP);
        let oldest = recent.events.pop_front().expect(IN_STEP);
        self.bytes -= weight(&oldest);
        recent.forgotten = oldest.revision;
        if recent.events.len() * 4 < recent.events.capacity() {
            recent.events.shrink_to_fit();
        }
    }
}

/// A parsed object, such as a CustomResourceDefinition, takes many times the memory of its text.
fn as_text(stored: &Stored) -> Stored {
    match stored {
        Stored::Parsed(object) => Stored::serialized(object),
        _ => stored.clone(),
    }
}

/// An object that is still in its state's file takes no memory of its own.
fn weight(event: &Event) -> usize {
    let mut bytes = 0;
    for stored in event.before.iter().chain(&event.after) {
        if let Stored::Serialized { text, .. } = stored {
            bytes += text.len();
        }
    }
    bytes
}

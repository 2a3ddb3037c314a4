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

pub(crate) struct History {
    /// The store's revision when it began.
    first: u64,
    most_events: usize,
    log: Mutex<Log>,
}

struct Log {
    revision: u64,
    tracks: HashMap<&'static str, Track>,
}

#[derive(Default)]
struct Track {
    events: VecDeque<Event>,
    bytes: usize,
    /// The revision of the last change that was dropped.
    forgotten: u64,
    bell: watch::Sender<()>,
}

impl History {
    /// No one may write to the store meanwhile.
    pub(crate) fn follow(store: &Store, most_events: usize) -> Arc<Self> {
        let revision = store.revision();
        let log = Mutex::new(Log { revision, tracks: HashMap::new() });
        let history = Arc::new(Self { first: revision, most_events, log });
        let weak = Arc::downgrade(&history);
        store.watch(Box::new(move |event| weak.upgrade().map(|history| history.add(event)).is_some()));
        history
    }

    fn add(&self, event: &Event) {
        let mut log = self.log.lock();
        log.revision = event.revision;
        let track = log.tracks.entry(event.resource).or_default();
        track.bytes += weight(event);
        track.events.push_back(event.clone());
        while (track.events.len() > self.most_events || track.bytes > MOST_BYTES)
            && let Some(oldest) = track.events.pop_front()
        {
            (track.bytes, track.forgotten) = (track.bytes - weight(&oldest), oldest.revision);
        }
        track.bell.send_replace(());
    }

    /// Rings at each change of the resource.
    pub(crate) fn bell(&self, resource: &'static str) -> watch::Receiver<()> {
        self.log.lock().tracks.entry(resource).or_default().bell.subscribe()
    }

    /// The first changes after a revision, and the revision that they lead to.
    pub(crate) fn since(&self, resource: &str, revision: u64, most: usize) -> Result<(Vec<Event>, u64), Status> {
        let log = self.log.lock();
        let track = log.tracks.get(resource);
        let oldest = self.first.max(track.map_or(0, |track| track.forgotten));
        if revision < oldest {
            return Err(Status::new(410, "Expired", format!("too old resource version: {revision} ({oldest})")));
        }
        let later = track.map(|it| it.events.range(it.events.partition_point(|event| event.revision <= revision)..));
        let events: Vec<Event> = later.into_iter().flatten().take(most).cloned().collect();
        let reached = events.last().filter(|_| events.len() == most).map_or(log.revision, |last| last.revision);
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
        // A write that was just seen in the store is in the history once its commit has ended.
        store.revision();
        let (events, _) = self.since(resource, revision, usize::MAX)?;
        for Event { key, before, .. } in
            events.into_iter().rev().filter(|it| namespace.is_empty() || *it.key.0 == *namespace)
        {
            match before {
                Some(before) => objects.insert(key, before),
                None => objects.remove(&key),
            };
        }
        Ok(objects)
    }
}

fn weight(event: &Event) -> usize {
    let bytes = |stored: &Stored| if let Stored::Serialized(text) = stored { text.len() } else { PARSED_BYTES };
    event.before.iter().chain(&event.after).map(bytes).sum()
}

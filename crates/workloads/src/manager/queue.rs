//! The objects that wait for a sync, in a fixed order.

use crate::key::{CLAIMS, Key, PODS, REPLICA_SETS};
use std::collections::{BTreeSet, HashMap};

/// A webhook that changes what a controller writes, and differently each time, would keep it busy for ever.
const MOST_SYNCS_WITHOUT_PROGRESS: usize = 100;

#[derive(Default)]
pub(super) struct Queue {
    /// Each with its rank.
    due: BTreeSet<(u8, Key)>,
    /// What was refused since the queue was last empty, and may fit once something has been removed.
    waiting: BTreeSet<Key>,
    has_room_come: bool,
    /// How often each object was synced since a pod last came or went.
    syncs: HashMap<Key, usize>,
}

impl Queue {
    pub(super) fn wake(&mut self, key: Key) {
        // An owner comes after what it owns, so that it sees the outcome of its last step.
        let rank = match key.resource {
            PODS => 0,
            CLAIMS => 1,
            REPLICA_SETS => 2,
            _ => 3,
        };
        self.due.insert((rank, key));
    }

    pub(super) fn next(&mut self) -> Option<Key> {
        if self.due.is_empty() {
            let waiting = std::mem::take(&mut self.waiting);
            if std::mem::take(&mut self.has_room_come) {
                for key in waiting {
                    self.wake(key);
                }
            }
        }
        let Some((_, key)) = self.due.pop_first() else {
            self.note_progress();
            return None;
        };
        *self.syncs.entry(key.clone()).or_default() += 1;
        Some(key)
    }

    pub(super) fn is_restless(&self, key: &Key) -> bool {
        self.syncs.get(key).is_some_and(|syncs| *syncs > MOST_SYNCS_WITHOUT_PROGRESS)
    }

    pub(super) fn wait_for_room(&mut self, key: Key) {
        self.waiting.insert(key);
    }

    /// Something has given its quota back.
    pub(super) fn note_room(&mut self) {
        self.has_room_come = true;
        self.note_progress();
    }

    pub(super) fn note_progress(&mut self) {
        if !self.syncs.is_empty() {
            self.syncs = HashMap::new();
        }
    }
}

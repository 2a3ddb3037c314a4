//! What the controllers sent and were told, kept for those who report on it.

use crate::key::Key;
use kadmit_api::{RefusalKind, Status};
use kadmit_server::{ApiRequest, Response};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// One request of a controller.
#[derive(Clone)]
#[non_exhaustive]
pub struct Attempt {
    /// `create`, `update`, `patch` or `delete`.
    pub verb: &'static str,
    /// The `apiVersion`, `kind`, namespace and name of the object that it is about.
    pub subject: Value,
    /// Empty for the object itself.
    pub subresource: &'static str,
    /// What was sent.
    pub request: ApiRequest,
    /// The answer.
    pub response: Response,
}

/// Why a controller cannot go on.
pub(crate) struct Obstacle {
    /// As the controller's event words it.
    pub(crate) message: String,
    /// The refused request; none if the obstacle is one of kadmit's limits.
    pub(crate) attempt: Option<Attempt>,
    /// The pod that waits behind a refused claim.
    pub(crate) next_pod: Option<ApiRequest>,
    /// The claims that are yet to be created, and how many like each.
    pub(crate) lacking_claims: Vec<(ApiRequest, usize)>,
}

/// A controller's work on one object has ended, or has met an obstacle.
pub(crate) type Synced<T = ()> = Result<T, Box<Obstacle>>;

impl Obstacle {
    pub(crate) fn new(message: String, attempt: Option<Attempt>) -> Box<Self> {
        Box::new(Self { message, attempt, next_pod: None, lacking_claims: Vec::new() })
    }

    pub(crate) fn status(&self) -> Option<&Status> {
        self.attempt.as_ref()?.response.status()
    }

    fn is_like(&self, other: &Self) -> bool {
        fn author(obstacle: &Obstacle) -> Option<(&[String], &RefusalKind)> {
            Some((obstacle.attempt.as_ref()?.response.denied_by(), &obstacle.status()?.grounds.kind))
        }
        author(self) == author(other)
    }
}

/// An obstacle that the last sync of an object met.
pub(crate) struct Standing {
    pub(crate) obstacle: Box<Obstacle>,
    /// The object's generation, and how many pods it had.
    situation: (i64, usize),
    is_reported: bool,
}

/// How many pods one workload should have and has.
#[derive(Clone, Default)]
pub(crate) struct Progress {
    pub(crate) wanted: usize,
    pub(crate) created: usize,
    /// The pods of an earlier template that are still there.
    pub(crate) outdated: Vec<Key>,
    /// A Deployment's ReplicaSet of the present template.
    pub(crate) current_set: Option<Key>,
}

/// What was done on behalf of one top owner.
#[derive(Default)]
pub(crate) struct Activity {
    /// The creations up to and including the first pod's.
    pub(crate) attempts: Vec<Attempt>,
    pub(crate) pods_created: usize,
    pub(crate) has_started_a_pod: bool,
    pub(crate) has_deleted_a_pod: bool,
    /// Whether its old pods may all go before any new one is ready.
    pub(crate) ignores_availability: bool,
    /// The objects that have met an obstacle, which may be gone by now.
    pub(crate) obstructed: BTreeSet<Key>,
    /// Quota's words, if it refused a pod at any time.
    pub(crate) lacked_room: Option<String>,
    pub(crate) notes: Vec<String>,
    /// Those of the notes that could change the outcome.
    pub(crate) doubts: Vec<String>,
    pub(crate) not_evaluated: Vec<String>,
}

#[derive(Default)]
pub(crate) struct ControllerLog {
    /// By top owner.
    pub(crate) activities: BTreeMap<Key, Activity>,
    pub(crate) progress: HashMap<Key, Progress>,
    pub(crate) standing: BTreeMap<Key, Standing>,
    /// What the garbage collector and the namespace controller have deleted.
    collected: Vec<Attempt>,
}

impl Activity {
    pub(crate) fn note(&mut self, note: &str) {
        add_once(&mut self.notes, note);
    }

    pub(crate) fn doubt(&mut self, note: &str) {
        self.note(note);
        add_once(&mut self.doubts, note);
    }

    pub(crate) fn take_remarks(&mut self, response: &Response) {
        for note in &response.notes {
            if response.is_allowed() {
                self.doubt(note);
            } else {
                self.note(note);
            }
        }
        for webhook in &response.not_evaluated {
            add_once(&mut self.not_evaluated, webhook);
        }
    }
}

impl ControllerLog {
    /// Keeps the outcome of a sync. A refusal that stays the same keeps its first words, as a condition does.
    pub(crate) fn record(&mut self, key: &Key, top: &Key, generation: i64, outcome: Synced) {
        let Err(obstacle) = outcome else {
            self.standing.remove(key);
            return;
        };
        let activity = self.activities.entry(top.clone()).or_default();
        activity.obstructed.insert(key.clone());
        if let Some(status) = obstacle.status()
            && matches!(status.grounds.kind, RefusalKind::QuotaExceeded(_))
        {
            activity.lacked_room.get_or_insert_with(|| status.detail().to_owned());
        }
        let situation = (generation, self.progress.get(key).map_or(0, |progress| progress.created));
        let is_repeat = |old: &Standing| old.situation == situation && old.obstacle.is_like(&obstacle);
        if !self.standing.get(key).is_some_and(is_repeat) {
            self.standing.insert(key.clone(), Standing { obstacle, situation, is_reported: false });
        }
    }

    pub(crate) fn note_collected(&mut self, deletion: Attempt) {
        if deletion.response.is_allowed() {
            self.collected.push(deletion);
        }
    }

    /// The requests worth showing since the last call, with their workloads' notes. All else is forgotten.
    pub(crate) fn take_news(&mut self) -> Vec<Attempt> {
        let mut news = std::mem::take(&mut self.collected);
        for mut activity in std::mem::take(&mut self.activities).into_values() {
            for key in &activity.obstructed {
                if let Some(standing) = self.standing.get_mut(key).filter(|standing| !standing.is_reported) {
                    standing.is_reported = true;
                    activity.attempts.extend(standing.obstacle.attempt.clone());
                }
            }
            if let Some(last) = activity.attempts.last_mut() {
                last.response.notes = activity.notes;
            }
            news.extend(activity.attempts);
        }
        self.progress.clear();
        news
    }
}

fn add_once(texts: &mut Vec<String>, text: &str) {
    if texts.iter().all(|own| own != text) {
        texts.push(text.to_owned());
    }
}

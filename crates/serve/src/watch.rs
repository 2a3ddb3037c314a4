//! A stream of a collection's changes, each once and in order.

use crate::{
    api::Api,
    call::Call,
    collection::{self, Collection},
    reply::{self, Body, JSON, Reply},
};
use hyper::body::Bytes;
use kadmit_admission::Internals;
use kadmit_api::{Object, Status, field::Errors, view::metadata_mut};
use kadmit_store::{Event, Key, Stored};
use serde_json::{Value, json};
use std::{collections::BTreeMap, sync::Arc, time::Duration};
use tokio::{
    sync::{Notify, mpsc},
    time::{Instant, sleep_until, timeout},
};

/// As on the real server, a watch that names no time of its own ends at last, and its client begins another.
const USUAL_SECONDS: i64 = 3600;
const LONGEST_SECONDS: i64 = 365 * 24 * 3600;
const BETWEEN_BOOKMARKS: Duration = Duration::from_secs(60);
const EVENTS_AT_ONCE: usize = 64;
const BYTES_AT_ONCE: usize = 64 << 10;

struct Watch {
    api: Arc<Api>,
    collection: Collection,
    /// The client knows all up to here.
    revision: u64,
    wants_bookmarks: bool,
    unsent: Vec<u8>,
    client: mpsc::Sender<Bytes>,
    hang_up: Arc<Notify>,
}

/// The client has left, or has been dropped.
struct Gone;

pub(crate) fn begin(api: Arc<Api>, call: &Call, collection: Collection) -> Result<Reply, Status> {
    check_options(&api, call)?;
    let asked = collection::revision(call)?;
    let streams_list = call.switch("sendInitialEvents");
    let seconds = call.integer("timeoutSeconds")?.filter(|it| *it > 0).unwrap_or(USUAL_SECONDS).min(LONGEST_SECONDS);
    let (revision, existing) = if streams_list.unwrap_or(asked.is_none()) {
        let current = collection::current_revision(&api, asked)?;
        (current, collection.objects_at(&api, current)?)
    } else {
        (asked.map_or_else(|| collection::current_revision(&api, None), Ok)?, BTreeMap::new())
    };
    let (client, stream) = mpsc::channel(1);
    let wants_bookmarks = call.switch("allowWatchBookmarks") == Some(true);
    let hang_up = call.hang_up.clone();
    let mut watch = Watch { api, collection, revision, wants_bookmarks, unsent: Vec::new(), client, hang_up };
    tokio::spawn(async move {
        let end = Instant::now() + Duration::from_secs(seconds.unsigned_abs());
        watch.introduce(existing, streams_list == Some(true)).await?;
        watch.follow(end).await?;
        watch.flush().await
    });
    Ok(reply::new(200, JSON, Body::Stream(stream)))
}

fn check_options(api: &Api, call: &Call) -> Result<(), Status> {
    let mut errors = Errors::default();
    let at = "resourceVersionMatch";
    match (call.switch("sendInitialEvents"), call.parameter(at)) {
        (Some(_), Some("NotOlderThan")) | (None, None) => {}
        (Some(_), _) => errors.forbidden(at, "sendInitialEvents requires setting resourceVersionMatch to NotOlderThan"),
        (None, _) => {
            errors.forbidden(at, "resourceVersionMatch is forbidden for watch unless sendInitialEvents is provided")
        }
    }
    reply::check_options("ListOptions", &errors, api.server.features())
}

impl Watch {
    async fn introduce(&mut self, existing: BTreeMap<Key, Stored>, marks_end: bool) -> Result<(), Gone> {
        for (key, stored) in existing {
            if let Some(object) = self.collection.select(&self.api, &key, &stored) {
                self.report("ADDED", object).await?;
            }
        }
        if marks_end {
            self.bookmark(json!({"annotations": {"k8s.io/initial-events-end": "true"}}));
        }
        Ok(())
    }

    async fn follow(&mut self, end: Instant) -> Result<(), Gone> {
        let resource = self.collection.served.resource;
        let stored_as = kadmit_api::storage_key(resource.qualified);
        let mut bell = self.api.history.bell(stored_as);
        let mut next_bookmark = Instant::now() + BETWEEN_BOOKMARKS;
        loop {
            let (events, reached) = match self.api.history.since(stored_as, self.revision, EVENTS_AT_ONCE) {
                Ok(changes) => changes,
                Err(status) => {
                    self.write("ERROR", &status.to_json());
                    return Ok(());
                }
            };
            let is_up_to_date = events.len() < EVENTS_AT_ONCE;
            // A custom resource's definition may have changed, or gone.
            let served = self.api.server.catalog().resource(&resource.api_version(), resource.name, "").cloned();
            served.iter().for_each(|served| self.collection.served = served.clone());
            for (kind, object) in events.iter().filter_map(|event| self.seen(event)).collect::<Vec<_>>() {
                self.report(kind, object).await?;
            }
            self.revision = reached;
            let now = Instant::now();
            if now >= next_bookmark.min(end) {
                self.bookmark(json!({}));
                next_bookmark = now + BETWEEN_BOOKMARKS;
            }
            if now >= end || (served.is_none() && is_up_to_date) {
                return Ok(());
            }
            self.flush().await?;
            tokio::select! {
                () = tokio::task::yield_now(), if !is_up_to_date => {}
                _ = bell.changed() => {}
                () = sleep_until(next_bookmark.min(end)) => {}
                () = self.client.closed() => return Err(Gone),
            }
        }
    }

    /// An object that begins or ceases to be selected is added or deleted, as far as the client can tell.
    fn seen(&self, event: &Event) -> Option<(&'static str, Object)> {
        let select = |stored: &Option<Stored>| self.collection.select(&self.api, &event.key, stored.as_ref()?);
        match (select(&event.before), select(&event.after)) {
            (before, Some(after)) => Some((if before.is_some() { "MODIFIED" } else { "ADDED" }, after)),
            (Some(mut before), None) => {
                metadata_mut(Arc::make_mut(&mut before)).resource_version().set(event.revision.to_string());
                Some(("DELETED", before))
            }
            (None, None) => None,
        }
    }

    async fn report(&mut self, kind: &str, object: Object) -> Result<(), Gone> {
        self.write(kind, &self.collection.presentation.one(&self.collection.served, object));
        if self.unsent.len() >= BYTES_AT_ONCE { self.flush().await } else { Ok(()) }
    }

    fn bookmark(&mut self, mut metadata: Value) {
        if self.wants_bookmarks {
            metadata["resourceVersion"] = self.revision.to_string().into();
            let Collection { served, presentation, .. } = &self.collection;
            self.write("BOOKMARK", &presentation.bookmark(served, metadata));
        }
    }

    fn write(&mut self, kind: &str, object: &Value) {
        self.unsent.extend([r#"{"type":""#, kind, r#"","object":"#].concat().bytes());
        reply::line(object, &mut self.unsent);
        self.unsent.insert(self.unsent.len() - 1, b'}');
    }

    async fn flush(&mut self) -> Result<(), Gone> {
        if self.unsent.is_empty() {
            return Ok(());
        }
        let sending = self.client.send(std::mem::take(&mut self.unsent).into());
        let sent = timeout(self.api.options.limits.patience, sending).await.inspect_err(|_| self.hang_up.notify_one());
        if matches!(sent, Ok(Ok(()))) { Ok(()) } else { Err(Gone) }
    }
}

//! A stream of a collection's changes, each once and in order.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/endpoints/handlers/watch.go`.

use crate::{
    api::Api,
    collection::Collection,
    http_request::HttpRequest,
    json, list_options,
    respond::{self, Body, HttpResponse, JSON},
};
use hyper::body::Bytes;
use kadmit_api::{Object, Status, view::metadata_mut};
use kadmit_store::{Event, Key, Stored};
use serde_json::{Value, json};
use std::{collections::BTreeMap, sync::Arc, time::Duration};
use tokio::{
    sync::{Notify, mpsc},
    task::block_in_place,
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

/// Why a watch ends early.
enum Ended {
    /// The client has left, or has been dropped.
    ClientGone,
    /// The client is to be told this.
    Failed(Status),
}

impl From<Status> for Ended {
    fn from(status: Status) -> Self {
        Self::Failed(status)
    }
}

pub(crate) fn begin(api: Arc<Api>, http: &HttpRequest, collection: Collection) -> Result<HttpResponse, Status> {
    list_options::check_watch(&api, http)?;
    let asked = list_options::asked_revision(http)?;
    let send_initial_events = http.boolean("sendInitialEvents");
    let seconds = match http.integer("timeoutSeconds")? {
        Some(seconds @ 1..) => seconds.min(LONGEST_SECONDS),
        _ => USUAL_SECONDS,
    };

    let sends_existing = send_initial_events.unwrap_or(asked.is_none());
    let revision = match asked {
        Some(asked) if !sends_existing => asked,
        _ => list_options::current_revision(&api, asked)?,
    };
    let existing = if sends_existing { collection.objects_at(&api, revision)? } else { BTreeMap::new() };

    let (client, stream) = mpsc::channel(1);
    let wants_bookmarks = http.boolean("allowWatchBookmarks") == Some(true);
    let hang_up = http.hang_up.clone();
    let mut watch = Watch { api, collection, revision, wants_bookmarks, unsent: Vec::new(), client, hang_up };
    tokio::spawn(async move {
        let end = Instant::now() + Duration::from_secs(seconds.unsigned_abs());
        if let Err(Ended::Failed(status)) = watch.run(existing, send_initial_events == Some(true), end).await {
            watch.write("ERROR", &status.to_json());
        }
        watch.flush().await
    });
    Ok(respond::new(200, JSON, Body::Stream(stream)))
}

impl Watch {
    async fn run(&mut self, existing: BTreeMap<Key, Stored>, marks_their_end: bool, end: Instant) -> Result<(), Ended> {
        for (key, stored) in existing {
            if let Some(object) = self.select(&key, &stored)? {
                self.report("ADDED", object).await?;
            }
        }
        if marks_their_end {
            self.bookmark(json!({"annotations": {"k8s.io/initial-events-end": "true"}}));
        }
        self.follow(end).await
    }

    async fn follow(&mut self, end: Instant) -> Result<(), Ended> {
        let resource = self.collection.served.resource;
        let stored_as = kadmit_api::storage_key(resource.qualified);
        let mut changes = self.api.watch_cache.subscribe(stored_as);
        let mut next_bookmark = Instant::now() + BETWEEN_BOOKMARKS;
        loop {
            let (events, reached) = self.api.watch_cache.since(stored_as, self.revision, EVENTS_AT_ONCE)?;
            let is_up_to_date = events.len() < EVENTS_AT_ONCE;
            // A custom resource's definition may have changed, or gone.
            let served = self.api.server.catalog().resource(&resource.api_version(), resource.name, "").cloned();
            if let Some(served) = &served {
                self.collection.served = served.clone();
            }
            for event in &events {
                if let Some((event_type, object)) = self.as_seen_by_client(event)? {
                    self.report(event_type, object).await?;
                }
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
                _ = changes.changed() => {}
                () = sleep_until(next_bookmark.min(end)) => {}
                () = self.client.closed() => return Err(Ended::ClientGone),
            }
        }
    }

    /// An object that begins or ceases to be selected is added or deleted, as far as the client can tell.
    fn as_seen_by_client(&self, event: &Event) -> Result<Option<(&'static str, Object)>, Status> {
        let select = |stored: &Option<Stored>| match stored {
            Some(stored) => self.select(&event.key, stored),
            None => Ok(None),
        };
        let after = select(&event.after)?;
        // Without selectors, what is seen now was seen before, and need not be read to find that out.
        if event.before.is_some() && event.after.is_some() && !self.collection.has_selectors() {
            return Ok(after.map(|after| ("MODIFIED", after)));
        }
        Ok(match (select(&event.before)?, after) {
            (None, Some(after)) => Some(("ADDED", after)),
            (Some(_), Some(after)) => Some(("MODIFIED", after)),
            (Some(mut before), None) => {
                metadata_mut(Arc::make_mut(&mut before)).resource_version().set(event.revision.to_string());
                Some(("DELETED", before))
            }
            (None, None) => None,
        })
    }

    /// While a conversion webhook is waited for, other connections move to another thread.
    fn select(&self, key: &Key, stored: &Stored) -> Result<Option<Object>, Status> {
        let select = || self.collection.select(&self.api, key, stored);
        if self.collection.served.webhook_conversion().is_some() { block_in_place(select) } else { select() }
    }

    async fn report(&mut self, event_type: &str, object: Object) -> Result<(), Ended> {
        self.write(event_type, &self.collection.presentation.one(&self.collection.served, object));
        if self.unsent.len() >= BYTES_AT_ONCE { self.flush().await } else { Ok(()) }
    }

    fn bookmark(&mut self, mut metadata: Value) {
        if self.wants_bookmarks {
            metadata["resourceVersion"] = self.revision.to_string().into();
            let Collection { served, presentation, .. } = &self.collection;
            self.write("BOOKMARK", &presentation.bookmark(served, metadata));
        }
    }

    fn write(&mut self, event_type: &str, object: &Value) {
        self.unsent.extend(format!(r#"{{"type":"{event_type}","object":"#).bytes());
        json::write(object, &mut self.unsent);
        self.unsent.extend(b"}\n");
    }

    async fn flush(&mut self) -> Result<(), Ended> {
        if self.unsent.is_empty() {
            return Ok(());
        }
        let sending = self.client.send(std::mem::take(&mut self.unsent).into());
        let Ok(sent) = timeout(self.api.options.limits.timeout, sending).await else {
            self.hang_up.notify_one();
            return Err(Ended::ClientGone);
        };
        sent.map_err(|_| Ended::ClientGone)
    }
}

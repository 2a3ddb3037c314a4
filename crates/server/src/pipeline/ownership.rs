//! Keeps `metadata.managedFields` on a request's way through the pipeline.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/endpoints/handlers/fieldmanager`.

use super::scope::RequestScope;
use crate::api_request::Verb;
use kadmit_admission::{Request, Stage, Verdict};
use kadmit_api::{
    Object,
    view::{metadata, metadata_mut},
};
use kadmit_patch::apply::{self, Writer};
use serde_json::{Value, json};
use std::sync::Arc;

const MANAGED_FIELDS: &str = "metadata.managedFields";
const SPOILED: &str = ".metadata.managedFields was in an invalid state after admission; this could be caused by an \
                       outdated mutating admission controller; please fix your requests";

impl RequestScope<'_> {
    pub(super) fn field_writer(&self) -> Writer<'_> {
        let manager = self.sent.field_manager.as_deref().or(self.sent.user_agent.as_deref()).unwrap_or("kadmit");
        let mut writer = self.server.field_writer(self.served, &self.sent.subresource, manager);
        if self.versions_differ() {
            writer.converter = Some(self);
        }
        writer
    }

    /// Gives the sender the fields that it changes. Those that admission changes later have no owner.
    pub(super) fn record_ownership(&self, request: &mut Request, old: Option<&Object>) -> Verdict {
        request.changing(Stage::Ownership, "ownership", |request| {
            let live = old.cloned().unwrap_or_else(|| Arc::new(self.server.zero_value(self.served)));
            let Some((object, empties)) = request.object_and_empties() else { return Ok(()) };
            if empties.has(MANAGED_FIELDS) {
                // An empty list resets the owners, as one empty entry does.
                metadata_mut(object).managed_fields().set(json!([{}]));
            }
            request.owns_fields = self.field_writer().update(&live, object);
            Ok(())
        })
    }

    /// If the mutating chain has left `managedFields` malformed, puts back those from before it.
    pub(super) fn repair_managed_fields(&self, request: &mut Request) -> Verdict {
        let Err(why) = apply::check_managed_fields(request.view()) else { return Ok(()) };
        self.journal.warn(format!("{SPOILED}: {why}"));
        let before = metadata(request.unpatched()).managed_fields().json().clone();
        replace_managed_fields(request, before)
    }

    /// Makes an object smaller by its `managedFields`, unless it was applied, and says whether it did.
    pub(super) fn drop_managed_fields(&self, request: &mut Request) -> bool {
        if self.sent.verb == Verb::Apply || metadata(request.view()).managed_fields().is_empty() {
            return false;
        }
        replace_managed_fields(request, Value::Null).is_ok()
    }

    /// Gives the Scale of a stored object the owners of that object's replicas.
    pub(super) fn lend_owners(&self, stored: &Value, scale: &mut Value) {
        apply::lend_to_scale(stored, &self.parent.strategy().replicas_path(), scale);
    }

    /// Makes the owners of an admitted Scale the owners of the scaled object's replicas.
    pub(super) fn take_owners(&self, scale: &Value, scaled: &mut Value) {
        apply::take_from_scale(scale, &self.parent.strategy().replicas_path(), scaled);
    }
}

/// A write that changes nothing but the times in `managedFields` keeps the old times, and so is no write.
pub(super) fn keep_times_if_unchanged(request: &mut Request) -> Verdict {
    let (Some(new), Some(old)) = (request.object(), request.old_object()) else { return Ok(()) };
    let new_entries = metadata(new).managed_fields();
    let old_entries = metadata(old).managed_fields();
    let same_times = new_entries.iter().map(|entry| entry.time()).eq(old_entries.iter().map(|entry| entry.time()));
    if new_entries.len() != old_entries.len() || same_times || without_times(new) != without_times(old) {
        return Ok(());
    }
    let old_entries = old_entries.json().clone();
    replace_managed_fields(request, old_entries)
}

fn without_times(object: &Value) -> Value {
    let mut object = object.clone();
    for mut entry in metadata_mut(&mut object).managed_fields().each() {
        entry.time().clear();
    }
    object
}

fn replace_managed_fields(request: &mut Request, entries: Value) -> Verdict {
    request.changing(Stage::Ownership, "ownership", |request| {
        if let Some(object) = request.object_mut() {
            metadata_mut(object).managed_fields().set(entries);
        }
        Ok(())
    })
}

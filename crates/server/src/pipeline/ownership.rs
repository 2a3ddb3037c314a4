//! Server-side apply, and the record of who owns which field that every write keeps for it.

use super::{Answer, Exchange, body::Undecodable};
use crate::{FieldValidation, Served};
use kadmit_admission::{Internals, Request, Stage, Verdict};
use kadmit_api::{
    Object, Status, go,
    view::{self, metadata},
};
use kadmit_patch::apply::{ApplyError, Manager, Owned, Schema, Writer};
use serde_json::{Value, json};
use std::sync::Arc;

impl Exchange<'_> {
    pub(super) fn apply(&self, sent: &Value) -> Answer {
        let kind = &self.served.resource.kind;
        let (version, name) = (view::read::<&str>(sent, "apiVersion"), view::read::<&str>(sent, "kind"));
        if name != kind.name || version != kind.api_version() {
            let (group, version) = kadmit_api::Kind::split(version);
            return Err(Status::bad_request(format!("invalid object type: {group}/{version}, Kind={name}")));
        } else if !metadata(sent).managed_fields().json().is_null() {
            return Err(Status::bad_request("metadata.managedFields must be nil"));
        }
        self.until_stored(self.served.resource.subresource.is_empty(), |request, old| {
            let sent_uid = metadata(sent).uid();
            if old.is_none() && !sent_uid.is_empty() {
                let why = format!(
                    "uid mismatch: the provided object specified UID {sent_uid}, and no existing object was found"
                );
                return Err(Status::conflict(self.parent.resource.qualified, &self.sent.name, why));
            }
            let live = old.cloned().unwrap_or_else(|| Arc::new(self.empty(self.served)));
            request.object = Some(old.cloned().unwrap_or_else(|| Arc::new(json!({}))));
            request.changing(Stage::Patch, "apply", |request| {
                let applied = self
                    .writer(self.served)
                    .apply(&live, sent, self.sent.force)
                    .map_err(|error| self.refusal(error, sent))?;
                request.owns_fields =
                    metadata(&applied).managed_fields() != metadata(&live).managed_fields() || applied != *live;
                request.object = Some(Arc::new(applied));
                Ok(())
            })?;
            self.decode(request, |why| match why {
                Undecodable::Strict(_) if self.sent.field_validation == Some(FieldValidation::Strict) => {
                    Status::bad_request(why.to_string())
                }
                _ => Status::bare(format!("failed to convert to unversioned ({}): {why}", self.describe(sent))),
            })?;
            self.check_name(request)
        })
    }

    /// Gives the sender the fields that it changes. Those that admission changes later have no owner.
    pub(super) fn record_update(&self, request: &mut Request, old: Option<&Object>) -> Verdict {
        if !self.server.fixed.tracks_ownership || self.is_scale() {
            return Ok(());
        }
        request.changing(Stage::Ownership, "ownership", |request| {
            let live = old.cloned().unwrap_or_else(|| Arc::new(self.empty(self.served)));
            request.owns_fields =
                request.object_mut().is_some_and(|object| self.writer(self.served).update(&live, object));
            Ok(())
        })
    }

    /// Gives the sender of a Scale the replicas of the scaled object.
    pub(super) fn record_scaling(&self, object: &mut Value, stored: &Value) {
        if self.server.fixed.tracks_ownership {
            self.writer(self.parent).update(stored, object);
        }
    }

    fn writer<'a>(&'a self, served: &'a Served) -> Writer<'a> {
        let (resource, release) = (&served.resource, self.server.features().release());
        let schema = match (resource.schema, served.definition()) {
            (Some(schema), _) => Schema::built_in(schema, release),
            (None, definition) => Schema::custom(definition.map_or(&Value::Null, |it| it), resource.version, release),
        };
        let has_status = self.catalog.beside(resource, "status").is_some();
        let owned = match self.sent.subresource.as_str() {
            "status" => Owned::AllBut("spec"),
            _ if has_status => Owned::AllBut("status"),
            _ => Owned::All,
        };
        let name = self.sent.field_manager.as_deref().or(self.sent.user_agent.as_deref()).unwrap_or("kadmit");
        let manager = Manager { name, api_version: resource.kind.api_version(), subresource: &self.sent.subresource };
        Writer { schema, manager, owned, now: self.server.now() }
    }

    /// What an object is compared with before it exists: its kind's zero value.
    fn empty(&self, served: &Served) -> Value {
        let kind = &served.resource.kind;
        let mut object = json!({"apiVersion": kind.api_version(), "kind": kind.name});
        if let Some(schema) = served.resource.schema {
            kadmit_api::decode::decode(&mut object, schema, self.server.features().release());
        }
        object
    }

    fn refusal(&self, error: ApplyError, sent: &Value) -> Status {
        let conflicts = match error {
            ApplyError::Malformed(why) => {
                return Status::bare(format!("failed to create typed patch object ({}): {why}", self.describe(sent)));
            }
            ApplyError::Conflicts(conflicts) => conflicts,
        };
        let summary = if let [(manager, field)] = &conflicts[..] {
            format!("1 conflict: conflict with {manager}: {field}")
        } else {
            let by_manager = conflicts.chunk_by(|one, other| one.0 == other.0);
            let lists = by_manager
                .map(|all| format!("conflicts with {}:\n- {}", all[0].0, go::join(all.iter().map(|it| &it.1), "\n- ")));
            format!("{} conflicts: {}", conflicts.len(), go::join(lists, "\n"))
        };
        let status = Status::new(409, "Conflict", format!("Apply failed with {summary}"));
        conflicts.iter().fold(status, |status, (manager, field)| {
            status.with_cause("FieldManagerConflict", format!("conflict with {manager}"), field)
        })
    }

    fn describe(&self, sent: &Value) -> String {
        format!("{}/{}; {}", metadata(sent).namespace(), metadata(sent).name(), self.served.resource.kind)
    }
}

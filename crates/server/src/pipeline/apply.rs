//! Server-side apply.
//!
//! Upstream: `apiserver/pkg/endpoints/handlers/patch.go`.

use super::{Answer, Exchange, body::Undecodable};
use crate::FieldValidation;
use kadmit_admission::{Internals, Request, Stage, Verdict};
use kadmit_api::{
    Status, go,
    view::{self, metadata},
};
use kadmit_patch::apply::ApplyError;
use serde_json::{Value, json};
use std::sync::Arc;

impl Exchange<'_> {
    pub(super) fn apply(&self, sent: &Value) -> Answer {
        let kind = &self.served.resource.kind;
        let version = view::read::<&str>(sent, "apiVersion");
        let name = view::read::<&str>(sent, "kind");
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
                    "uid mismatch: the provided object specified uid {sent_uid}, and no existing object was found"
                );
                return Err(Status::conflict(self.parent.resource.qualified, &self.sent.name, why));
            }
            let live = old.cloned().unwrap_or_else(|| Arc::new(self.server.zero_value(self.served)));
            let mut versions = metadata(&live).managed_fields().iter().map(|entry| entry.api_version());
            if let Some(other) = versions.find(|other| *other != version) {
                self.journal.note(format!(
                    "fields that are owned in {other} are taken to be the same in {version}: where the two differ, a real server finds other conflicts"
                ));
            }
            request.object = Some(old.cloned().unwrap_or_else(|| Arc::new(json!({}))));
            request.changing(Stage::Patch, "apply", |request| {
                let applied = self.field_writer().apply(&live, sent, self.sent.force);
                let mut applied = applied.map_err(|error| self.refusal(error, sent))?;
                if old.is_none() {
                    view::metadata_mut(&mut applied).resource_version().set("");
                }
                request.owns_fields = changes_more_than_owners(&applied, &live);
                request.object = Some(Arc::new(applied));
                Ok(())
            })?;
            if self.served.resource.schema.is_none() {
                return self.default_custom(request).and_then(|()| self.check_name(request));
            }
            self.decode(request, |why| match why {
                Undecodable::Strict(_) if self.sent.field_validation == Some(FieldValidation::Strict) => {
                    Status::bad_request(why.to_string())
                }
                Undecodable::Value(fault) => Status::bare(format!(
                    "failed to convert new object ({}) to proper version: unable to convert unstructured object to {kind}: {}",
                    self.describe(sent),
                    super::patch::unconvertible(fault)
                )),
                _ => Status::bare(format!("failed to convert to unversioned ({}): {why}", self.describe(sent))),
            })?;
            self.check_name(request)
        })
    }

    /// An applied custom resource is not decoded again, so its nulls stay to be refused.
    fn default_custom(&self, request: &mut Request) -> Verdict {
        request.changing(Stage::Defaulting, "defaulting", |request| {
            let Some((object, empties)) = request.object_and_empties() else { return Ok(()) };
            if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
                metadata.retain(|_, value| !value.is_null());
            }
            self.served.strategy().default(object, empties, &self.served.resource, self.server.features());
            self.settle_namespace(object)
        })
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

/// Only then does the manager's entry get a new time. Case: `gaps/apply-changes-only-owners`.
fn changes_more_than_owners(applied: &Value, live: &Value) -> bool {
    let mut applied = applied.clone();
    view::metadata_mut(&mut applied).managed_fields().set(metadata(live).managed_fields().json().clone());
    applied != *live
}

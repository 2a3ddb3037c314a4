//! Server-side apply.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/endpoints/handlers/patch.go`.

use super::{
    body::Undecodable,
    patch::unconvertible,
    scope::{Answer, RequestScope},
    update::IfMissing,
};
use kadmit_admission::{Cluster, Request, Stage, Verdict};
use kadmit_api::{
    Kind, Object, Status, go,
    view::{self, metadata},
};
use kadmit_patch::apply::ApplyError;
use serde_json::{Value, json};
use std::sync::Arc;

impl RequestScope<'_> {
    pub(super) fn apply(&self, sent: &Value) -> Answer {
        let api_version = view::read::<&str>(sent, "apiVersion");
        let kind = view::read::<&str>(sent, "kind");
        if kind != self.served.resource.kind.name || api_version != self.served.resource.kind.api_version() {
            let (group, version) = Kind::split(api_version);
            return Err(Status::bad_request(format!("invalid object type: {group}/{version}, Kind={kind}")));
        }
        if !metadata(sent).managed_fields().json().is_null() {
            return Err(Status::bad_request("metadata.managedFields must be nil"));
        }

        self.journal.patch_body(sent);
        let if_missing = if self.sent.subresource.is_empty() { IfMissing::Create } else { IfMissing::Fail };
        self.guaranteed_update(if_missing, &|request, old| {
            self.merge_applied(request, sent, old)?;
            if self.served.resource.schema.is_some() {
                self.decode(request, |why| self.undecodable_after_apply(why, sent))?;
            } else {
                self.default_custom(request)?;
            }
            self.check_name(request)
        })
    }

    /// Gives the request the stored object with the sent fields merged in.
    fn merge_applied(&self, request: &mut Request, sent: &Value, old: Option<&Object>) -> Verdict {
        let uid = metadata(sent).uid();
        if old.is_none() && !uid.is_empty() {
            let why = format!(
                "uid mismatch: the provided object specified uid {uid}, and no existing \
                object was found"
            );
            return Err(Status::conflict(self.parent.resource.qualified, &self.sent.name, why));
        }
        let live = old.cloned().unwrap_or_else(|| Arc::new(self.server.zero_value(self.served)));
        self.note_unserved_versions(&live, view::read(sent, "apiVersion"));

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
        })
    }

    fn note_unserved_versions(&self, live: &Value, version: &str) {
        // A custom resource's owners are converted, and an apply to an object never meets its status.
        let entries = metadata(live).managed_fields().iter();
        let mut versions = entries.filter(|entry| entry.subresource() != "status").map(|entry| entry.api_version());
        let is_unserved = |other: &str| self.built_in_version(other).resource.api_version() != other;
        if self.served.resource.schema.is_some()
            && let Some(other) = versions.find(|other| *other != version && is_unserved(other))
        {
            self.journal.note(format!(
                "fields that are owned in {other} are taken to be the same in {version}: where the two differ, a real \
                 server finds other conflicts"
            ));
        }
    }

    fn undecodable_after_apply(&self, why: Undecodable, sent: &Value) -> Status {
        match why {
            Undecodable::Strict(_) => Status::bad_request(why.to_string()),
            Undecodable::Value(error) => Status::bare(format!(
                "failed to convert new object ({}) to proper version: unable to convert unstructured object to {}: {}",
                self.describe(sent),
                self.served.resource.kind,
                unconvertible(error)
            )),
        }
    }

    /// An applied custom resource is not decoded again, so its nulls stay to be refused.
    fn default_custom(&self, request: &mut Request) -> Verdict {
        request.changing(Stage::Defaulting, "defaulting", |request| {
            // An apply that changes nothing adds no defaults either. Case: `custom/conversion-webhook`.
            let is_change = request.owns_fields;
            let Some((object, empties)) = request.object_and_empties() else { return Ok(()) };
            if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
                metadata.retain(|_, value| !value.is_null());
            }
            if is_change {
                self.served.strategy().default(object, empties, &self.served.resource, self.server.features());
            }
            self.ensure_namespace(object)
        })
    }

    fn refusal(&self, error: ApplyError, sent: &Value) -> Status {
        let conflicts = match error {
            ApplyError::Malformed(why) => {
                return Status::bare(format!("failed to create typed patch object ({}): {why}", self.describe(sent)));
            }
            ApplyError::Conversion(why) => return Status::bare(why),
            ApplyError::Conflicts(conflicts) => conflicts,
        };
        let summary = if let [(manager, field)] = &conflicts[..] {
            format!("1 conflict: conflict with {manager}: {field}")
        } else {
            let mut lines = Vec::new();
            let mut previous = None;
            for (manager, field) in &conflicts {
                if previous != Some(manager) {
                    lines.push(format!("conflicts with {manager}:"));
                    previous = Some(manager);
                }
                lines.push(format!("- {field}"));
            }
            format!("{} conflicts: {}", conflicts.len(), go::join(lines, "\n"))
        };
        let mut status = Status::new(409, "Conflict", format!("Apply failed with {summary}"));
        for (manager, field) in &conflicts {
            status = status.with_cause("FieldManagerConflict", format!("conflict with {manager}"), field);
        }
        status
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

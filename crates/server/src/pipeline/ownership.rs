//! Server-side apply, and the record of who owns which field that every write keeps for it.

use super::{Answer, Exchange, body::Undecodable};
use crate::{FieldValidation, Served, api_request::Verb};
use kadmit_admission::{Internals, Request, Stage, Verdict};
use kadmit_api::{
    Object, Status, go,
    view::{self, metadata},
};
use kadmit_patch::apply::{ApplyError, Manager, Schema, Writer};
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
                    "uid mismatch: the provided object specified uid {sent_uid}, and no existing object was found"
                );
                return Err(Status::conflict(self.parent.resource.qualified, &self.sent.name, why));
            }
            let live = old.cloned().unwrap_or_else(|| Arc::new(self.empty(self.served)));
            let mut versions = metadata(&live).managed_fields().iter().map(|entry| entry.api_version());
            if let Some(other) = versions.find(|other| *other != version) {
                self.journal.note(format!(
                    "fields that are owned in {other} are taken to be the same in {version}: where the two differ, a real server finds other conflicts"
                ));
            }
            request.object = Some(old.cloned().unwrap_or_else(|| Arc::new(json!({}))));
            request.changing(Stage::Patch, "apply", |request| {
                let applied = if self.is_scale() {
                    self.apply_scale(&live, sent)
                } else {
                    self.writer(self.served).apply(&live, sent, self.sent.force)
                };
                let mut applied = applied.map_err(|error| self.refusal(error, sent))?;
                if old.is_none() {
                    view::metadata_mut(&mut applied).resource_version().set("");
                }
                request.owns_fields =
                    metadata(&applied).managed_fields() != metadata(&live).managed_fields() || applied != *live;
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
                Undecodable::Fault(fault) => Status::bare(format!(
                    "failed to convert new object ({}) to proper version: unable to convert unstructured object to {kind}: {}",
                    self.describe(sent),
                    super::patch::unconvertible(&fault)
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

    /// A Scale has no owners of its own: its conflicts are those over the replicas of the scaled object.
    fn apply_scale(&self, live: &Value, sent: &Value) -> Result<Value, ApplyError> {
        let schema = self.writer(self.served).schema;
        schema.check(sent).map_err(ApplyError::Malformed)?;
        if let Some((replicas, stored)) = sent["spec"]["replicas"].as_i64().zip(self.stored())
            && let Err(ApplyError::Conflicts(conflicts)) = self.apply_replicas(&stored, replicas, self.sent.force)
        {
            let (own, shown) = (self.parent.resource.api_version(), self.served.resource.kind.api_version());
            let as_scale = |manager: String| manager.replace(&format!(" using {own}"), &format!(" using {shown}"));
            let conflicts = conflicts.into_iter().map(|(manager, _)| (as_scale(manager), ".spec.replicas".to_owned()));
            return Err(ApplyError::Conflicts(conflicts.collect()));
        }
        let mut scale = live.clone();
        kadmit_patch::apply::merge(&mut scale, sent, schema);
        Ok(scale)
    }

    fn apply_replicas(&self, stored: &Value, replicas: i64, force: bool) -> Result<Value, ApplyError> {
        let mut configuration = json!({});
        self.parent.strategy().set_replicas(&mut configuration, replicas);
        self.writer(self.parent).apply(stored, &configuration, force)
    }

    /// Gives the sender the fields that it changes. Those that admission changes later have no owner.
    pub(super) fn record_update(&self, request: &mut Request, old: Option<&Object>) -> Verdict {
        if self.is_scale() {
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
        if self.sent.verb == Verb::Apply {
            let replicas = self.parent.strategy().scale(object).map_or(0, |it| view::read(&it["spec"], "replicas"));
            if let Ok(applied) = self.apply_replicas(stored, replicas, true) {
                view::metadata_mut(object).managed_fields().set(metadata(&applied).managed_fields().json().clone());
            }
        } else {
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
        let reset: &[&str] = match (self.sent.subresource.as_str(), resource.name) {
            ("status", "deployments") => &["spec", "metadata.labels"],
            ("status", "pods") => &["spec", "metadata.deletionTimestamp", "metadata.ownerReferences"],
            ("status", _) if resource.schema.is_none() => &["spec", "metadata"],
            ("status", _) => &["spec"],
            _ if has_status => &["status"],
            _ => &[],
        };
        let name = self.sent.field_manager.as_deref().or(self.sent.user_agent.as_deref()).unwrap_or("kadmit");
        let manager = Manager { name, api_version: resource.kind.api_version(), subresource: &self.sent.subresource };
        Writer { schema, manager, reset, now: self.server.now() }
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

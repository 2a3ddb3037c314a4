//! POST, and any other write that finds no object.

use super::{Answer, Exchange};
use crate::{actions, authorizer, storage::Raced};
use kadmit_admission::{Cluster, Internals, Operation, Request, Stage, Verdict};
use kadmit_api::{
    Status,
    view::{metadata, metadata_mut},
};
use serde_json::Value;
use std::sync::Arc;

/// How often the server draws another name before it gives up on a `generateName`.
const NAME_ATTEMPTS: usize = 8;

impl Exchange<'_> {
    pub(super) fn create(&self, body: Value) -> Answer {
        let mut request = self.admission(Operation::Create);
        request.object = Some(Arc::new(body));
        self.read_body(&mut request)?;
        if actions::is_action(&self.served.resource) {
            return actions::perform(self, &mut request);
        }
        if request.name.is_empty() {
            request.name = metadata(request.view()).name().to_owned();
        }
        wipe_system_fields(&mut request)?;
        self.record_update(&mut request, None)?;
        self.admit_new(request)
    }

    /// Takes a decoded object from the mutating chain to the store.
    pub(super) fn admit_new(&self, mut request: Request) -> Answer {
        wipe_system_fields(&mut request)?;
        self.mutate(&mut request)?;
        self.journal.decide(None, authorizer::prevent_escalation(self, &request))?;
        request.changing(Stage::Preparation, "preparation", |request| self.prepare_new(request))?;
        self.validate(self.parent, request.view(), &request.empties, None)?;
        if request.name.is_empty() {
            request.name = metadata(request.view()).name().to_owned();
            if request.resource() == "namespaces" {
                request.namespace.clone_from(&request.name);
            }
        }
        let stamp = self.validate_for_storage(&mut request)?;
        request.changing(Stage::Storage, "storage", |request| {
            if !self.sent.dry_run && !metadata(request.view()).resource_version().is_empty() {
                return Err(Status::bare("resourceVersion should not be set on objects to be created"));
            }
            self.store(request, None, stamp)
                .unwrap_or_else(|Raced| Err(self.name_is_taken(metadata(request.view()).name())))
        })?;
        Ok((201, request.object.unwrap_or_default()))
    }

    fn prepare_new(&self, request: &mut Request) -> Verdict {
        let Some((object, empties)) = request.object_and_empties() else { return Ok(()) };
        self.settle_namespace(object)?;
        let mut identity = metadata_mut(object);
        identity.uid().set(self.server.new_uid());
        identity.creation_timestamp().set(self.server.now());
        let prefix = identity.view().generate_name();
        if identity.view().name().is_empty() && !prefix.is_empty() {
            let is_free = |name: &String| {
                self.server.store.revision_of(self.parent.resource.qualified, &self.sent.namespace, name).is_none()
            };
            let names = std::iter::repeat_with(|| self.server.generate_name(prefix));
            let name = names.enumerate().find(|(attempt, name)| attempt + 1 == NAME_ATTEMPTS || is_free(name));
            identity.name().set(name.map(|(_, name)| name));
        }
        self.with_context(self.parent, empties, |context| {
            kadmit_registry::prepare(self.parent.strategy(), object, None, context)
        })
    }

    fn name_is_taken(&self, name: &str) -> Status {
        let resource = self.parent.resource.qualified;
        let mut status = Status::already_exists(resource, name);
        if self
            .server
            .get(resource, &self.sent.namespace, name)
            .is_some_and(|it| metadata(&it).deletion_timestamp().is_some())
        {
            status.message.insert_str(0, "object is being deleted: ");
        }
        status
    }
}

/// A client has no say in these, and plugins do not see what it sent for them.
fn wipe_system_fields(request: &mut Request) -> Verdict {
    let sent = metadata(request.view());
    if [sent.uid(), sent.creation_timestamp(), sent.self_link()] == [""; 3]
        && sent.deletion_timestamp().is_none()
        && sent.deletion_grace_period_seconds().is_none()
    {
        return Ok(());
    }
    request.changing(Stage::Decoding, "decoding", |request| {
        request.because("only the server sets these fields");
        if let Some(mut identity) = request.object_mut().map(metadata_mut) {
            identity.uid().clear();
            identity.creation_timestamp().clear();
            identity.self_link().clear();
            identity.deletion_timestamp().clear();
            identity.deletion_grace_period_seconds().clear();
        }
        Ok(())
    })
}

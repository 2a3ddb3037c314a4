//! POST, and any other write that finds no object.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/endpoints/handlers/create.go`, `pkg/registry/rest/create.go`.

use super::{
    scope::{Answer, RequestScope},
    stages::Validated,
};
use crate::storage::WriteError;
use kadmit_admission::{Cluster, Operation, Request, Stage, Verdict};
use kadmit_api::{
    Status,
    view::{metadata, metadata_mut},
};
use serde_json::Value;
use std::sync::Arc;

/// How often the server draws another name before it gives up on a `generateName`.
const NAME_ATTEMPTS: usize = 8;

impl RequestScope<'_> {
    pub(super) fn create(&self, body: Value) -> Answer {
        let mut request = self.admission_request(Operation::Create);
        request.object = Some(Arc::new(body));
        self.read_body(&mut request)?;
        self.take_name_from_object(&mut request);
        wipe_system_fields(&mut request)?;
        self.dedup_sent_owner_references(&mut request)?;
        self.record_ownership(&mut request, None)?;
        self.admit_new(request)
    }

    /// Takes a decoded object from the mutating chain to the store.
    pub(super) fn admit_new(&self, mut request: Request) -> Answer {
        // An update or an apply that creates has not been through `create`.
        wipe_system_fields(&mut request)?;
        self.run_mutating_chain(&mut request)?;
        self.prevent_escalation(&request)?;
        request.changing(Stage::Preparation, "preparation", |request| self.prepare_for_create(request))?;
        self.validate(self.parent, request.view(), &request.empties, None)?;

        // Validating plugins see a generated name, and mutating ones did not.
        self.take_name_from_object(&mut request);
        let validated = self.run_validating_chain_for_storage(&mut request)?;

        request.changing(Stage::Storage, "storage", |request| self.store_new(request, validated))?;
        Ok((201, request.object.unwrap_or_default()))
    }

    fn take_name_from_object(&self, request: &mut Request) {
        if !request.name.is_empty() {
            return;
        }
        request.name = metadata(request.view()).name().to_owned();
        if self.is_namespace() {
            request.namespace.clone_from(&request.name);
        }
    }

    /// Gives the object its identity, and lets its kind set what no client may.
    fn prepare_for_create(&self, request: &mut Request) -> Verdict {
        let Some((object, empties)) = request.object_and_empties() else { return Ok(()) };
        self.ensure_namespace(object)?;

        let mut identity = metadata_mut(object);
        identity.uid().set(self.server.new_uid());
        identity.creation_timestamp().set(self.server.now());
        let prefix = identity.view().generate_name();
        if identity.view().name().is_empty() && !prefix.is_empty() {
            let name = self.generate_free_name(prefix);
            identity.name().set(name);
        }

        self.with_context(self.parent, empties, |context| {
            kadmit_registry::prepare(self.parent.strategy(), object, None, context)
        })
    }

    fn generate_free_name(&self, prefix: &str) -> String {
        for _ in 1..NAME_ATTEMPTS {
            let name = self.server.generate_name(prefix);
            if !self.is_taken(&name) {
                return name;
            }
        }
        self.server.generate_name(prefix)
    }

    /// Only now, after all of admission, does the server find out that the name is taken.
    fn store_new(&self, request: &mut Request, validated: Validated) -> Verdict {
        if !self.sent.dry_run && !metadata(request.view()).resource_version().is_empty() {
            return Err(Status::bare("resourceVersion should not be set on objects to be created"));
        }
        match self.store(request, None, validated) {
            Ok(()) => Ok(()),
            Err(WriteError::Refused(status)) => Err(status),
            Err(WriteError::Raced) => Err(self.already_exists(metadata(request.view()).name())),
        }
    }

    fn already_exists(&self, name: &str) -> Status {
        let resource = self.parent.resource.qualified;
        let mut status = Status::already_exists(resource, name);
        if let Some(stored) = self.server.get(resource, &self.sent.namespace, name)
            && metadata(&stored).deletion_timestamp().is_some()
        {
            status.message.insert_str(0, "object is being deleted: ");
        }
        status
    }
}

/// A client has no say in these, and plugins do not see what it sent for them.
fn wipe_system_fields(request: &mut Request) -> Verdict {
    let sent = metadata(request.view());
    if sent.uid().is_empty()
        && sent.creation_timestamp().is_empty()
        && sent.self_link().is_empty()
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

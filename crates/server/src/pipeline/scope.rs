//! One request, with everything that its stages need.
//!
//! Upstream: `RequestScope` in `staging/src/k8s.io/apiserver/pkg/endpoints/handlers/rest.go`.

use crate::{
    ApiRequest, Catalog, Served, Server,
    cluster::ForRegistry,
    controllers::Controllers,
    storage::{Write, WriteError},
};
use kadmit_admission::{Cluster, Journal, Operation, Request, Stage};
use kadmit_api::{Object, Status, decode::Empties, view::Stored, views::core_v1::Namespace};
use kadmit_registry::Context;
use serde_json::{Value, json};
use std::sync::Arc;

/// The HTTP code and the body of a success, or the refusal.
pub(super) type Answer = Result<(u16, Object), Status>;

/// One try at a write: its answer, unless it lost a race.
pub(super) type Attempt = Result<(u16, Object), WriteError>;

/// Only a webhook that writes the very object that it is asked about can make a write lose this often.
const MAX_ATTEMPTS: usize = 10_000;

const MODIFIED: &str = "the object has been modified; please apply your changes to the latest version and try again";

pub(super) struct RequestScope<'a> {
    pub(super) server: &'a Server,
    pub(super) catalog: &'a Catalog,
    /// The subresource that was asked for, if there is one such, and otherwise the resource itself.
    pub(super) served: &'a Served,
    /// The resource itself.
    pub(super) parent: &'a Served,
    /// The request, less its body. Its namespace is empty for a cluster-scoped resource.
    pub(super) sent: &'a ApiRequest,
    pub(super) journal: &'a Journal,
    /// The fields of its `CreateOptions` or `UpdateOptions`.
    options: Value,
}

impl<'a> RequestScope<'a> {
    pub(super) fn new(
        server: &'a Server,
        catalog: &'a Catalog,
        parent: &'a Served,
        sent: &'a ApiRequest,
        journal: &'a Journal,
    ) -> Self {
        let mut served = parent;
        if !sent.subresource.is_empty()
            && let Some(subresource) = catalog.beside(&parent.resource, &sent.subresource)
        {
            served = subresource;
        }
        Self { server, catalog, served, parent, sent, journal, options: options(sent) }
    }

    /// The request that plugins see, before it has any object.
    pub(super) fn admission_request(&self, operation: Operation) -> Request<'_> {
        let mut request = Request::new(operation, &self.served.resource, &self.sent.user, self.journal);
        request.name.clone_from(&self.sent.name);
        request.namespace.clone_from(if self.is_namespace() { &self.sent.name } else { &self.sent.namespace });
        request.dry_run = self.sent.dry_run;
        request.replaced.clone_from(&self.sent.replaced);
        request.equivalents = self.catalog.equivalents(self.served);
        request.options = &self.options;
        request
    }

    /// Calls `run` with the `Context` that a kind's rules need.
    pub(super) fn with_context<T>(&self, served: &Served, empties: &Empties, run: impl FnOnce(&Context) -> T) -> T {
        run(&Context {
            features: self.server.features(),
            resource: &served.resource,
            verb: self.sent.verb.name(),
            user: &self.sent.user,
            now: self.server.now(),
            dry_run: self.sent.dry_run,
            settings: &self.server.fixed.settings,
            objects: &ForRegistry(self.server),
            note: &|note| self.journal.note(note),
            warn: &|warning| self.journal.warn(warning),
            empties,
        })
    }

    pub(super) fn is_namespace(&self) -> bool {
        self.parent.resource.qualified == Namespace::RESOURCE
    }

    pub(super) fn is_scale(&self) -> bool {
        self.served.resource.subresource == "scale"
    }

    /// The stored object that the URL names, in the version of the URL.
    pub(super) fn stored(&self) -> Result<Option<Object>, Status> {
        match self.server.get(self.parent.resource.qualified, &self.sent.namespace, &self.sent.name) {
            Some(object) => self.as_read(&object).map(Some),
            None => Ok(None),
        }
    }

    /// As [`Self::stored`], for a request that needs it.
    pub(super) fn existing(&self) -> Result<Object, Status> {
        self.journal.stage(Stage::Storage, "lookup", || self.stored()?.ok_or_else(|| self.not_found()))
    }

    /// A stored object in the version of the URL.
    pub(super) fn as_read(&self, stored: &Object) -> Result<Object, Status> {
        self.server.read_as(self.parent, stored, self.journal).map_err(Status::bare)
    }

    /// Whether the request's namespace has an object of that name.
    pub(super) fn is_taken(&self, name: &str) -> bool {
        self.server.store.revision_of(self.parent.resource.qualified, &self.sent.namespace, name).is_some()
    }

    /// What the endpoint shows of a stored object.
    pub(super) fn as_served(&self, object: &Object) -> Result<Object, Status> {
        if self.is_scale() { self.parent.strategy().scale(object).map(Arc::new) } else { Ok(object.clone()) }
    }

    /// Changes an object unless it is no longer as it was `before`, and lets the controllers react.
    pub(super) fn write(&self, served: &Served, before: Option<&Object>, write: Write) -> Result<(), WriteError> {
        let controllers = Controllers { server: self.server, journal: self.journal, depth: self.sent.controller_depth };
        match (served.webhook_conversion(), write) {
            (Some(conversion), Write::Put(object)) => {
                *object = self.server.in_storage_version(conversion, object, self.journal).map_err(Status::bare)?;
                controllers.write(served, before, Write::Put(object))?;
                *object = self.as_read(object)?;
                Ok(())
            }
            (_, write) => controllers.write(served, before, write),
        }
    }

    /// Tries a write again for as long as it loses races.
    pub(super) fn retry_on_race(&self, mut attempt: impl FnMut() -> Attempt) -> Answer {
        for _ in 0..MAX_ATTEMPTS {
            match attempt() {
                Ok(success) => return Ok(success),
                Err(WriteError::Refused(status)) => return Err(status),
                Err(WriteError::Raced) => {}
            }
        }
        Err(self.modified())
    }

    pub(super) fn not_found(&self) -> Status {
        Status::not_found(self.parent.resource.qualified, &self.sent.name)
    }

    pub(super) fn modified(&self) -> Status {
        Status::conflict(self.parent.resource.qualified, &self.sent.name, MODIFIED)
    }
}

/// The storage layer's words for a `UID` or a `ResourceVersion` that is not the wanted one.
pub(super) fn precondition_failed(key: &str, what: &str, wanted: &str, found: &str) -> String {
    format!(
        "StorageError: invalid object, Code: 4, Key: {key}, ResourceVersion: 0, AdditionalErrorMsg: \
         Precondition failed: {what} in precondition: {wanted}, {what} in object meta: {found}"
    )
}

fn options(sent: &ApiRequest) -> Value {
    let mut options = json!({});
    if sent.dry_run {
        options["dryRun"] = json!(["All"]);
    }
    if let Some(manager) = &sent.field_manager {
        options["fieldManager"] = json!(manager);
    }
    if let Some(directive) = sent.field_validation {
        options["fieldValidation"] = json!(directive);
    }
    options
}

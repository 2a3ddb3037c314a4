//! The stages that the verbs share, in the order in which a write meets them.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/registry/generic/registry/store.go`.

use super::scope::RequestScope;
use crate::{
    Served, limits,
    storage::{Write, WriteError},
};
use kadmit_admission::{Cluster, Request, Stage, Verdict};
use kadmit_api::{
    Access, Object, Status,
    decode::Empties,
    view::{Stored, metadata},
    views::core_v1::ResourceQuota,
};
use serde_json::Value;
use std::sync::Arc;

/// What a write knows of its object from the validating chain.
#[derive(Clone, Copy)]
pub(super) struct Validated {
    /// The stamp of the quotas that the chain saw, which tells whether they must be checked again.
    quotas_seen: u64,
    /// Whether the object need not be measured against etcd's limit again.
    is_known_to_fit: bool,
}

impl RequestScope<'_> {
    /// Refuses a user who may not do that to the request's resource.
    pub(super) fn authorize(&self, verb: &str, name: &str) -> Verdict {
        let access = Access {
            verb,
            group: self.parent.resource.group,
            resource: self.parent.resource.name,
            subresource: &self.sent.subresource,
            namespace: if self.is_namespace() { name } else { &self.sent.namespace },
            name,
            ..Access::default()
        };
        self.journal.stage(Stage::Authorization, "authorization", || {
            if self.journal.is_traced() {
                let reason = self.server.authorize(&self.sent.user, &access).reason;
                if !reason.is_empty() {
                    self.journal.because(reason);
                }
            }
            self.server.permit(&self.sent.user, &access)
        })
    }

    /// The mutating chain, and the repair of the metadata that it may have spoiled.
    pub(super) fn run_mutating_chain(&self, request: &mut Request) -> Verdict {
        self.server.chain.mutate(request, self.server)?;
        self.repair_managed_fields(request)?;
        self.dedup_mutated_owner_references(request)
    }

    /// The kind's own validation, with its warnings.
    pub(super) fn validate(&self, served: &Served, object: &Value, empties: &Empties, old: Option<&Value>) -> Verdict {
        let verdict = self.journal.stage(Stage::Validation, "validation", || {
            let warnings = self.with_context(served, empties, |context| {
                kadmit_registry::validate(served.strategy(), object, old, context)
            })?;
            for warning in warnings {
                self.journal.warn(warning);
            }
            Ok(())
        });
        self.journal.decide(None, verdict)
    }

    /// The validating chain. A request that has gone on past refusals ends here, with the first of them.
    pub(super) fn run_validating_chain(&self, request: &Request) -> Verdict {
        self.server.chain.validate(request, self.server)?;
        self.journal.verdict()
    }

    /// The validating chain, for an object that is to be stored. One that is too large for etcd is tried again without
    /// its `managedFields`.
    pub(super) fn run_validating_chain_for_storage(&self, request: &mut Request) -> Result<Validated, Status> {
        let quotas_seen = self.server.stamp(ResourceQuota::RESOURCE);
        self.run_validating_chain(request)?;

        let fits =
            |request: &Request| self.sent.dry_run || limits::check_stored_size(self.parent, request.view()).is_ok();
        let mut is_known_to_fit = fits(request);
        if !is_known_to_fit && self.drop_managed_fields(request) {
            self.run_validating_chain(request)?;
            is_known_to_fit = fits(request);
        }
        // A custom resource may grow on its way to etcd, by its storage version's defaults or conversion. What a
        // built-in kind gains when it is read back was never in etcd.
        let may_grow = self.parent.definition().is_some();
        Ok(Validated { quotas_seen, is_known_to_fit: is_known_to_fit && !may_grow })
    }

    /// Runs a stage that writes, as an entry of the trace. A lost race is not shown as a refusal.
    pub(super) fn writing<T>(
        &self,
        stage: Stage,
        name: &str,
        request: &mut Request,
        run: impl FnOnce(&mut Request) -> Result<T, WriteError>,
    ) -> Result<T, WriteError> {
        self.journal.open(stage, name, request.object.as_ref());
        let result = run(request);
        let refusal = match &result {
            Err(WriteError::Refused(status)) => Some(status),
            _ => None,
        };
        self.journal.close(stage, name, refusal, request.object.as_ref());
        result
    }

    /// Stores the request's object in place of `before`, unless this is a dry run or nothing has changed.
    pub(super) fn store(
        &self,
        request: &mut Request,
        before: Option<&Object>,
        validated: Validated,
    ) -> Result<(), WriteError> {
        let Some(object) = &mut request.object else { return Ok(()) };
        let Some(conversion) = self.parent.webhook_conversion() else {
            self.parent.strategy().as_stored(Arc::make_mut(object), &self.parent.resource, self.server.features());
            return self.store_as_it_is(request, before, validated);
        };

        // Whether anything has changed is decided in the storage version.
        *object = self.server.in_storage_version(conversion, object, self.journal).map_err(Status::bare)?;
        let stored = self.server.get(self.parent.resource.qualified, &self.sent.namespace, &self.sent.name);
        let before = match (before, &stored) {
            (Some(read), Some(stored)) if metadata(read).resource_version() == metadata(stored).resource_version() => {
                Some(stored)
            }
            _ => before,
        };
        self.store_as_it_is(request, before, validated)?;
        if let Some(object) = &mut request.object {
            *object = self.as_read(object)?;
        }
        Ok(())
    }

    fn store_as_it_is(
        &self,
        request: &mut Request,
        before: Option<&Object>,
        validated: Validated,
    ) -> Result<(), WriteError> {
        let Some(object) = &request.object else { return Ok(()) };
        if self.sent.dry_run {
            self.journal.because("a dry run stores nothing");
            if before.is_none() && self.sent.replaced.is_none() && self.is_taken(metadata(object).name()) {
                return Err(WriteError::Raced);
            }
            return Ok(());
        }
        if before == Some(object) {
            self.journal.because("nothing has changed, so nothing is written");
            return Ok(());
        }
        if !validated.is_known_to_fit {
            limits::check_stored_size(self.parent, object)?;
        }
        self.write(self.parent, before, Write::Admitted { request, quotas_seen: validated.quotas_seen })
    }
}

//! PUT, and what patches share with it once they have their new object.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/endpoints/handlers/update.go`, `pkg/registry/rest/update.go`.

use super::{
    ownership,
    scope::{Answer, Attempt, RequestScope, precondition_failed},
};
use crate::{
    Served,
    storage::{Write, WriteError},
};
use kadmit_admission::{Cluster, Operation, Request, Stage, Verdict};
use kadmit_api::{
    Change, Kind, Object, Release, Status,
    decode::Empties,
    field::{BadValue, Errors},
    go,
    view::{metadata, metadata_mut},
    views::autoscaling_v1::Scale,
};
use serde_json::Value;
use std::sync::Arc;

/// From 1.34 a missing version is printed as `0`, and not as `0x0`. Case: `objects/storage-drivers`.
const DECIMAL_VERSIONS: Change = Change::since(Release::V1_34);

/// From 1.32 the refusal of an update that would create says who may not do what. Case: `versions/v1-24-older-words`.
const REFUSED_CREATE_EXPLAINED: Change = Change::since(Release::V1_32);

/// What a write does if its object does not exist.
#[derive(Clone, Copy)]
pub(super) enum IfMissing {
    Create,
    Fail,
}

/// Gives a request its new object, from the stored one if there is one.
type Revise<'a> = &'a dyn Fn(&mut Request, Option<&Object>) -> Verdict;

impl RequestScope<'_> {
    pub(super) fn update(&self, body: Value) -> Answer {
        let mut decoded = self.admission_request(Operation::Update);
        decoded.object = Some(Arc::new(body));
        self.read_body(&mut decoded)?;
        self.check_name(&decoded)?;
        self.dedup_sent_owner_references(&mut decoded)?;

        let may_create =
            self.parent.strategy().endpoint_options().allow_create_on_update && self.sent.subresource.is_empty();
        let if_missing = if may_create { IfMissing::Create } else { IfMissing::Fail };
        self.guaranteed_update(if_missing, &|request, old| {
            request.object.clone_from(&decoded.object);
            request.empties.clone_from(&decoded.empties);
            self.check_uid(metadata(request.view()).uid(), old)?;
            self.record_ownership(request, old)
        })
    }

    /// Admits and stores what `revise` makes of the stored object. A write that loses a race starts again from the
    /// newer object, admission included.
    pub(super) fn guaranteed_update(&self, if_missing: IfMissing, revise: Revise) -> Answer {
        self.retry_on_race(|| match if_missing {
            IfMissing::Fail => self.update_stored(&self.existing()?, revise),
            IfMissing::Create => match self.stored()? {
                Some(stored) => self.update_stored(&stored, revise),
                None => self.create_instead(revise),
            },
        })
    }

    fn update_stored(&self, stored: &Object, revise: Revise) -> Attempt {
        let mut old = self.as_served(stored)?;
        if self.is_scale() {
            self.lend_owners(stored, Arc::make_mut(&mut old));
        }
        let mut request = self.admission_request(Operation::Update);
        request.old = Some(old.clone());
        self.journal.old_object(&old);
        revise(&mut request, Some(&old))?;

        self.run_mutating_chain(&mut request)?;
        ownership::keep_times_if_unchanged(&mut request)?;
        self.prevent_escalation(&request)?;
        if self.is_scale() {
            return self.update_scale(request, stored);
        }
        request.changing(Stage::Preparation, "preparation", |request| {
            let Some((object, empties)) = request.object_and_empties() else { return Ok(()) };
            self.prepare_for_update(self.served, object, empties, stored)
        })?;
        self.validate(self.served, request.view(), &request.empties, Some(stored))?;

        request.old = Some(self.parent.strategy().as_shown(stored.clone()));
        let validated = self.run_validating_chain_for_storage(&mut request)?;

        self.writing(Stage::Storage, "storage", &mut request, |request| {
            if !self.sent.dry_run && self.completes_deletion(request.view(), stored) {
                request.because("the last finalizer is gone, so the object is removed");
                return self.write(self.parent, Some(stored), Write::Remove);
            }
            self.store(request, Some(stored), validated)
        })?;
        Ok((200, request.object.unwrap_or_default()))
    }

    /// The sender needs the right to create as well.
    fn create_instead(&self, revise: Revise) -> Attempt {
        let mut request = self.admission_request(Operation::Create);
        revise(&mut request, None)?;
        if let Err(refusal) = self.authorize("create", &self.sent.name) {
            if self.server.features().has(REFUSED_CREATE_EXPLAINED) {
                return Err(refusal.into());
            }
            return Err(Status::forbidden(request.resource(), &self.sent.name, "").into());
        }
        match self.admit_new(request) {
            Err(status) if status.reason == "AlreadyExists" && self.is_taken(&self.sent.name) => Err(WriteError::Raced),
            answer => Ok(answer?),
        }
    }

    /// Plugins see only the Scale. Its replicas are written into the object, which is then validated as on any update.
    fn update_scale(&self, mut request: Request, stored: &Object) -> Attempt {
        if let Some(path) = self.parent.strategy().missing_replicas(request.view()) {
            return Err(Status::bad_request(format!("the spec replicas field \"{path}\" cannot be empty")).into());
        }
        if self.parent.definition().is_none() {
            self.validate(self.served, request.view(), &request.empties, None)?;
        }

        let mut scaled = stored.clone();
        request.changing(Stage::Preparation, "preparation", |request| {
            let scale: Scale = request.view();
            let object = Arc::make_mut(&mut scaled);
            self.parent.strategy().set_replicas(object, scale.spec().replicas());
            if !scale.metadata().resource_version().is_empty() {
                metadata_mut(object).resource_version().set(scale.metadata().resource_version());
            }
            self.take_owners(scale.json(), object);
            self.prepare_for_update(self.parent, object, Empties::NONE, stored)?;
            request.object = Some(self.as_served(&scaled)?);
            Ok(())
        })?;
        self.validate(self.parent, &scaled, Empties::NONE, Some(stored))?;

        request.old = Some(self.as_served(stored)?);
        self.run_validating_chain(&request)?;

        self.writing(Stage::Storage, "storage", &mut request, |request| {
            if !self.sent.dry_run && scaled != *stored {
                self.write(self.parent, Some(stored), Write::Put(&mut scaled))?;
            }
            request.object = Some(self.as_served(&scaled)?);
            Ok(())
        })?;
        Ok((200, request.object.unwrap_or_default()))
    }

    /// Checks the object's `resourceVersion`, and lets its kind put back what no client may change.
    fn prepare_for_update(&self, served: &Served, object: &mut Value, empties: &Empties, stored: &Value) -> Verdict {
        let current = metadata(stored).resource_version();
        match metadata(object).resource_version() {
            "" | "0" if self.parent.strategy().endpoint_options().require_resource_version => {
                return Err(self.version_is_missing());
            }
            "" | "0" => metadata_mut(object).resource_version().set(current),
            sent if sent == current => {}
            sent if sent.parse::<u64>().is_err() => {
                return Err(Status::bare(format!("strconv.ParseUint: parsing {sent:?}: invalid syntax")));
            }
            _ => return Err(self.modified()),
        }
        self.ensure_namespace(object)?;
        self.with_context(served, empties, |context| {
            kadmit_registry::prepare(served.strategy(), object, Some(stored), context)
        })
    }

    fn version_is_missing(&self) -> Status {
        let resource = &self.parent.resource;
        let features = self.server.features();
        let zero = if features.has(DECIMAL_VERSIONS) { "0" } else { "0x0" };
        let mut errors = Errors::default();
        errors.invalid("metadata.resourceVersion", BadValue::Raw(zero.to_owned()), "must be specified for an update");
        Status::invalid(&Kind { name: resource.name, ..resource.kind }, &self.sent.name, &errors, features)
    }

    /// The uid in a PUT is a precondition.
    fn check_uid(&self, sent: &str, old: Option<&Object>) -> Verdict {
        let current = old.map_or("", |old| metadata(old).uid());
        if sent.is_empty() || sent == current {
            return Ok(());
        }
        let resource = &self.parent.resource;
        let group = if self.parent.definition().is_some() { resource.group } else { "" };
        let parts = ["/registry", group, resource.name, &self.sent.namespace, &self.sent.name];
        let key = go::join(parts.iter().filter(|part| !part.is_empty()), "/");
        Err(Status::conflict(resource.qualified, &self.sent.name, precondition_failed(&key, "UID", sent, current)))
    }

    /// Whether the update takes away the last thing that held a deleted object.
    fn completes_deletion(&self, object: &Value, stored: &Value) -> bool {
        let old = metadata(stored);
        old.deletion_timestamp().is_some()
            && old.deletion_grace_period_seconds().unwrap_or_default() == 0
            && metadata(object).finalizers().is_empty()
            && !self.parent.strategy().is_held(object)
    }
}

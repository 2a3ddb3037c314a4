//! PUT, and what patches share with it once they have their new object.

use super::{Answer, Exchange, ownership};
use crate::{
    authorizer,
    storage::{Raced, Write},
};
use kadmit_admission::{Internals, Operation, Request, Stage, Verdict};
use kadmit_api::{
    Change, Kind, Object, Release, Status,
    decode::Empties,
    field::{BadValue, Errors},
    view::{metadata, metadata_mut},
};
use serde_json::Value;
use std::sync::Arc;

/// A missing version is printed as `0`, and no longer as `0x0`.
const DECIMAL_VERSIONS: Change = Change::since(Release::V1_34);

/// Only a webhook that writes the very object that it is asked about can make a write lose this often.
const ATTEMPTS: usize = 10_000;

const MODIFIED: &str = "the object has been modified; please apply your changes to the latest version and try again";

/// The refusal of an update that would create says who may not do what.
const REFUSED_CREATE_EXPLAINED: Change = Change::since(Release::V1_32);

impl Exchange<'_> {
    pub(super) fn update(&self, body: Value) -> Answer {
        let mut decoded = self.admission(Operation::Update);
        decoded.object = Some(Arc::new(body));
        self.read_body(&mut decoded)?;
        self.check_name(&decoded)?;
        let may_create = self.parent.strategy().endpoint_options().allow_create_on_update
            && self.served.resource.subresource.is_empty();
        self.until_stored(may_create, |request, old| {
            request.object.clone_from(&decoded.object);
            request.empties.clone_from(&decoded.empties);
            self.check_uid(metadata(request.view()).uid(), old)?;
            self.record_update(request, old)
        })
    }

    /// Lets `revise` give the request its new object, and admits that. A write that loses a race starts again from the
    /// newer object, admission included.
    pub(super) fn until_stored(
        &self,
        may_create: bool,
        revise: impl Fn(&mut Request, Option<&Object>) -> Verdict,
    ) -> Answer {
        self.retrying(|| {
            let Some(stored) = (if may_create { self.stored() } else { Some(self.existing()?) }) else {
                let mut request = self.admission(Operation::Create);
                revise(&mut request, None)?;
                self.authorize("create", &self.sent.name).map_err(|refusal| {
                    let is_explained = self.server.features().has(REFUSED_CREATE_EXPLAINED);
                    if is_explained { refusal } else { Status::forbidden(request.resource(), &self.sent.name, "") }
                })?;
                return match self.admit_new(request) {
                    Err(status) if status.reason == "AlreadyExists" && self.stored().is_some() => Ok(Err(Raced)),
                    answer => answer.map(Ok),
                };
            };
            let mut request = self.admission(Operation::Update);
            let mut old = self.as_served(&stored)?;
            if self.is_scale() {
                self.lend_owners(&stored, Arc::make_mut(&mut old));
            }
            request.old = Some(old.clone());
            revise(&mut request, Some(&old))?;
            self.admit_change(request, &stored)
        })
    }

    pub(crate) fn retrying(&self, attempt: impl Fn() -> Result<Result<(u16, Object), Raced>, Status>) -> Answer {
        let settled = (0..ATTEMPTS).find_map(|_| attempt().map(Result::ok).transpose());
        settled.unwrap_or_else(|| Err(Status::conflict(self.parent.resource.qualified, &self.sent.name, MODIFIED)))
    }

    fn admit_change(&self, mut request: Request, stored: &Object) -> Result<Result<(u16, Object), Raced>, Status> {
        self.mutate(&mut request)?;
        ownership::keep_times_if_unchanged(&mut request)?;
        self.journal.decide(None, authorizer::prevent_escalation(self, &request))?;
        if self.is_scale() {
            return self.admit_scale(request, stored);
        }
        request.changing(Stage::Preparation, "preparation", |request| {
            let Some((object, empties)) = request.object_and_empties() else { return Ok(()) };
            self.prepare_change(self.served, object, empties, stored)
        })?;
        self.validate(self.served, request.view(), &request.empties, Some(stored))?;
        request.old = Some(self.parent.strategy().as_shown(stored.clone()));
        let stamp = self.validate_for_storage(&mut request)?;
        let written = request.changing(Stage::Storage, "storage", |request| {
            let outcome = if self.completes_deletion(request.view(), stored) && !self.sent.dry_run {
                request.because("the last finalizer is gone, so the object is removed");
                self.server.write(self.parent, Some(stored), Write::Remove)
            } else {
                self.store(request, Some(stored), stamp)
            };
            outcome.map_or_else(|raced| Ok(Err(raced)), |verdict| verdict.map(Ok))
        })?;
        Ok(written.map(|()| (200, request.object.unwrap_or_default())))
    }

    /// Plugins see only the Scale. Its replicas are written into the object, which is then validated as on any update.
    fn admit_scale(&self, mut request: Request, stored: &Object) -> Result<Result<(u16, Object), Raced>, Status> {
        let mut scaled = stored.clone();
        if let Some(path) = self.parent.strategy().missing_replicas(request.view()) {
            return Err(Status::bad_request(format!("the spec replicas field \"{path}\" cannot be empty")));
        } else if self.parent.definition().is_none() {
            self.validate(self.served, request.view(), &request.empties, None)?;
        }
        request.changing(Stage::Preparation, "preparation", |request| {
            let scale: &Value = request.view();
            let object = Arc::make_mut(&mut scaled);
            self.parent.strategy().set_replicas(object, scale["spec"]["replicas"].as_i64().unwrap_or_default());
            if !metadata(scale).resource_version().is_empty() {
                metadata_mut(object).resource_version().set(metadata(scale).resource_version());
            }
            self.take_owners(scale, object);
            self.prepare_change(self.parent, object, Empties::NONE, stored)?;
            request.object = Some(self.as_served(&scaled)?);
            Ok(())
        })?;
        self.validate(self.parent, &scaled, Empties::NONE, Some(stored))?;
        request.old = Some(self.as_served(stored)?);
        self.judge(&request)?;
        let written = request.changing(Stage::Storage, "storage", |request| {
            let needed = !self.sent.dry_run && scaled != *stored;
            let outcome =
                if needed { self.server.write(self.parent, Some(stored), Write::Put(&mut scaled)) } else { Ok(Ok(())) };
            request.object = Some(self.as_served(&scaled)?);
            Ok(outcome.map(drop))
        })?;
        Ok(written.map(|()| (200, request.object.unwrap_or_default())))
    }

    fn prepare_change(&self, served: &crate::Served, object: &mut Value, empties: &Empties, stored: &Value) -> Verdict {
        let resource = &self.parent.resource;
        match (metadata(object).resource_version(), metadata(stored).resource_version()) {
            ("" | "0", _) if self.parent.strategy().endpoint_options().require_resource_version => {
                return Err(self.version_is_missing());
            }
            ("" | "0", current) => metadata_mut(object).resource_version().set(current),
            (sent, current) if sent == current => {}
            (sent, _) if sent.parse::<u64>().is_err() => {
                return Err(Status::bare(format!("strconv.ParseUint: parsing {sent:?}: invalid syntax")));
            }
            _ => return Err(Status::conflict(resource.qualified, &self.sent.name, MODIFIED)),
        }
        self.settle_namespace(object)?;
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
        let group = self.parent.definition().map_or("", |_| resource.group);
        let parts = ["/registry", group, resource.name, &self.sent.namespace, &self.sent.name];
        let key = kadmit_api::go::join(parts.iter().filter(|part| !part.is_empty()), "/");
        let why = format!(
            "StorageError: invalid object, Code: 4, Key: {key}, ResourceVersion: 0, AdditionalErrorMsg: Precondition failed: UID in precondition: {sent}, UID in object meta: {current}"
        );
        Err(Status::conflict(resource.qualified, &self.sent.name, why))
    }

    fn completes_deletion(&self, object: &Value, stored: &Value) -> bool {
        let old = metadata(stored);
        old.deletion_timestamp().is_some()
            && old.deletion_grace_period_seconds().unwrap_or_default() == 0
            && metadata(object).finalizers().is_empty()
            && !self.parent.strategy().is_held(object)
    }
}

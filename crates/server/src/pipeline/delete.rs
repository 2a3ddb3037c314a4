//! DELETE, which removes an object at once, or marks it while a grace period or finalizers hold it.

use super::{Answer, Exchange};
use crate::{
    Served, Server,
    storage::{Raced, Write},
};
use kadmit_admission::{Internals, Operation, Stage, Verdict};
use kadmit_api::{
    Editor, Kind, Object, Status, Time, View, decode,
    field::Errors,
    schema::Struct,
    view::{metadata, metadata_mut},
    views::meta_v1::{DeleteOptions, DeleteOptionsMut},
};
use serde_json::{Value, json};
use std::sync::Arc;

const ORPHAN: &str = "orphan";
const FOREGROUND: &str = "foregroundDeletion";

/// For compatibility, these leave their pods behind unless told otherwise.
const ORPHAN_BY_DEFAULT: [(&str, &str); 3] =
    [("jobs.batch", "v1"), ("cronjobs.batch", "v1beta1"), ("replicationcontrollers", "v1")];
const JOB_WARNING: &str = "child pods are preserved by default when jobs are deleted; set propagationPolicy=Background to remove them or set propagationPolicy=Orphan to suppress this warning";

/// What a delete does to an object.
pub(crate) enum Deletion {
    /// Nothing: it is on its way out already, and no plugin hears of the request.
    Pending,
    /// It stays, as this.
    Mark(Object),
    /// It goes, and was last this.
    Remove(Object),
}

impl Exchange<'_> {
    pub(super) fn delete(&self, options: Value) -> Answer {
        let options = self.read_options(options)?;
        let dry_run = !DeleteOptions::of(&options).dry_run().is_empty();
        self.retrying(|| {
            let mut stored = self.existing()?;
            let mut options = options.clone();
            let mut deletion = self
                .journal
                .stage(Stage::Preparation, "preparation", || self.plan_deletion(self.parent, &stored, &mut options))?;
            let admit = |stored: &Object| {
                let mut request = self.admission(Operation::Delete);
                (request.old, request.options, request.dry_run) = (Some(stored.clone()), &options, dry_run);
                if self.sent.in_collection {
                    request.name.clear();
                }
                self.server.chain.mutate(&mut request, self.server)?;
                self.judge(&request).map(drop)
            };
            if !matches!(deletion, Deletion::Pending) {
                admit(&stored)?;
            }
            // Upstream admits a change on the way out and then the removal. It stores the change if that is a mark.
            if let Deletion::Remove(marked) = &mut deletion
                && *marked != stored
                && !dry_run
            {
                let grace = |object: &Value| metadata(object).deletion_grace_period_seconds();
                if grace(marked) == grace(&stored) {
                    *marked = stored.clone();
                } else {
                    if let Err(raced) = self.server.write(self.parent, Some(&stored), Write::Put(marked)) {
                        return Ok(Err(raced));
                    }
                    stored = marked.clone();
                }
                admit(&stored)?;
            }
            let removed = matches!(deletion, Deletion::Remove(_));
            let done = self.journal.stage(Stage::Storage, "storage", || {
                self.journal.because(if removed {
                    "the object is removed"
                } else {
                    "the object stays, marked for deletion"
                });
                Ok(self.server.carry_out(self.parent, &stored, deletion, dry_run))
            })?;
            let code =
                if !removed && DeleteOptions::of(&options).orphan_dependents() == Some(false) { 202 } else { 200 };
            let shows_object = !removed || self.parent.strategy().endpoint_options().return_deleted_object;
            Ok(done.map(|last| (code, if shows_object { last } else { self.success(&last) })))
        })
    }

    pub(crate) fn read_options(&self, mut options: Value) -> Result<Value, Status> {
        let schema = Struct::named("meta/v1.DeleteOptions").expect("the table has it");
        if let Some(fault) = decode::decode(&mut options, schema, self.server.features().release()).errors.first() {
            return Err(Status::bare(fault.to_string()));
        }
        if self.sent.dry_run {
            DeleteOptionsMut::of(&mut options).dry_run().set(json!(["All"]));
        }
        let read = DeleteOptions::of(&options);
        let mut errors = Errors::default();
        if let Some(policy) = read.propagation_policy() {
            if read.orphan_dependents().is_some() {
                errors.invalid(
                    "propagationPolicy",
                    policy,
                    "orphanDependents and deletionPropagation cannot be both set",
                );
            }
            if !["Foreground", "Background", "Orphan"].contains(&policy) {
                errors.not_supported("propagationPolicy", policy, &["Foreground", "Background", "Orphan", "nil"]);
            }
        } else if read.orphan_dependents().is_none() && self.parent.resource.qualified == "jobs.batch" {
            self.journal.warn(JOB_WARNING);
        }
        if read.dry_run().iter().any(|value| value != "All") {
            errors.not_supported("dryRun", read.dry_run().json().clone(), &["All"]);
        }
        let kind = Kind { group: "meta.k8s.io", version: "v1", name: "DeleteOptions" };
        if errors.is_empty() { Ok(options) } else { Err(Status::invalid(&kind, "", &errors, self.server.features())) }
    }

    /// Works out what deleting a stored object of `served` does, and puts the grace period into `options`.
    pub(crate) fn plan_deletion(
        &self,
        served: &Served,
        stored: &Object,
        options: &mut Value,
    ) -> Result<Deletion, Status> {
        let strategy = served.strategy();
        let now = self.server.now();
        check_preconditions(served, stored, DeleteOptions::of(options))?;
        let mut object = Value::clone(stored);
        let is_first = metadata(stored).deletion_timestamp().is_none();
        // Deleting a namespace takes two writes, so upstream pins the first to the one that it read.
        if served.resource.qualified == "namespaces" {
            DeleteOptionsMut::of(options).preconditions().edit().uid().or(metadata(stored).uid());
        }
        if is_first
            && self
                .with_context(served, decode::Empties::NONE, |context| strategy.begin_deletion(&mut object, context))?
        {
            metadata_mut(&mut object).deletion_timestamp().set(now);
            set_collector_finalizers(served, &mut object, DeleteOptions::of(options));
            return Ok(Deletion::Mark(Arc::new(object)));
        } else if !is_first && strategy.is_held(stored) {
            return Ok(Deletion::Pending);
        }
        let requested =
            DeleteOptions::of(options).grace_period_seconds().map(|seconds| if seconds < 0 { 1 } else { seconds });
        let waiting = metadata(stored).deletion_grace_period_seconds().unwrap_or_default();
        let grace = match requested {
            _ if is_first => strategy.grace_period(stored, requested),
            _ if waiting == 0 => None,
            Some(shorter) if shorter < waiting => Some(shorter),
            _ => return Ok(Deletion::Pending),
        };
        DeleteOptionsMut::of(options).grace_period_seconds().set(grace.or(requested));
        set_collector_finalizers(served, &mut object, DeleteOptions::of(options));
        let has_finalizers = !metadata(&object).finalizers().is_empty();
        if grace.is_some() || has_finalizers {
            mark(&mut object, now, grace.unwrap_or_default());
        }
        let stays = has_finalizers || grace.is_some_and(|seconds| seconds > 0);
        Ok(if stays { Deletion::Mark(Arc::new(object)) } else { Deletion::Remove(Arc::new(object)) })
    }

    fn success(&self, object: &Value) -> Object {
        let mut status = Status::new(200, "", "").about(self.parent.resource.qualified, &self.sent.name);
        metadata(object).uid().clone_into(&mut status.details.get_or_insert_default().uid);
        let mut body = status.to_json();
        body.as_object_mut().map(|fields| fields.remove("code"));
        Arc::new(body)
    }
}

impl Server {
    /// Marks or removes the object, and returns its last form.
    pub(crate) fn carry_out(
        &self,
        served: &Served,
        stored: &Object,
        deletion: Deletion,
        dry_run: bool,
    ) -> Result<Object, Raced> {
        match deletion {
            Deletion::Pending => Ok(stored.clone()),
            Deletion::Mark(object) if object == *stored => Ok(object),
            Deletion::Mark(object) | Deletion::Remove(object) if dry_run => Ok(object),
            Deletion::Mark(mut object) => self.write(served, Some(stored), Write::Put(&mut object)).map(|_| object),
            Deletion::Remove(object) => self.write(served, Some(stored), Write::Remove).map(|_| object),
        }
    }
}

fn check_preconditions(served: &Served, stored: &Value, options: DeleteOptions) -> Verdict {
    let wanted = options.preconditions();
    let own = metadata(stored);
    let checks = [
        ("UID", wanted.uid(), own.uid(), "deleted and then recreated"),
        ("ResourceVersion", wanted.resource_version(), own.resource_version(), "modified"),
    ];
    for (what, wanted, own, cause) in checks {
        if let Some(wanted) = wanted.filter(|wanted| *wanted != own) {
            let why = format!(
                "the {what} in the precondition ({wanted}) does not match the {what} in record ({own}). The object might have been {cause}"
            );
            return Err(Status::conflict(&served.resource.kind.qualified(), metadata(stored).name(), why));
        }
    }
    Ok(())
}

/// The deadline counts from the first delete, whatever a later one does to the grace period.
fn mark(object: &mut Value, now: Time, grace: i64) {
    let mut identity = metadata_mut(object);
    let old = identity.view();
    let deadline = old.deletion_timestamp().and_then(|time| time.parse::<Time>().ok());
    let asked = deadline
        .map_or(now, |it| it.plus_seconds(old.deletion_grace_period_seconds().unwrap_or_default().saturating_neg()));
    if deadline.is_none() && old.generation() > 0 {
        let next = old.generation().saturating_add(1);
        identity.generation().set(next);
    }
    identity.deletion_timestamp().set(asked.plus_seconds(grace));
    identity.deletion_grace_period_seconds().set(grace);
}

/// The propagation policy is left for the garbage collector as a finalizer.
fn set_collector_finalizers(served: &Served, object: &mut Value, options: DeleteOptions) {
    let present = [ORPHAN, FOREGROUND].into_iter().find(|name| metadata(object).finalizers().contains(name));
    let wanted = match (options.orphan_dependents(), options.propagation_policy()) {
        _ if served.resource.name == "events" => None,
        (Some(true), _) | (_, Some("Orphan")) => Some(ORPHAN),
        (_, Some("Foreground")) => Some(FOREGROUND),
        (None, None) => present
            .or(ORPHAN_BY_DEFAULT.contains(&(served.resource.qualified, served.resource.version)).then_some(ORPHAN)),
        _ => None,
    };
    if wanted != present {
        let mut identity = metadata_mut(object);
        identity.finalizers().retain(|name| name != ORPHAN && name != FOREGROUND);
        wanted.into_iter().for_each(|name| identity.finalizers().push(name));
    }
}

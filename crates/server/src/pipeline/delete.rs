//! DELETE, which removes an object at once, or marks it while a grace period or finalizers hold it.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/endpoints/handlers/delete.go`, `pkg/registry/rest/delete.go`.

use super::scope::{Answer, Attempt, RequestScope};
use crate::{
    Served,
    storage::{Write, WriteError},
};
use kadmit_admission::{Cluster, Operation, Stage, Verdict};
use kadmit_api::{
    Editor, Object, Status, Time, View, decode,
    view::{metadata, metadata_mut},
    views::meta_v1::{DeleteOptions, DeleteOptionsMut},
};
use kadmit_registry::Context;
use serde_json::Value;
use std::sync::Arc;

const ORPHAN: &str = "orphan";
const FOREGROUND: &str = "foregroundDeletion";

/// For compatibility, these leave their pods behind unless told otherwise.
const ORPHAN_BY_DEFAULT: [(&str, &str); 3] =
    [("jobs.batch", "v1"), ("cronjobs.batch", "v1beta1"), ("replicationcontrollers", "v1")];

/// What a delete does to an object.
pub(super) enum Deletion {
    /// Nothing: it is on its way out already, and no plugin hears of the request.
    Pending,
    /// It stays, marked for deletion. This is the object with its mark.
    Mark(Object),
    /// It is removed. This is its last state.
    Remove(Object),
}

impl RequestScope<'_> {
    pub(super) fn delete(&self, options: Value) -> Answer {
        let options = self.read_options(options)?;
        if self.is_unsafe(DeleteOptions::of(&options)) {
            return self.refuse_unsafe_delete();
        }
        self.retry_on_race(|| self.try_delete(options.clone()))
    }

    /// Only a corrupt object may be deleted so, and kadmit stores none.
    /// Case: `versions/v1-37-corners`.
    fn refuse_unsafe_delete(&self) -> Answer {
        let stored = self.existing()?;
        let resource = &self.parent.resource;
        let name = metadata(&stored).name();
        let key = match metadata(&stored).namespace() {
            "" => format!("/registry/{}/{name}", resource.name),
            namespace => format!("/registry/{}/{namespace}/{name}", resource.name),
        };
        let why = format!(
            "StorageError: invalid object, Code: 4, Key: {key}, ResourceVersion: 0, AdditionalErrorMsg: unsafe \
             deletion is not allowed because the object is decodable from storage"
        );
        Err(Status::conflict(resource.qualified, name, why))
    }

    fn try_delete(&self, mut options: Value) -> Attempt {
        let dry_run = !DeleteOptions::of(&options).dry_run().is_empty();
        let mut stored = self.existing()?;
        let plan = || self.plan_deletion(self.parent, &stored, &mut options);
        let mut deletion = self.journal.stage(Stage::Preparation, "preparation", plan)?;
        if !matches!(deletion, Deletion::Pending) {
            self.admit_deletion(&stored, &options)?;
        }

        // If the object changes before it is removed, upstream runs admission twice: for the change, and for the
        // removal. It stores the change only if that sets a new grace period.
        if let Deletion::Remove(marked) = &mut deletion
            && *marked != stored
            && !dry_run
        {
            if metadata(marked).deletion_grace_period_seconds() == metadata(&stored).deletion_grace_period_seconds() {
                *marked = stored.clone();
            } else {
                self.write(self.parent, Some(&stored), Write::Put(marked))?;
                stored = marked.clone();
            }
            self.admit_deletion(&stored, &options)?;
        }

        let is_removed = matches!(deletion, Deletion::Remove(_));
        let last =
            self.writing(Stage::Storage, "storage", &mut self.admission_request(Operation::Delete), |request| {
                request.because(if is_removed {
                    "the object is removed"
                } else {
                    "the object stays, marked for deletion"
                });
                self.carry_out(self.parent, &stored, deletion, dry_run)
            })?;

        if is_removed && !self.parent.strategy().endpoint_options().return_deleted_object {
            return Ok((200, self.success(&last)));
        }
        let is_accepted = !is_removed && DeleteOptions::of(&options).orphan_dependents() == Some(false);
        Ok((if is_accepted { 202 } else { 200 }, last))
    }

    /// Both chains, which see only the old object.
    fn admit_deletion(&self, stored: &Object, options: &Value) -> Verdict {
        let mut request = self.admission_request(Operation::Delete);
        request.old = Some(stored.clone());
        self.journal.old_object(stored);
        request.options = options;
        request.dry_run = !DeleteOptions::of(options).dry_run().is_empty();
        if self.sent.in_collection {
            request.name.clear();
        }
        self.server.chain.mutate(&mut request, self.server)?;
        self.run_validating_chain(&request)
    }

    /// Works out what deleting a stored object of `served` does, and puts the grace period into `options`.
    pub(super) fn plan_deletion(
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

        // Some kinds, such as Namespace, have a phase of their own in which a controller cleans up.
        if is_first {
            let begin = |context: &Context| strategy.begin_deletion(&mut object, context);
            if self.with_context(served, decode::Empties::NONE, begin)? {
                metadata_mut(&mut object).deletion_timestamp().set(now);
                set_collector_finalizers(served, &mut object, DeleteOptions::of(options));
                return Ok(Deletion::Mark(Arc::new(object)));
            }
        } else if strategy.is_held(stored) {
            return Ok(Deletion::Pending);
        }

        let requested =
            DeleteOptions::of(options).grace_period_seconds().map(|seconds| if seconds < 0 { 1 } else { seconds });
        let current = metadata(stored).deletion_grace_period_seconds().unwrap_or_default();
        let grace = if is_first {
            strategy.grace_period(stored, requested)
        } else if current == 0 {
            None
        } else if requested.is_some_and(|seconds| seconds < current) {
            requested
        } else {
            // A later delete can only shorten the grace period.
            return Ok(Deletion::Pending);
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
        if let Some(fields) = body.as_object_mut() {
            fields.remove("code");
        }
        Arc::new(body)
    }

    /// Marks or removes the object, and returns its last form.
    pub(super) fn carry_out(
        &self,
        served: &Served,
        stored: &Object,
        deletion: Deletion,
        dry_run: bool,
    ) -> Result<Object, WriteError> {
        match deletion {
            Deletion::Pending => Ok(stored.clone()),
            Deletion::Mark(mut marked) => {
                if !dry_run && marked != *stored {
                    self.write(served, Some(stored), Write::Put(&mut marked))?;
                }
                Ok(marked)
            }
            Deletion::Remove(last) => {
                if !dry_run {
                    self.write(served, Some(stored), Write::Remove)?;
                }
                Ok(last)
            }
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
        if let Some(wanted) = wanted
            && wanted != own
        {
            let why = format!(
                "the {what} in the precondition ({wanted}) does not match the {what} in record ({own}). The object \
                 might have been {cause}"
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
    let first_asked = match deadline {
        Some(deadline) => {
            deadline.plus_seconds(old.deletion_grace_period_seconds().unwrap_or_default().saturating_neg())
        }
        None => now,
    };
    if deadline.is_none() && old.generation() > 0 {
        let next = old.generation().saturating_add(1);
        identity.generation().set(next);
    }
    identity.deletion_timestamp().set(first_asked.plus_seconds(grace));
    identity.deletion_grace_period_seconds().set(grace);
}

/// The propagation policy is left for the garbage collector as a finalizer.
fn set_collector_finalizers(served: &Served, object: &mut Value, options: DeleteOptions) {
    let present = [ORPHAN, FOREGROUND].into_iter().find(|name| metadata(object).finalizers().contains(name));
    let wanted = match (options.orphan_dependents(), options.propagation_policy()) {
        _ if served.resource.name == "events" => None,
        (Some(true), _) | (_, Some("Orphan")) => Some(ORPHAN),
        (_, Some("Foreground")) => Some(FOREGROUND),
        (None, None) if present.is_some() => present,
        (None, None) if ORPHAN_BY_DEFAULT.contains(&(served.resource.qualified, served.resource.version)) => {
            Some(ORPHAN)
        }
        _ => None,
    };
    if wanted != present {
        let mut identity = metadata_mut(object);
        identity.finalizers().retain(|name| name != ORPHAN && name != FOREGROUND);
        if let Some(name) = wanted {
            identity.finalizers().push(name);
        }
    }
}

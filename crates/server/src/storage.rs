//! Writes to the store: the short section under the commit lock, and the controllers' turn after it.

use crate::{Served, Server, controllers, definitions};
use kadmit_admission::{Internals, Request, Verdict};
use kadmit_api::{
    Object, Resource,
    decode::Empties,
    view::{metadata, metadata_mut},
};
use kadmit_store::{Commit, Index, Stored};
use serde_json::Value;
use std::sync::Arc;

/// What plugins read on every request stays parsed. All else is kept as text.
const PARSED: &[&str] = &[
    "namespaces",
    "serviceaccounts",
    "limitranges",
    "resourcequotas",
    "podsecuritypolicies",
    "storageclasses",
    "ingressclasses",
];
const PARSED_GROUPS: &[&str] = &[
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "node.k8s.io",
    "rbac.authorization.k8s.io",
    "scheduling.k8s.io",
];

pub(crate) fn stays_parsed(resource: &Resource) -> bool {
    PARSED_GROUPS.contains(&resource.group) || PARSED.contains(&resource.name)
}

/// The resources whose objects a workload adopts if they have no controller.
const ADOPTED: [&str; 3] = ["pods", "replicasets.apps", "controllerrevisions.apps"];

/// What the store is to find an object by.
pub(crate) fn index(served: &Served, object: &Value) -> Index {
    let references = metadata(object).owner_references();
    let mut owners: Vec<Arc<str>> = references.iter().map(|reference| reference.name().into()).collect();
    let has_controller = references.iter().any(|reference| reference.controller() == Some(true));
    if !has_controller && ADOPTED.contains(&served.resource.qualified) {
        owners.push(Arc::default());
    }
    Index { terms: served.strategy().index(object).into_iter().map(Arc::from).collect(), owners: owners.into() }
}

/// Someone else wrote the object after it was read.
pub(crate) struct Raced;

/// What becomes of an object. One that is stored is given its `resourceVersion`.
pub(crate) enum Write<'a, 'r> {
    /// The request's object is stored, if quota still has room. `stamp` is that of the quotas that admission saw.
    Admitted { request: &'a mut Request<'r>, stamp: u64 },
    /// This object is stored.
    Put(&'a mut Object),
    /// The object is removed.
    Remove,
}

impl Server {
    /// Changes one object of `served`, which is never a subresource, unless it is no longer as it was `before`.
    pub(crate) fn write(&self, served: &Served, before: Option<&Object>, write: Write) -> Result<Verdict, Raced> {
        let resource = &served.resource;
        let mut commit = self.store.commit();
        let (verdict, mut after) = match write {
            Write::Admitted { request, stamp } if stamp == self.stamp(controllers::QUOTAS) => {
                (Ok(()), request.object.as_mut())
            }
            Write::Admitted { request, .. } => (controllers::recheck(self, request), request.object.as_mut()),
            Write::Put(object) => (Ok(()), Some(object)),
            Write::Remove => (Ok(()), None),
        };
        let Some(subject) = before.or(after.as_deref()).map(|object| metadata(object)) else { return Ok(verdict) };
        let expected = before.and_then(|_| subject.resource_version().parse().ok());
        if self.store.revision_of(resource.qualified, subject.namespace(), subject.name()) != expected {
            return Err(Raced);
        } else if verdict.is_err() {
            return Ok(verdict);
        } else if after.is_none() {
            commit.remove(resource.qualified, subject.namespace(), subject.name());
        }
        if let Some(object) = &mut after {
            self.put(&mut commit, served, object);
        }
        let after = after.as_deref();
        controllers::charge(self, &mut commit, resource, before, after);
        drop(commit);
        definitions::react(self, resource, before, after);
        controllers::react(self, resource, before, after);
        Ok(Ok(()))
    }

    /// Stores an object as it is, but for its `resourceVersion`. No controller hears of it.
    pub(crate) fn put(&self, commit: &mut Commit, served: &Served, object: &mut Object) {
        let resource = &served.resource;
        metadata_mut(Arc::make_mut(object)).resource_version().set((commit.revision() + 1).to_string());
        let stored = if stays_parsed(resource) { Stored::Parsed(object.clone()) } else { Stored::serialized(object) };
        commit.put(
            resource.qualified,
            metadata(object).namespace(),
            metadata(object).name(),
            stored,
            index(served, object),
        );
    }

    /// Stores an object without admission or validation, in place of any of its name. It is decoded and defaulted, and
    /// is given a uid and a creation time if it has none. No controller hears of it.
    pub(crate) fn restore(&self, served: &Served, mut object: Value) -> Result<Object, String> {
        self.decode(&served.resource, &mut object)?;
        self.fill_defaults(&served.resource, &mut object, &mut Empties::default());
        served.strategy().as_stored(&mut object, &served.resource, self.features());
        let mut identity = metadata_mut(&mut object);
        identity.uid().or(self.new_uid());
        identity.creation_timestamp().or(self.now());
        let mut object = Arc::new(object);
        self.put(&mut self.store.commit(), served, &mut object);
        definitions::restored(self, &served.resource, &object);
        Ok(object)
    }
}

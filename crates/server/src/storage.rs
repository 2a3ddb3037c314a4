//! Writes to the store: the short section under the commit lock.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/storage/etcd3/store.go`.

use crate::{Served, Server, terms};
use kadmit_admission::{Cluster, Request};
use kadmit_api::{
    Object, Resource, Status,
    decode::{Empties, Location},
    view::{Stored as _, metadata, metadata_mut},
    views::core_v1::ResourceQuota,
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
    let mut terms = served.strategy().index(object);
    terms.extend(terms::of(served.resource.qualified, object));
    terms.sort_unstable();
    terms.dedup();
    Index { terms: terms.into_iter().map(Arc::from).collect(), owners: owners.into() }
}

/// Why an object was not written.
pub(crate) enum WriteError {
    /// Someone else wrote it after it was read, so the request is to start again.
    Raced,
    /// The request is refused.
    Refused(Status),
}

impl From<Status> for WriteError {
    fn from(status: Status) -> Self {
        Self::Refused(status)
    }
}

/// What becomes of an object. One that is stored is given its `resourceVersion`.
pub(crate) enum Write<'a, 'r> {
    /// The request's object is stored, if quota still has room. `quotas_seen` is the stamp of the quotas at admission.
    Admitted { request: &'a mut Request<'r>, quotas_seen: u64 },
    /// This object is stored.
    Put(&'a mut Object),
    /// The object is removed.
    Remove,
}

impl Server {
    /// Changes one object of `served`, which is never a subresource, unless it is no longer as it was `before`. It
    /// returns what is stored now, of which the controllers are still to be told.
    pub(crate) fn commit(
        &self,
        served: &Served,
        before: Option<&Object>,
        write: Write,
    ) -> Result<Option<Object>, WriteError> {
        let resource = &served.resource;
        let mut commit = self.store.commit();
        let mut quota_verdict = Ok(());
        let after = match write {
            Write::Admitted { request, quotas_seen } => {
                if quotas_seen != self.stamp(ResourceQuota::RESOURCE) {
                    quota_verdict = self.recheck_quotas(request);
                }
                request.object.as_mut()
            }
            Write::Put(object) => Some(object),
            Write::Remove => None,
        };

        let Some(target) = before.or(after.as_deref()).map(|object| metadata(object)) else { return Ok(None) };
        let expected = if before.is_some() { target.resource_version().parse().ok() } else { None };
        if self.store.revision_of(resource.qualified, target.namespace(), target.name()) != expected {
            return Err(WriteError::Raced);
        }
        quota_verdict?;

        if after.is_none() {
            commit.remove(resource.qualified, target.namespace(), target.name());
        }
        let mut stored = None;
        if let Some(object) = after {
            self.put(&mut commit, served, object);
            stored = Some(object.clone());
        }
        self.charge_quotas(&mut commit, resource, before.map(Arc::as_ref), stored.as_deref());
        Ok(stored)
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
    /// is given a uid and a creation time if it has none. No controller hears of it. The unknown fields that were
    /// dropped are returned too.
    pub(crate) fn restore(&self, served: &Served, mut object: Value) -> Result<(Object, Vec<Location>), String> {
        let findings = self.decode(&served.resource, &mut object)?;
        self.fill_defaults(&served.resource, &mut object, &mut Empties::default());
        served.strategy().as_stored(&mut object, &served.resource, self.features());
        let mut identity = metadata_mut(&mut object);
        identity.uid().or(self.new_uid());
        identity.creation_timestamp().or(self.now());
        let mut object = Arc::new(object);
        self.put(&mut self.store.commit(), served, &mut object);
        self.establish_restored_definition(&served.resource, &object);
        Ok((object, findings.unknown))
    }
}

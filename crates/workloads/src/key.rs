//! Names an object, and finds the workload at the top of its owners.

use kadmit_admission::Cluster;
use kadmit_api::{
    Kind, Object,
    view::{metadata, read},
    views::meta_v1::OwnerReference,
};
use kadmit_server::Server;
use serde_json::Value;
use std::sync::Arc;

pub(crate) const CLAIMS: &str = "persistentvolumeclaims";
pub(crate) const CRON_JOBS: &str = "cronjobs.batch";
pub(crate) const DAEMON_SETS: &str = "daemonsets.apps";
pub(crate) const DEPLOYMENTS: &str = "deployments.apps";
pub(crate) const JOBS: &str = "jobs.batch";
pub(crate) const NAMESPACES: &str = "namespaces";
pub(crate) const NODES: &str = "nodes";
pub(crate) const PODS: &str = "pods";
pub(crate) const QUOTAS: &str = "resourcequotas";
pub(crate) const REPLICA_SETS: &str = "replicasets.apps";
pub(crate) const REPLICATION_CONTROLLERS: &str = "replicationcontrollers";
pub(crate) const REVISIONS: &str = "controllerrevisions.apps";
pub(crate) const STATEFUL_SETS: &str = "statefulsets.apps";

/// Each workload's group, kind and resource.
const WORKLOADS: [(&str, &str, &str); 7] = [
    ("apps", "Deployment", DEPLOYMENTS),
    ("apps", "ReplicaSet", REPLICA_SETS),
    ("", "ReplicationController", REPLICATION_CONTROLLERS),
    ("apps", "StatefulSet", STATEFUL_SETS),
    ("apps", "DaemonSet", DAEMON_SETS),
    ("batch", "Job", JOBS),
    ("batch", "CronJob", CRON_JOBS),
];

/// Whether objects of that kind have pods.
pub fn is_workload(api_version: &str, kind: &str) -> bool {
    let (group, _) = Kind::split(api_version);
    WORKLOADS.iter().any(|workload| (workload.0, workload.1) == (group, kind))
}

/// Where an object is stored.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key {
    /// The resource with its group.
    pub(crate) resource: &'static str,
    /// Empty for a cluster-scoped object.
    pub(crate) namespace: Arc<str>,
    pub(crate) name: Arc<str>,
}

impl Key {
    pub(crate) fn new(resource: &'static str, namespace: &str, name: &str) -> Self {
        Self { resource, namespace: namespace.into(), name: name.into() }
    }

    /// None if the server does not have the object's kind.
    pub(crate) fn of(server: &Server, object: &Value) -> Option<Self> {
        let resource = server.catalog().kind(read(object, "apiVersion"), read(object, "kind"))?.resource;
        Some(Self::new(resource.qualified, metadata(object).namespace(), metadata(object).name()))
    }

    /// Another object in the same namespace.
    pub(crate) fn sibling(&self, resource: &'static str, name: &str) -> Self {
        Self { resource, namespace: self.namespace.clone(), name: name.into() }
    }

    /// The object that one of this object's references names.
    pub(crate) fn owner(&self, server: &Server, reference: OwnerReference) -> Option<Self> {
        let resource = server.catalog().kind(reference.api_version(), reference.kind())?.resource;
        let namespace = if resource.namespaced { &self.namespace } else { "" };
        Some(Self::new(resource.qualified, namespace, reference.name()))
    }

    pub(crate) fn get(&self, server: &Server) -> Option<Object> {
        server.get(self.resource, &self.namespace, &self.name)
    }

    pub(crate) fn exists(&self, server: &Server) -> bool {
        server.store().revision_of(self.resource, &self.namespace, &self.name).is_some()
    }

    pub(crate) fn is_workload(&self) -> bool {
        WORKLOADS.iter().any(|workload| workload.2 == self.resource)
    }

    /// The workload on whose behalf this object exists: a Deployment for its ReplicaSets and their pods. An object that
    /// no workload controls is its own.
    pub(crate) fn top_owner(&self, server: &Server, object: &Value) -> Self {
        let Some((owner, stored)) = self.controlling_workload(server, object) else { return self.clone() };
        owner.controlling_workload(server, &stored).map_or(owner, |(top, _)| top)
    }

    fn controlling_workload(&self, server: &Server, object: &Value) -> Option<(Self, Object)> {
        let owner = self.owner(server, controller_of(object)?).filter(Self::is_workload)?;
        let stored = owner.get(server)?;
        Some((owner, stored))
    }
}

/// The one owner that is an object's controller.
pub(crate) fn controller_of(object: &Value) -> Option<OwnerReference<'_>> {
    metadata(object).owner_references().iter().find(|reference| reference.controller() == Some(true))
}

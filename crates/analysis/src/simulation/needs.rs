//! Which resources the answer to a request rests on, and which of them a dump says that it does not have.

use super::{Simulation, gaps::POLICIES};
use crate::unknown::UnknownCause;
use kadmit_admission::Cluster;
use kadmit_api::{ObjectRef, RefusalKind, Status, User};
use kadmit_scenario::{Description, Target};
use std::collections::BTreeSet;

const WEBHOOK_CONFIGURATIONS: [&str; 2] = [
    "mutatingwebhookconfigurations.admissionregistration.k8s.io",
    "validatingwebhookconfigurations.admissionregistration.k8s.io",
];
const DEFINITIONS: &str = "customresourcedefinitions.apiextensions.k8s.io";
const CLUSTER_RBAC: [&str; 2] =
    ["clusterroles.rbac.authorization.k8s.io", "clusterrolebindings.rbac.authorization.k8s.io"];
const NAMESPACE_RBAC: [&str; 2] = ["roles.rbac.authorization.k8s.io", "rolebindings.rbac.authorization.k8s.io"];

const FOR_PODS: &[&str] = &["limitranges", "serviceaccounts", "pods", "priorityclasses.scheduling.k8s.io"];
const FOR_CLAIMS: &[&str] = &["limitranges", "persistentvolumeclaims", "storageclasses.storage.k8s.io"];

/// What plugins and controllers read for each kind, besides what they read for any.
const BY_KIND: [(&str, &[&[&str]]); 10] = [
    ("Pod", &[FOR_PODS]),
    ("Deployment", &[FOR_PODS, &["replicasets.apps"]]),
    ("ReplicaSet", &[FOR_PODS]),
    ("ReplicationController", &[FOR_PODS]),
    ("StatefulSet", &[FOR_PODS, FOR_CLAIMS]),
    ("DaemonSet", &[FOR_PODS, &["nodes"]]),
    ("Job", &[FOR_PODS]),
    ("CronJob", &[FOR_PODS]),
    ("PersistentVolumeClaim", &[FOR_CLAIMS]),
    ("Ingress", &[&["ingressclasses.networking.k8s.io"]]),
];

/// The resources that were needed and that a dump lacks. A state that does not describe itself lacks none.
pub(crate) struct Needs<'a> {
    simulation: &'a Simulation,
    lacking: BTreeSet<String>,
    /// The namespaces for which all that any request needs has been added.
    namespaces: BTreeSet<String>,
    /// The policies that take Secrets as parameters.
    secret_parameters: BTreeSet<String>,
}

impl<'a> Needs<'a> {
    pub(crate) fn new(simulation: &'a Simulation) -> Self {
        Self { simulation, lacking: BTreeSet::new(), namespaces: BTreeSet::new(), secret_parameters: BTreeSet::new() }
    }

    /// Says whether the state has a resource in a namespace, and remembers it if not.
    pub(crate) fn require(&mut self, resource: &str, namespace: &str) -> bool {
        let is_covered = self.simulation.covers(resource, namespace);
        if !is_covered {
            self.lacking.insert(resource.to_owned());
        }
        is_covered
    }

    /// Adds what admission reads for a write to that object, and for its pods.
    pub(crate) fn add_write(&mut self, target: &Target) {
        let namespace = target.namespace.as_str();
        if self.simulation.description.is_none() {
            return;
        }
        if self.namespaces.insert(namespace.to_owned()) {
            self.add_namespace(namespace);
        }
        let Some((_, lists)) = BY_KIND.iter().find(|(kind, _)| *kind == target.kind) else { return };
        for resource in lists.concat() {
            self.require(resource, namespace);
        }
    }

    /// Says whether the state has the roles and bindings that decide what the user may do there.
    pub(crate) fn require_roles(&mut self, user: &User, namespace: &str) -> bool {
        let uses_rbac = self.simulation.server.flags().list("authorization-mode").contains(&"RBAC");
        let mut has_all = true;
        if uses_rbac && !user.is_in("system:masters") {
            for resource in CLUSTER_RBAC {
                has_all &= self.require(resource, "");
            }
            if !namespace.is_empty() {
                for resource in NAMESPACE_RBAC {
                    has_all &= self.require(resource, namespace);
                }
            }
        }
        has_all
    }

    /// Says whether the state tells that the cluster does not have this kind.
    pub(crate) fn require_definition(&mut self, api_version: &str) -> bool {
        let Some(description) = &self.simulation.description else { return true };
        let (group, _) = kadmit_api::Kind::split(api_version);
        let is_in_group = |resource: &&String| resource.split_once('.').is_some_and(|(_, own)| own == group);
        let Some(resource) = description.resources.keys().find(is_in_group) else { return true };
        // A group that has no definition, though all were read, belongs to an aggregated server.
        let is_known = self.simulation.server.catalog().versions().iter().any(|version| version.group == group);
        is_known || self.require(DEFINITIONS, "") && self.require(resource, "")
    }

    /// Says whether a refusal stands, or may only be for want of an object that was not dumped.
    pub(crate) fn require_grounds(&mut self, status: &Status, namespace: &str) -> bool {
        match &status.grounds.kind {
            RefusalKind::MissingObject(missing) => self.require_kind(missing, namespace),
            // The pods that an update replaces give their quota back.
            RefusalKind::QuotaExceeded(resources) => {
                let mut counted = resources.iter().filter_map(|name| kadmit_quota::counted_resource(name));
                counted.all(|resource| self.require(resource, namespace))
            }
            _ => true,
        }
    }

    /// What was needed and is not there.
    pub(crate) fn into_unknowns(self) -> Vec<UnknownCause> {
        let Some(description) = &self.simulation.description else { return Vec::new() };
        let mut unknowns = Vec::new();
        for is_forbidden in [true, false] {
            let lacking =
                self.lacking.iter().filter(|resource| description.forbidden.contains(*resource) == is_forbidden);
            let resources: Vec<String> = lacking.cloned().collect();
            if !resources.is_empty() {
                unknowns.push(UnknownCause::NotDumped { resources, is_forbidden });
            }
        }
        for policy in self.secret_parameters {
            unknowns.push(UnknownCause::NoParameters { policy, kind: "Secret".to_owned() });
        }
        unknowns
    }

    fn add_namespace(&mut self, namespace: &str) {
        for resource in WEBHOOK_CONFIGURATIONS {
            self.require(resource, "");
        }
        for (policies, bindings) in POLICIES {
            self.require(policies, "");
            self.require(bindings, "");
        }
        for parameters in self.simulation.parameters() {
            let own = if parameters.namespace.is_empty() { namespace } else { &parameters.namespace };
            match self.simulation.server.resource(&parameters.api_version, &parameters.kind) {
                Some(resource) if resource.qualified == "secrets" => self.secret_parameters.insert(parameters.policy),
                Some(resource) if resource.namespaced && own.is_empty() => continue,
                Some(resource) => self.require(resource.qualified, own),
                None => self.require_definition(&parameters.api_version),
            };
        }
        if !namespace.is_empty() {
            self.require("namespaces", namespace);
            self.require("resourcequotas", namespace);
        }
    }

    fn require_kind(&mut self, missing: &ObjectRef, namespace: &str) -> bool {
        let catalog = self.simulation.server.catalog();
        let mut resources = catalog.versions().iter().flat_map(|version| &version.served).map(|served| served.resource);
        let Some(resource) = resources.find(|own| own.kind.name == missing.kind && own.subresource.is_empty()) else {
            return true;
        };
        match missing.namespace.as_str() {
            _ if missing.kind == "Namespace" => self.require(resource.qualified, &missing.name),
            "" => self.require(resource.qualified, namespace),
            own => self.require(resource.qualified, own),
        }
    }
}

impl Simulation {
    /// Whether the state is taken to have all the objects of a resource in a namespace.
    pub(crate) fn covers(&self, resource: &str, namespace: &str) -> bool {
        self.description.as_ref().is_none_or(|description| description.covers(resource, namespace))
    }

    /// Whether the state tells which Secrets a namespace has. One from kubectl that has none at all has left them out.
    pub(crate) fn has_secrets(&self, namespace: &str) -> bool {
        match &self.description {
            Some(description) => description.covers("secrets", namespace),
            None => self.server.stamp("secrets") != 0,
        }
    }

    /// Whether the dump has removed a Secret's value from this object.
    pub(crate) fn is_redacted(&self, object: &ObjectRef) -> bool {
        let Some(description) = &self.description else { return false };
        object.kind == "Secret" || description.redacted.contains(&Description::key(object))
    }
}

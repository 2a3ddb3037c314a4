//! The controllers that admission depends on. Each reacts to the one change, and never rescans.

mod aggregation;
mod definitions;
mod protection;
mod quota;
mod service_account;

use crate::{
    ApiRequest, Served, Server,
    ownership::{APISERVER, CONTROLLER_MANAGER},
    storage::{Write, WriteError},
};
use kadmit_admission::{Cluster, Journal};
use kadmit_api::{Change, Object, Release, Resource, User, view::metadata};
use serde_json::Value;
use std::sync::Arc;

/// The server leaves a deleted Service's Endpoints to the controller.
/// Case: `versions/v1-37-endpoints-of-a-deleted-service`.
const ENDPOINTS_STAY: Change = Change::since(Release::V1_37);

/// A webhook that undoes a controller's work, and changes something else each time, would keep it busy for ever.
const MAX_DEPTH: u8 = 16;

/// The controllers, at work on what one request has changed.
#[derive(Clone, Copy)]
pub(crate) struct Controllers<'a> {
    pub(crate) server: &'a Server,
    /// That request's journal, which is told what was not modelled in the controllers' refused requests.
    pub(crate) journal: &'a Journal,
    /// How many of their own writes have led to that request.
    pub(crate) depth: u8,
}

impl Controllers<'_> {
    /// Changes one stored object, and reacts to that once the commit lock is free again.
    pub(crate) fn write(self, served: &Served, before: Option<&Object>, write: Write) -> Result<(), WriteError> {
        let after = self.server.commit(served, before, write)?;
        self.react(&served.resource, before.map(Arc::as_ref), after.as_deref());
        Ok(())
    }

    /// Lets the controller that watches a resource send its own requests.
    pub(crate) fn react(self, resource: &Resource, before: Option<&Value>, after: Option<&Value>) {
        definitions::react(self, resource, before, after);
        if let ("services", Some(service), None) = (resource.qualified, before, after) {
            self.remove_endpoints(service);
        }
        if !self.server.fixed.has_controllers {
            return;
        }
        match (resource.qualified, before, after) {
            ("pods", Some(pod), _) | ("pods", None, Some(pod)) => protection::pod_changed(self, pod),
            ("namespaces", _, Some(namespace)) => service_account::provide(self, namespace),
            ("serviceaccounts", Some(account), None) => service_account::removed(self, account),
            ("persistentvolumeclaims", _, Some(claim)) => protection::claim_changed(self, claim),
            ("persistentvolumes", _, Some(volume)) => protection::volume_changed(self, volume),
            ("resourcequotas", _, Some(quota)) => quota::changed(self, before, quota),
            ("customresourcedefinitions.apiextensions.k8s.io", None, Some(definition)) => {
                quota::defined(self, definition);
            }
            ("clusterroles.rbac.authorization.k8s.io", ..) => aggregation::role_changed(self, before, after),
            _ => {}
        }
    }

    /// The server itself removes the Endpoints of a deleted Service, without admission.
    fn remove_endpoints(self, service: &Value) {
        if self.server.features().has(ENDPOINTS_STAY) {
            return;
        }
        let service = metadata(service);
        let catalog = self.server.catalog();
        if let Some(served) = catalog.resource("v1", "endpoints", "")
            && let Some(endpoints) = self.server.store.get("endpoints", service.namespace(), service.name())
            && metadata(&endpoints).finalizers().is_empty()
        {
            // If someone has just written them, they stay.
            let _ = self.write(served, Some(&endpoints), Write::Remove);
        }
    }

    /// Reacts to the objects of a state that were written by hand, as if each had just been created.
    pub(crate) fn react_to_loaded(self, objects: &[(Arc<Served>, Object)]) {
        let mut roles = Vec::new();
        for (served, object) in objects {
            if served.resource.qualified == "clusterroles.rbac.authorization.k8s.io" {
                roles.push(object.clone());
            } else {
                self.react(&served.resource, None, Some(object));
            }
        }
        aggregation::roles_added(self, &roles);
    }

    /// Sends a request of kube-controller-manager's through the chain, and says whether it succeeded. One that lost a
    /// race needs no second try, since the winner's write has its own reaction.
    fn send(self, request: ApiRequest) -> bool {
        let user = User::impersonated("system:kube-controller-manager", ["system:masters"]);
        self.send_as_it_is(request.user(user).user_agent(CONTROLLER_MANAGER))
    }

    /// As [`Self::send`], for a request that says who it is from.
    fn send_as_it_is(self, mut request: ApiRequest) -> bool {
        if self.depth >= MAX_DEPTH {
            return false;
        }
        request.controller_depth = self.depth + 1;
        let response = self.server.handle(request);
        if !response.is_allowed() {
            for note in &response.notes {
                self.journal.note(format!("a controller's write was refused: {note}"));
            }
            tracing::info!(refusal = response.message(), "a controller's write was refused");
        }
        response.is_allowed()
    }
}

/// Makes a request the server's own.
pub(crate) fn as_apiserver(request: ApiRequest) -> ApiRequest {
    request.user(User::impersonated("system:apiserver", ["system:masters"])).user_agent(APISERVER)
}

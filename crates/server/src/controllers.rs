//! The controllers that admission depends on. Each reacts to the one change, and never rescans.

mod aggregation;
mod protection;
mod quota;
mod service_account;

pub(crate) use quota::{QUOTAS, charge, complete_status, recheck};

use crate::{
    ApiRequest, Server,
    ownership::{APISERVER, CONTROLLER_MANAGER},
};
use kadmit_api::{Object, Resource, User};
use std::cell::Cell;

/// A webhook that undoes a controller's work, and changes something else each time, would keep it busy for ever.
const MOST_WRITES_IN_A_ROW: u8 = 16;

thread_local! {
    static WRITES_IN_A_ROW: Cell<u8> = const { Cell::new(0) };
    static NOTES: Cell<Vec<String>> = const { Cell::new(Vec::new()) };
}

/// What was not modelled in the controllers' refused requests, for the answer to the request that set them off.
pub(crate) fn take_notes() -> Vec<String> {
    NOTES.take()
}

/// After a write, with no lock held: lets the controllers send their own requests.
pub(crate) fn react(server: &Server, resource: &Resource, before: Option<&Object>, after: Option<&Object>) {
    let before = before.map(|object| &**object);
    let after = after.map(|object| &**object);
    match (resource.qualified, before, after) {
        ("pods", Some(before), _) => protection::pod_changed(server, before),
        ("namespaces", _, Some(namespace)) => service_account::provide(server, namespace),
        ("serviceaccounts", Some(account), None) => service_account::removed(server, account),
        ("persistentvolumeclaims", _, Some(claim)) => protection::claim_changed(server, claim),
        ("persistentvolumes", _, Some(volume)) => protection::volume_changed(server, volume),
        (QUOTAS, _, Some(quota)) => quota::changed(server, before, quota),
        ("customresourcedefinitions.apiextensions.k8s.io", None, Some(definition)) => {
            quota::defined(server, definition)
        }
        ("clusterroles.rbac.authorization.k8s.io", ..) => aggregation::role_changed(server, before, after),
        _ => {}
    }
}

/// Sends a controller's request through the chain, and says whether it succeeded. One that lost a race needs no second
/// try, since the winner's write has its own reaction.
fn send(server: &Server, request: ApiRequest) -> bool {
    let user = User::impersonated("system:kube-controller-manager", ["system:masters"]);
    send_as_it_is(server, request.user(user).user_agent(CONTROLLER_MANAGER))
}

/// Makes a request the server's own.
pub(crate) fn as_apiserver(request: ApiRequest) -> ApiRequest {
    request.user(User::impersonated("system:apiserver", ["system:masters"])).user_agent(APISERVER)
}

/// As [`send`], for a request that says who it is from.
pub(crate) fn send_as_it_is(server: &Server, request: ApiRequest) -> bool {
    let depth = WRITES_IN_A_ROW.get();
    if depth >= MOST_WRITES_IN_A_ROW {
        return false;
    }
    let mut notes = NOTES.take();
    WRITES_IN_A_ROW.set(depth + 1);
    let response = server.handle(request);
    WRITES_IN_A_ROW.set(depth);
    if !response.is_allowed() {
        notes.extend(response.notes.iter().map(|note| format!("a controller's write was refused: {note}")));
        tracing::info!(refusal = response.message(), "a controller's write was refused");
    }
    NOTES.set(notes);
    response.is_allowed()
}

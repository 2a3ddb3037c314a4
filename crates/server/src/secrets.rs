//! Tells the server's [`Secrets`] of every value that a request brings into a Secret, and of every token that is sent
//! for review, so that no output shows it.

use crate::{
    ApiRequest, Response,
    api_request::{Address, Verb},
};
use kadmit_admission::{Change, Trace};
use kadmit_api::{View, decode::Step, views::authentication_v1::TokenReview};
use kadmit_secrets::Secrets;

/// Lets `answer` answer a request, and learns from both.
pub(crate) fn learning(
    secrets: &Secrets,
    request: ApiRequest,
    answer: impl FnOnce(ApiRequest) -> Response,
) -> Response {
    secrets.learn_name(&request.name);
    secrets.learn_name(&request.namespace);
    if is_for(&request, "TokenReview", "tokenreviews") {
        secrets.learn_at(&["stringData", "token"], &TokenReview::of(&request.body).spec().token().into());
    }
    if !writes_secret(&request) {
        return answer(request);
    }

    secrets.learn(&request.body);
    // Only the trace has a value that one webhook adds and the next one refuses.
    let wants_trace = request.traced;
    let mut response = answer(request.traced(true));
    for entry in response.trace.iter().flat_map(Trace::walk) {
        for change in &entry.changes {
            learn_change(secrets, change);
        }
    }
    if !wants_trace {
        response.trace = None;
    }
    response
}

fn writes_secret(request: &ApiRequest) -> bool {
    is_for(request, "Secret", "secrets") && !matches!(request.verb, Verb::Get | Verb::Delete)
}

fn is_for(request: &ApiRequest, kind: &str, resource: &str) -> bool {
    match &request.address {
        Address::Kind(named) => named.eq_ignore_ascii_case(kind),
        Address::Resource(named) => named == resource,
    }
}

fn learn_change(secrets: &Secrets, change: &Change) {
    let Some(after) = &change.after else { return };
    let mut path = Vec::new();
    for step in &change.path.0 {
        if let Step::Key(key) = step {
            path.push(key.as_str());
        }
    }
    secrets.learn_at(&path, after);
}

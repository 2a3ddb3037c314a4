//! The headers of `kubectl --as`. The sender must be allowed to be each part of the other user: for any request, or
//! under the gate ConstrainedImpersonation for this one.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/endpoints/filters/impersonation`.

use crate::{http_request::HttpRequest, request_info::RequestInfo};
use kadmit_admission::{Cluster, Verdict};
use kadmit_api::{Access, Gate, Status, User};
use kadmit_server::Server;
use percent_encoding::percent_decode_str;

const AUTHENTICATION: &str = "authentication.k8s.io";
const NODE_PREFIX: &str = "system:node:";

/// A way in which a sender may be allowed to impersonate.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    AssociatedNode,
    ArbitraryNode,
    ServiceAccount,
    UserInfo,
    Legacy,
}

/// The user as whom the request is to be handled, if that is not its sender.
pub(crate) fn impersonated(server: &Server, http: &HttpRequest) -> Result<Option<User>, Status> {
    let Some(wanted) = wanted_user(http)? else { return Ok(None) };
    let mut modes = Vec::new();
    if server.features().on(Gate::ConstrainedImpersonation) {
        modes = constrained_modes(&http.user, &wanted);
    }
    modes.push(Mode::Legacy);

    let mut refusals = Vec::new();
    for mode in modes {
        match permit_request(server, http, mode).and_then(|()| permit_user(server, &http.user, &wanted, mode)) {
            Ok(()) => return Ok(Some(with_implied_groups(wanted, mode))),
            Err(refusal) => refusals.push(refusal),
        }
    }
    Err(refusals.remove(0))
}

/// The user just as the headers have it.
fn wanted_user(http: &HttpRequest) -> Result<Option<User>, Status> {
    let username = http.header("impersonate-user").to_owned();
    let mut user = User { username, uid: http.header("impersonate-uid").to_owned(), ..User::default() };
    user.groups.extend(http.headers("impersonate-group").map(String::from));
    for header in http.head.headers.keys().map(|header| header.as_str()) {
        if user.username.is_empty() && header.starts_with("impersonate-") && header != "impersonate-user" {
            return Err(Status::bad_request(format!("requested {header} without impersonating a user")));
        }
        if let Some(key) = header.strip_prefix("impersonate-extra-") {
            let key = percent_decode_str(key).decode_utf8_lossy().into_owned();
            user.extra.insert(key, http.headers(header).map(String::from).collect());
        }
    }
    Ok(if user.username.is_empty() { None } else { Some(user) })
}

fn constrained_modes(sender: &User, wanted: &User) -> Vec<Mode> {
    let has_only_a_name = wanted.uid.is_empty() && wanted.groups.is_empty() && wanted.extra.is_empty();
    let node = wanted.username.strip_prefix(NODE_PREFIX);
    if node.is_none() && wanted.service_account().is_none() {
        return vec![Mode::UserInfo];
    }
    if !has_only_a_name {
        return Vec::new();
    }

    let Some(node) = node else { return vec![Mode::ServiceAccount] };
    let senders_node = sender.extra.get("authentication.kubernetes.io/node-name");
    if sender.service_account().is_some() && senders_node.is_some_and(|names| names == &[node]) {
        return vec![Mode::AssociatedNode, Mode::ArbitraryNode];
    }
    vec![Mode::ArbitraryNode]
}

/// In a constrained mode, the sender must be allowed to send this very request as someone else.
fn permit_request(server: &Server, http: &HttpRequest, mode: Mode) -> Verdict {
    let Some(constraint) = mode.constraint() else { return Ok(()) };
    let path = http.path();
    let segments: Vec<&str> = path.split('/').filter(|segment| !segment.is_empty()).collect();
    let method = http.head.method.as_str().to_lowercase();
    let access = match RequestInfo::parse(&segments) {
        Some(info) => info.access(info.verb(&http.head.method, http.boolean("watch") == Some(true))),
        None => Access { verb: &method, path: &path, ..Access::default() },
    };
    server.permit(&http.user, &Access { verb: &format!("impersonate-on:{constraint}:{}", access.verb), ..access })
}

fn permit_user(server: &Server, sender: &User, wanted: &User, mode: Mode) -> Verdict {
    let (verb, group) = match mode.constraint() {
        Some(constraint) => (format!("impersonate:{constraint}"), AUTHENTICATION),
        None => ("impersonate".to_owned(), ""),
    };
    let to_be = |resource, name| Access { verb: &verb, group, resource, name, ..Access::default() };

    let mut parts = vec![match (mode, wanted.service_account()) {
        (Mode::AssociatedNode, _) => to_be("nodes", "*"),
        (Mode::ArbitraryNode, _) => to_be("nodes", wanted.username.trim_start_matches(NODE_PREFIX)),
        (_, Some((namespace, name))) => Access { namespace, ..to_be("serviceaccounts", name) },
        (_, None) => to_be("users", &wanted.username),
    }];
    if !wanted.uid.is_empty() {
        parts.push(Access { group: AUTHENTICATION, ..to_be("uids", &wanted.uid) });
    }
    parts.extend(wanted.groups.iter().map(|name| to_be("groups", name)));
    for (key, values) in &wanted.extra {
        let to_have = |value| Access { group: AUTHENTICATION, subresource: key, ..to_be("userextras", value) };
        parts.extend(values.iter().map(|value| to_have(value)));
    }

    for part in &parts {
        if mode != Mode::Legacy && part.resource == "groups" && part.name == "system:masters" {
            let why = "impersonating the system:masters group is not allowed";
            return Err(Status::forbidden("groups.authentication.k8s.io", part.name, why));
        }
        server.permit(sender, part)?;
    }
    Ok(())
}

fn with_implied_groups(mut wanted: User, mode: Mode) -> User {
    if matches!(mode, Mode::AssociatedNode | Mode::ArbitraryNode) {
        wanted.groups.push("system:nodes".to_owned());
    }
    User { groups: User::impersonated(&wanted.username, wanted.groups).groups, ..wanted }
}

impl Mode {
    /// Its part of the verbs that allow it.
    fn constraint(self) -> Option<&'static str> {
        match self {
            Self::AssociatedNode => Some("associated-node"),
            Self::ArbitraryNode => Some("arbitrary-node"),
            Self::ServiceAccount => Some("serviceaccount"),
            Self::UserInfo => Some("user-info"),
            Self::Legacy => None,
        }
    }
}

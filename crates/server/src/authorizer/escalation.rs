//! Keeps anyone from granting rights that they do not have. This is part of the RBAC kinds, in every mode.

use super::rbac::{self, GROUP, Held};
use crate::{api_request::Verb, pipeline::Exchange};
use kadmit_admission::{Internals, Operation, Request, Stage, Verdict};
use kadmit_api::{
    Access, Change, Release, Status, View,
    go::{self, quote},
    views::rbac_v1::{ClusterRole, PolicyRule, RoleBinding},
};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// A missing role is reported under the resource of the request.
const BINDING_IS_BLAMED: Change = Change::since(Release::V1_32);
/// A rule of a few kilobytes can stand for millions of single rights.
const MOST_RIGHTS: usize = 100_000;

/// Between the mutating chain and validation: refuses a role or binding that grants more than its sender has.
pub(crate) fn prevent_escalation(exchange: &Exchange, request: &Request) -> Verdict {
    if request.resource.group != GROUP || request.user.is_in(super::MASTERS) || request.only_serves_garbage_collection()
    {
        return Ok(());
    }
    request.checking(Stage::Authorization, "escalation", || match request.resource.name {
        "roles" | "clusterroles" => check_role(exchange, request),
        _ => check_binding(exchange, request),
    })
}

fn check_role(exchange: &Exchange, request: &Request) -> Verdict {
    let is_named_in_url = request.operation == Operation::Update || exchange.sent.verb != Verb::Create;
    if may(exchange, "escalate", request.resource.name, if is_named_in_url { &request.name } else { "" }) {
        return Ok(());
    }
    let new = request.view::<ClusterRole>();
    let old = request.old_view::<ClusterRole>();
    let held = Held::by(exchange.server, request.user, &request.namespace);
    confirm(&held, new.rules().items(), request)?;
    let aggregates = [new, old].iter().any(|role| !role.aggregation_rule().cluster_role_selectors().is_empty());
    if aggregates && confirm(&held, &rbac::full_authority(), request).is_err() {
        return Err(refusal(request, "must have cluster-admin privileges to use the aggregationRule"));
    }
    Ok(())
}

fn check_binding(exchange: &Exchange, request: &Request) -> Verdict {
    let reference = request.view::<RoleBinding>().role_ref();
    let resource = match reference.kind() {
        "Role" => "roles",
        "ClusterRole" => "clusterroles",
        other => return Err(Status::bare(format!("unsupported role reference kind: {}", quote(other)))),
    };
    if may(exchange, "bind", resource, reference.name()) {
        return Ok(());
    }
    let own = format!("{resource}.{GROUP}");
    let blamed = if exchange.server.features().has(BINDING_IS_BLAMED) { request.resource() } else { &own };
    let role = rbac::role(exchange.server, reference, &request.namespace)
        .ok_or_else(|| Status::not_found(blamed, reference.name()))?;
    confirm(
        &Held::by(exchange.server, request.user, &request.namespace),
        ClusterRole::of(&role).rules().items(),
        request,
    )
}

fn may(exchange: &Exchange, verb: &str, resource: &str, name: &str) -> bool {
    let access =
        Access { verb, group: GROUP, resource, namespace: &exchange.sent.namespace, name, ..Access::default() };
    let allowed = exchange.server.authorize(&exchange.sent.user, &access).allowed;
    exchange.journal.because(format_args!("the user {} `{verb}` it", if allowed { "may" } else { "may not" }));
    allowed
}

fn confirm(held: &Held, granted: &[Value], request: &Request) -> Verdict {
    let mut rights = granted.iter().map(PolicyRule::of).flat_map(rights);
    let mut verbs_by_target = BTreeMap::<String, Vec<&str>>::new();
    let mut missing = BTreeSet::new();
    for right in rights.by_ref().take(MOST_RIGHTS).filter(|right| !held.rules().any(|rule| rbac::allows(rule, right))) {
        match right.path {
            "" => verbs_by_target.entry(target(&right)).or_default().push(right.verb),
            path => {
                missing.insert(format!("{{NonResourceURLs:[{}], Verbs:[{}]}}", quote(path), quote(right.verb)));
            }
        }
    }
    if rights.next().is_some() {
        return Err(refusal(
            request,
            format_args!("it grants more than {MOST_RIGHTS} single rights, which is kadmit's limit"),
        ));
    }
    missing.extend(verbs_by_target.iter().map(|(target, verbs)| format!("{{{target}, Verbs:{}}}", quoted(verbs))));
    if missing.is_empty() {
        return Ok(());
    }
    let user = quote(&request.user.username);
    let groups = quoted(&request.user.groups);
    let errors =
        held.errors(Some(request.resource())).map(|it| format!("; resolution errors: [{it}]")).unwrap_or_default();
    Err(refusal(
        request,
        format_args!(
            "user {user} (groups={groups}) is attempting to grant RBAC permissions not currently held:\n{}{errors}",
            go::join(missing, "\n")
        ),
    ))
}

/// Unlike a plugin's refusal, it does not fall back on `generateName`.
fn refusal(request: &Request, why: impl std::fmt::Display) -> Status {
    Status::forbidden(request.resource(), &request.name, why)
}

/// Each single thing that a rule allows. A wildcard stays one, so that only a wildcard covers it.
fn rights(rule: PolicyRule<'_>) -> impl Iterator<Item = Access<'_>> {
    let names = move || rule.resource_names().iter().chain(rule.resource_names().is_empty().then_some(""));
    let of_resource = move |group, listed| {
        let (resource, subresource) = str::split_once(listed, '/').unwrap_or((listed, ""));
        let target = Access { group, resource, subresource, ..Access::default() };
        rule.verbs().iter().flat_map(move |verb| names().map(move |name| Access { verb, name, ..target }))
    };
    let of_url = move |path| rule.verbs().iter().map(move |verb| Access { verb, path, ..Access::default() });
    let resources = rule
        .api_groups()
        .iter()
        .flat_map(move |group| rule.resources().iter().flat_map(move |it| of_resource(group, it)));
    resources.chain(rule.non_resource_urls().iter().flat_map(of_url))
}

fn target(right: &Access) -> String {
    let resource = quote(format!("{}/{}", right.resource, right.subresource).trim_end_matches('/'));
    let names = if right.name.is_empty() { String::new() } else { format!(", ResourceNames:[{}]", quote(right.name)) };
    format!("APIGroups:[{}], Resources:[{resource}]{names}", quote(right.group))
}

fn quoted(items: &[impl AsRef<str>]) -> String {
    go::list(items.iter().map(|item| quote(item.as_ref())))
}

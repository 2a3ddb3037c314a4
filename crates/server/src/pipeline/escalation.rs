//! Keeps anyone from granting rights that they do not have. This is part of the RBAC kinds, in every mode.
//!
//! Upstream: `pkg/registry/rbac/escalation_check.go`, `pkg/registry/rbac/validation`.

use super::scope::RequestScope;
use crate::{
    api_request::Verb,
    authorizer::{
        MASTERS,
        rbac::{self, GROUP, HeldRoles},
    },
};
use kadmit_admission::{Cluster, Operation, Request, Stage, Verdict};
use kadmit_api::{
    Access, Change, Release, Status, View,
    go::{self, quote},
    views::rbac_v1::{ClusterRole, PolicyRule, RoleBinding},
};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// From 1.32 a missing role is reported under the resource of the request. Case: `versions/v1-24-older-words`.
const BINDING_IS_BLAMED: Change = Change::since(Release::V1_32);
/// A rule of a few kilobytes can stand for millions of single rights.
const MAX_RIGHTS: usize = 100_000;

/// Between the mutating chain and validation.
impl RequestScope<'_> {
    /// Refuses a role or binding that grants more than its sender has.
    pub(super) fn prevent_escalation(&self, request: &Request) -> Verdict {
        if request.resource.group != GROUP || request.user.is_in(MASTERS) || request.only_serves_garbage_collection() {
            return Ok(());
        }
        let verdict = request.checking(Stage::Authorization, "escalation", || match request.resource.name {
            "roles" | "clusterroles" => check_role(self, request),
            _ => check_binding(self, request),
        });
        self.journal.decide(None, verdict)
    }
}

fn check_role(scope: &RequestScope, request: &Request) -> Verdict {
    let is_named_in_url = request.operation == Operation::Update || scope.sent.verb != Verb::Create;
    if may(scope, "escalate", request.resource.name, if is_named_in_url { &request.name } else { "" }) {
        return Ok(());
    }
    let new = request.view::<ClusterRole>();
    let old = request.old_view::<ClusterRole>();
    let held = HeldRoles::of(&scope.server.store, request.user, &request.namespace);
    confirm_no_escalation(&held, new.rules().items(), request)?;
    let aggregates = [new, old].iter().any(|role| !role.aggregation_rule().cluster_role_selectors().is_empty());
    if aggregates && confirm_no_escalation(&held, &rbac::full_authority(), request).is_err() {
        return Err(refusal(request, "must have cluster-admin privileges to use the aggregationRule"));
    }
    Ok(())
}

fn check_binding(scope: &RequestScope, request: &Request) -> Verdict {
    let reference = request.view::<RoleBinding>().role_ref();
    let resource = match reference.kind() {
        "Role" => "roles",
        "ClusterRole" => "clusterroles",
        other => return Err(Status::bare(format!("unsupported role reference kind: {}", quote(other)))),
    };
    if may(scope, "bind", resource, reference.name()) {
        return Ok(());
    }
    let own = format!("{resource}.{GROUP}");
    let blamed = if scope.server.features().has(BINDING_IS_BLAMED) { request.resource() } else { &own };
    let role = rbac::role(&scope.server.store, reference, &request.namespace)
        .ok_or_else(|| Status::not_found(blamed, reference.name()))?;
    confirm_no_escalation(
        &HeldRoles::of(&scope.server.store, request.user, &request.namespace),
        ClusterRole::of(&role).rules().items(),
        request,
    )
}

fn may(scope: &RequestScope, verb: &str, resource: &str, name: &str) -> bool {
    let access = Access { verb, group: GROUP, resource, namespace: &scope.sent.namespace, name, ..Access::default() };
    let allowed = scope.server.authorize(&scope.sent.user, &access).allowed;
    scope.journal.because(format_args!("the user {} `{verb}` it", if allowed { "may" } else { "may not" }));
    allowed
}

fn confirm_no_escalation(held: &HeldRoles, granted: &[Value], request: &Request) -> Verdict {
    let count = granted.iter().map(|rule| count_rights(PolicyRule::of(rule))).fold(0, usize::saturating_add);
    if count > MAX_RIGHTS {
        let why = format!("it grants more than {MAX_RIGHTS} single rights, which is kadmit's limit");
        return Err(refusal(request, why));
    }

    let mut verbs_by_target = BTreeMap::<String, Vec<&str>>::new();
    let mut missing = BTreeSet::new();
    for right in granted.iter().map(PolicyRule::of).flat_map(rights) {
        if held.rules().any(|rule| rbac::allows(rule, &right)) {
            continue;
        }
        if right.path.is_empty() {
            verbs_by_target.entry(target(&right)).or_default().push(right.verb);
        } else {
            missing.insert(format!("{{NonResourceURLs:[{}], Verbs:[{}]}}", quote(right.path), quote(right.verb)));
        }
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
fn rights(rule: PolicyRule<'_>) -> Vec<Access<'_>> {
    let mut rights = Vec::new();
    if rule.verbs().is_empty() {
        return rights;
    }
    let names: Vec<&str> =
        if rule.resource_names().is_empty() { vec![""] } else { rule.resource_names().iter().collect() };
    for group in rule.api_groups() {
        for listed in rule.resources() {
            let (resource, subresource) = listed.split_once('/').unwrap_or((listed, ""));
            for verb in rule.verbs() {
                for name in &names {
                    rights.push(Access { verb, group, resource, subresource, name, ..Access::default() });
                }
            }
        }
    }
    for path in rule.non_resource_urls() {
        for verb in rule.verbs() {
            rights.push(Access { verb, path, ..Access::default() });
        }
    }
    rights
}

fn count_rights(rule: PolicyRule) -> usize {
    let resources = rule.api_groups().len().saturating_mul(rule.resources().len());
    let objects = resources.saturating_mul(rule.resource_names().len().max(1));
    objects.saturating_add(rule.non_resource_urls().len()).saturating_mul(rule.verbs().len())
}

fn target(right: &Access) -> String {
    let resource = quote(format!("{}/{}", right.resource, right.subresource).trim_end_matches('/'));
    let names = if right.name.is_empty() { String::new() } else { format!(", ResourceNames:[{}]", quote(right.name)) };
    format!("APIGroups:[{}], Resources:[{resource}]{names}", quote(right.group))
}

fn quoted(items: &[impl AsRef<str>]) -> String {
    go::list(items.iter().map(|item| quote(item.as_ref())))
}

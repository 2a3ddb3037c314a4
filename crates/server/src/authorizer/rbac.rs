//! Role-based access control: a user may do what a rule of a role that is bound to them allows.
//!
//! Upstream: `plugin/pkg/auth/authorizer/rbac`.

use kadmit_api::{
    Access, Decision, Object, Status, User, View,
    go::{self, quote},
    view::{List, Stored},
    views::rbac_v1::{ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding, RoleRef, Subject},
};
use kadmit_store::Store;
use serde_json::{Value, json};

pub(crate) const GROUP: &str = "rbac.authorization.k8s.io";

pub(crate) fn decide(store: &Store, user: &User, access: &Access) -> Decision {
    let held = HeldRoles::of(store, user, access.namespace);
    match held.grants.iter().find(|grant| Role::of(&grant.role).rules().iter().any(|rule| allows(rule, access))) {
        Some(grant) => Decision { allowed: true, reason: format!("RBAC: allowed by {}", grant.describe()) },
        None => super::refused(held.errors(None).map(|errors| format!("RBAC: {errors}")).unwrap_or_default()),
    }
}

/// The roles that a user holds in one namespace.
#[derive(Default)]
pub(crate) struct HeldRoles {
    grants: Vec<Grant>,
    /// The kind and name of each role that is bound to the user and does not exist.
    missing: Vec<(String, String)>,
}

struct Grant {
    binding: Object,
    /// The user's place among the binding's subjects.
    subject: usize,
    role: Object,
}

impl HeldRoles {
    pub(crate) fn of(store: &Store, user: &User, namespace: &str) -> Self {
        let mut bindings = store.list(ClusterRoleBinding::RESOURCE, "");
        if !namespace.is_empty() {
            bindings.extend(store.list(RoleBinding::RESOURCE, namespace));
        }
        let mut held = Self::default();
        for stored in bindings {
            let binding = stored.object();
            let view = RoleBinding::of(&binding);
            let namespace = view.metadata().namespace();
            let Some(subject) = view.subjects().iter().position(|subject| is_user(subject, namespace, user)) else {
                continue;
            };
            match role(store, view.role_ref(), namespace) {
                Some(role) => held.grants.push(Grant { binding, subject, role }),
                None => held.missing.push((view.role_ref().kind().to_lowercase(), view.role_ref().name().to_owned())),
            }
        }
        held
    }

    /// The errors about missing roles, if any. A check for escalation reports them under its request's `resource`.
    pub(crate) fn errors(&self, resource: Option<&str>) -> Option<String> {
        let error =
            |(kind, name): &(String, String)| Status::not_found(resource.unwrap_or(&format!("{kind}.{GROUP}")), name);
        if self.missing.is_empty() { None } else { Some(go::aggregate(self.missing.iter().map(error))) }
    }

    pub(crate) fn rules(&self) -> impl Iterator<Item = PolicyRule<'_>> {
        self.grants.iter().flat_map(|grant| Role::of(&grant.role).rules())
    }
}

impl Grant {
    fn describe(&self) -> String {
        let binding = RoleBinding::of(&self.binding);
        let role = binding.role_ref();
        let binding_namespace = binding.metadata().namespace();
        let subject = binding.subjects().get(self.subject).unwrap_or(View::of(&Value::Null));
        let within = |name: &str, namespace: &str| quote(format!("{name}/{namespace}").trim_end_matches('/'));
        let subject_namespace =
            if subject.kind() == "ServiceAccount" { account_namespace(subject, binding_namespace) } else { "" };
        format!(
            "{} {} of {} {} to {} {}",
            binding.kind(),
            within(binding.metadata().name(), binding_namespace),
            role.kind(),
            quote(role.name()),
            subject.kind(),
            within(subject.name(), subject_namespace)
        )
    }
}

pub(crate) fn role(store: &Store, reference: RoleRef, namespace: &str) -> Option<Object> {
    match reference.kind() {
        "Role" => store.get(Role::RESOURCE, namespace, reference.name()),
        _ => store.get(ClusterRole::RESOURCE, "", reference.name()),
    }
}

fn is_user(subject: Subject, binding_namespace: &str, user: &User) -> bool {
    match subject.kind() {
        "User" => user.username == subject.name(),
        "Group" => user.is_in(subject.name()),
        _ => {
            let account = user.username.strip_prefix("system:serviceaccount:").and_then(|rest| rest.split_once(':'));
            account == Some((account_namespace(subject, binding_namespace), subject.name()))
        }
    }
}

fn account_namespace<'a>(subject: Subject<'a>, binding_namespace: &'a str) -> &'a str {
    if subject.namespace().is_empty() { binding_namespace } else { subject.namespace() }
}

pub(crate) fn allows(rule: PolicyRule, access: &Access) -> bool {
    let has = |list: List<&str>, wanted: &str| list.iter().any(|item| item == "*" || item == wanted);
    let is_path =
        |url: &str| url == access.path || url.ends_with('*') && access.path.starts_with(url.trim_end_matches('*'));
    let is_resource = |listed: &str| match listed.split_once('/') {
        Some((resource, subresource)) => {
            !subresource.is_empty() && subresource == access.subresource && ["*", access.resource].contains(&resource)
        }
        None => listed == "*" || listed == access.resource && access.subresource.is_empty(),
    };
    if !has(rule.verbs(), access.verb) {
        return false;
    }
    if !access.path.is_empty() {
        return rule.non_resource_urls().iter().any(is_path);
    }
    has(rule.api_groups(), access.group)
        && rule.resources().iter().any(is_resource)
        && (rule.resource_names().is_empty() || rule.resource_names().contains(access.name))
}

/// The rules of `cluster-admin`.
pub(crate) fn full_authority() -> [Value; 2] {
    [json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}), json!({"nonResourceURLs": ["*"], "verbs": ["*"]})]
}

//! Who may do what, by `--authorization-mode`.
//!
//! Upstream: `pkg/kubeapiserver/authorizer`.

mod node;
pub(crate) mod rbac;
pub(crate) mod roles;
use kadmit_admission::flags::Flags;
use kadmit_api::{
    Access, Decision, Features, Status, User, View,
    go::{self, quote},
    views::rbac_v1::PolicyRule,
};
use kadmit_api::{Change, Release};
use kadmit_store::Store;
use serde_json::{Value, json};

/// The group that no authorizer is asked about.
pub(crate) const MASTERS: &str = "system:masters";

/// Each reason for a refusal begins with the name of its authorizer. Case: `versions/v1-37-always-deny-mode`.
const REASONS_NAME_THEIR_MODE: Change = Change::since(Release::V1_37);

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    AlwaysAllow,
    AlwaysDeny,
    Node,
    Rbac,
    /// One that reads a file or calls a server: with the flag that configures it, and upstream's word for that file.
    External(&'static str, &'static str),
}

const MODES: [(&str, Mode); 6] = [
    ("AlwaysAllow", Mode::AlwaysAllow),
    ("AlwaysDeny", Mode::AlwaysDeny),
    ("ABAC", Mode::External("authorization-policy-file", "policy")),
    ("Webhook", Mode::External("authorization-webhook-config-file", "config")),
    ("RBAC", Mode::Rbac),
    ("Node", Mode::Node),
];

impl Mode {
    fn prefix(self) -> String {
        let name = MODES.iter().find(|(_, mode)| *mode == self).map_or("", |(name, _)| name);
        format!("{}: ", name.to_lowercase())
    }
}

/// The modes, in the order in which they are asked. The first yes decides.
pub(crate) struct Authorizer(Vec<Mode>);

impl Authorizer {
    /// For flags that have no [`Self::mistakes`].
    pub(crate) fn new(flags: &Flags, notes: &mut Vec<String>) -> Self {
        let names = flags.list("authorization-mode");
        for name in names.iter().filter(|name| matches!(mode(name), Some(Mode::External(..)))) {
            notes.push(format!("the {name} authorizer is not modelled, and so allows nothing"));
        }
        if names.is_empty() {
            return Self(vec![Mode::AlwaysAllow]);
        }
        Self(names.into_iter().filter_map(mode).collect())
    }

    pub(crate) fn mistakes(flags: &Flags) -> Vec<String> {
        let names = flags.list("authorization-mode");
        let mut mistakes = Vec::new();
        for name in &names {
            match mode(name) {
                None => mistakes.push(format!("authorization-mode {} is not a valid mode", quote(name))),
                Some(Mode::External(flag, file)) if !flags.has(flag) => {
                    mistakes.push(format!("authorization-mode {name}'s authorization {file} file not passed"));
                }
                Some(_) => {}
            }
        }
        let has_repeats = names.iter().enumerate().any(|(index, name)| names[..index].contains(name));
        if has_repeats {
            let all = go::list(names.iter().map(|name| quote(name)));
            mistakes.push(format!("authorization-mode {all} has mode specified more than once"));
        }
        mistakes
    }

    pub(crate) fn decide(&self, store: &Store, features: &Features, user: &User, access: &Access) -> Decision {
        if user.is_in(MASTERS) {
            return allowed();
        }
        let mut reasons = Vec::new();
        for mode in &self.0 {
            let decision = match mode {
                Mode::AlwaysAllow => allowed(),
                Mode::AlwaysDeny => refused("Everything is forbidden."),
                Mode::Node => node::decide(store, features, user, access),
                Mode::Rbac => rbac::decide(store, user, access),
                Mode::External(..) => refused(""),
            };
            if decision.allowed {
                return decision;
            }
            if !decision.reason.is_empty() {
                let prefix = if features.has(REASONS_NAME_THEIR_MODE) { mode.prefix() } else { String::new() };
                reasons.push(prefix + &decision.reason);
            }
        }
        refused(reasons.join("\n"))
    }

    /// The `status` of a SelfSubjectRulesReview.
    pub(crate) fn review_rules(&self, store: &Store, user: &User, namespace: &str) -> Value {
        let mut rules = Vec::new();
        let mut errors = Vec::new();
        let mut incomplete = false;
        for mode in &self.0 {
            match mode {
                Mode::AlwaysAllow => rules.extend(rbac::full_authority()),
                Mode::Rbac => {
                    let held = rbac::HeldRoles::of(store, user, namespace);
                    rules.extend(held.rules().map(|rule| rule.json().clone()));
                    errors.extend(held.errors(None));
                }
                Mode::Node if user.node().is_some() => {
                    errors.push("node authorizer does not support user rule resolution".to_owned());
                    incomplete = true;
                }
                Mode::External(..) => incomplete = true,
                _ => {}
            }
        }

        let resources: Vec<&Value> = rules.iter().filter(|it| !PolicyRule::of(it).resources().is_empty()).collect();
        let urls: Vec<&Value> = rules.iter().filter(|it| !PolicyRule::of(it).non_resource_urls().is_empty()).collect();
        let mut status = json!({"incomplete": incomplete, "nonResourceRules": urls, "resourceRules": resources});
        if !errors.is_empty() {
            status["evaluationError"] = go::aggregate(errors).into();
        }
        status
    }

    /// Whether a fresh server has the default roles and bindings.
    pub(crate) fn has_rbac(&self) -> bool {
        self.0.contains(&Mode::Rbac)
    }
}

/// The server's words for a user who may not do that.
pub(crate) fn forbidden(user: &User, access: &Access, reason: &str) -> Status {
    let Access { verb, group, resource, subresource, namespace, name, path, .. } = *access;
    let mut why = format!("User {} cannot {verb} ", quote(&user.username));
    if path.is_empty() {
        let target = if subresource.is_empty() { resource.to_owned() } else { format!("{resource}/{subresource}") };
        let scope = match namespace {
            "" => "at the cluster scope".to_owned(),
            namespace => format!("in the namespace {}", quote(namespace)),
        };
        why += &format!("resource {} in API group {} {scope}", quote(&target), quote(group));
    } else {
        why += &format!("path {}", quote(path));
    }
    if !reason.is_empty() {
        why += &format!(": {reason}");
    }
    let qualified = if group.is_empty() { resource.to_owned() } else { format!("{resource}.{group}") };
    Status::forbidden(&qualified, name, why)
}

fn mode(name: &str) -> Option<Mode> {
    MODES.iter().find(|(known, _)| *known == name).map(|(_, mode)| *mode)
}

fn allowed() -> Decision {
    Decision { allowed: true, reason: String::new() }
}

fn refused(reason: impl Into<String>) -> Decision {
    Decision { allowed: false, reason: reason.into() }
}

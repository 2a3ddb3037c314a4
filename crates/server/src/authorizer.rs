//! Who may do what, by `--authorization-mode`.

mod escalation;
mod node;
mod rbac;
mod roles;

pub(crate) use escalation::prevent_escalation;

use crate::Server;
use kadmit_admission::flags::Flags;
use kadmit_api::{
    Access, Decision, User,
    go::{self, quote},
};
use serde_json::{Value, json};

/// The group that no authorizer is asked about.
const MASTERS: &str = "system:masters";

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

/// The modes, in the order in which they are asked. The first yes decides.
pub(crate) struct Authorizer(Vec<Mode>);

impl Authorizer {
    /// For flags that have no [`Self::mistakes`].
    pub(crate) fn new(flags: &Flags, notes: &mut Vec<String>) -> Self {
        let names = flags.list("authorization-mode");
        for name in names.iter().filter(|name| matches!(mode(name), Some(Mode::External(..)))) {
            notes.push(format!("the {name} authorizer is not modelled, and so allows nothing"));
        }
        Self(if names.is_empty() { vec![Mode::AlwaysAllow] } else { names.into_iter().filter_map(mode).collect() })
    }

    pub(crate) fn mistakes(flags: &Flags) -> Vec<String> {
        let names = flags.list("authorization-mode");
        let of_one = names.iter().filter_map(|name| match mode(name) {
            None => Some(format!("authorization-mode {} is not a valid mode", quote(name))),
            Some(Mode::External(flag, file)) if flags.last(flag).is_none() => {
                Some(format!("authorization-mode {name}'s authorization {file} file not passed"))
            }
            _ => None,
        });
        let repeats = names.iter().enumerate().any(|(index, name)| names[..index].contains(name));
        let all = || go::list(names.iter().map(|name| quote(name)));
        of_one
            .chain(repeats.then(|| format!("authorization-mode {} has mode specified more than once", all())))
            .collect()
    }

    pub(crate) fn decide(&self, server: &Server, user: &User, access: &Access) -> Decision {
        let mut reasons = Vec::new();
        for mode in &self.0 {
            let decision = match mode {
                _ if user.is_in(MASTERS) => allowed(),
                Mode::AlwaysAllow => allowed(),
                Mode::AlwaysDeny => refused("Everything is forbidden."),
                Mode::Node => node::decide(server, user, access),
                Mode::Rbac => rbac::decide(server, user, access),
                Mode::External(..) => refused(""),
            };
            if decision.allowed {
                return decision;
            }
            reasons.extend(Some(decision.reason).filter(|reason| !reason.is_empty()));
        }
        refused(reasons.join("\n"))
    }

    /// The `status` of a SelfSubjectRulesReview.
    pub(crate) fn review_rules(&self, server: &Server, user: &User, namespace: &str) -> Value {
        let mut rules = Vec::new();
        let mut errors = Vec::new();
        let mut incomplete = false;
        for mode in &self.0 {
            match mode {
                Mode::AlwaysAllow => rules.extend(rbac::full_authority()),
                Mode::Rbac => {
                    let held = rbac::Held::by(server, user, namespace);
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
        let [resources, urls] = ["resources", "nonResourceURLs"]
            .map(|key| Value::from_iter(rules.iter().filter(|it| it.get(key).is_some()).cloned()));
        let mut status = json!({"incomplete": incomplete, "nonResourceRules": urls, "resourceRules": resources});
        if !errors.is_empty() {
            status["evaluationError"] = go::aggregate(errors).into();
        }
        status
    }

    /// Stores the roles and bindings that a fresh server has.
    pub(crate) fn bootstrap(&self, server: &Server) {
        if self.0.contains(&Mode::Rbac) {
            roles::store_all(server);
        }
    }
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

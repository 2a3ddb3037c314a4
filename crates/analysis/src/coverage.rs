//! Which webhooks, policies and single validations a suite never matched, never passed or never failed.

use kadmit_admission::{Entry, Outcome, Reason, Skip, Stage, Trace};
use kadmit_api::{
    RefusalKind,
    view::{self, List, metadata},
};
use kadmit_server::Server;
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeMap;

/// Each category of what is counted, with the resource that declares it and the plugin that runs it.
const CATEGORIES: [(&str, &str, &str); 4] = [
    ("mutating webhook", "mutatingwebhookconfigurations", "MutatingAdmissionWebhook"),
    ("validating webhook", "validatingwebhookconfigurations", "ValidatingAdmissionWebhook"),
    ("mutating policy", "mutatingadmissionpolicies", "MutatingAdmissionPolicy"),
    ("validating policy", "validatingadmissionpolicies", "ValidatingAdmissionPolicy"),
];

/// The counts of a suite. Webhooks or policies of the same name in several scenarios are one.
#[derive(Debug, Default)]
pub struct Coverage(BTreeMap<CoveredItem, Counts>);

/// A webhook, a policy, or one validation of a policy.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct CoveredItem {
    /// Such as `validating webhook`.
    #[serde(rename = "sort")]
    pub category: &'static str,
    /// The webhook's or policy's name.
    pub name: String,
    /// The validation's index in its policy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validation: Option<usize>,
}

/// How often one of them did what.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Counts {
    /// It ran, and objected to nothing.
    pub passed: usize,
    /// It refused, or one of its validations was false.
    pub failed: usize,
    /// It could not be evaluated or called, which shows nothing of its rule.
    pub errors: usize,
    /// It changed the object.
    pub changed: usize,
    /// A validation's expression.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub expression: String,
}

impl Coverage {
    /// Takes in all that a server has been configured with, used or not.
    pub fn declare(&mut self, server: &Server) {
        for (category, resource, _) in CATEGORIES {
            for stored in server.store().list(&format!("{resource}.admissionregistration.k8s.io"), "") {
                let object = stored.object();
                let webhooks = view::read::<List<&Value>>(&object, "webhooks");
                for webhook in webhooks.iter() {
                    self.counts(category, view::read(webhook, "name"), None);
                }
                let name = metadata(&object).name();
                if object.get("spec").is_some() {
                    self.counts(category, name, None);
                }
                for (index, validation) in view::read::<List<&Value>>(&object["spec"], "validations").iter().enumerate()
                {
                    view::read::<&str>(validation, "expression")
                        .clone_into(&mut self.counts(category, name, Some(index)).expression);
                }
            }
        }
    }

    /// Counts one request.
    pub fn count(&mut self, trace: &Trace) {
        for plugin in &trace.entries {
            let Some((category, ..)) = CATEGORIES.into_iter().find(|(.., name)| *name == plugin.name) else { continue };
            for member in plugin.children.iter().filter(|member| has_run(member)) {
                let rules = member.walk().filter(|entry| entry.stage == Stage::Rule && has_run(entry));
                for (index, rule) in rules.filter_map(|rule| Some((validation_index(rule)?, rule))) {
                    self.counts(category, &member.name, Some(index)).add(rule);
                }
                self.counts(category, &member.name, None).add(member);
            }
        }
    }

    /// Adds another's counts.
    pub fn merge(&mut self, other: Self) {
        for (item, more) in other.0 {
            let own = self.0.entry(item).or_default();
            own.passed += more.passed;
            own.failed += more.failed;
            own.errors += more.errors;
            own.changed += more.changed;
            if own.expression.is_empty() {
                own.expression = more.expression;
            }
        }
    }

    /// Every webhook, policy and validation, with its counts and with what it was never seen to do.
    pub fn items(&self) -> impl Iterator<Item = (&CoveredItem, &Counts, Option<&'static str>)> {
        self.0.iter().map(|(item, counts)| {
            let gap = match (counts.passed, counts.failed, counts.changed) {
                (0, 0, _) if counts.errors > 0 => Some("only ended in errors"),
                (0, 0, _) => Some("never matched"),
                (0, ..) => Some("never passed"),
                (_, _, 0) if item.category.starts_with("mutating") => Some("never changed an object"),
                (_, 0, _) if item.category.starts_with("validating") => Some("never failed"),
                _ => None,
            };
            (item, counts, gap)
        })
    }

    fn counts(&mut self, category: &'static str, name: &str, validation: Option<usize>) -> &mut Counts {
        self.0.entry(CoveredItem { category, name: name.to_owned(), validation }).or_default()
    }
}

impl Counts {
    /// A validation that only warns or audits has failed all the same.
    fn add(&mut self, entry: &Entry) {
        if entry.walk().any(|entry| entry.outcome == Outcome::Refused && !is_error(entry)) {
            self.failed += 1;
        } else if entry.walk().any(is_error) {
            self.errors += 1;
        } else {
            self.passed += 1;
        }
        self.changed += usize::from(entry.outcome == Outcome::Changed);
    }
}

fn has_run(entry: &Entry) -> bool {
    entry.outcome != Outcome::Skipped || is_error(entry)
}

/// Whether it broke down, whatever `failurePolicy` made of that.
fn is_error(entry: &Entry) -> bool {
    let kind = entry.refusal.as_ref().map(|status| &status.grounds.kind);
    let is_ignored = |reason: &Reason| {
        matches!(reason, Reason::CallFailureIgnored(_) | Reason::Skipped(Skip::MatchConditionError(_)))
    };
    entry.is_evaluation_error()
        || matches!(kind, Some(RefusalKind::CallFailed | RefusalKind::PatchFailed))
        || entry.reasons.iter().any(is_ignored)
}

fn validation_index(rule: &Entry) -> Option<usize> {
    rule.name.strip_prefix("validations[")?.strip_suffix(']')?.parse().ok()
}

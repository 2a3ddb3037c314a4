//! The values that made an expression false, or made it fail.

use super::{Cause, CauseKind, words};
use kadmit_admission::{Entry, Outcome, Stage, Trace};
use kadmit_cel::Evidence;
use kadmit_scenario::Target;

/// For the expression that made the webhook, or the policy and binding, in `by` refuse.
pub(super) fn of_refusal(trace: &Trace, by: &[String], target: &Target) -> Option<Cause> {
    let [plugin, member, binding @ ..] = by else { return None };
    let plugins = trace.entries.iter().filter(|entry| entry.name == *plugin);
    let member = refusing(plugins.flat_map(|plugin| &plugin.children), member)?;
    let refuser = match binding.first() {
        Some(binding) => refusing(member.children.iter(), binding)?,
        None => member,
    };
    let failed = refuser.walk().find(|entry| has_failed(entry))?;
    Some(cause(member, failed, target))
}

/// For the failed validations of an allowed request, whose bindings only warn or audit.
pub(super) fn of_warnings(trace: &Trace, target: &Target) -> Vec<Cause> {
    let mut causes = Vec::new();
    for member in trace.entries.iter().flat_map(|plugin| &plugin.children) {
        for cause in member.walk().filter(|entry| has_failed(entry)).map(|entry| cause(member, entry, target)) {
            // Two bindings of one policy often come to the same.
            if !causes.contains(&cause) {
                causes.push(cause);
            }
        }
    }
    causes
}

fn refusing<'a>(mut entries: impl Iterator<Item = &'a Entry>, name: &str) -> Option<&'a Entry> {
    entries.find(|entry| entry.name == name && entry.outcome == Outcome::Refused)
}

fn has_failed(entry: &Entry) -> bool {
    entry.outcome == Outcome::Refused && !entry.evidence.is_empty()
}

fn cause(member: &Entry, entry: &Entry, target: &Target) -> Cause {
    let expression = if entry.stage == Stage::Rule { &entry.name } else { "a matchCondition" };
    let outcome = if entry.is_evaluation_error() { "ends in an error" } else { "is false" };
    let mut text = format!("{expression} of {} {outcome}:", member.name);
    for evidence in &entry.evidence {
        let place = evidence.place();
        text += &match evidence {
            Evidence::Value { .. } if may_be_secret(place, target) => format!("\n{place} is there"),
            Evidence::Value { value, .. } => format!("\n{place} is {}", words::brief(value)),
            Evidence::Absent(_) => format!("\n{place} is absent"),
            Evidence::FailsAll(_) => format!("\n{place} fails the all()"),
            Evidence::SatisfiesExists(_) => format!("\n{place} satisfies the exists()"),
            Evidence::ErrorAt(_) => format!("\nthe error is at {place}"),
        };
    }
    CauseKind::Expression.of(text)
}

/// A variable may hold a part of a Secret's value, which would not be recognised when the report hides them.
fn may_be_secret(place: &str, target: &Target) -> bool {
    target.kind == "Secret" && (place.starts_with("variables.") || place.contains("bject.data"))
}

//! The sentences that every format of the report shares.

use crate::terminal::count;
use kadmit_analysis::impact::{Affected, Effect, Impact, ProbeKind};
use kadmit_api::{ObjectRef, go, schema::FieldType};
use kadmit_scenario::print;
use serde_json::Value;

/// Those that one rule has one effect on.
pub(super) struct Group<'a> {
    pub(super) title: String,
    pub(super) members: &'a [Affected],
}

pub(super) fn groups(impact: &Impact) -> Vec<Group<'_>> {
    let is_alike = |one: &Affected, other: &Affected| {
        one.is_idle == other.is_idle && one.effect == other.effect && one.rule == other.rule
    };
    let mut groups = Vec::new();
    for members in impact.affected.chunk_by(is_alike) {
        let first = &members[0];
        let when = if first.is_idle { ", once they are scaled up or resumed" } else { "" };
        groups.push(Group { title: format!("{} by {}{when}", effect(first.effect), first.rule), members });
    }
    groups
}

/// Such as `2 newly refused, 1 changed, of 40 requests`.
pub(super) fn summary(impact: &Impact) -> String {
    let mut parts = Vec::new();
    if impact.is_change_refused() {
        parts.push("the change itself is refused".to_owned());
    }
    match impact.count(Effect::Refused) {
        0 => parts.push("nothing newly refused".to_owned()),
        refused => parts.push(format!("{refused} newly refused")),
    }
    for mild in [Effect::Warned, Effect::Changed] {
        if impact.count(mild) > 0 {
            parts.push(format!("{} {}", impact.count(mild), effect(mild)));
        }
    }
    parts.join(", ")
}

/// Such as `40 requests compared on Kubernetes 1.34`.
pub(super) fn basis(impact: &Impact) -> String {
    let releases = impact.releases;
    let compared = count(impact.requests, "request");
    if releases.from == releases.to {
        format!("{compared} compared on Kubernetes {}", releases.to)
    } else {
        format!("{compared} compared on Kubernetes {} and {}", releases.from, releases.to)
    }
}

/// Why the report may list less than its reader expects.
pub(super) fn remarks(impact: &Impact) -> Vec<String> {
    let mut remarks: Vec<String> = impact.inert.iter().map(ToString::to_string).collect();
    if !impact.refused_already.is_empty() {
        let names = go::join(impact.refused_already.iter().map(name), ", ");
        remarks.push(format!("refused even without the change: {names}"));
    }
    remarks
}

pub(super) fn effect(effect: Effect) -> &'static str {
    match effect {
        Effect::Refused => "refused",
        Effect::Warned => "warned",
        Effect::Changed => "changed",
    }
}

/// The request that shows the effect.
pub(super) fn probe(affected: &Affected) -> String {
    match &affected.probe {
        ProbeKind::NextPod => "its next pod".to_owned(),
        ProbeKind::BarePod if affected.owner.kind == "Pod" => "when it is created again".to_owned(),
        ProbeKind::BarePod => "its pod, when that is created again".to_owned(),
        ProbeKind::Update(kind) if *kind == affected.owner.kind => "its next update".to_owned(),
        ProbeKind::Update(kind) => format!("the next update of its {kind}"),
        ProbeKind::Logged { action, user } => format!("the logged `{action}` by {user}"),
    }
}

/// Its messages, causes and changed fields, a line each.
pub(super) fn details(affected: &Affected) -> Vec<String> {
    let shown =
        |value: &Option<Value>| value.as_ref().map_or("absent".to_owned(), |value| print::flow(value, FieldType::Any));
    let mut lines = affected.messages.clone();
    lines.extend(affected.causes.iter().map(|cause| format!("cause: {}", cause.replace('\n', "\n       "))));
    for credited in &affected.fields {
        let field = &credited.field;
        lines.push(format!("{}: {} -> {}", field.field, shown(&field.before), shown(&field.after)));
    }
    lines
}

pub(super) fn name(owner: &ObjectRef) -> String {
    let slash = if owner.namespace.is_empty() { "" } else { "/" };
    format!("{} {}{slash}{}", owner.kind, owner.namespace, owner.name)
}

pub(super) fn namespace(affected: &Affected) -> String {
    match affected.owner.namespace.as_str() {
        "" => "in no namespace".to_owned(),
        name => format!("in {name}"),
    }
}

//! What the server's own controllers write into a definition's status.
//!
//! Upstream: `staging/src/k8s.io/apiextensions-apiserver/pkg/controller/{status,apiapproval}`.

use kadmit_api::{
    Editor, Object, Time, View, go,
    views::apiextensions_v1::{
        CustomResourceDefinition, CustomResourceDefinitionConditionMut as ConditionMut, CustomResourceDefinitionMut,
        CustomResourceDefinitionNames as Names,
    },
};
use serde_json::{Value, json};

/// The finalizer that holds a definition until its objects are gone.
pub const CLEANUP: &str = "customresourcecleanup.apiextensions.k8s.io";
pub(super) const APPROVAL: &str = "api-approved.kubernetes.io";

/// Whether the definition's resource is served.
pub fn is_established(definition: &Value) -> bool {
    let mut conditions = CustomResourceDefinition::of(definition).status().conditions().iter();
    conditions.any(|condition| condition.type_() == "Established" && condition.status() == "True")
}

/// The definition with its names accepted, unless one of the `others` has taken one.
pub fn established(definition: &Value, others: &[Object], now: Time) -> Value {
    let own = CustomResourceDefinition::of(definition);
    let mut result = definition.clone();
    let others = others.iter().map(|other| CustomResourceDefinition::of(other));
    let rivals =
        others.filter(|it| it.spec().group() == own.spec().group() && it.metadata().name() != own.metadata().name());
    let taken: Vec<UsedName> = rivals.flat_map(|rival| used_names(rival.status().accepted_names())).collect();
    let mut conflicts = used_names(own.spec().names());
    conflicts
        .retain(|wanted| taken.iter().any(|other| other.name == wanted.name && other.is_kind() == wanted.is_kind()));
    let mut accepted = own.spec().names().json().clone();
    for UsedName { field, .. } in &conflicts {
        crate::rules::copy_field(&mut accepted, own.status().accepted_names().json(), field);
    }

    *CustomResourceDefinitionMut::of(&mut result).status().accepted_names().json() = accepted;
    set_approval(&mut result, own, now);
    if let Some(UsedName { field, name }) = conflicts.last() {
        let reason = format!("{}{}Conflict", field[..1].to_uppercase(), &field[1..]);
        set(&mut result, "NamesAccepted", false, &reason, &format!("{} is already in use", go::quote(name)), now);
        if !is_established(definition) {
            set(&mut result, "Established", false, "NotAccepted", "not all names are accepted", now);
        }
    } else {
        set(&mut result, "NamesAccepted", true, "NoConflicts", "no conflicts found", now);
        set(&mut result, "Established", true, "InitialNamesAccepted", "the initial names have been accepted", now);
    }
    result
}

/// One of a definition's names, with the field that holds it.
struct UsedName<'a> {
    field: &'static str,
    name: &'a str,
}

impl UsedName<'_> {
    /// Kinds clash only with kinds, and resources with resources.
    fn is_kind(&self) -> bool {
        matches!(self.field, "kind" | "listKind")
    }
}

fn used_names(names: Names<'_>) -> Vec<UsedName<'_>> {
    let mut used = vec![
        UsedName { field: "plural", name: names.plural() },
        UsedName { field: "singular", name: names.singular() },
    ];
    for name in names.short_names() {
        used.push(UsedName { field: "shortNames", name });
    }
    used.push(UsedName { field: "kind", name: names.kind() });
    used.push(UsedName { field: "listKind", name: names.list_kind() });
    used
}

pub(super) fn is_protected(group: &str) -> bool {
    matches!(group, "k8s.io" | "kubernetes.io") || group.ends_with(".k8s.io") || group.ends_with(".kubernetes.io")
}

fn set_approval(result: &mut Value, definition: CustomResourceDefinition, now: Time) {
    const TYPE: &str = "KubernetesAPIApprovalPolicyConformant";
    if !is_protected(definition.spec().group()) {
        return;
    }
    let Some(text) = definition.metadata().annotations().get(APPROVAL) else { return };
    if text.starts_with("unapproved") {
        set(result, TYPE, false, "UnapprovedAnnotation", &format!("not approved: {}", go::quote(text)), now);
    } else {
        set(result, TYPE, true, "ApprovedAnnotation", &format!("approved in {text}"), now);
    }
}

/// Sets a condition, whose time moves only when its status does.
pub(super) fn set(definition: &mut Value, of_type: &str, holds: bool, reason: &str, message: &str, now: Time) {
    let status = if holds { "True" } else { "False" };
    let mut definition = CustomResourceDefinitionMut::of(definition);
    let mut all = definition.status();
    let mut condition = json!({"type": of_type, "status": status, "reason": reason, "message": message});
    let Some(mut stored) = all.conditions().each().find(|stored| stored.view().type_() == of_type) else {
        ConditionMut::of(&mut condition).last_transition_time().set(now);
        return all.conditions().push(condition);
    };
    let since =
        if stored.view().status() == status { stored.view().last_transition_time().into() } else { Value::from(now) };
    ConditionMut::of(&mut condition).last_transition_time().set(since);
    *stored.json() = condition;
}

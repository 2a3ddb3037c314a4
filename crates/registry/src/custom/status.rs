//! What the server's own controllers write into a definition's status.

use kadmit_api::{
    Object, Time, View, go,
    views::apiextensions_v1::{CustomResourceDefinition, CustomResourceDefinitionNames as Names},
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
    let taken: Vec<_> = rivals.flat_map(|rival| claims(rival.status().accepted_names())).collect();
    let is_kind = |field: &str| field.ends_with("ind");
    let is_taken =
        |(field, name): &(&str, &str)| taken.iter().any(|it| it.1 == *name && is_kind(it.0) == is_kind(field));
    let conflicts: Vec<_> = claims(own.spec().names()).filter(is_taken).collect();
    let mut accepted = own.spec().names().json().clone();
    for (field, _) in &conflicts {
        crate::rules::copy_field(&mut accepted, own.status().accepted_names().json(), field);
    }
    result["status"]["acceptedNames"] = accepted;
    if let Some(condition) = approval(own) {
        set(&mut result, "KubernetesAPIApprovalPolicyConformant", condition.0, condition.1, &condition.2, now);
    }
    if let Some((field, name)) = conflicts.last() {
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

fn claims(names: Names<'_>) -> impl Iterator<Item = (&'static str, &str)> {
    let resources = [("plural", names.plural()), ("singular", names.singular())];
    let short = names.short_names().iter().map(|name| ("shortNames", name));
    resources.into_iter().chain(short).chain([("kind", names.kind()), ("listKind", names.list_kind())])
}

pub(super) fn is_protected(group: &str) -> bool {
    ["k8s.io", "kubernetes.io"]
        .iter()
        .any(|own| group.strip_suffix(own).is_some_and(|it| it.is_empty() || it.ends_with('.')))
}

fn approval(definition: CustomResourceDefinition) -> Option<(bool, &'static str, String)> {
    let text = definition.metadata().annotations().get(APPROVAL).filter(|_| is_protected(definition.spec().group()))?;
    Some(if text.starts_with("unapproved") {
        (false, "UnapprovedAnnotation", format!("not approved: {}", go::quote(text)))
    } else {
        (true, "ApprovedAnnotation", format!("approved in {text}"))
    })
}

/// Sets a condition, whose time moves only when its status does.
pub(super) fn set(definition: &mut Value, of_type: &str, holds: bool, reason: &str, message: &str, now: Time) {
    let status = if holds { "True" } else { "False" };
    let mut conditions = super::items(&definition["status"]["conditions"]).to_vec();
    let index = conditions.iter().position(|it| it["type"] == of_type).unwrap_or(conditions.len());
    let since = conditions
        .get(index)
        .filter(|it| it["status"] == status)
        .map_or(now.into(), |it| it["lastTransitionTime"].clone());
    let condition =
        json!({"type": of_type, "status": status, "reason": reason, "message": message, "lastTransitionTime": since});
    conditions.splice(index..conditions.len().min(index + 1), [condition]);
    definition["status"]["conditions"] = conditions.into();
}

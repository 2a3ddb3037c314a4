//! What every kind does between the mutating and the validating chain.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/registry/rest/{create,update}.go`.

use crate::{Context, Strategy, check::MOST_ERRORS};
use kadmit_api::{
    Change, Kind, Release, Status,
    field::{Error, Errors, Problem},
    view::{metadata, metadata_mut, read},
};
use serde_json::Value;
use std::collections::HashSet;

/// Errors no longer name the `extensions` group for the kinds that once lived there. Case: `versions/corners-1-24`.
const EXTENSIONS_FORGOTTEN: Change = Change::since(Release::V1_29);

/// An error that is found twice is a cause once. Case: `versions/v1-37-changes`.
const ERRORS_ARE_DISTINCT: Change = Change::since(Release::V1_37);

/// Readies an object for validation. A new one has its namespace, name, uid and creation time already.
pub fn prepare(
    strategy: &dyn Strategy,
    object: &mut Value,
    old: Option<&Value>,
    context: &Context,
) -> Result<(), Status> {
    if let Some(old) = old {
        metadata_mut(object).generation().set(metadata(old).generation());
    }

    strategy.prepare(object, old, context)?;
    if let Some(old) = old.map(metadata) {
        let mut new = metadata_mut(object);
        new.uid().or(old.uid());
        new.creation_timestamp().set(old.creation_timestamp());
        if old.deletion_timestamp().is_some() {
            new.deletion_timestamp().set(old.deletion_timestamp());
        }
        new.deletion_grace_period_seconds().or(old.deletion_grace_period_seconds());
    }
    Ok(())
}

/// Refuses an invalid object, or returns the warnings about a valid one.
pub fn validate(
    strategy: &dyn Strategy,
    object: &Value,
    old: Option<&Value>,
    context: &Context,
) -> Result<Vec<String>, Status> {
    let mut errors = errors_of(strategy, object, old, context);
    let may_be_old = || context.objects.were_loaded() && context.resource.schema.is_some() && is_stored(context);
    // From a longer list some errors are left out, and one of those may be new.
    let may_ratchet = (1..MOST_ERRORS).contains(&errors.0.len()) && may_be_old();
    if may_ratchet && let Some(old) = old {
        let as_stored = Context { empties: kadmit_api::decode::Empties::NONE, ..*context };
        ratchet(&mut errors, &errors_of(strategy, old, Some(old), &as_stored), context);
    }

    if !errors.is_empty() {
        return Err(Status::invalid(
            &kind_in_errors(object, context),
            metadata(object).name(),
            &errors,
            context.features,
        ));
    }
    crate::unvalidated::note_fields(object, context);
    Ok(strategy.warnings(object, old, context))
}

/// A loaded object may be older than a rule that it breaks. Upstream then lets an update keep the value, rule by rule;
/// kadmit does so for every rule but those that a flag sets.
fn ratchet(errors: &mut Errors, stored: &Errors, context: &Context) {
    let unnumbered = |error: &Error| error.field.replace(|it: char| it.is_ascii_digit(), "");
    for error in std::mem::take(&mut errors.0) {
        let is_old = |old: &Error| {
            old.problem == error.problem && old.detail == error.detail && unnumbered(old) == unnumbered(&error)
        };
        if error.problem == Problem::ForbiddenByFlag || !stored.0.iter().any(is_old) {
            errors.0.push(error);
            continue;
        }
        let kind = context.resource.kind.name;
        let field = &error.field;
        (context.note)(format!(
            "a stored {kind} already breaks a rule at {field}, and an update is taken to be allowed to keep that"
        ));
    }
}

/// All that is wrong with an object.
pub fn errors_of(strategy: &dyn Strategy, object: &Value, old: Option<&Value>, context: &Context) -> Errors {
    let mut errors = Errors::default();
    // On an update the common rules come first, so that an error which the kind also finds is a cause twice.
    if old.is_some() {
        crate::metadata::validate_any(object, old, context, &mut errors);
    }
    strategy.validate(object, old, context, &mut errors);
    if old.is_none() && errors.is_empty() && is_stored(context) {
        crate::metadata::validate_any(object, None, context, &mut errors);
    }
    crate::declarative::take_over(&mut errors, context);
    if context.features.has(ERRORS_ARE_DISTINCT) {
        let mut seen = HashSet::new();
        errors.0.retain(|error| seen.insert(error.message(context.features)));
    }
    errors
}

/// Bindings, evictions, tokens and reviews are only questions or orders, and their metadata is free.
fn is_stored(context: &Context) -> bool {
    context.resource.subresource.is_empty() && context.resource.verbs != ["create"]
}

/// Errors name the first group that the kind's internal type was registered in.
fn kind_in_errors(object: &Value, context: &Context) -> Kind {
    let kind = context.resource.kind;
    if let Some(own) = read::<Option<&str>>(object, "kind")
        && context.resource.schema.is_none()
    {
        return Kind { name: kadmit_api::intern(own), ..kind };
    }
    match (kind.group, kind.name) {
        ("events.k8s.io", "Event") => Kind { group: "", ..kind },
        ("policy", "PodSecurityPolicy") => Kind { group: "extensions", ..kind },
        ("networking.k8s.io", "Ingress" | "NetworkPolicy") if !context.features.has(EXTENSIONS_FORGOTTEN) => {
            Kind { group: "extensions", ..kind }
        }
        _ => kind,
    }
}

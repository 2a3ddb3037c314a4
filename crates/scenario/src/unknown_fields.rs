//! The fields of an object that the server drops. A misspelt one leaves a test without the setting that it is about.

use crate::{
    print,
    read::{Place, Problem},
};
use kadmit_admission::{Internals, flags::nearest};
use kadmit_api::{
    Release,
    decode::{Location, Step},
    schema::FieldType,
    view,
};
use kadmit_server::Server;
use serde_json::Value;

/// A field that the server drops.
pub(crate) enum UnknownField {
    /// No release has it.
    Misspelt(Problem),
    /// Another release has it, or a custom resource's schema prunes it. That may be meant.
    Dropped(Problem),
}

pub(crate) fn find(server: &Server, object: &Value, place: &Place) -> Vec<UnknownField> {
    let catalog = server.catalog();
    let kind: &str = view::read(object, "kind");
    let Some(served) = catalog.kind(view::read(object, "apiVersion"), kind) else { return Vec::new() };
    let findings = served.strategy().decode(&mut object.clone(), &served.resource, server.features());
    let mut unknown = Vec::new();
    for at in findings.unknown {
        let place = place.join(&at.0);
        unknown.push(match misspelling(object, &at, &place) {
            Some(problem) => UnknownField::Misspelt(problem),
            None => UnknownField::Dropped(place.problem(format!("the server drops `{at}` from this {kind}"))),
        });
    }
    unknown
}

/// The problem, if the path ends in a key that the object's kind has in no release.
pub(crate) fn misspelling(object: &Value, at: &Location, place: &Place) -> Option<Problem> {
    let (Step::Key(key), outer) = at.0.split_last()? else { return None };
    let FieldType::Struct(schema) = print::shape_at(object, outer) else { return None };
    if Release::all().any(|release| schema.field(key, release).is_some()) {
        return None;
    }
    let known = schema.fields(Release::default()).map(|field| field.name);
    let hint = nearest(key, known).map(|near| format!("did you mean `{near}`?"));
    let kind: &str = view::read(object, "kind");
    Some(place.problem(format!("a {kind} has no field `{at}`")).hints(hint))
}

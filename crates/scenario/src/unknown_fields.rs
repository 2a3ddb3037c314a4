//! The fields of an object that the server drops. A misspelt one leaves a test without the setting that it is about.

use crate::{
    print,
    read::{Place, Problem},
    target::Target,
};
use kadmit_admission::{Cluster, flags::nearest};
use kadmit_api::{
    Release,
    decode::{Location, Step},
    schema::{FieldType, Struct},
    view,
};
use kadmit_server::Server;
use serde_json::Value;

/// For one object. Each costs a search for the nearest known field, and a line of output.
const MOST_REPORTED: usize = 100;

/// A field that the server drops.
pub(crate) struct UnknownField {
    pub(crate) problem: Problem,
    /// Whether no release has it. Any other may be meant, such as one that a custom resource's schema prunes.
    pub(crate) is_misspelt: bool,
}

pub(crate) fn in_object(server: &Server, object: &Value, place: &Place) -> Vec<UnknownField> {
    describe(object, &dropped_paths(server, object), place)
}

/// In a strategic or merge patch, which does not say its kind, and whose directives begin with `$`.
pub(crate) fn in_patch(server: &Server, target: &Target, patch: &Value, place: &Place) -> Vec<UnknownField> {
    if !patch.is_object() {
        return Vec::new();
    }
    let mut object = patch.clone();
    object["apiVersion"] = target.api_version.as_str().into();
    object["kind"] = target.kind.as_str().into();

    let mut paths = dropped_paths(server, &object);
    paths.retain(|path| !matches!(path.0.last(), Some(Step::Key(key)) if key.starts_with('$')));
    describe(&object, &paths, place)
}

/// The server drops these without a warning, so a misspelt `dryRun` deletes.
pub(crate) fn in_delete_options(options: &Value, place: &Place) -> Vec<UnknownField> {
    let Some(options) = options.as_object() else { return Vec::new() };
    let schema = Struct::named("meta/v1.DeleteOptions").expect("the table has it");
    let mut unknown = Vec::new();
    for key in options.keys().take(MOST_REPORTED) {
        if !is_in_any_release(schema, key) {
            let problem = place.key(key).problem(format!("DeleteOptions have no field `{key}`"));
            unknown.push(UnknownField { problem: problem.hints(suggestion(schema, key)), is_misspelt: true });
        }
    }
    unknown
}

/// The problem, if the path ends in a key that the object's kind has in no release.
pub(crate) fn misspelling(object: &Value, at: &Location, place: &Place) -> Option<Problem> {
    let (Step::Key(key), outer) = at.0.split_last()? else { return None };
    let FieldType::Struct(schema) = print::shape_at(object, outer) else { return None };
    if is_in_any_release(schema, key) {
        return None;
    }
    let kind: &str = view::read(object, "kind");
    Some(place.problem(format!("a {kind} has no field `{at}`")).hints(suggestion(schema, key)))
}

fn dropped_paths(server: &Server, object: &Value) -> Vec<Location> {
    let catalog = server.catalog();
    let Some(served) = catalog.kind(view::read(object, "apiVersion"), view::read(object, "kind")) else {
        return Vec::new();
    };
    served.strategy().decode(&mut object.clone(), &served.resource, server.features()).unknown
}

fn describe(object: &Value, paths: &[Location], place: &Place) -> Vec<UnknownField> {
    let kind: &str = view::read(object, "kind");
    let mut unknown = Vec::new();
    for at in paths.iter().take(MOST_REPORTED) {
        let place = place.join(&at.0);
        let misspelt = misspelling(object, at, &place);
        let is_misspelt = misspelt.is_some();
        let problem = misspelt.unwrap_or_else(|| place.problem(format!("the server drops `{at}` from this {kind}")));
        unknown.push(UnknownField { problem, is_misspelt });
    }
    unknown
}

fn is_in_any_release(schema: &'static Struct, key: &str) -> bool {
    Release::all().any(|release| schema.field(key, release).is_some())
}

fn suggestion(schema: &'static Struct, key: &str) -> Option<String> {
    let known = schema.fields(Release::NEWEST).map(|field| field.name);
    nearest(key, known).map(|near| format!("did you mean `{near}`?"))
}

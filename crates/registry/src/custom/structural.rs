//! What makes a schema structural: every field has one type, declared outside `anyOf` and its kin.
//!
//! Upstream: `staging/src/k8s.io/apiextensions-apiserver/pkg/apiserver/schema/validation.go`.

use super::{
    entries,
    schema::{EMBEDDED, INT_OR_STRING, LIST_TYPE, MAP_KEYS, MAP_TYPE, PRESERVES, Schema, VALIDATIONS},
};
use kadmit_api::{
    Features,
    field::{Errors, Path},
    view::List,
};
use kadmit_cel::Pattern;
use serde_json::{Value, json};

const JUNCTORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
/// The keywords that may not stand inside a junctor, each with what it must be there.
const STRUCTURE: [(&str, &str); 13] = [
    ("type", "empty"),
    ("title", "empty"),
    ("description", "empty"),
    ("additionalProperties", "undefined"),
    ("default", "undefined"),
    ("nullable", "false"),
    (PRESERVES, "false"),
    (EMBEDDED, "false"),
    (INT_OR_STRING, "false"),
    (MAP_KEYS, "empty"),
    (LIST_TYPE, "undefined"),
    (MAP_TYPE, "undefined"),
    (VALIDATIONS, "empty"),
];

/// The errors, sorted as the server sorts them.
pub(super) fn validate(schema: Schema, at: Path, features: &Features) -> Errors {
    let mut errors = Errors::default();
    visit(schema, at, "at the root", features, &mut errors);
    if !matches!(schema.type_(), "" | "object") {
        errors.invalid(at.child("type"), schema.type_(), "must be object at the root");
    }
    if schema.has("additionalProperties") {
        errors.forbidden(at.child("additionalProperties"), "must not be used at the root");
    }

    let is_name = |key: &String| key == "name" || key == "generateName";
    let is_allowed = |(keyword, value): (&String, &Value)| match keyword.as_str() {
        "properties" => entries(value).all(|(key, _)| is_name(key)),
        other => other == "type" || other == "default",
    };
    if !entries(schema.property("metadata").json()).all(is_allowed) {
        let why = "must not specify anything other than name and generateName, but metadata is implicitly specified";
        errors.forbidden(at.entry("properties", "metadata"), why);
    }

    implicit_fields(schema, at, &mut errors);
    alternatives(schema, at, &mut |inner, inner_at| declared(inner, inner_at, schema, at, &mut errors));
    errors.0.sort_by_cached_key(|error| error.message(features));
    errors
}

fn visit(schema: Schema, at: Path, level: &str, features: &Features, errors: &mut Errors) {
    let of_type = schema.type_();
    let is_on = |keyword: &str| schema.keyword::<bool>(keyword);
    if of_type == "array" && !schema.has("items") {
        errors.required(at.child("items"), "must be specified");
    }
    for keyword in [PRESERVES, EMBEDDED].into_iter().filter(|keyword| is_on(INT_OR_STRING) && is_on(keyword)) {
        errors.invalid(at.child(keyword), true, format!("must be false if {INT_OR_STRING} is true"));
    }
    if is_on(EMBEDDED) {
        embedded(schema, at, errors);
    } else if of_type.is_empty() && !is_on(INT_OR_STRING) && !is_on(PRESERVES) {
        errors.required(at.child("type"), format!("must not be empty {level}"));
    }

    if let Some(pattern) = schema.pattern()
        && let Err(why) = Pattern::check(pattern, features.release())
    {
        errors.invalid(at.child("pattern"), pattern, format!("must be a valid regular expression, but isn't: {why}"));
    }
    alternatives(schema, at, &mut |inner, at| nested(inner, at, errors));
    let of_fields = "for specified object fields";
    for (key, own) in schema.properties().iter() {
        visit(own, at.entry("properties", key), of_fields, features, errors);
    }

    for (keyword, level) in [("additionalProperties", of_fields), ("items", "for specified array items")] {
        let inner: Schema = schema.keyword(keyword);
        if inner.is_schema() {
            visit(inner, at.child(keyword), level, features, errors);
        }
    }
}

fn embedded(schema: Schema, at: Path, errors: &mut Errors) {
    let why = format!("must be object if {EMBEDDED} is true");
    match schema.type_() {
        "object" => {}
        "" => errors.required(at.child("type"), why),
        other => errors.invalid(at.child("type"), other, why),
    }
    if schema.has("additionalProperties") {
        errors.forbidden(at.child("additionalProperties"), format!("must not be used if {EMBEDDED} is set"));
    }
    if !schema.preserves_unknown_fields() && !schema.has("properties") {
        errors.required(at.child("properties"), format!("must not be empty if {EMBEDDED} is true without {PRESERVES}"));
    }

    implicit_fields(schema, at, errors);
}

fn implicit_fields(schema: Schema, at: Path, errors: &mut Errors) {
    for (key, wanted) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
        if let Some(own) = schema.properties().get(key)
            && own.type_() != wanted
        {
            errors.invalid(at.entry("properties", key).child("type"), own.type_(), format!("must be {wanted}"));
        }
    }
}

fn alternatives(schema: Schema, at: Path, look: &mut dyn FnMut(Schema, Path)) {
    let int_or_string = json!([{"type": "integer"}, {"type": "string"}]);
    for keyword in JUNCTORS {
        let alternatives: List<Schema> = schema.keyword(keyword);
        if keyword == "anyOf" && *alternatives.json() == int_or_string {
            continue;
        }
        for (index, inner) in alternatives.iter().enumerate() {
            look(inner, at.item(keyword, index));
        }
    }
    if let Some(inner) = schema.not().present() {
        look(inner, at.child("not"));
    }
}

/// What an alternative names must be declared `outside` it too. The server checks that only for those at the root.
fn declared(schema: Schema, at: Path, outside: Schema, outside_at: Path, errors: &mut Errors) {
    if outside.present().is_none() {
        return errors.required(outside_at, format!("because it is defined in {at}"));
    }
    alternatives(schema, at, &mut |inner, at| declared(inner, at, outside, outside_at, errors));
    for (key, inner) in schema.properties().iter() {
        let own = outside.field(key).unwrap_or(Schema::ABSENT);
        declared(inner, at.entry("properties", key), own, outside_at.entry("properties", key), errors);
    }
    if let Some(inner) = schema.items().present() {
        declared(inner, at.child("items"), outside.items(), outside_at.child("items"), errors);
    }
}

fn nested(schema: Schema, at: Path, errors: &mut Errors) {
    for (keyword, state) in STRUCTURE {
        if schema.has(keyword) {
            errors.forbidden(at.child(keyword), format!("must be {state} to be structural"));
        }
    }
    alternatives(schema, at, &mut |inner, at| nested(inner, at, errors));
    for (key, inner) in schema.properties().iter() {
        nested(inner, at.entry("properties", key), errors);
    }
    if let Some(inner) = schema.items().present() {
        nested(inner, at.child("items"), errors);
    }
}

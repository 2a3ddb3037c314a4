//! What makes a schema structural: every field has one type, declared outside `anyOf` and its kin.

use super::{EMBEDDED, INT_OR_STRING, LIST_TYPE, MAP_KEYS, MAP_TYPE, PRESERVES, VALIDATIONS, entries, items};
use kadmit_api::{
    Features,
    field::{Errors, Path},
    view::read,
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
pub(super) fn validate(schema: &Value, at: Path, features: &Features) -> Errors {
    let mut errors = Errors::default();
    visit(schema, at, "at the root", features, &mut errors);
    if let Some(other) = schema["type"].as_str().filter(|of_type| *of_type != "object") {
        errors.invalid(at.child("type"), other, "must be object at the root");
    }
    if schema.get("additionalProperties").is_some() {
        errors.forbidden(at.child("additionalProperties"), "must not be used at the root");
    }
    let is_name = |key: &String| key == "name" || key == "generateName";
    let is_allowed = |(keyword, value): (&String, &Value)| match keyword.as_str() {
        "properties" => entries(value).all(|(key, _)| is_name(key)),
        other => other == "type" || other == "default",
    };
    if !entries(&schema["properties"]["metadata"]).all(is_allowed) {
        let why = "must not specify anything other than name and generateName, but metadata is implicitly specified";
        errors.forbidden(at.entry("properties", "metadata"), why);
    }
    implicit_fields(schema, at, &mut errors);
    alternatives(schema, at, &mut |inner, inner_at| declared(inner, inner_at, (schema, at), &mut errors));
    errors.0.sort_by_cached_key(|error| error.message(features));
    errors
}

fn visit(schema: &Value, at: Path, level: &str, features: &Features, errors: &mut Errors) {
    let of_type = read::<&str>(schema, "type");
    let is_on = |keyword: &str| schema[keyword] == true;
    if of_type == "array" && schema.get("items").is_none() {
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
    if let Some((pattern, Err(why))) = schema["pattern"].as_str().map(|it| (it, Pattern::check(it, features.release())))
    {
        errors.invalid(at.child("pattern"), pattern, format!("must be a valid regular expression, but isn't: {why}"));
    }
    alternatives(schema, at, &mut |inner, at| nested(inner, at, errors));
    let of_fields = "for specified object fields";
    entries(&schema["properties"])
        .for_each(|(key, own)| visit(own, at.entry("properties", key), of_fields, features, errors));
    for (keyword, level) in [("additionalProperties", of_fields), ("items", "for specified array items")] {
        if schema[keyword].is_object() {
            visit(&schema[keyword], at.child(keyword), level, features, errors);
        }
    }
}

fn embedded(schema: &Value, at: Path, errors: &mut Errors) {
    match (read::<&str>(schema, "type"), format!("must be object if {EMBEDDED} is true")) {
        ("object", _) => {}
        ("", why) => errors.required(at.child("type"), why),
        (other, why) => errors.invalid(at.child("type"), other, why),
    }
    if schema.get("additionalProperties").is_some() {
        errors.forbidden(at.child("additionalProperties"), format!("must not be used if {EMBEDDED} is set"));
    }
    if schema[PRESERVES] != true && schema.get("properties").is_none() {
        errors.required(at.child("properties"), format!("must not be empty if {EMBEDDED} is true without {PRESERVES}"));
    }
    implicit_fields(schema, at, errors);
}

fn implicit_fields(schema: &Value, at: Path, errors: &mut Errors) {
    for (key, wanted) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
        if let Some(own) = schema["properties"].get(key).filter(|own| own["type"] != wanted) {
            errors.invalid(
                at.entry("properties", key).child("type"),
                read::<&str>(own, "type"),
                format!("must be {wanted}"),
            );
        }
    }
}

fn alternatives(schema: &Value, at: Path, look: &mut dyn FnMut(&Value, Path)) {
    let int_or_string = json!([{"type": "integer"}, {"type": "string"}]);
    for keyword in JUNCTORS.into_iter().filter(|keyword| *keyword != "anyOf" || schema[keyword] != int_or_string) {
        items(&schema[keyword]).iter().enumerate().for_each(|(index, inner)| look(inner, at.item(keyword, index)));
    }
    schema.get("not").into_iter().for_each(|inner| look(inner, at.child("not")));
}

/// What an alternative names must be declared `outside` it too. The server checks that only for those at the root.
fn declared(schema: &Value, at: Path, outside: (&Value, Path), errors: &mut Errors) {
    if outside.0.is_null() {
        return errors.required(outside.1, format!("because it is defined in {at}"));
    }
    alternatives(schema, at, &mut |inner, at| declared(inner, at, outside, errors));
    for (key, inner) in entries(&schema["properties"]) {
        let own = (super::field_schema(outside.0, key).unwrap_or(&Value::Null), outside.1.entry("properties", key));
        declared(inner, at.entry("properties", key), own, errors);
    }
    if let Some(inner) = schema.get("items") {
        declared(inner, at.child("items"), (&outside.0["items"], outside.1.child("items")), errors);
    }
}

fn nested(schema: &Value, at: Path, errors: &mut Errors) {
    for (keyword, state) in STRUCTURE.into_iter().filter(|it| schema.get(it.0).is_some()) {
        errors.forbidden(at.child(keyword), format!("must be {state} to be structural"));
    }
    alternatives(schema, at, &mut |inner, at| nested(inner, at, errors));
    entries(&schema["properties"]).for_each(|(key, inner)| nested(inner, at.entry("properties", key), errors));
    schema.get("items").into_iter().for_each(|inner| nested(inner, at.child("items"), errors));
}

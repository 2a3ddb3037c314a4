//! Validates the schema in a definition: its keywords, its defaults and its rules.

use super::{
    EMBEDDED, LIST_TYPE, MAP_KEYS, MAP_TYPE, PRESERVES, VALIDATIONS, entries, items, pruning,
    rules::{self, Rule, Rules},
    structural, values,
};
use crate::check::{Check, quoted};
use kadmit_api::{
    Gate, View,
    field::{BadValue, Path},
    view::{List, read},
    views::apiextensions_v1::ValidationRule,
};
use kadmit_cel::CompileError;
use serde_json::Value;

const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];
const REASONS: [&str; 4] = ["FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired"];
const UNSUPPORTED: [&str; 6] = ["id", "additionalItems", "patternProperties", "definitions", "dependencies", "$ref"];
/// The server checks these, and kadmit does not.
const UNCHECKED_FORMATS: [&str; 5] = ["isbn", "isbn10", "isbn13", "creditcard", "rgbcolor"];
/// The calls whose cost grows with the size of a value.
const COSTLY: [&str; 10] =
    [".all(", ".exists", ".filter(", ".map(", ".transform", ".matches(", ".contains(", ".find", ".split(", ".replace("];

/// One place in a schema.
#[derive(Clone, Copy)]
struct Place<'a> {
    schema: &'a Value,
    at: Path<'a>,
    is_root: bool,
    /// The outermost list above it whose items have no stored counterparts.
    uncorrelated: Option<&'a Path<'a>>,
    /// Whether a list or map above it has no bound on its size.
    repeats_freely: bool,
}

/// Each step is taken only if those before it found nothing.
pub(super) fn validate(schema: &Value, at: Path, check: &mut Check) {
    let (root, before) =
        (Place { schema, at, is_root: true, uncorrelated: None, repeats_freely: false }, check.0.len());
    if schema["nullable"] == true {
        check.forbidden(at.child("nullable"), "nullable cannot be true at the root");
    }
    walk(root, &mut |place| keywords(place, check));
    let unsound = structural::validate(schema, at, check.context.features);
    if unsound.is_empty() {
        walk(root, &mut |place| default(place, check));
    }
    check.0.extend(unsound.0);
    if check.0.len() == before && check.on(Gate::CustomResourceValidationExpressions) {
        walk(root, &mut |place| compile(place, check));
    }
}

fn walk(place: Place, look: &mut impl FnMut(Place)) {
    look(place);
    let (Place { schema, at, .. }, below) = (place, Place { is_root: false, ..place });
    for (key, schema) in entries(&schema["properties"]) {
        walk(Place { schema, at: at.entry("properties", key), ..below }, look);
    }
    for (keyword, bound) in [("additionalProperties", "maxProperties"), ("items", "maxItems")] {
        if schema[keyword].is_object() {
            let uncorrelated = place.uncorrelated.or((keyword == "items" && schema[LIST_TYPE] != "map").then_some(&at));
            let repeats_freely = place.repeats_freely || schema[bound].is_null();
            walk(
                Place { schema: &schema[keyword], at: at.child(keyword), uncorrelated, repeats_freely, ..below },
                look,
            );
        }
    }
}

fn keywords(Place { schema, at, .. }: Place, check: &mut Check) {
    let of_type: &str = read(schema, "type");
    check.one_of(at.child("type"), schema["type"].as_str(), &TYPES);
    for keyword in UNSUPPORTED.into_iter().filter(|keyword| schema.get(keyword).is_some()) {
        check.forbidden(at.child(keyword), format!("{keyword} is not supported"));
    }
    if let Some(format) = schema["format"].as_str().filter(|format| UNCHECKED_FORMATS.contains(format)) {
        (check.context.note)(format!("the format {format} of {at} is not checked"));
    }
    if of_type == "null" {
        check.forbidden(at.child("type"), "type cannot be set to null, use nullable as an alternative");
    }
    if schema["items"].is_array() {
        check.forbidden(at.child("items"), "items must be a schema object and not an array");
    }
    if schema["uniqueItems"] == true {
        check.forbidden(
            at.child("uniqueItems"),
            "uniqueItems cannot be set to true since the runtime complexity becomes quadratic",
        );
    }
    if schema.get("properties").is_some() && schema.get("additionalProperties").is_some_and(|it| *it != true) {
        check.forbidden(at.child("additionalProperties"), "additionalProperties and properties are mutual exclusive");
    }
    if schema[PRESERVES] == false {
        check.invalid(at.child(PRESERVES), false, "must be true or undefined");
    }
    let merging: [(&str, &str, &[&str]); 2] =
        [(MAP_TYPE, "object", &["atomic", "granular"]), (LIST_TYPE, "array", &["atomic", "set", "map"])];
    for (keyword, wanted, supported) in merging.into_iter().filter(|it| schema.get(it.0).is_some()) {
        match format!("must be {wanted} if {keyword} is specified") {
            why if of_type.is_empty() => check.required(at.child("type"), why),
            why if of_type != wanted => check.invalid(at.child("type"), of_type, why),
            _ => {}
        }
        check.one_of(at.child(keyword), schema[keyword].as_str(), supported);
    }
    list(schema, at, check);
    for (index, rule) in List::<ValidationRule>::of(&schema[VALIDATIONS]).iter().enumerate() {
        wording(rule, schema, at.item(VALIDATIONS, index), check);
    }
}

fn list(schema: &Value, at: Path, check: &mut Check) {
    let (list_type, keys, item) =
        (read::<&str>(schema, LIST_TYPE), read::<List<&str>>(schema, MAP_KEYS), &schema["items"]);
    let item_at = at.child("items");
    if list_type == "set" && item["type"] == "object" && item[MAP_TYPE] != "atomic" {
        check.invalid(
            item_at.child(MAP_TYPE),
            item[LIST_TYPE].clone(),
            format!("must be atomic as item of a list with {LIST_TYPE}=set"),
        );
    }
    match format!("must be map if {MAP_KEYS} is non-empty") {
        _ if keys.is_empty() || list_type == "map" => {}
        why if list_type.is_empty() => check.required(at.child(LIST_TYPE), why),
        why => check.invalid(at.child(LIST_TYPE), list_type, why),
    }
    if list_type == "map" {
        if keys.is_empty() {
            check.required(at.child(MAP_KEYS), format!("must not be empty if {LIST_TYPE} is map"));
        }
        if item.is_null() {
            check.required(item_at, format!("must have a schema if {LIST_TYPE} is map"));
        } else if item["type"] != "object" {
            check.invalid(
                item_at.child("type"),
                read::<&str>(item, "type"),
                format!("must be object if parent array's {LIST_TYPE} is map"),
            );
        }
        for key in keys.iter().filter(|_| item["type"] == "object") {
            map_key(key, schema, at, check);
        }
    }
    if matches!(list_type, "set" | "map") && item["nullable"] == true {
        check.forbidden(item_at.child("nullable"), format!("cannot be nullable when {LIST_TYPE} is {list_type}"));
    }
}

fn map_key(key: &str, list: &Value, at: Path, check: &mut Check) {
    let (item, key_at) = (&list["items"], at.entry("items.properties", key));
    let Some(own) = item["properties"].get(key) else {
        return check.invalid(
            at.child(MAP_KEYS),
            quoted(&list[MAP_KEYS]),
            "entries must all be names of item properties",
        );
    };
    if matches!(read(own, "type"), "array" | "object") {
        check.invalid(
            key_at.child("type"),
            "object",
            format!("must be a scalar type if parent array's {LIST_TYPE} is map"),
        );
    }
    if own["default"].is_null() && !read::<List<&str>>(item, "required").contains(key) {
        check.required(
            key_at.child("default"),
            format!("this property is in {MAP_KEYS}, so it must have a default or be a required property"),
        );
    }
    if own["nullable"] == true {
        check.forbidden(key_at.child("nullable"), format!("this property is in {MAP_KEYS}, so it cannot be nullable"));
    }
}

fn wording(rule: ValidationRule, schema: &Value, at: Path, check: &mut Check) {
    let (source, message) = (rule.rule().trim(), rule.message());
    let subject = check.since(crate::check::TERSE_MESSAGES, "", "message ");
    if source.is_empty() {
        check.required(at.child("rule"), "rule is not specified");
    } else if !message.is_empty() && message.trim().is_empty() {
        check.invalid(at.child("message"), message, format!("{subject}must be non-empty if specified"));
    } else if message.trim().contains(['\n', '\r']) {
        check.invalid(at.child("message"), message, format!("{subject}must not contain line breaks"));
    } else if source.contains(['\n', '\r']) && message.is_empty() {
        check.required(at.child("message"), "message must be specified if rule contains line breaks");
    }
    check.one_of(at.child("reason"), rule.reason(), &REASONS);
    if rules::field_path(rule.field_path(), schema).is_none() {
        let subject = check.since(crate::check::TERSE_MESSAGES, "", "fieldPath ");
        check.invalid(at.child("fieldPath"), rule.field_path(), format!("{subject}must be a valid path"));
    }
}

fn default(Place { schema, at, is_root, .. }: Place, check: &mut Check) {
    let (Some(value), at, features) = (schema.get("default"), at.child("default"), check.context.features) else {
        return;
    };
    let before = check.0.len();
    if pruning::has_unknown_fields(value, schema, features.release()) {
        check.invalid(at, quoted(value), "must not have unknown fields");
    }
    values::validate(value, None, schema, &at.to_string(), check);
    if let Some(rules) = Rules::new(schema, is_root, features).filter(|_| check.0.len() == before) {
        check.0.extend(rules.run(value, None, schema, at, features).errors.0);
    }
}

fn compile(place: Place, check: &mut Check) {
    let (Place { schema, at, .. }, written) = (place, List::<ValidationRule>::of(&place.schema[VALIDATIONS]));
    if written.is_empty() {
        return;
    }
    let of = rules::shape(schema, place.is_root || schema[EMBEDDED] == true)
        .map_or(kadmit_cel::Type::Dyn, |it| it.to_type("selfType"));
    for (index, written) in written.iter().enumerate() {
        let (at, rule) = (at.item(VALIDATIONS, index), Rule::new(written, &of, check.context.features));
        let shown = || BadValue::Typed("apiextensions.ValidationRule", written.json().clone());
        match (&rule.program, &rule.message) {
            (Err(CompileError::WrongType(_)), _) => {
                check.invalid(at.child("rule"), shown(), "cel expression must evaluate to a bool")
            }
            (Err(why), _) => check.invalid(at.child("rule"), shown(), why.to_string()),
            (_, Some(Err(CompileError::WrongType(_)))) => {
                check.invalid(at.child("messageExpression"), shown(), "messageExpression must evaluate to a string");
            }
            (_, Some(Err(why))) => {
                check.invalid(at.child("messageExpression"), shown(), format!("messageExpression {why}"))
            }
            _ => {}
        }
        let is_transition = rule.program.is_ok_and(|program| program.uses("oldSelf"));
        if let Some(list) = place.uncorrelated.filter(|_| is_transition) {
            let why = format!("oldSelf cannot be used on the uncorrelatable portion of the schema within {list}");
            check.invalid(at.child("rule"), written.rule(), why);
        } else if let Some(optional) = written.optional_old_self().filter(|_| !is_transition) {
            check.invalid(at.child("optionalOldSelf"), optional, "may not be set if oldSelf is not used in rule");
        }
        if COSTLY.iter().any(|call| written.rule().contains(call)) && (place.repeats_freely || is_unbounded(place)) {
            (check.context.note)(format!(
                "the cost of {at} is not estimated: a real server may refuse it for want of maxItems, maxProperties or maxLength"
            ));
        }
    }
}

fn is_unbounded(place: Place) -> bool {
    let mut found = false;
    walk(place, &mut |Place { schema, repeats_freely, .. }| {
        found |= repeats_freely
            || schema["type"] == "string" && schema["maxLength"].is_null() && items(&schema["enum"]).is_empty();
    });
    found
}

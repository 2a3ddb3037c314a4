//! The rules for the keywords at one place of a definition's schema.

use super::{LIST_TYPE, MAP_KEYS, MAP_TYPE, PRESERVES, VALIDATIONS, entries, rules};
use crate::check::{Check, Seen, TERSE_MESSAGES, quoted};
use kadmit_api::{
    View,
    field::{BadValue, Path},
    view::{List, read},
    views::apiextensions_v1::ValidationRule,
};
use serde_json::Value;

const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];
const REASONS: [&str; 4] = ["FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired"];
pub(super) const UNSUPPORTED: [&str; 6] =
    ["id", "additionalItems", "patternProperties", "definitions", "dependencies", "$ref"];
/// The server checks these, and kadmit does not.
pub(super) const UNCHECKED_FORMATS: [&str; 5] = ["isbn", "isbn10", "isbn13", "creditcard", "rgbcolor"];
/// Status is validated on its own, which would lose anything else. These are the names of Go's fields.
const BESIDE_STATUS: &str = "Description Type Format Title Maximum ExclusiveMaximum Minimum ExclusiveMinimum MaxLength \
    MinLength Pattern MaxItems MinItems UniqueItems MultipleOf Required Items Properties ExternalDocs Example \
    XPreserveUnknownFields XValidations";

/// The root of a schema whose resource has the status subresource.
pub(super) fn beside_status(schema: &Value, at: Path, check: &mut Check) {
    const CONDITION: &str = "at the root of the schema if the status subresource is enabled";
    let is_allowed = |keyword: &str| {
        [PRESERVES, VALIDATIONS].contains(&keyword)
            || BESIDE_STATUS.split(' ').any(|it| it.eq_ignore_ascii_case(keyword))
    };
    if let Some(other) = schema["type"].as_str().filter(|of_type| *of_type != "object") {
        check.invalid(at.child("type"), other, format!("only \"object\" is allowed as the type {CONDITION}"));
    } else if !entries(schema).all(|(keyword, _)| is_allowed(keyword)) {
        let shown = BadValue::Typed("apiextensions.JSONSchemaProps", schema.clone());
        check.invalid(at, shown, format!("only [{BESIDE_STATUS}] fields are allowed {CONDITION}"));
    }
}

/// Those that the server checks before it looks at the places below.
pub(super) fn before(schema: &Value, at: Path, check: &mut Check) {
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
}

/// Those that it checks afterwards.
pub(super) fn after(schema: &Value, at: Path, check: &mut Check) {
    let of_type: &str = read(schema, "type");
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
    let list_type = read::<&str>(schema, LIST_TYPE);
    let keys = read::<List<&str>>(schema, MAP_KEYS);
    let item = &schema["items"];
    let item_at = at.child("items");
    if list_type == "set" && item["type"] == "object" && item[MAP_TYPE] != "atomic" {
        check.invalid(
            item_at.child(MAP_TYPE),
            item[LIST_TYPE].clone(),
            format!("must be atomic as item of a list with {LIST_TYPE}=set"),
        );
    }
    if let Some(own) = item[LIST_TYPE].as_str().filter(|own| list_type == "set" && *own != "atomic") {
        check.invalid(item_at.child(LIST_TYPE), own, format!("must be atomic as item of a list with {LIST_TYPE}=set"));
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
        let mut seen = Seen::new();
        for key in keys.iter().filter(|_| item["type"] == "object") {
            map_key(key, schema, at, check);
            if seen.repeats(key) {
                check.invalid(at.child(MAP_KEYS), quoted(keys.json()), "must not contain duplicate entries");
            }
        }
    }
    if matches!(list_type, "set" | "map") && item["nullable"] == true {
        check.forbidden(item_at.child("nullable"), format!("cannot be nullable when {LIST_TYPE} is {list_type}"));
    }
}

fn map_key(key: &str, list: &Value, at: Path, check: &mut Check) {
    let item = &list["items"];
    let key_at = at.entry("items.properties", key);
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
    let source = rule.rule().trim();
    let message = rule.message();
    let subject = check.since(TERSE_MESSAGES, "", "message ");
    if source.is_empty() {
        check.required(at.child("rule"), "rule is not specified");
    } else if !message.is_empty() && message.trim().is_empty() {
        check.invalid(at.child("message"), message, format!("{subject}must be non-empty if specified"));
    } else if message.trim().contains(['\n', '\r']) {
        check.invalid(at.child("message"), message, format!("{subject}must not contain line breaks"));
    } else if source.contains(['\n', '\r']) && message.is_empty() {
        check.required(at.child("message"), "message must be specified if rule contains line breaks");
    }
    let is_blank = |text: &str| !text.is_empty() && text.trim().is_empty();
    if is_blank(rule.message_expression()) {
        check.required(at.child("messageExpression"), "messageExpression must be non-empty if specified");
    }
    check.one_of(at.child("reason"), rule.reason(), &REASONS);
    let subject = check.since(TERSE_MESSAGES, "", "fieldPath ");
    if is_blank(rule.field_path()) {
        check.invalid(at.child("fieldPath"), rule.field_path(), format!("{subject}must be non-empty if specified"));
    }
    if rules::field_path(rule.field_path(), schema).is_none() {
        check.invalid(at.child("fieldPath"), rule.field_path(), format!("{subject}must be a valid path"));
    }
}

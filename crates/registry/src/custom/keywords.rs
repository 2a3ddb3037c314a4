//! The rules for the keywords at one place of a definition's schema.
//!
//! Upstream: `staging/src/k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation`.

use super::{
    entries, rules,
    schema::{LIST_TYPE, MAP_KEYS, MAP_TYPE, PRESERVES, Schema, VALIDATIONS},
};
use crate::check::{FieldCheck, Seen, TERSE_MESSAGES, quoted};
use kadmit_api::{
    field::{BadValue, Path},
    views::apiextensions_v1::ValidationRule,
};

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
pub(super) fn beside_status(schema: Schema, at: Path, check: &mut FieldCheck) {
    const CONDITION: &str = "at the root of the schema if the status subresource is enabled";
    let is_allowed = |keyword: &str| {
        [PRESERVES, VALIDATIONS].contains(&keyword)
            || BESIDE_STATUS.split(' ').any(|it| it.eq_ignore_ascii_case(keyword))
    };
    if !matches!(schema.type_(), "" | "object") {
        check.invalid(at.child("type"), schema.type_(), format!("only \"object\" is allowed as the type {CONDITION}"));
    } else if !entries(schema.json()).all(|(keyword, _)| is_allowed(keyword)) {
        let shown = BadValue::Typed("apiextensions.JSONSchemaProps", schema.json().clone());
        check.invalid(at, shown, format!("only [{BESIDE_STATUS}] fields are allowed {CONDITION}"));
    }
}

/// Those that the server checks before it looks at the places below.
pub(super) fn before(schema: Schema, at: Path, check: &mut FieldCheck) {
    let of_type = schema.type_();
    if !of_type.is_empty() {
        check.one_of(at.child("type"), of_type, &TYPES);
    }
    for keyword in UNSUPPORTED.into_iter().filter(|keyword| schema.has(keyword)) {
        check.forbidden(at.child(keyword), format!("{keyword} is not supported"));
    }

    let format = schema.format();
    if UNCHECKED_FORMATS.contains(&format) {
        (check.context.note)(format!("the format {format} of {at} is not checked"));
    }
    if of_type == "null" {
        check.forbidden(at.child("type"), "type cannot be set to null, use nullable as an alternative");
    }
    if schema.items().json().is_array() {
        check.forbidden(at.child("items"), "items must be a schema object and not an array");
    }
    if schema.keyword("uniqueItems") {
        check.forbidden(
            at.child("uniqueItems"),
            "uniqueItems cannot be set to true since the runtime complexity becomes quadratic",
        );
    }

    if schema.has("properties") && schema.additional_properties().present().is_some_and(|it| *it.json() != true) {
        check.forbidden(at.child("additionalProperties"), "additionalProperties and properties are mutual exclusive");
    }
}

/// Those that it checks afterwards.
pub(super) fn after(schema: Schema, at: Path, check: &mut FieldCheck) {
    let of_type = schema.type_();
    if schema.keyword::<Option<bool>>(PRESERVES) == Some(false) {
        check.invalid(at.child(PRESERVES), false, "must be true or undefined");
    }
    let merging: [(&str, &str, &[&str]); 2] =
        [(MAP_TYPE, "object", &["atomic", "granular"]), (LIST_TYPE, "array", &["atomic", "set", "map"])];
    for (keyword, wanted, supported) in merging {
        let Some(written) = schema.keyword::<Option<&str>>(keyword) else { continue };
        let why = format!("must be {wanted} if {keyword} is specified");
        if of_type.is_empty() {
            check.required(at.child("type"), why);
        } else if of_type != wanted {
            check.invalid(at.child("type"), of_type, why);
        }
        check.one_of(at.child(keyword), written, supported);
    }

    list(schema, at, check);
    for (index, rule) in schema.validations().iter().enumerate() {
        validate_rule(rule, schema, at.item(VALIDATIONS, index), check);
    }
}

fn list(schema: Schema, at: Path, check: &mut FieldCheck) {
    let list_type = schema.list_type();
    let item = schema.items();
    let item_at = at.child("items");
    if list_type == "set" {
        let why = format!("must be atomic as item of a list with {LIST_TYPE}=set");
        let item_list_type = item.keyword::<Option<&str>>(LIST_TYPE);
        if item.type_() == "object" && item.map_type() != "atomic" {
            // Upstream quotes the other keyword here.
            check.invalid(item_at.child(MAP_TYPE), item_list_type, why.as_str());
        }
        if item_list_type.is_some_and(|own| own != "atomic") {
            check.invalid(item_at.child(LIST_TYPE), item_list_type, why);
        }
    }

    if list_type == "map" {
        map_list(schema, at, check);
    } else if !schema.map_keys().is_empty() {
        let why = format!("must be map if {MAP_KEYS} is non-empty");
        match list_type {
            "" => check.required(at.child(LIST_TYPE), why),
            other => check.invalid(at.child(LIST_TYPE), other, why),
        }
    }
    if matches!(list_type, "set" | "map") && item.is_nullable() {
        check.forbidden(item_at.child("nullable"), format!("cannot be nullable when {LIST_TYPE} is {list_type}"));
    }
}

fn map_list(schema: Schema, at: Path, check: &mut FieldCheck) {
    let keys = schema.map_keys();
    if keys.is_empty() {
        check.required(at.child(MAP_KEYS), format!("must not be empty if {LIST_TYPE} is map"));
    }
    let Some(item) = schema.items().present() else {
        return check.required(at.child("items"), format!("must have a schema if {LIST_TYPE} is map"));
    };
    if item.type_() != "object" {
        let why = format!("must be object if parent array's {LIST_TYPE} is map");
        return check.invalid(at.child("items.type"), item.type_(), why);
    }

    let mut seen = Seen::new();
    for key in keys {
        map_key(key, schema, at, check);
        if seen.repeats(key) {
            check.invalid(at.child(MAP_KEYS), quoted(keys.json()), "must not contain duplicate entries");
        }
    }
}

fn map_key(key: &str, list: Schema, at: Path, check: &mut FieldCheck) {
    let item = list.items();
    let key_at = at.entry("items.properties", key);
    let Some(own) = item.properties().get(key) else {
        return check.invalid(
            at.child(MAP_KEYS),
            quoted(list.map_keys().json()),
            "entries must all be names of item properties",
        );
    };
    if matches!(own.type_(), "array" | "object") {
        check.invalid(
            key_at.child("type"),
            "object",
            format!("must be a scalar type if parent array's {LIST_TYPE} is map"),
        );
    }

    if own.default().is_null() && !item.required().contains(key) {
        check.required(
            key_at.child("default"),
            format!("this property is in {MAP_KEYS}, so it must have a default or be a required property"),
        );
    }
    if own.is_nullable() {
        check.forbidden(key_at.child("nullable"), format!("this property is in {MAP_KEYS}, so it cannot be nullable"));
    }
}

fn validate_rule(rule: ValidationRule, schema: Schema, at: Path, check: &mut FieldCheck) {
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

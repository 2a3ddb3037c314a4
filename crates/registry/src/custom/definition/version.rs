//! The rules for what one version of a definition has: its schema, subresources, columns and selectable fields.

use crate::{
    check::Check,
    custom::{items, rules, schemas},
};
use kadmit_api::{
    field::{Path, Problem},
    view::read,
};
use serde_json::Value;
use std::collections::BTreeSet;

const MOST_SELECTABLE_FIELDS: usize = 8;

pub(super) fn parts(
    version: &Value,
    at: Path,
    schema_field: &str,
    has_status: bool,
    is_wanted: impl Fn(&str) -> bool,
    check: &mut Check,
) {
    if let Some(schema) = version["schema"].get("openAPIV3Schema").filter(|_| is_wanted("schema")) {
        schemas::validate(schema, at.child(schema_field).child("openAPIV3Schema"), has_status, check);
    }
    if let Some(scale) = version["subresources"].get("scale").filter(|_| is_wanted("subresources")) {
        validate_scale(scale, at.child("subresources.scale"), check);
    }
    let columns = items(&version["additionalPrinterColumns"]).iter().enumerate();
    for (index, column) in columns.filter(|_| is_wanted("additionalPrinterColumns")) {
        const TYPES: [&str; 5] = ["boolean", "date", "integer", "number", "string"];
        let at = at.item("additionalPrinterColumns", index);
        let of_type = read::<&str>(column, "type");
        check.given(at.child("name"), read(column, "name"));
        match format!("must be one of {}", TYPES.join(",")) {
            why if of_type.is_empty() => check.required(at.child("type"), why),
            why if !TYPES.contains(&of_type) => check.invalid(at.child("type"), of_type, why),
            _ => {}
        }
        const FORMATS: [&str; 8] = ["byte", "date", "date-time", "double", "float", "int32", "int64", "password"];
        if let Some(format) = column["format"].as_str().filter(|format| !FORMATS.contains(format)) {
            check.invalid(at.child("format"), format, format!("must be one of {}", FORMATS.join(",")));
        }
        json_path(read(column, "jsonPath"), at.child("JSONPath"), check);
    }
    if is_wanted("selectableFields") {
        selectable_fields(version, at.child("selectableFields"), check);
    }
}

fn selectable_fields(version: &Value, at: Path, check: &mut Check) {
    let mut distinct = BTreeSet::new();
    for (index, field) in items(&version["selectableFields"]).iter().enumerate() {
        let written = read::<&str>(field, "jsonPath");
        let item_at = at.index(index);
        let at = item_at.child("jsonPath");
        if !check.given(at, written) {
            continue;
        }
        let found = rules::follow(written, &version["schema"]["openAPIV3Schema"]).filter(|_| !written.contains('['));
        let Some((path, schema)) = found else {
            let why = match written.split('.').next().unwrap_or_default() {
                _ if written.contains('[') => "array notation is not allowed".to_owned(),
                "" => "does not refer to a valid field".to_owned(),
                first => format!("expected [ or . but got: {first}"),
            };
            check.invalid(at, written, format!("is an invalid path: {why}"));
            continue;
        };
        if path.split('.').next() == Some("metadata") {
            check.invalid(at, written, "must not point to fields in metadata");
        }
        if !matches!(read(schema, "type"), "string" | "boolean" | "integer") {
            let why = "must point to a field of type string, boolean or integer. Enum string fields and strings with formats are allowed.";
            check.invalid(at, written, why);
        }
        if !distinct.insert(path) {
            check.duplicate(at, written);
        }
    }
    if distinct.len() > MOST_SELECTABLE_FIELDS {
        check.add(at, Problem::TooMany(distinct.len(), MOST_SELECTABLE_FIELDS), "");
    }
}

fn validate_scale(scale: &Value, at: Path, check: &mut Check) {
    let rules: [(&str, &[&str], &str); 3] = [
        ("specReplicasPath", &[".spec."], ".spec"),
        ("statusReplicasPath", &[".status."], ".status"),
        ("labelSelectorPath", &[".spec.", ".status."], "either .spec or .status"),
    ];
    for (field, prefixes, words) in rules.into_iter().filter(|rule| scale.get(rule.0).is_some()) {
        let path: &str = read(scale, field);
        if json_path(path, at.child(field), check) && !prefixes.iter().any(|prefix| path.starts_with(prefix)) {
            check.invalid(at.child(field), path, format!("should be a json path under {words}"));
        }
    }
}

fn json_path(path: &str, at: Path, check: &mut Check) -> bool {
    if check.given(at, path) && !path.starts_with('.') {
        check.invalid(at, path, "must be a simple json path starting with .");
    }
    path.starts_with('.')
}

//! The rules for what one version of a definition has: its schema, subresources, columns and selectable fields.
//!
//! Upstream: `staging/src/k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation`.

use crate::{
    check::FieldCheck,
    custom::{rules, schema::Schema, schemas},
};
use kadmit_api::{
    field::{Path, Problem},
    views::apiextensions_v1::{
        CustomResourceColumnDefinition, CustomResourceDefinitionVersion as Version, CustomResourceSubresourceScale,
    },
};
use serde_json::Value;
use std::collections::BTreeSet;

const MOST_SELECTABLE_FIELDS: usize = 8;

const COLUMN_TYPES: [&str; 5] = ["boolean", "date", "integer", "number", "string"];
const COLUMN_FORMATS: [&str; 8] = ["byte", "date", "date-time", "double", "float", "int32", "int64", "password"];

/// What versions may have alike, in the order in which the server checks it.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Schema,
    Subresources,
    Columns,
    SelectableFields,
}

impl Part {
    pub const ALL: [Self; 4] = [Self::Schema, Self::Subresources, Self::Columns, Self::SelectableFields];

    pub fn of(self, version: Version<'_>) -> &Value {
        match self {
            Self::Schema => version.schema().json(),
            Self::Subresources => version.subresources().json(),
            Self::Columns => version.additional_printer_columns().json(),
            Self::SelectableFields => version.selectable_fields().json(),
        }
    }
}

pub(super) fn validate(
    version: Version,
    parts: &[Part],
    at: Path,
    schema_field: &str,
    has_status: bool,
    check: &mut FieldCheck,
) {
    for part in parts {
        match part {
            Part::Schema => {
                if let Some(schema) = Schema::of_version(version).present() {
                    schemas::validate(schema, at.child(schema_field).child("openAPIV3Schema"), has_status, check);
                }
            }
            Part::Subresources => {
                if let Some(scale) = version.subresources().scale().present() {
                    validate_scale(scale, at.child("subresources.scale"), check);
                }
            }
            Part::Columns => {
                for (index, column) in version.additional_printer_columns().iter().enumerate() {
                    validate_column(column, at.item("additionalPrinterColumns", index), check);
                }
            }
            Part::SelectableFields => selectable_fields(version, at.child("selectableFields"), check),
        }
    }
}

fn validate_column(column: CustomResourceColumnDefinition, at: Path, check: &mut FieldCheck) {
    check.given(at.child("name"), column.name());
    let why = format!("must be one of {}", COLUMN_TYPES.join(","));
    if column.type_().is_empty() {
        check.required(at.child("type"), why);
    } else if !COLUMN_TYPES.contains(&column.type_()) {
        check.invalid(at.child("type"), column.type_(), why);
    }
    if !column.format().is_empty() && !COLUMN_FORMATS.contains(&column.format()) {
        check.invalid(at.child("format"), column.format(), format!("must be one of {}", COLUMN_FORMATS.join(",")));
    }
    json_path(column.json_path(), at.child("JSONPath"), check);
}

fn selectable_fields(version: Version, at: Path, check: &mut FieldCheck) {
    let mut distinct = BTreeSet::new();
    for (index, field) in version.selectable_fields().iter().enumerate() {
        let written = field.json_path();
        let item_at = at.index(index);
        let at = item_at.child("jsonPath");
        if !check.given(at, written) {
            continue;
        }
        if written.contains('[') {
            check.invalid(at, written, "is an invalid path: array notation is not allowed");
            continue;
        }
        let Some((path, schema)) = rules::follow(written, Schema::of_version(version)) else {
            let why = match written.split('.').next().unwrap_or_default() {
                "" => "does not refer to a valid field".to_owned(),
                first => format!("expected [ or . but got: {first}"),
            };
            check.invalid(at, written, format!("is an invalid path: {why}"));
            continue;
        };
        if path.split('.').next() == Some("metadata") {
            check.invalid(at, written, "must not point to fields in metadata");
        }
        if !matches!(schema.type_(), "string" | "boolean" | "integer") {
            let why = "must point to a field of type string, boolean or integer. Enum string fields and strings with \
                formats are allowed.";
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

fn validate_scale(scale: CustomResourceSubresourceScale, at: Path, check: &mut FieldCheck) {
    scale_path(scale.spec_replicas_path(), &[".spec."], ".spec", at.child("specReplicasPath"), check);
    scale_path(scale.status_replicas_path(), &[".status."], ".status", at.child("statusReplicasPath"), check);
    if let Some(path) = scale.label_selector_path() {
        scale_path(path, &[".spec.", ".status."], "either .spec or .status", at.child("labelSelectorPath"), check);
    }
}

fn scale_path(path: &str, prefixes: &[&str], in_words: &str, at: Path, check: &mut FieldCheck) {
    if json_path(path, at, check) && !prefixes.iter().any(|prefix| path.starts_with(prefix)) {
        check.invalid(at, path, format!("should be a json path under {in_words}"));
    }
}

fn json_path(path: &str, at: Path, check: &mut FieldCheck) -> bool {
    if check.given(at, path) && !path.starts_with('.') {
        check.invalid(at, path, "must be a simple json path starting with .");
    }
    path.starts_with('.')
}

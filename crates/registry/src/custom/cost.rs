//! The server refuses a definition whose rules could cost too much on the largest object that its schema allows.
//!
//! Upstream: `staging/src/k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel`.

use super::schema::Schema;
use kadmit_api::{
    Change, Features, Release,
    field::{Errors, Path},
};
use kadmit_cel::Extent;
use std::cmp::Reverse;

const REQUEST_BYTES: u64 = 3 << 20;
/// All of a request but two quotes or brackets.
const CONTENT_BYTES: u64 = REQUEST_BYTES - 2;
const BYTES_OF_A_LETTER: u64 = 4;
const RULE_LIMIT: u64 = 10_000_000;
const SCHEMA_LIMIT: u64 = 100_000_000;
const MOST_CULPRITS: usize = 4;
/// `maxLength` bounds a value that may be a number or text. Case: `versions/v1-33-rule-costs`.
const BOUNDS_INT_OR_STRING: Change = Change::since(Release::V1_34);

/// An object's name is taken to have at most 253 characters. Case: `versions/v1-37-changes`.
const NAMES_ARE_BOUNDED: Change = Change::since(Release::V1_37);

/// The estimates for one schema.
#[derive(Default)]
pub(super) struct Costs(Vec<ExpressionCost>);

struct ExpressionCost {
    path: String,
    cost: u64,
}

impl Costs {
    /// `field` is `rule` or `messageExpression`.
    pub(super) fn add(&mut self, rule: Path, field: &str, cost: u64, errors: &mut Errors) {
        if cost > RULE_LIMIT {
            errors.forbidden(rule.child(field), excess(&format!("estimated {field} cost"), cost, RULE_LIMIT));
        }
        self.0.push(ExpressionCost { path: rule.child(field).to_string(), cost });
    }

    pub(super) fn check_total(mut self, at: Path, errors: &mut Errors) {
        let total = self.0.iter().fold(0_u64, |total, own| total.saturating_add(own.cost));
        if total <= SCHEMA_LIMIT {
            return;
        }
        self.0.sort_by_key(|own| Reverse(own.cost));
        for costly in self.0.iter().filter(|own| own.cost >= SCHEMA_LIMIT / 100).take(MOST_CULPRITS) {
            let why = "contributed to estimated rule cost total exceeding cost limit for entire OpenAPIv3 schema";
            errors.forbidden(&costly.path, why);
        }
        let subject = "x-kubernetes-validations estimated rule cost total for entire OpenAPIv3 schema";
        errors.forbidden(at, excess(subject, total, SCHEMA_LIMIT));
    }
}

fn excess(subject: &str, cost: u64, limit: u64) -> String {
    let factor = match cost as f64 / limit as f64 {
        factor @ ..1.5 => format!("{factor:.6}"),
        factor @ ..=100.0 => format!("{factor:.1}"),
        _ => "more than 100".to_owned(),
    };
    format!(
        "{subject} exceeds budget by factor of {factor}x (try simplifying the rule, or adding maxItems, \
         maxProperties, and maxLength where arrays, maps, and strings are declared)"
    )
}

/// How often a value can occur in a request, if the lists and maps above it set no bound.
pub(super) fn most_occurrences(schema: Schema) -> u64 {
    REQUEST_BYTES / (least_bytes(schema) + 1)
}

/// How large a value and its parts can be.
pub(super) fn extent(schema: Schema, is_resource: bool, features: &Features) -> Extent {
    let length = schema.bound("maxLength");
    let bytes = length.map(|letters| letters.saturating_mul(BYTES_OF_A_LETTER));
    if schema.is_int_or_string() {
        return match bytes {
            Some(bytes) if features.has(BOUNDS_INT_OR_STRING) => sized(bytes),
            _ => sized(CONTENT_BYTES),
        };
    }

    match (schema.type_(), schema.format()) {
        ("string", "byte") => sized(length.unwrap_or(CONTENT_BYTES)),
        ("string", "date") => sized(12),
        ("string", "duration" | "date-time") => sized(32),
        ("string", _) => {
            let longest = schema.enum_().iter().map(|word| word.as_str().map_or(0, str::len) as u64).max();
            sized(bytes.or(longest).unwrap_or(CONTENT_BYTES))
        }
        ("array", _) => collection_extent(schema.bound("maxItems"), schema.items(), ",", features),
        ("object", _) if schema.additional_properties().is_schema() => {
            collection_extent(schema.bound("maxProperties"), schema.additional_properties(), r#""ab":,"#, features)
        }
        _ => object_extent(schema, is_resource, features),
    }
}

/// `overhead` is the least JSON that comes with each value.
fn collection_extent(most: Option<u64>, inner: Schema, overhead: &str, features: &Features) -> Extent {
    let size = most.unwrap_or_else(|| CONTENT_BYTES / (least_bytes(inner) + overhead.len() as u64));
    Extent { inner: Some(extent(inner, inner.is_embedded_resource(), features).into()), ..sized(size) }
}

fn object_extent(schema: Schema, is_resource: bool, features: &Features) -> Extent {
    let mut object = sized(0);
    for (key, own) in schema.properties().iter() {
        object.properties.insert(key.to_owned(), extent(own, own.is_embedded_resource(), features));
    }
    if is_resource && !declares_identity(schema) {
        let mut metadata = sized(0);
        for field in ["name", "generateName"] {
            let size = if features.has(NAMES_ARE_BOUNDED) { 253 * BYTES_OF_A_LETTER } else { CONTENT_BYTES };
            metadata.properties.insert(field.to_owned(), sized(size));
        }
        for field in ["apiVersion", "kind"] {
            object.properties.insert(field.to_owned(), sized(CONTENT_BYTES));
        }
        object.properties.insert("metadata".to_owned(), metadata);
    }
    object
}

fn sized(size: u64) -> Extent {
    Extent { size, ..Extent::default() }
}

/// A `maxLength` on the name counts only if the schema declares all four of these.
fn declares_identity(schema: Schema) -> bool {
    let metadata = schema.property("metadata");
    schema.property("apiVersion").is_schema()
        && schema.property("kind").is_schema()
        && metadata.property("name").is_schema()
        && metadata.property("generateName").is_schema()
}

/// The length of the shortest JSON that a schema allows.
fn least_bytes(schema: Schema) -> u64 {
    match (schema.type_(), schema.format()) {
        ("" | "integer" | "number", _) => 1,
        ("boolean", _) => 4,
        ("string", "duration") => 3,
        ("string", "date") => 12,
        ("string", "date-time") => 21,
        _ => {
            let mut bytes = "{}".len() as u64;
            for (key, own) in schema.properties().iter() {
                let is_needed = schema.required().contains(key) && own.default().is_null();
                if is_needed && super::rules::shape(own, false).is_some() {
                    bytes += (key.len() + r#""":,"#.len()) as u64 + least_bytes(own);
                }
            }
            bytes
        }
    }
}

//! The one pass that turns JSON into what the server would print after decoding it into a Go struct: it finds unknown
//! fields and wrong types, drops zero values, adds the fields that are always printed, and makes quantities canonical.

mod clean;
mod empties;
mod error;
mod leaf;

pub use clean::is_clean;
pub use empties::Empties;
pub use error::{DecodeError, DecodeErrorKind, Location, Step};

use crate::{
    Release, go,
    schema::{Field, FieldType, Struct},
    view::key::{self, Key},
};
use serde_json::{Map, Value};

/// What decoding found, with keys in sorted order.
#[derive(Debug, Default)]
pub struct Findings {
    /// The fields that were dropped as unknown.
    pub unknown: Vec<Location>,
    /// The values that Go would not decode. The object is of no use if there are any.
    pub errors: Vec<DecodeError>,
    /// The lists and maps that were dropped as empty.
    pub empties: Empties,
}

/// Brings `object` into the server's form.
pub fn decode(object: &mut Value, schema: &'static Struct, release: Release) -> Findings {
    Decoder { release, stored: false, trail: Vec::new(), findings: Findings::default() }.run(object, schema)
}

/// What a trip through etcd does to a decoded object: protobuf cannot tell an empty list from a missing one, nor
/// the null bytes of a Secret's key from empty ones.
pub fn as_stored(object: &mut Value, schema: &'static Struct, release: Release) {
    if may_change_in_storage(object) {
        Decoder { release, stored: true, trail: Vec::new(), findings: Findings::default() }.run(object, schema);
    }
}

fn may_change_in_storage(object: &Value) -> bool {
    let has_null = |field: &str| object[field].as_object().is_some_and(|entries| entries.values().any(Value::is_null));
    has_null("data") || has_null("binaryData") || has_empty_list(object)
}

fn has_empty_list(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty() || items.iter().any(has_empty_list),
        Value::Object(entries) => entries.values().any(has_empty_list),
        _ => false,
    }
}

struct Decoder {
    release: Release,
    stored: bool,
    /// The fields that lead to the current value, each with its struct.
    trail: Vec<(&'static Struct, &'static Field)>,
    findings: Findings,
}

impl Decoder {
    fn run(mut self, object: &mut Value, schema: &'static Struct) -> Findings {
        self.value(object, FieldType::Struct(schema), 0);
        self.findings
    }

    /// `depth` counts the lists and maps between the current field and this value.
    fn value(&mut self, value: &mut Value, shape: FieldType, depth: usize) {
        if value.is_null() {
            *value = leaf::zero(shape);
        }
        match (shape, &mut *value) {
            (_, Value::Null) => {}
            (FieldType::Struct(schema), Value::Object(fields)) => self.fields(fields, schema),
            (FieldType::List(_), Value::Array(items)) if items.is_empty() && self.stored => *value = Value::Null,
            (FieldType::List(item), Value::Array(items)) => {
                for (index, value) in items.iter_mut().enumerate() {
                    self.inside(|| Step::Index(index), |this| this.value(value, *item, depth + 1));
                }
            }
            (FieldType::Map(item), Value::Object(entries)) => {
                entries.sort_keys();
                for (key, value) in entries {
                    if self.stored && value.is_null() && matches!(item, FieldType::Bytes) {
                        *value = "".into();
                    }
                    self.inside(|| Step::Key(key.clone()), |this| this.value(value, *item, depth + 1));
                }
            }
            _ => {
                if let Err(kind) = leaf::decode(value, shape) {
                    self.findings.errors.push(DecodeError::new(kind, shape, &self.trail, depth, self.release));
                }
            }
        }
    }

    /// Both the object's keys and the schema's fields are sorted, so one walk along each pairs them.
    fn fields(&mut self, fields: &mut Map<String, Value>, schema: &'static Struct) {
        fields.sort_keys();
        let mut known = schema.fields(self.release).peekable();
        let mut missing: Vec<&'static Field> = Vec::new();
        fields.retain(|key, value| {
            while let Some(field) = known.next_if(|field| Key::of(field.name) < Key::of(key)) {
                if is_always_printed(field) {
                    missing.push(field);
                }
            }
            let Some(field) = known.next_if(|field| field.name == key) else {
                self.findings.unknown.push(Location(vec![Step::Key(key.clone())]));
                return false;
            };
            self.field(value, schema, field)
        });
        for field in missing.into_iter().chain(known.filter(|field| is_always_printed(field))) {
            let mut zero = Value::Null;
            self.field(&mut zero, schema, field);
            key::insert(fields, field.name, zero);
        }
    }

    /// Whether the field is printed.
    fn field(&mut self, value: &mut Value, schema: &'static Struct, field: &'static Field) -> bool {
        if !(field.pointer && value.is_null()) {
            self.trail.push((schema, field));
            self.inside(|| Step::Key(field.name.to_owned()), |this| this.value(value, field.shape, 0));
            self.trail.pop();
        }
        if is_always_printed(field) {
            return true;
        }
        let is_dropped = value.is_null() || !field.pointer && go::is_empty(value);
        if is_dropped && matches!(field.shape, FieldType::List(_) | FieldType::Map(_)) {
            self.findings.empties.add_field(field.name, value);
        }
        !is_dropped
    }

    /// Findings learn where they are on the way out, so a clean object costs no paths.
    fn inside(&mut self, step: impl Fn() -> Step, visit: impl FnOnce(&mut Self)) {
        let unknown = self.findings.unknown.len();
        let errors = self.findings.errors.len();
        let outer = std::mem::take(&mut self.findings.empties);
        visit(self);
        let inner = std::mem::replace(&mut self.findings.empties, outer);
        if !inner.is_empty() {
            let name = match step() {
                Step::Key(key) => key,
                Step::Index(index) => index.to_string(),
            };
            self.findings.empties.add_inner(name, inner);
        }
        if self.findings.unknown.len() > unknown || self.findings.errors.len() > errors {
            self.locate(unknown, errors, &step);
        }
    }

    #[cold]
    fn locate(&mut self, unknown: usize, errors: usize, step: &dyn Fn() -> Step) {
        let new_errors = self.findings.errors[errors..].iter_mut().map(|error| &mut error.at);
        for location in self.findings.unknown[unknown..].iter_mut().chain(new_errors) {
            location.0.insert(0, step());
        }
    }
}

fn is_always_printed(field: &Field) -> bool {
    let is_go_struct = matches!(
        field.shape,
        FieldType::Struct(_)
            | FieldType::Quantity
            | FieldType::IntOrString
            | FieldType::Time
            | FieldType::MicroTime
            | FieldType::Any
    );
    !field.omit_empty || is_go_struct && !field.pointer && !field.omit_zero
}

//! What may be typed at a place: from the scenario format's schema, or from that of a built-in kind.

use kadmit_api::{
    BuiltIn, Release,
    schema::{FieldType, Struct},
    view::{List, read},
};
use kadmit_scenario::format;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// Where the cursor is.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Cursor {
    /// The server's, if it is known.
    release: Option<String>,
    /// The Kubernetes object around the cursor; none among a scenario's own keys.
    object: Option<TypeMeta>,
    /// The keys from that object, or from the scenario, to the cursor. List items add none.
    path: Vec<String>,
    /// Whether it is at a key of the map at `path`, and not at the value of `path` itself.
    is_key: bool,
}

/// What an object says of its kind so far.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TypeMeta {
    api_version: String,
    kind: String,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Completion {
    label: String,
    /// The type of a key's value.
    detail: String,
    /// What a key means.
    info: String,
}

impl Cursor {
    pub(crate) fn completions(&self) -> Value {
        let path: Vec<&str> = self.path.iter().map(String::as_str).collect();
        json!(match &self.object {
            Some(object) => self.in_object(object, &path),
            None => self.in_scenario(&path),
        })
    }

    fn in_object(&self, object: &TypeMeta, path: &[&str]) -> BTreeSet<Completion> {
        let release = self.release.as_deref().and_then(|text| text.parse().ok()).unwrap_or(Release::NEWEST);
        let resources = BuiltIn::of(release).map(|built_in| &built_in.resource);
        let mut kinds = resources.filter(|resource| resource.subresource.is_empty());
        let has_kind = |kind: &str| object.kind.is_empty() || object.kind == kind;
        let has_version = |version: String| object.api_version.is_empty() || object.api_version == version;

        if !self.is_key && path == ["kind"] {
            return words(kinds.filter(|it| has_version(it.api_version())).map(|it| it.kind.name));
        }
        if !self.is_key && path == ["apiVersion"] {
            return words(kinds.filter(|it| has_kind(it.kind.name)).map(|it| it.api_version()));
        }
        let resource = kinds.find(|it| it.kind.name == object.kind && has_version(it.api_version()));
        let Some(schema) = resource.and_then(|resource| resource.schema) else {
            return if path.is_empty() { words(["apiVersion", "kind", "metadata"]) } else { BTreeSet::new() };
        };

        match field_type_at(schema, path, release) {
            Some(FieldType::Struct(schema)) if self.is_key => {
                let fields = schema.fields(release);
                fields
                    .map(|field| Completion { detail: type_name(field.shape), ..Completion::of(field.name) })
                    .collect()
            }
            Some(FieldType::Bool) if !self.is_key => words(["true", "false"]),
            _ => BTreeSet::new(),
        }
    }

    fn in_scenario(&self, path: &[&str]) -> BTreeSet<Completion> {
        if !self.is_key && path == ["server", "version"] {
            return words(Release::all().map(|release| format!("\"{release}\"")));
        }

        let schema = format::json_schema();
        let mut schemas = alternatives(&schema);
        for key in path {
            let inner = schemas.into_iter().map(|schema| property(schema, key));
            schemas = inner.flat_map(alternatives).collect();
        }
        schemas.into_iter().flat_map(|schema| if self.is_key { keys(schema) } else { values(schema) }).collect()
    }
}

impl Completion {
    fn of(label: impl Into<String>) -> Self {
        Self { label: label.into(), detail: String::new(), info: String::new() }
    }
}

fn words(labels: impl IntoIterator<Item = impl Into<String>>) -> BTreeSet<Completion> {
    labels.into_iter().map(Completion::of).collect()
}

/// The type at a path, or of its items if that is a list.
fn field_type_at(schema: &'static Struct, path: &[&str], release: Release) -> Option<FieldType> {
    let mut field_type = FieldType::Struct(schema);
    for key in path {
        field_type = match field_type {
            FieldType::Struct(schema) => schema.field(key, release)?.shape,
            FieldType::Map(value) => *value,
            _ => return None,
        };
        while let FieldType::List(item) = field_type {
            field_type = *item;
        }
    }
    Some(field_type)
}

/// As `kubectl explain` writes it.
fn type_name(field_type: FieldType) -> String {
    match field_type {
        FieldType::Struct(schema) => schema.short_name().to_owned(),
        FieldType::List(item) => format!("[]{}", type_name(*item)),
        FieldType::Map(value) => format!("map[string]{}", type_name(*value)),
        FieldType::String | FieldType::Bytes | FieldType::Time | FieldType::MicroTime => "string".to_owned(),
        FieldType::Bool => "boolean".to_owned(),
        FieldType::Int32 | FieldType::Int64 => "integer".to_owned(),
        FieldType::Float => "number".to_owned(),
        FieldType::Quantity => "Quantity".to_owned(),
        FieldType::IntOrString => "IntOrString".to_owned(),
        FieldType::Any => "Object".to_owned(),
    }
}

/// A JSON Schema, those that it may be instead, and those of its items.
fn alternatives(schema: &Value) -> Vec<&Value> {
    let mut all = vec![schema];
    for key in ["anyOf", "oneOf"] {
        all.extend(read::<List<&Value>>(schema, key).iter().flat_map(alternatives));
    }
    if let Some(item) = schema.get("items") {
        all.extend(alternatives(item));
    }
    all
}

fn property<'a>(schema: &'a Value, key: &str) -> &'a Value {
    schema["properties"].get(key).unwrap_or(&schema["additionalProperties"])
}

fn keys(schema: &Value) -> BTreeSet<Completion> {
    let mut keys = BTreeSet::new();
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        keys.insert(Completion { info: read::<&str>(property, "description").to_owned(), ..Completion::of(key) });
    }
    keys
}

fn values(schema: &Value) -> BTreeSet<Completion> {
    if schema["type"] == json!(["boolean", "null"]) {
        return words(["true", "false"]);
    }
    words(read::<List<&Value>>(schema, "enum").iter().filter_map(Value::as_str))
}

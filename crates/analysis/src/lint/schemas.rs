//! Each kind's schema twice: as the real controller declares it, and as a running expression finds it.

use super::openapi;
use kadmit_admission::Cluster;
use kadmit_api::{
    Change, Features, Kind, Release,
    view::{List, read},
};
use kadmit_cel::{JsonSchema, Property, Type, spellings};
use kadmit_server::{Catalog, Served, Server};
use serde_json::Value;
use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

/// Before 1.31 the controller knows `metadata.namespace` only as `metadata.__namespace__`.
/// Case: `../type-checking/policies-1.30`.
const KEYWORDS_ARE_FIELD_NAMES: Change = Change::since(Release::V1_31);

/// The schemas of a server's kinds, each made when it is first needed.
pub(super) struct Schemas<'a> {
    pub(super) features: &'a Features,
    pub(super) catalog: Arc<Catalog>,
    made: RefCell<HashMap<Kind, KindSchema>>,
}

#[derive(Clone)]
pub(super) struct KindSchema {
    /// The type of `object` in the controller, if it has one.
    pub(super) declared: Option<Type>,
    /// The type of `params`, whose name is another.
    pub(super) declared_as_params: Option<Type>,
    pub(super) json: Arc<JsonSchema>,
}

impl<'a> Schemas<'a> {
    pub(super) fn new(server: &'a Server) -> Self {
        Self { features: server.features(), catalog: server.catalog(), made: RefCell::default() }
    }

    pub(super) fn of(&self, served: &Served) -> KindSchema {
        let kind = served.resource.kind;
        let mut made = self.made.borrow_mut();
        let schema = made.entry(kind).or_insert_with(|| {
            let openapi = openapi::of(served, self.features);
            let mut json = json_schema(&openapi);
            if let JsonSchema::Object { properties, .. } = &mut json {
                properties.insert("apiVersion".to_owned(), constant(kind.api_version()));
                properties.insert("kind".to_owned(), constant(kind.name));
            }
            KindSchema {
                declared: declared_type(&openapi, kind.name, self.features),
                declared_as_params: declared_type(&openapi, &format!("{}Params", kind.name), self.features),
                json: json.into(),
            }
        });
        schema.clone()
    }

    /// The schema of a policy's parameters, if it has any and their kind is served.
    pub(super) fn of_params(&self, policy: &Value) -> Option<KindSchema> {
        let param_kind = &policy["paramKind"];
        Some(self.of(self.catalog.kind(read(param_kind, "apiVersion"), read(param_kind, "kind"))?))
    }
}

pub(super) fn constant(value: impl Into<Value>) -> Property {
    Property { schema: JsonSchema::Constant(value.into()).into(), is_optional: false }
}

/// What has no type is left out of the object around it, so to the controller `resources.limits` does not exist.
///
/// Upstream: `SchemaDeclType` in `staging/src/k8s.io/apiserver/pkg/cel/common/schemas.go`.
fn declared_type(schema: &Value, name: &str, features: &Features) -> Option<Type> {
    if schema["x-kubernetes-int-or-string"] == true {
        return Some(Type::Dyn);
    }
    let inner = |schema: &Value, step: &str| declared_type(schema, &format!("{name}.{step}"), features);
    match (read::<&str>(schema, "type"), read::<&str>(schema, "format")) {
        ("array", _) => Some(Type::list(inner(&schema["items"], "@idx")?)),
        ("object", _) if schema["additionalProperties"].is_object() => {
            Some(Type::map(Type::String, inner(&schema["additionalProperties"], "@elem")?))
        }
        ("object", _) => {
            let mut fields = Vec::new();
            for (key, property) in schema["properties"].as_object().into_iter().flatten() {
                let Some(of) = inner(property, key) else { continue };
                let mut names = spellings(key);
                if !features.has(KEYWORDS_ARE_FIELD_NAMES) {
                    names.truncate(1);
                }
                fields.extend(names.into_iter().map(|name| (name, of.clone())));
            }
            Some(Type::object(name, fields))
        }
        ("string", "byte") => Some(Type::Bytes),
        ("string", "duration") => Some(Type::DURATION),
        ("string", "date" | "date-time") => Some(Type::TIMESTAMP),
        ("string", _) => Some(Type::String),
        ("boolean", _) => Some(Type::Bool),
        ("number", _) => Some(Type::Double),
        ("integer", _) => Some(Type::Int),
        _ => None,
    }
}

fn json_schema(schema: &Value) -> JsonSchema {
    match read::<&str>(schema, "type") {
        _ if schema[openapi::QUANTITY] == true => JsonSchema::String,
        "array" => JsonSchema::List(json_schema(&schema["items"]).into()),
        "object" if !schema["additionalProperties"].is_null() => {
            JsonSchema::Map(json_schema(&schema["additionalProperties"]).into())
        }
        "object" => {
            let required = read::<List<&str>>(schema, "required");
            let mut properties = BTreeMap::new();
            for (key, property) in schema["properties"].as_object().into_iter().flatten() {
                let property = Property { schema: json_schema(property).into(), is_optional: !required.contains(key) };
                properties.insert(key.clone(), property);
            }
            JsonSchema::Object { properties, is_open: schema["x-kubernetes-preserve-unknown-fields"] == true }
        }
        "string" => JsonSchema::String,
        "boolean" => JsonSchema::Bool,
        "integer" => JsonSchema::Int,
        _ => JsonSchema::Any,
    }
}

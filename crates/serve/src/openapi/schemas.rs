//! The schemas of one OpenAPI document, from the schema table and from CustomResourceDefinitions.

use crate::{json::without_empty, json_path};
use kadmit_api::{
    Release,
    schema::{Field, FieldType, ListType, Struct},
};
use kadmit_server::Served;
use serde_json::{Map, Value, json};

const MACHINERY: &str = "io.k8s.apimachinery.pkg";

pub(super) struct Schemas {
    release: Release,
    by_name: Map<String, Value>,
}

impl Schemas {
    pub(super) fn new(release: Release) -> Self {
        Self { release, by_name: Map::new() }
    }

    /// Adds a kind and all that it holds, and returns a reference to it.
    pub(super) fn of_kind(&mut self, served: &Served) -> Value {
        let kind = served.resource.kind;
        let name = match served.resource.schema {
            Some(schema) => self.structure(schema),
            None => self.custom(served),
        };
        let kinds = json!([{"group": kind.group, "version": kind.version, "kind": kind.name}]);
        self.by_name[&name]["x-kubernetes-group-version-kind"] = kinds;
        reference(&name)
    }

    pub(super) fn finish(self) -> Map<String, Value> {
        self.by_name
    }

    fn custom(&mut self, served: &Served) -> String {
        let kind = served.resource.kind;
        let name = kind.group.rsplit('.').chain([kind.version, kind.name]).collect::<Vec<_>>().join(".");
        let path = format!("spec.versions[?(@.name=={})].schema.openAPIV3Schema", kind.version);
        let mut schema = served.definition().map(|it| json_path::first(it, &path).clone()).unwrap_or_default();
        let metadata = self.structure(Struct::named("meta/v1.ObjectMeta").expect("the table has it"));
        let properties = &mut schema["properties"];
        properties["metadata"] = json!({"allOf": [reference(&metadata)]});
        properties["apiVersion"] = json!({"type": "string"});
        properties["kind"] = json!({"type": "string"});
        self.by_name.insert(name.clone(), schema);
        name
    }

    fn structure(&mut self, schema: &'static Struct) -> String {
        let package = match schema.name.split_once('/').map_or("", |(group, _)| group) {
            "meta" => "io.k8s.apimachinery.pkg.apis",
            "apiextensions" => "io.k8s.apiextensions-apiserver.pkg.apis",
            "apiregistration" => "io.k8s.kube-aggregator.pkg.apis",
            _ => "io.k8s.api",
        };
        let name = format!("{package}.{}", schema.name.replace('/', "."));
        if self.by_name.contains_key(&name) {
            return name;
        }

        // Its name is taken first, since a struct may hold itself.
        self.by_name.insert(name.clone(), Value::Null);
        let mut properties = Map::new();
        let mut required = Vec::new();
        for field in schema.fields(self.release) {
            properties.insert(field.name.to_owned(), self.property(field));
            if field.required {
                required.push(field.name);
            }
        }
        let mut described = without_empty(json!({"type": "object", "properties": properties, "required": required}));
        if schema.atomic.contains(self.release) {
            described["x-kubernetes-map-type"] = "atomic".into();
        }
        self.by_name.insert(name.clone(), described);
        name
    }

    fn property(&mut self, field: &Field) -> Value {
        let merging = field.merging;
        let mut strategies = Vec::new();
        for (has, name) in [(merging.merge, "merge"), (merging.replace, "replace"), (merging.retain_keys, "retainKeys")]
        {
            if has {
                strategies.push(name);
            }
        }
        let (list_type, keys) = match merging.list {
            ListType::Atomic => ("atomic", &[][..]),
            ListType::Set => ("set", &[][..]),
            ListType::Map(keys) => ("map", keys),
        };

        let mut property = self.of_type(field.shape);
        property["x-kubernetes-patch-strategy"] = strategies.join(",").into();
        property["x-kubernetes-patch-merge-key"] = json!(merging.merge_key);
        property["x-kubernetes-list-map-keys"] = json!(keys);
        if matches!(field.shape, FieldType::List(_)) {
            property["x-kubernetes-list-type"] = list_type.into();
        }
        if let Some(is_atomic) = merging.atomic {
            property["x-kubernetes-map-type"] = if is_atomic { "atomic" } else { "granular" }.into();
        }

        // A default is printed even when it is empty.
        let mut property = without_empty(property);
        if let Ok(default) = serde_json::from_str(merging.default) {
            property["default"] = default;
        }
        property
    }

    fn of_type(&mut self, field_type: FieldType) -> Value {
        let time = || json!({"type": "string", "format": "date-time"});
        let either = |number: &str| json!({"oneOf": [{"type": "string"}, {"type": number}]});
        let name = match field_type {
            FieldType::String => return json!({"type": "string"}),
            FieldType::Bool => return json!({"type": "boolean"}),
            FieldType::Int32 => return json!({"type": "integer", "format": "int32"}),
            FieldType::Int64 => return json!({"type": "integer", "format": "int64"}),
            FieldType::Float => return json!({"type": "number", "format": "double"}),
            FieldType::Bytes => return json!({"type": "string", "format": "byte"}),
            FieldType::List(item) => return json!({"type": "array", "items": self.of_type(*item)}),
            FieldType::Map(item) => return json!({"type": "object", "additionalProperties": self.of_type(*item)}),
            FieldType::Quantity => self.leaf("api.resource.Quantity", either("number")),
            FieldType::IntOrString => self.leaf("util.intstr.IntOrString", either("integer")),
            FieldType::Time => self.leaf("apis.meta.v1.Time", time()),
            FieldType::MicroTime => self.leaf("apis.meta.v1.MicroTime", time()),
            FieldType::Any => self.leaf("runtime.RawExtension", json!({"type": "object"})),
            FieldType::Struct(schema) => self.structure(schema),
        };
        json!({"allOf": [reference(&name)]})
    }

    fn leaf(&mut self, name: &str, schema: Value) -> String {
        let name = format!("{MACHINERY}.{name}");
        self.by_name.insert(name.clone(), schema);
        name
    }
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

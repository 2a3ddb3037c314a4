//! A kind's schema in one form, whether it is built in or custom. It is OpenAPI with its references resolved, except
//! that `required` lists what admission always finds there, whoever put it there.

use kadmit_api::{
    Features, Release,
    decode::Empties,
    schema::{Field, FieldType, Struct},
    view::{List, read},
};
use kadmit_server::Served;
use serde_json::{Map, Value, json};

/// Marks a quantity, which OpenAPI gives no type.
pub(super) const QUANTITY: &str = "x-quantity";

/// Optional by their types, but filled in or demanded before validating admission.
const ALWAYS_THERE: [(&str, &[&str]); 6] = [
    ("ObjectMeta", &["name", "namespace", "uid", "creationTimestamp"]),
    ("Container", &["image"]),
    ("EphemeralContainer", &["image"]),
    ("PodSpec", &["serviceAccountName"]),
    ("JobSpec", &["selector"]),
    ("ReplicationControllerSpec", &["template"]),
];

pub(super) fn of(served: &Served, features: &Features) -> Value {
    let mut converter = Converter { release: features.release(), ancestors: Vec::new() };
    let Some(root) = served.resource.schema else {
        let metadata = Struct::named("meta/v1.ObjectMeta").expect("every kind has it");
        return custom(served, &converter.object(metadata, Samples { bare: &Value::Null, full: &Value::Null }));
    };
    let [bare, full] = [false, true].map(|with_pointers| {
        let mut sample = converter.skeleton(FieldType::Struct(root), with_pointers).unwrap_or_default();
        served.strategy().default(&mut sample, &mut Empties::default(), &served.resource, features);
        sample
    });
    converter.object(root, Samples { bare: &bare, full: &full })
}

/// Two objects that were empty of values before their defaults were filled in, and so show which fields have one.
#[derive(Clone, Copy)]
struct Samples<'a> {
    /// It had only the structs that Go cannot leave out.
    bare: &'a Value,
    /// It had all the structs.
    full: &'a Value,
}

impl Samples<'_> {
    fn inside(self, step: impl serde_json::value::Index) -> Self {
        Self { bare: &self.bare[&step], full: &self.full[&step] }
    }

    fn show_default(self, of: FieldType) -> bool {
        match of {
            FieldType::List(FieldType::Struct(_)) => false,
            FieldType::Struct(_) => !self.bare.is_null(),
            _ => !self.full.is_null(),
        }
    }
}

struct Converter {
    release: Release,
    /// The structs around the current one, since some contain themselves.
    ancestors: Vec<&'static str>,
}

impl Converter {
    fn schema(&mut self, of: FieldType, samples: Samples) -> Value {
        match of {
            FieldType::String => json!({"type": "string"}),
            FieldType::Bool => json!({"type": "boolean"}),
            FieldType::Int32 | FieldType::Int64 => json!({"type": "integer"}),
            FieldType::Float => json!({"type": "number"}),
            FieldType::Bytes => json!({"type": "string", "format": "byte"}),
            FieldType::Time | FieldType::MicroTime => json!({"type": "string", "format": "date-time"}),
            FieldType::Quantity => json!({QUANTITY: true}),
            FieldType::IntOrString => json!({"x-kubernetes-int-or-string": true}),
            FieldType::List(item) => json!({"type": "array", "items": self.schema(*item, samples.inside(0))}),
            FieldType::Map(value) => {
                json!({"type": "object", "additionalProperties": self.schema(*value, samples.inside(""))})
            }
            FieldType::Struct(of) if !self.ancestors.contains(&of.name) => self.object(of, samples),
            FieldType::Struct(_) | FieldType::Any => {
                json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
            }
        }
    }

    fn object(&mut self, of: &'static Struct, samples: Samples) -> Value {
        self.ancestors.push(of.name);
        let mut properties = Map::new();
        let mut required = Vec::new();
        for field in of.fields(self.release) {
            let samples = samples.inside(field.name);
            let schema = match field.shape {
                // The JSON values inside a definition's schema have no type at all.
                FieldType::Any if of.short_name() == "JSONSchemaProps" => json!({}),
                other => self.schema(other, samples),
            };
            properties.insert(field.name.to_owned(), schema);
            if is_always_there(of, field) || samples.show_default(field.shape) {
                required.push(field.name);
            }
        }
        self.ancestors.pop();
        json!({"type": "object", "properties": properties, "required": required})
    }

    /// Structs, and lists of one struct, with nothing else in them.
    fn skeleton(&mut self, of: FieldType, with_pointers: bool) -> Option<Value> {
        match of {
            FieldType::List(item) => Some(json!([self.skeleton(*item, with_pointers)?])),
            FieldType::Struct(of) if !self.ancestors.contains(&of.name) => {
                self.ancestors.push(of.name);
                let mut object = Map::new();
                for field in of.fields(self.release).filter(|field| with_pointers || !field.pointer) {
                    if let Some(value) = self.skeleton(field.shape, with_pointers) {
                        object.insert(field.name.to_owned(), value);
                    }
                }
                self.ancestors.pop();
                Some(object.into())
            }
            _ => None,
        }
    }
}

fn is_always_there(owner: &Struct, field: &Field) -> bool {
    let is_go_struct = matches!(field.shape, FieldType::Struct(_) | FieldType::Quantity | FieldType::IntOrString);
    field.required
        || !field.omit_empty
        || (is_go_struct && !field.pointer)
        || ALWAYS_THERE.iter().any(|(name, fields)| *name == owner.short_name() && fields.contains(&field.name))
}

fn custom(served: &Served, metadata: &Value) -> Value {
    let versions = served.definition().map(|definition| read::<List<&Value>>(&definition["spec"], "versions"));
    let own = versions.and_then(|all| all.iter().find(|it| read::<&str>(it, "name") == served.resource.version));
    let mut schema = own.map(|version| version["schema"]["openAPIV3Schema"].clone()).unwrap_or_default();
    if !schema.is_object() {
        schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    }
    complete(&mut schema, metadata, true);
    schema
}

/// Adds what the server adds when it publishes a definition's schema, and counts a field with a default as required.
fn complete(schema: &mut Value, metadata: &Value, is_root: bool) {
    let Some(schema) = schema.as_object_mut() else { return };
    for key in ["items", "additionalProperties"] {
        if let Some(inner) = schema.get_mut(key) {
            complete(inner, metadata, false);
        }
    }
    let mut required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let mut properties = schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    for (name, property) in &mut properties {
        complete(property, metadata, false);
        // Few definitions require a `spec`, and fewer objects go without.
        if property.get("default").is_some() || (is_root && name == "spec") {
            required.push(name.as_str().into());
        }
    }
    if is_root || schema.get("x-kubernetes-embedded-resource") == Some(&Value::Bool(true)) {
        let text = json!({"type": "string"});
        for (name, property) in [("apiVersion", &text), ("kind", &text), ("metadata", metadata)] {
            properties.insert(name.to_owned(), property.clone());
            required.push(name.into());
        }
    }
    schema.insert("properties".to_owned(), properties.into());
    schema.insert("required".to_owned(), required.into());
}

//! Drops from a custom resource what its schema does not know, and fills in the schema's defaults.

use super::{EMBEDDED, PRESERVES, entries, field_schema};
use kadmit_api::{
    Release,
    decode::{self, Findings, Location, Step},
    schema::Struct,
};
use serde_json::Value;

/// Prunes a whole object. Unknown fields of metadata are listed first.
pub(super) fn prune(object: &mut Value, schema: &Value, release: Release) -> Findings {
    let mut pruner = Pruner { release, at: Vec::new(), findings: Findings::default(), pruned: Vec::new() };
    pruner.visit(object, schema, true, false);
    pruner.pruned.sort_by_cached_key(Location::to_string);
    pruner.findings.unknown.append(&mut pruner.pruned);
    pruner.findings
}

/// Whether pruning would change a value that is not a whole object.
pub(super) fn has_unknown_fields(value: &Value, schema: &Value, release: Release) -> bool {
    let mut pruner = Pruner { release, at: Vec::new(), findings: Findings::default(), pruned: Vec::new() };
    pruner.visit(&mut value.clone(), schema, schema[EMBEDDED] == true, false);
    !pruner.pruned.is_empty()
}

struct Pruner {
    release: Release,
    at: Vec<Step>,
    findings: Findings,
    pruned: Vec<Location>,
}

impl Pruner {
    fn visit(&mut self, value: &mut Value, schema: &Value, is_resource: bool, in_preserving_list: bool) {
        let preserves = in_preserving_list || schema[PRESERVES] == true;
        match value {
            Value::Object(fields) => fields.retain(|key, inner| {
                self.at.push(Step::Key(key.clone()));
                let stays = match (key.as_str(), field_schema(schema, key)) {
                    ("apiVersion" | "kind", _) if is_resource => true,
                    ("metadata", _) if is_resource => {
                        self.metadata(inner);
                        true
                    }
                    (_, Some(own)) if inner.is_null() => {
                        !own.is_object() || own["nullable"] == true || !own["default"].is_null()
                    }
                    (_, Some(own)) => {
                        self.visit(inner, own, own[EMBEDDED] == true, false);
                        true
                    }
                    (_, None) => {
                        self.pruned.extend((!preserves).then(|| Location(self.at.clone())));
                        preserves
                    }
                };
                self.at.pop();
                stays
            }),
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.at.push(Step::Index(index));
                    self.visit(item, &schema["items"], schema["items"][EMBEDDED] == true, preserves);
                    self.at.pop();
                }
            }
            _ => {}
        }
    }

    fn metadata(&mut self, metadata: &mut Value) {
        let schema = Struct::named("meta/v1.ObjectMeta").expect("the table has it");
        let found = decode::decode(metadata, schema, self.release);
        if let Some(fields) = metadata.as_object_mut() {
            let is_faulty =
                |key: &String| found.faults.iter().any(|it| it.at.0.first() == Some(&Step::Key(key.clone())));
            fields.retain(|key, value| !value.is_null() && !is_faulty(key));
        }
        self.findings.unknown.extend(found.unknown.iter().map(|it| Location([&self.at[..], &it.0].concat())));
        self.findings.faults.extend(found.faults);
    }
}

/// A null that is not allowed counts as absent.
pub(super) fn default(value: &mut Value, schema: &Value) {
    if value.is_null() && schema["nullable"] != true {
        value.clone_from(&schema["default"]);
    }
    match value {
        Value::Object(fields) => {
            for (key, own) in entries(&schema["properties"]).filter(|(_, own)| !own["default"].is_null()) {
                fields.entry(key).or_insert_with(|| own["default"].clone());
            }
            for (key, inner) in fields {
                field_schema(schema, key).into_iter().for_each(|own| default(inner, own));
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| default(item, &schema["items"])),
        _ => {}
    }
}

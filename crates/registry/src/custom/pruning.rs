//! Drops from a custom resource what its schema does not know.
//!
//! Upstream: `staging/src/k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning`.

use super::schema::Schema;
use crate::check::quoted;
use kadmit_api::{
    Features, Release,
    decode::{self, DecodeError, Findings, Location, Step},
    field::{Error, Problem},
    schema::Struct,
};
use serde_json::Value;

const MOST_LISTED_BYTES: usize = 1 << 20;

/// Prunes a whole object. Unknown fields of metadata are listed first.
pub(super) fn prune(object: &mut Value, schema: Schema, release: Release) -> Findings {
    let mut pruner = Pruner { release, at: Vec::new(), findings: Findings::default(), pruned: Vec::new() };
    pruner.visit(object, schema, true, false);
    pruner.pruned.sort_by_cached_key(Location::to_string);
    pruner.findings.unknown.append(&mut pruner.pruned);
    pruner.findings
}

/// Whether pruning would change a value that is not a whole object.
pub(super) fn has_unknown_fields(value: &Value, schema: Schema, release: Release) -> bool {
    let mut pruner = Pruner { release, at: Vec::new(), findings: Findings::default(), pruned: Vec::new() };
    pruner.visit(&mut value.clone(), schema, schema.is_embedded_resource(), false);
    !pruner.pruned.is_empty()
}

struct Pruner {
    release: Release,
    at: Vec<Step>,
    findings: Findings,
    pruned: Vec<Location>,
}

impl Pruner {
    fn visit(&mut self, value: &mut Value, schema: Schema, is_resource: bool, in_preserving_list: bool) {
        let preserves = in_preserving_list || schema.preserves_unknown_fields();
        match value {
            Value::Object(fields) => fields.retain(|key, inner| {
                self.at.push(Step::Key(key.clone()));
                let stays = match (key.as_str(), schema.field(key)) {
                    ("apiVersion" | "kind", _) if is_resource => {
                        if !inner.is_string() && self.is_in_embedded_resource() {
                            self.refuse(inner, "must be a string");
                        }
                        true
                    }
                    ("metadata", _) if is_resource => {
                        self.metadata(inner);
                        true
                    }
                    (_, Some(own)) if inner.is_null() => {
                        !own.is_schema() || own.is_nullable() || !own.default().is_null()
                    }
                    (_, Some(own)) => {
                        self.visit(inner, own, own.is_embedded_resource(), false);
                        true
                    }
                    (_, None) => {
                        if !preserves && self.has_room() {
                            self.pruned.push(Location(self.at.clone()));
                        }
                        preserves
                    }
                };
                self.at.pop();
                stays
            }),
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.at.push(Step::Index(index));
                    self.visit(item, schema.items(), schema.items().is_embedded_resource(), preserves);
                    self.at.pop();
                }
            }
            _ => {}
        }
    }

    fn metadata(&mut self, metadata: &mut Value) {
        let schema = Struct::named("meta/v1.ObjectMeta").expect("the table has it");
        let written = if self.is_in_embedded_resource() { Some(metadata.clone()) } else { None };
        let mut found = decode::decode(metadata, schema, self.release);
        if let Some(fields) = metadata.as_object_mut() {
            let is_undecodable =
                |key: &String| found.errors.iter().any(|it| it.at.0.first() == Some(&Step::Key(key.clone())));
            fields.retain(|key, value| !value.is_null() && !is_undecodable(key));
        }
        for unknown in &found.unknown {
            if self.has_room() {
                self.findings.unknown.push(Location([&self.at[..], &unknown.0].concat()));
            }
        }
        match (written, found.errors.first()) {
            (Some(written), Some(error)) => self.refuse(&written, &error.to_string()),
            _ => self.findings.errors.append(&mut found.errors),
        }
    }

    /// Each unknown field's place repeats the keys above it, which may be long. Warnings are cut far sooner.
    fn has_room(&self) -> bool {
        let key_bytes = self.at.iter().map(|step| if let Step::Key(key) = step { key.len() } else { 0 });
        let bytes = key_bytes.sum::<usize>() + size_of_val(&self.at[..]);
        (self.pruned.len() + self.findings.unknown.len()) * bytes < MOST_LISTED_BYTES
    }

    fn is_in_embedded_resource(&self) -> bool {
        self.at.len() > 1
    }

    /// The server reads an embedded resource's type and metadata while it decodes.
    fn refuse(&mut self, value: &Value, why: &str) {
        if !self.findings.errors.is_empty() {
            return;
        }
        let at = Location(self.at.clone());
        let problem = Problem::Invalid(quoted(value));
        let error = Error { field: at.to_string(), problem, detail: why.to_owned() };
        self.findings.errors.push(DecodeError::unreadable(at, error.message(&Features::new(self.release))));
    }
}

//! The forms in which a client can ask for objects: whole, as their metadata alone, or as rows of a table.

use crate::{call::Call, reply, table::Table};
use kadmit_api::{Object, Status};
use kadmit_server::Served;
use serde_json::{Value, json};
use std::sync::Arc;

const META: &str = "meta.k8s.io/v1";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Presentation {
    Whole,
    Metadata,
    /// With what each row holds of its object.
    Table(Option<Included>),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Included {
    Whole,
    Metadata,
}

/// A list that is being written. Its items are text at once, since a parsed object takes ten times the memory.
pub(crate) struct List<'a> {
    presentation: Presentation,
    served: &'a Served,
    table: Option<Table<'a>>,
    items: Vec<u8>,
}

impl Presentation {
    /// The first of the `Accept` header's choices that is JSON.
    pub(crate) fn negotiate(call: &Call) -> Result<Self, Status> {
        let included = match call.parameter("includeObject") {
            Some("None") => None,
            Some("Object") => Some(Included::Whole),
            _ => Some(Included::Metadata),
        };
        let chosen = call.header("accept").split(',').find_map(|choice| {
            let parts: Vec<&str> = choice.split(';').map(str::trim).collect();
            match parts.iter().find_map(|part| part.strip_prefix("as=")) {
                _ if !matches!(parts[0], reply::JSON | "application/*" | "*/*" | "") => None,
                None => Some(Self::Whole),
                Some(_) if !parts.contains(&"v=v1") => None,
                Some("Table") => Some(Self::Table(included)),
                Some("PartialObjectMetadata" | "PartialObjectMetadataList") => Some(Self::Metadata),
                Some(_) => None,
            }
        });
        let message = "only the following media types are accepted: application/json";
        chosen.ok_or_else(|| Status::new(406, "NotAcceptable", message))
    }

    pub(crate) fn one(self, served: &Served, object: Object) -> Object {
        match self {
            Self::Whole => object,
            Self::Metadata => Arc::new(partial(&object["metadata"])),
            Self::Table(included) => {
                let table = Table::of(served, object["kind"] == "Scale");
                let metadata = json!({"resourceVersion": object["metadata"]["resourceVersion"]});
                let mut whole = table_head(&table, metadata);
                whole["rows"] = json!([row(&table, &object, included)]);
                Arc::new(whole)
            }
        }
    }

    pub(crate) fn bookmark(self, served: &Served, metadata: Value) -> Value {
        let kind = served.resource.kind;
        match self {
            Self::Whole => json!({"apiVersion": kind.api_version(), "kind": kind.name, "metadata": metadata}),
            Self::Metadata => partial(&metadata),
            Self::Table(_) => table_head(&Table::of(served, false), metadata),
        }
    }

    pub(crate) fn list(self, served: &Served) -> List<'_> {
        let table = matches!(self, Self::Table(_)).then(|| Table::of(served, false));
        List { presentation: self, served, table, items: Vec::new() }
    }
}

impl List<'_> {
    pub(crate) fn push(&mut self, mut object: Object) {
        let item = match (self.presentation, &self.table) {
            (Presentation::Table(included), Some(table)) => Arc::new(row(table, &object, included)),
            // The items of a built-in kind do not repeat it.
            (Presentation::Whole, _) if self.served.definition().is_none() => {
                if let Value::Object(fields) = Arc::make_mut(&mut object) {
                    fields.retain(|key, _| key != "apiVersion" && key != "kind");
                }
                object
            }
            (presentation, _) => presentation.one(self.served, object),
        };
        self.items.extend((!self.items.is_empty()).then_some(b','));
        reply::line(&item, &mut self.items);
        self.items.pop();
    }

    pub(crate) fn finish(self, metadata: Value) -> Vec<u8> {
        let kind = self.served.resource.kind;
        let (key, head) = match (self.presentation, &self.table) {
            (_, Some(table)) => ("rows", table_head(table, metadata)),
            (Presentation::Metadata, _) => {
                ("items", json!({"apiVersion": META, "kind": "PartialObjectMetadataList", "metadata": metadata}))
            }
            _ => {
                let own = self.served.definition().and_then(|it| it["spec"]["names"]["listKind"].as_str());
                let name = own.map_or_else(|| format!("{}List", kind.name), String::from);
                ("items", json!({"apiVersion": kind.api_version(), "kind": name, "metadata": metadata}))
            }
        };
        let mut head = head.to_string();
        head.pop();
        [format!(r#"{head},"{key}":["#).as_bytes(), &self.items, b"]}\n"].concat()
    }
}

fn partial(metadata: &Value) -> Value {
    json!({"apiVersion": META, "kind": "PartialObjectMetadata", "metadata": metadata})
}

fn table_head(table: &Table, metadata: Value) -> Value {
    json!({"apiVersion": META, "kind": "Table", "metadata": metadata, "columnDefinitions": table.definitions()})
}

fn row(table: &Table, object: &Value, included: Option<Included>) -> Value {
    let included = included.map(|it| if it == Included::Whole { object.clone() } else { partial(&object["metadata"]) });
    json!({"cells": table.cells(object), "object": included})
}

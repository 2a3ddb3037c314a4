//! The forms in which a client can ask for objects: whole, as their metadata alone, or as rows of a table.

use crate::{http_request::HttpRequest, json, respond, table::Table};
use kadmit_api::{Object, Status, View, view, views::apiextensions_v1::CustomResourceDefinition};
use kadmit_server::Served;
use serde_json::{Value, json};
use std::sync::Arc;

const META: &str = "meta.k8s.io/v1";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Presentation {
    Whole,
    Metadata,
    Table(IncludeObject),
}

/// What each row of a table holds of its object.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum IncludeObject {
    None,
    Metadata,
    Object,
}

/// A list that is being written. Its items are text at once, since a parsed object takes ten times the memory.
pub(crate) struct ListWriter<'a> {
    presentation: Presentation,
    served: &'a Served,
    table: Option<Table<'a>>,
    items: Vec<u8>,
}

impl Presentation {
    /// The most wanted of the `Accept` header's choices that is JSON.
    pub(crate) fn negotiate(http: &HttpRequest) -> Result<Self, Status> {
        let include = match http.parameter("includeObject") {
            Some("None") => IncludeObject::None,
            Some("Object") => IncludeObject::Object,
            _ => IncludeObject::Metadata,
        };
        for choice in http.accepted() {
            if let Some(presentation) = Self::of_choice(choice, include) {
                return Ok(presentation);
            }
        }
        Err(Status::new(406, "NotAcceptable", "only the following media types are accepted: application/json"))
    }

    /// A choice is a media type with parameters, such as `application/json;as=Table;g=meta.k8s.io;v=v1`.
    fn of_choice(choice: &str, include: IncludeObject) -> Option<Self> {
        let mut parts = choice.split(';').map(str::trim);
        if !matches!(parts.next()?, respond::JSON | "application/*" | "*/*" | "") {
            return None;
        }
        let parameters: Vec<&str> = parts.collect();
        let Some(kind) = parameters.iter().find_map(|parameter| parameter.strip_prefix("as=")) else {
            return Some(Self::Whole);
        };
        if !parameters.contains(&"v=v1") {
            return None;
        }
        match kind {
            "Table" => Some(Self::Table(include)),
            "PartialObjectMetadata" | "PartialObjectMetadataList" => Some(Self::Metadata),
            _ => None,
        }
    }

    pub(crate) fn one(self, served: &Served, object: Object) -> Object {
        let metadata = view::metadata(&object);
        match self {
            Self::Whole => object,
            Self::Metadata => Arc::new(partial(metadata.json())),
            Self::Table(include) => {
                let table = if object["kind"] == "Scale" { Table::of_scale() } else { Table::of(served) };
                let mut whole = table_head(&table, json!({"resourceVersion": metadata.resource_version()}));
                whole["rows"] = json!([row(&table, &object, include)]);
                Arc::new(whole)
            }
        }
    }

    pub(crate) fn bookmark(self, served: &Served, metadata: Value) -> Value {
        let kind = served.resource.kind;
        match self {
            Self::Whole => json!({"apiVersion": kind.api_version(), "kind": kind.name, "metadata": metadata}),
            Self::Metadata => partial(&metadata),
            Self::Table(_) => table_head(&Table::of(served), metadata),
        }
    }

    pub(crate) fn list(self, served: &Served) -> ListWriter<'_> {
        let table = if matches!(self, Self::Table(_)) { Some(Table::of(served)) } else { None };
        ListWriter { presentation: self, served, table, items: Vec::new() }
    }
}

impl ListWriter<'_> {
    pub(crate) fn push(&mut self, mut object: Object) {
        let item = match (self.presentation, &self.table) {
            (Presentation::Table(include), Some(table)) => Arc::new(row(table, &object, include)),
            // The items of a built-in kind do not repeat it.
            (Presentation::Whole, _) if self.served.definition().is_none() => {
                json::remove_type(Arc::make_mut(&mut object));
                object
            }
            (presentation, _) => presentation.one(self.served, object),
        };
        if !self.items.is_empty() {
            self.items.push(b',');
        }
        json::write(&item, &mut self.items);
    }

    pub(crate) fn finish(self, metadata: Value) -> Vec<u8> {
        let head = match &self.table {
            Some(table) => table_head(table, metadata),
            None if self.presentation == Presentation::Metadata => {
                json!({"apiVersion": META, "kind": "PartialObjectMetadataList", "metadata": metadata})
            }
            None => {
                let api_version = self.served.resource.kind.api_version();
                json!({"apiVersion": api_version, "kind": list_kind(self.served), "metadata": metadata})
            }
        };
        let key = if self.table.is_some() { "rows" } else { "items" };

        // The items go before the head's closing brace.
        let mut head = head.to_string();
        head.pop();
        [format!(r#"{head},"{key}":["#).as_bytes(), &self.items, b"]}\n"].concat()
    }
}

fn list_kind(served: &Served) -> String {
    match served.definition() {
        Some(definition) => CustomResourceDefinition::of(definition).spec().names().list_kind().to_owned(),
        None => format!("{}List", served.resource.kind.name),
    }
}

fn partial(metadata: &Value) -> Value {
    json!({"apiVersion": META, "kind": "PartialObjectMetadata", "metadata": metadata})
}

fn table_head(table: &Table, metadata: Value) -> Value {
    json!({"apiVersion": META, "kind": "Table", "metadata": metadata, "columnDefinitions": table.definitions()})
}

fn row(table: &Table, object: &Value, include: IncludeObject) -> Value {
    let included = match include {
        IncludeObject::None => Value::Null,
        IncludeObject::Metadata => partial(view::metadata(object).json()),
        IncludeObject::Object => object.clone(),
    };
    json!({"cells": table.cells(object), "object": included})
}

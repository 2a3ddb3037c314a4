//! OpenAPI, from which kubectl learns how lists merge, that the server validates fields, and what to `explain`.

mod schemas;

use crate::{
    call::Call,
    reply::{self, JSON, Reply},
};
use kadmit_api::Resource;
use kadmit_server::{GroupVersion, Server};
use schemas::Schemas;
use serde_json::{Map, Value, json};

/// Each verb with its method, its name in OpenAPI, and whether its path names an object.
const OPERATIONS: [(&str, &str, &str, bool); 7] = [
    ("list", "get", "list", false),
    ("create", "post", "post", false),
    ("deletecollection", "delete", "deletecollection", false),
    ("get", "get", "get", true),
    ("update", "put", "put", true),
    ("patch", "patch", "patch", true),
    ("delete", "delete", "delete", true),
];

/// The index, or the document of one version of a group.
pub(crate) fn v3(server: &Server, segments: &[&str]) -> Option<Value> {
    let catalog = server.catalog();
    if segments.is_empty() {
        let entry = |path: String| (path.clone(), json!({"serverRelativeURL": format!("/openapi/v3/{path}")}));
        return Some(json!({"paths": catalog.versions().iter().map(prefix).map(entry).collect::<Map<_, _>>()}));
    }
    let version = catalog.versions().iter().find(|version| prefix(version) == segments.join("/"))?;
    let mut schemas = Schemas::new(server.release());
    let mut paths = json!({});
    for served in &version.served {
        let resource = &served.resource;
        let schema = schemas.of_kind(served);
        let scope = if resource.namespaced { "/namespaces/{namespace}" } else { "" };
        let collection = format!("/{}{scope}/{}", prefix(version), resource.name);
        for (_, method, action, is_named) in OPERATIONS.into_iter().filter(|row| resource.verbs.contains(&row.0)) {
            let path = match resource.subresource {
                "" if is_named => format!("{collection}/{{name}}"),
                "" => collection.clone(),
                subresource => format!("{collection}/{{name}}/{subresource}"),
            };
            paths[path][method] = operation(resource, action, &schema);
        }
    }
    let info = json!({"title": "Kubernetes", "version": server.release().git_version()});
    Some(json!({"openapi": "3.0.0", "info": info, "paths": paths, "components": {"schemas": schemas.finish()}}))
}

/// A client asks for version 2 when version 3 lacks a kind, and needs only to find that this lacks it too.
pub(crate) fn empty_v2(call: &Call) -> Reply {
    if call.header("accept").contains("protobuf") {
        reply::whole(200, "application/com.github.proto-openapi.spec.v2.v1.0+protobuf", "\x0a\x032.0")
    } else {
        reply::json(200, &json!({"swagger": "2.0", "info": {"title": "Kubernetes"}, "paths": {}, "definitions": {}}))
    }
}

fn prefix(of: &GroupVersion) -> String {
    if of.group.is_empty() { format!("api/{}", of.version) } else { format!("apis/{}/{}", of.group, of.version) }
}

fn operation(resource: &Resource, action: &str, schema: &Value) -> Value {
    let kind = resource.kind;
    let object = json!({JSON: {"schema": schema}});
    let mut operation = json!({
        "x-kubernetes-action": action,
        "x-kubernetes-group-version-kind": {"group": kind.group, "version": kind.version, "kind": kind.name},
        "responses": {"200": {"description": "OK"}},
    });
    let content = match action {
        "post" | "put" => object.clone(),
        "patch" => {
            let strategic = resource.schema.map(|_| "strategic-merge-patch+json");
            let formats = ["apply-patch+yaml", "json-patch+json", "merge-patch+json"].into_iter().chain(strategic);
            formats.map(|format| (format!("application/{format}"), json!({"schema": {"type": "object"}}))).collect()
        }
        "get" => Value::Null,
        _ => return operation,
    };
    operation["responses"]["200"]["content"] = object;
    if !content.is_null() {
        let parameter = |name| json!({"name": name, "in": "query", "schema": {"type": "string"}});
        operation["parameters"] = ["dryRun", "fieldManager", "fieldValidation"].map(parameter).to_vec().into();
        operation["requestBody"] = json!({"content": content, "required": true});
    }
    operation
}

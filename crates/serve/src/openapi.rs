//! OpenAPI, from which kubectl learns how lists merge, that the server validates fields, and what to `explain`.

mod schemas;

use crate::{
    http_request::HttpRequest,
    respond::{self, HttpResponse, JSON},
};
use kadmit_api::Resource;
use kadmit_server::{GroupVersion, Server};
use schemas::Schemas;
use serde_json::{Map, Value, json};

/// How a verb is written in OpenAPI.
struct VerbOperation {
    verb: &'static str,
    method: &'static str,
    action: &'static str,
    /// Whether its path names an object.
    is_named: bool,
}

const OPERATIONS: [VerbOperation; 7] = [
    VerbOperation { verb: "list", method: "get", action: "list", is_named: false },
    VerbOperation { verb: "create", method: "post", action: "post", is_named: false },
    VerbOperation { verb: "deletecollection", method: "delete", action: "deletecollection", is_named: false },
    VerbOperation { verb: "get", method: "get", action: "get", is_named: true },
    VerbOperation { verb: "update", method: "put", action: "put", is_named: true },
    VerbOperation { verb: "patch", method: "patch", action: "patch", is_named: true },
    VerbOperation { verb: "delete", method: "delete", action: "delete", is_named: true },
];

/// The index, or the document of one version of a group.
pub(crate) fn v3(server: &Server, segments: &[&str]) -> Option<Value> {
    let catalog = server.catalog();
    if segments.is_empty() {
        let mut paths = Map::new();
        for path in catalog.versions().iter().map(prefix) {
            let url = format!("/openapi/v3/{path}");
            paths.insert(path, json!({"serverRelativeURL": url}));
        }
        return Some(json!({"paths": paths}));
    }
    let version = catalog.versions().iter().find(|version| prefix(version) == segments.join("/"))?;
    Some(document(server, version))
}

fn document(server: &Server, version: &GroupVersion) -> Value {
    let mut schemas = Schemas::new(server.release());
    let mut paths = json!({});
    for served in &version.served {
        let resource = &served.resource;
        let schema = schemas.of_kind(served);
        let scope = if resource.namespaced { "/namespaces/{namespace}" } else { "" };
        let collection = format!("/{}{scope}/{}", prefix(version), resource.name);
        for VerbOperation { verb, method, action, is_named } in OPERATIONS {
            if !resource.verbs.contains(&verb) {
                continue;
            }
            let path = match resource.subresource {
                "" if is_named => format!("{collection}/{{name}}"),
                "" => collection.clone(),
                subresource => format!("{collection}/{{name}}/{subresource}"),
            };
            paths[path][method] = operation(resource, action, &schema);
        }
    }
    let info = json!({"title": "Kubernetes", "version": server.release().git_version()});
    json!({"openapi": "3.0.0", "info": info, "paths": paths, "components": {"schemas": schemas.finish()}})
}

/// A client asks for version 2 when version 3 lacks a kind, and needs only to find that this lacks it too.
pub(crate) fn empty_v2(http: &HttpRequest) -> HttpResponse {
    if http.header("accept").contains("protobuf") {
        respond::whole(200, "application/com.github.proto-openapi.spec.v2.v1.0+protobuf", "\x0a\x032.0")
    } else {
        respond::json(200, &json!({"swagger": "2.0", "info": {"title": "Kubernetes"}, "paths": {}, "definitions": {}}))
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
    if matches!(action, "list" | "delete" | "deletecollection") {
        return operation;
    }
    operation["responses"] = json!({"200": {"description": "OK", "content": object}});
    if action == "get" {
        return operation;
    }

    let parameter = |name| json!({"name": name, "in": "query", "schema": {"type": "string"}});
    operation["parameters"] = json!([parameter("dryRun"), parameter("fieldManager"), parameter("fieldValidation")]);
    let content = if action == "patch" { patch_content(resource) } else { object };
    operation["requestBody"] = json!({"content": content, "required": true});
    operation
}

fn patch_content(resource: &Resource) -> Value {
    let mut formats = vec!["apply-patch+yaml", "json-patch+json", "merge-patch+json"];
    // A custom resource takes no strategic patch.
    if resource.schema.is_some() {
        formats.push("strategic-merge-patch+json");
    }
    formats.iter().map(|format| (format!("application/{format}"), json!({"schema": {"type": "object"}}))).collect()
}

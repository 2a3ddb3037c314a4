//! `/version`, and what the server serves: a document for each group and version, or all in one.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/endpoints/discovery`.

use crate::{
    api::Api,
    http_request::HttpRequest,
    json::without_empty,
    respond::{self, HttpResponse},
};
use kadmit_api::{
    Kind, Release, Resource,
    view::{List, read},
};
use kadmit_server::{Catalog, GroupVersion};
use serde_json::{Value, json};
use std::collections::BTreeSet;

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

pub(crate) fn version(release: Release) -> Value {
    json!({
        "major": "1",
        "minor": release.minor().to_string(),
        "gitVersion": release.git_version(),
        "gitCommit": "",
        "gitTreeState": "",
        "buildDate": "",
        "goVersion": "",
        "compiler": "rustc",
        "platform": format!("{}/{}", std::env::consts::OS, std::env::consts::ARCH),
    })
}

/// Where a program that checks tokens finds their keys.
pub(crate) fn openid_configuration(api: &Api) -> Value {
    let keys = api.server.token_keys();
    let algorithms: BTreeSet<&str> = read::<List<&Value>>(&keys, "keys").iter().map(|key| read(key, "alg")).collect();
    json!({
        "issuer": api.server.token_issuer(),
        "jwks_uri": format!("{}/openid/v1/jwks", api.credentials.url),
        "response_types_supported": ["id_token"],
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": algorithms,
    })
}

/// An API group with its versions, of which the first is preferred.
struct Group<'a> {
    name: &'a str,
    versions: Vec<&'a GroupVersion>,
}

/// For a path under `/api`, which has the core group, or under `/apis`, which has all others.
pub(crate) fn answer(api: &Api, http: &HttpRequest, segments: &[&str]) -> Option<HttpResponse> {
    let catalog = api.server.catalog();
    let is_core = segments.starts_with(&["api"]);
    let mut groups = groups(&catalog);
    groups.retain(|group| group.name.is_empty() == is_core);
    if segments.len() == 1 && wants_aggregated(http) {
        return Some(respond::whole(200, AGGREGATED, aggregated(&groups).to_string()));
    }

    let mut document = match *segments {
        ["api"] => {
            let address = api.credentials.url.trim_start_matches("https://");
            let addresses = json!([{"clientCIDR": "0.0.0.0/0", "serverAddress": address}]);
            json!({"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": addresses})
        }
        ["api", version] => resource_list(find_version(&groups, "", version)?),
        ["apis"] => json!({"kind": "APIGroupList", "groups": groups.iter().map(api_group).collect::<Value>()}),
        ["apis", name] => {
            let mut group = api_group(groups.iter().find(|group| group.name == name)?);
            group["kind"] = "APIGroup".into();
            group
        }
        ["apis", group, version] => resource_list(find_version(&groups, group, version)?),
        _ => return None,
    };
    if !is_core {
        document["apiVersion"] = "v1".into();
    }
    Some(respond::json(200, &document))
}

fn groups(catalog: &Catalog) -> Vec<Group<'_>> {
    let mut groups: Vec<Group> = Vec::new();
    for version in catalog.versions() {
        match groups.iter_mut().find(|group| group.name == version.group) {
            Some(group) => group.versions.push(version),
            None => groups.push(Group { name: version.group, versions: vec![version] }),
        }
    }
    groups
}

fn find_version<'a>(groups: &[Group<'a>], group: &str, version: &str) -> Option<&'a GroupVersion> {
    let group = groups.iter().find(|known| known.name == group)?;
    group.versions.iter().copied().find(|known| known.version == version)
}

fn wants_aggregated(http: &HttpRequest) -> bool {
    for choice in http.accepted() {
        let parts: Vec<&str> = choice.split(';').map(str::trim).collect();
        if !parts.contains(&respond::JSON) {
            continue;
        }
        if parts.contains(&"v=v2") && parts.contains(&"as=APIGroupDiscoveryList") {
            return true;
        }
        if !parts.iter().any(|part| part.starts_with("as=")) {
            return false;
        }
    }
    false
}

fn api_version(of: &GroupVersion) -> String {
    Kind { group: of.group, version: of.version, name: "" }.api_version()
}

fn api_group(group: &Group) -> Value {
    let mut versions = Vec::new();
    for version in &group.versions {
        versions.push(json!({"groupVersion": api_version(version), "version": version.version}));
    }
    json!({"name": group.name, "preferredVersion": versions.first(), "versions": versions})
}

fn resource_list(version: &GroupVersion) -> Value {
    let resources: Value = version.served.iter().map(|served| api_resource(&served.resource)).collect();
    json!({"kind": "APIResourceList", "groupVersion": api_version(version), "resources": resources})
}

fn api_resource(resource: &Resource) -> Value {
    let kind = resource.kind;
    let mut row = json!({"kind": kind.name, "verbs": resource.verbs});
    let mut singular = "";
    if resource.subresource.is_empty() {
        singular = resource.singular;
        row["name"] = resource.name.into();
        row["shortNames"] = json!(resource.short_names);
        row["categories"] = json!(resource.categories);
    } else {
        row["name"] = format!("{}/{}", resource.name, resource.subresource).into();
    }
    // A subresource may have a kind of another group, as `scale` has.
    if kind.group != resource.group || kind.version != resource.version {
        row["group"] = kind.group.into();
        row["version"] = kind.version.into();
    }

    // These two are printed even when they are empty.
    let mut row = without_empty(row);
    row["singularName"] = singular.into();
    row["namespaced"] = resource.namespaced.into();
    row
}

fn aggregated(groups: &[Group]) -> Value {
    let mut items = Vec::new();
    for group in groups {
        let versions: Value = group.versions.iter().map(|version| aggregated_version(version)).collect();
        items.push(json!({"metadata": without_empty(json!({"name": group.name})), "versions": versions}));
    }
    json!({"apiVersion": "apidiscovery.k8s.io/v2", "kind": "APIGroupDiscoveryList", "metadata": {}, "items": items})
}

fn aggregated_version(version: &GroupVersion) -> Value {
    let mut resources = Vec::new();
    for served in &version.served {
        let resource = &served.resource;
        if !resource.subresource.is_empty() {
            continue;
        }
        resources.push(without_empty(json!({
            "resource": resource.name,
            "singularResource": resource.singular,
            "responseKind": response_kind(resource),
            "scope": if resource.namespaced { "Namespaced" } else { "Cluster" },
            "verbs": resource.verbs,
            "shortNames": resource.short_names,
            "categories": resource.categories,
            "subresources": subresources(version, resource),
        })));
    }
    json!({"version": version.version, "freshness": "Current", "resources": resources})
}

fn subresources(version: &GroupVersion, parent: &Resource) -> Vec<Value> {
    let mut subresources = Vec::new();
    for served in &version.served {
        let resource = &served.resource;
        if resource.name == parent.name && !resource.subresource.is_empty() {
            let kind = response_kind(resource);
            subresources
                .push(json!({"subresource": resource.subresource, "responseKind": kind, "verbs": resource.verbs}));
        }
    }
    subresources
}

fn response_kind(resource: &Resource) -> Value {
    json!({"group": resource.kind.group, "version": resource.kind.version, "kind": resource.kind.name})
}

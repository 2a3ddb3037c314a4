//! `/version`, and what the server serves: a document for each group and version, or all in one.

use crate::{
    api::Api,
    call::Call,
    reply::{self, Reply},
};
use kadmit_api::{Kind, Release, Resource, go};
use kadmit_server::GroupVersion;
use serde_json::{Value, json};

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

pub(crate) fn answer(api: &Api, call: &Call, segments: &[&str]) -> Option<Reply> {
    let catalog = api.server.catalog();
    let is_core = segments[0] == "api";
    let mut groups: Vec<Vec<&GroupVersion>> = Vec::new();
    for version in catalog.versions().iter().filter(|it| it.group.is_empty() == is_core) {
        match groups.iter_mut().find(|versions| versions[0].group == version.group) {
            Some(versions) => versions.push(version),
            None => groups.push(vec![version]),
        }
    }
    let find =
        |group: &str, version: &str| groups.iter().flatten().find(|it| (it.group, it.version) == (group, version));
    let wants_all = call.header("accept").split(',').any(|choice| {
        let has = |wanted| choice.split(';').any(|part| part.trim() == wanted);
        has(reply::JSON) && has("v=v2") && has("as=APIGroupDiscoveryList")
    });
    let mut document = match *segments {
        [_] if wants_all => return Some(reply::whole(200, AGGREGATED, aggregated(&groups).to_string())),
        ["api"] => {
            let address = api.credentials.url.trim_start_matches("https://");
            let addresses = json!([{"clientCIDR": "0.0.0.0/0", "serverAddress": address}]);
            json!({"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": addresses})
        }
        ["api", version] => resources(find("", version)?),
        ["apis"] => json!({"kind": "APIGroupList", "groups": groups.iter().map(|it| group(it)).collect::<Value>()}),
        ["apis", name] => {
            let mut group = group(groups.iter().find(|versions| versions[0].group == name)?);
            group["kind"] = "APIGroup".into();
            group
        }
        ["apis", group, version] => resources(find(group, version)?),
        _ => return None,
    };
    if !is_core {
        document["apiVersion"] = "v1".into();
    }
    Some(reply::json(200, &document))
}

fn api_version(of: &GroupVersion) -> String {
    Kind { group: of.group, version: of.version, name: "" }.api_version()
}

fn group(versions: &[&GroupVersion]) -> Value {
    let listed: Value =
        versions.iter().map(|it| json!({"groupVersion": api_version(it), "version": it.version})).collect();
    json!({"name": versions[0].group, "preferredVersion": listed[0], "versions": listed})
}

fn resources(version: &GroupVersion) -> Value {
    let row = |resource: &Resource| {
        let kind = resource.kind;
        let is_own = resource.subresource.is_empty();
        let is_foreign = (kind.group, kind.version) != (resource.group, resource.version);
        let mut row = without_empty(json!({
            "name": if is_own { resource.name.to_owned() } else { format!("{}/{}", resource.name, resource.subresource) },
            "kind": kind.name,
            "group": is_foreign.then_some(kind.group),
            "version": is_foreign.then_some(kind.version),
            "verbs": resource.verbs,
            "shortNames": is_own.then_some(resource.short_names),
            "categories": is_own.then_some(resource.categories),
        }));
        (row["singularName"], row["namespaced"]) =
            (json!(if is_own { resource.singular } else { "" }), json!(resource.namespaced));
        row
    };
    let rows: Value = version.served.iter().map(|served| row(&served.resource)).collect();
    json!({"kind": "APIResourceList", "groupVersion": api_version(version), "resources": rows})
}

fn aggregated(groups: &[Vec<&GroupVersion>]) -> Value {
    let group = |versions: &Vec<&GroupVersion>| {
        let listed: Value = versions.iter().map(|version| aggregated_version(version)).collect();
        json!({"metadata": without_empty(json!({"name": versions[0].group})), "versions": listed})
    };
    let items: Value = groups.iter().map(group).collect();
    json!({"apiVersion": "apidiscovery.k8s.io/v2", "kind": "APIGroupDiscoveryList", "metadata": {}, "items": items})
}

fn aggregated_version(version: &GroupVersion) -> Value {
    let all = || version.served.iter().map(|served| &served.resource);
    let kind = |of: &Resource| json!({"group": of.kind.group, "version": of.kind.version, "kind": of.kind.name});
    let row = |resource: &Resource| {
        let subresources: Value = all()
            .filter(|it| it.name == resource.name && !it.subresource.is_empty())
            .map(|it| json!({"subresource": it.subresource, "responseKind": kind(it), "verbs": it.verbs}))
            .collect();
        without_empty(json!({
            "resource": resource.name,
            "singularResource": resource.singular,
            "responseKind": kind(resource),
            "scope": if resource.namespaced { "Namespaced" } else { "Cluster" },
            "verbs": resource.verbs,
            "shortNames": resource.short_names,
            "categories": resource.categories,
            "subresources": subresources,
        }))
    };
    let rows: Value = all().filter(|it| it.subresource.is_empty()).map(row).collect();
    json!({"version": version.version, "freshness": "Current", "resources": rows})
}

/// A map, as Go prints it if every field is `omitempty`.
pub(crate) fn without_empty(mut map: Value) -> Value {
    map.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !go::is_empty(value)));
    map
}

//! The cluster's release, and the resources that it can list.

use crate::api::{Api, ReadError};
use kadmit_scenario::read::Problem;
use rayon::prelude::*;
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};

pub(crate) struct Discovery {
    /// Such as `v1.34.3`.
    pub(crate) git_version: String,
    /// The older release, such as `1.33`, that the server behaves as during an upgrade in two steps.
    pub(crate) emulated_version: Option<String>,
    /// Each in the version that its group prefers, by its name with its group.
    pub(crate) resources: BTreeMap<String, Listable>,
    /// Each `GROUP/VERSION/RESOURCE`, whatever its verbs.
    pub(crate) served: BTreeSet<String>,
}

#[derive(Clone)]
pub(crate) struct Listable {
    pub(crate) group: String,
    pub(crate) api_version: String,
    pub(crate) name: String,
    pub(crate) kind: String,
    pub(crate) namespaced: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct VersionInfo {
    git_version: String,
    /// A managed cluster may put a `+` after it.
    #[serde(default)]
    minor: String,
    #[serde(default)]
    emulation_minor: String,
}

#[derive(Deserialize)]
struct GroupList {
    groups: Vec<Group>,
}

#[derive(Deserialize)]
struct Group {
    name: String,
    /// The preferred one comes first.
    versions: Vec<GroupVersion>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GroupVersion {
    group_version: String,
}

#[derive(Deserialize)]
struct ResourceList {
    resources: Vec<ResourceEntry>,
}

#[derive(Deserialize)]
struct ResourceEntry {
    name: String,
    kind: String,
    namespaced: bool,
    verbs: Option<Vec<String>>,
}

impl Discovery {
    pub(crate) fn read(api: &Api) -> Result<Self, Problem> {
        let version: VersionInfo = api.get("/version").map_err(|error| error.into_problem("/version"))?;
        let list: GroupList = api.get("/apis").map_err(|error| error.into_problem("/apis"))?;
        let mut versions = vec![(String::new(), "v1".to_owned())];
        for group in list.groups {
            versions.extend(group.versions.into_iter().map(|version| (group.name.clone(), version.group_version)));
        }
        let lists: Vec<Result<ResourceList, ReadError>> =
            versions.par_iter().map(|(_, it)| api.get(&root(it))).collect();

        let mut discovery = Self {
            emulated_version: version.emulated(),
            git_version: version.git_version,
            resources: BTreeMap::new(),
            served: BTreeSet::new(),
        };
        for ((group, api_version), list) in versions.into_iter().zip(lists) {
            match list {
                Ok(list) => discovery.add(&group, &api_version, list),
                // An aggregated server, such as that for metrics, is often down. No plugin reads its objects.
                Err(_) if !is_built_in(&group) => {}
                Err(error) => return Err(error.into_problem(&root(&api_version))),
            }
        }
        Ok(discovery)
    }

    fn add(&mut self, group: &str, api_version: &str, list: ResourceList) {
        for ResourceEntry { name, kind, namespaced, verbs } in list.resources {
            self.served.insert(format!("{api_version}/{name}"));
            if name.contains('/') || !verbs.unwrap_or_default().iter().any(|verb| verb == "list") {
                continue;
            }
            let qualified = if group.is_empty() { name.clone() } else { format!("{name}.{group}") };
            let resource =
                Listable { group: group.to_owned(), api_version: api_version.to_owned(), name, kind, namespaced };
            self.resources.entry(qualified).or_insert(resource);
        }
    }
}

impl VersionInfo {
    fn emulated(&self) -> Option<String> {
        let minor = self.emulation_minor.trim_end_matches('+');
        if minor.is_empty() || minor == self.minor.trim_end_matches('+') { None } else { Some(format!("1.{minor}")) }
    }
}

impl Listable {
    /// The path of its collection in a namespace or, if that is empty, in the whole cluster.
    pub(crate) fn path(&self, namespace: &str) -> String {
        let root = root(&self.api_version);
        match namespace {
            "" => format!("{root}/{}", self.name),
            _ => format!("{root}/namespaces/{}/{}", crate::api::escape(namespace), self.name),
        }
    }
}

/// Whether kube-apiserver itself serves the group, in any release.
pub(crate) fn is_built_in(group: &str) -> bool {
    kadmit_api::Release::all().flat_map(kadmit_api::BuiltIn::of).any(|row| row.resource.group == group)
}

fn root(api_version: &str) -> String {
    if api_version == "v1" { "/api/v1".to_owned() } else { format!("/apis/{api_version}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_older_minor_version_is_emulated() {
        let emulated = |fields: &str| {
            serde_json::from_str::<VersionInfo>(&format!(r#"{{"gitVersion": "v1.37.3", {fields}}}"#))
                .unwrap()
                .emulated()
        };
        assert_eq!(emulated(r#""minor": "37", "emulationMinor": "36""#).as_deref(), Some("1.36"));
        assert_eq!(emulated(r#""minor": "37+", "emulationMinor": "37""#), None);
        assert_eq!(emulated(r#""minor": "37""#), None);
    }
}

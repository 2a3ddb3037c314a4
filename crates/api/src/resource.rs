//! Kinds, and the resources that serve them.

use crate::{Release, Releases, schema::Struct};
use parking_lot::Mutex;
use std::{collections::BTreeSet, fmt};

include!(concat!(env!("OUT_DIR"), "/resources.rs"));

/// A kind in one version of its group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    /// Empty for the core group.
    pub group: &'static str,
    /// Such as `v1`.
    pub version: &'static str,
    /// Such as `Deployment`.
    pub name: &'static str,
}

impl Kind {
    /// Such as `apps/v1`.
    pub fn api_version(&self) -> String {
        api_version(self.group, self.version)
    }

    /// Such as `Deployment.apps`.
    pub fn qualified(&self) -> String {
        if self.group.is_empty() { self.name.to_owned() } else { format!("{}.{}", self.name, self.group) }
    }

    /// The group and the version in an `apiVersion`.
    pub fn split(api_version: &str) -> (&str, &str) {
        api_version.split_once('/').unwrap_or(("", api_version))
    }
}

impl fmt::Display for Kind {
    /// As the server's messages have it: `apps/v1, Kind=Deployment`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}, Kind={}", self.group, self.version, self.name)
    }
}

/// A resource or subresource in one version: a row of discovery.
#[derive(Clone, Copy, Debug)]
pub struct Resource {
    /// Empty for the core group.
    pub group: &'static str,
    /// The version in the URL.
    pub version: &'static str,
    /// The plural, such as `deployments`.
    pub name: &'static str,
    /// Such as `status`; empty for the resource itself.
    pub subresource: &'static str,
    /// The name with its group, such as `deployments.apps`, which all versions share.
    pub qualified: &'static str,
    /// What requests and answers hold. A subresource can have a kind of another group.
    pub kind: Kind,
    /// Such as `deployment`.
    pub singular: &'static str,
    /// Whether objects live in a namespace.
    pub namespaced: bool,
    /// The verbs that discovery lists.
    pub verbs: &'static [&'static str],
    /// Such as `deploy`.
    pub short_names: &'static [&'static str],
    /// Such as `all`.
    pub categories: &'static [&'static str],
    /// The warning that every request gets, if the version is deprecated.
    pub deprecation: &'static str,
    /// The kind's schema; none for a custom resource.
    pub schema: Option<&'static Struct>,
}

impl Resource {
    /// The group and version in the URL.
    pub fn api_version(&self) -> String {
        api_version(self.group, self.version)
    }
}

/// A resource that kube-apiserver can serve by itself.
#[derive(Debug)]
pub struct BuiltIn {
    /// The resource.
    pub resource: Resource,
    /// Whether it is served without `--runtime-config` or a gate.
    pub by_default: bool,
    /// The releases that have this row.
    pub releases: Releases,
}

impl BuiltIn {
    /// A release's resources. Within a group, a preferred version comes before the others.
    pub fn of(release: Release) -> impl Iterator<Item = &'static Self> {
        BUILT_IN.iter().filter(move |row| row.releases.contains(release))
    }
}

/// The key under which a resource such as `deployments.apps` is stored. Events are one object in two groups.
pub fn storage_key(qualified: &str) -> &str {
    if qualified == "events.events.k8s.io" { "events" } else { qualified }
}

/// Keeps one copy of a name for ever, so that the kinds of custom resources are as cheap as built-in ones.
pub fn intern(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock();
    if let Some(kept) = names.get(name) {
        return kept;
    }
    let kept: &'static str = name.to_owned().leak();
    names.insert(kept);
    kept
}

/// As [`intern`], for a list of names.
pub fn intern_all<'a>(names: impl Iterator<Item = &'a str>) -> &'static [&'static str] {
    static LISTS: Mutex<BTreeSet<&'static [&'static str]>> = Mutex::new(BTreeSet::new());
    let names: Vec<&'static str> = names.map(intern).collect();
    let mut lists = LISTS.lock();
    if let Some(kept) = lists.get(&names[..]) {
        return kept;
    }
    let kept = &*names.leak();
    lists.insert(kept);
    kept
}

fn api_version(group: &str, version: &str) -> String {
    if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") }
}

//! Reads a cluster into a state that describes itself.

use crate::{
    discovery::{Discovery, is_built_in},
    flags,
    kubectl::Connection,
    listing::{Extent, Listing},
    redact::{Redactor, Repeats, recorded_objects},
};
use kadmit_api::{
    Kind, View,
    view::{metadata, read},
    views::{admissionregistration_v1::ValidatingAdmissionPolicy, core_v1::ResourceQuota},
};
use kadmit_scenario::{Coverage, Description, read::Problem};
use rayon::prelude::*;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// These change all the time, and admission reads none of them. One is read if a release has an object of its kind.
const BUSY: [&str; 11] = [
    "certificatesigningrequests.certificates.k8s.io",
    "componentstatuses",
    "csinodes.storage.k8s.io",
    "csistoragecapacities.storage.k8s.io",
    "endpointslices.discovery.k8s.io",
    "events",
    "events.events.k8s.io",
    "ipaddresses.networking.k8s.io",
    "leases.coordination.k8s.io",
    "resourceslices.resource.k8s.io",
    "volumeattachments.storage.k8s.io",
];
const DEFINITIONS: &str = "customresourcedefinitions.apiextensions.k8s.io";
const REQUESTS_AT_ONCE: usize = 8;

/// How much of a cluster to read.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// Empty for all of them.
    pub namespaces: BTreeSet<String>,
    /// The group and kind of each object that will be sent. If there are none, every custom resource is read.
    pub kinds: BTreeSet<(String, String)>,
}

/// A cluster's state, without the values of its Secrets.
pub struct Dump {
    /// What it says about itself.
    pub description: Description,
    /// A JSON `List`, with an object on each line.
    pub text: String,
    /// How many objects that is.
    pub objects: usize,
}

/// What has been read so far, by resource.
struct Reader<'a> {
    connection: &'a Connection,
    discovery: &'a Discovery,
    is_whole_cluster: bool,
    namespaces: BTreeSet<String>,
    listings: BTreeMap<String, Listing>,
}

/// Reads a cluster with GET requests alone.
pub fn dump(connection: &Connection, scope: &Scope, repeats: Repeats) -> Result<Dump, Problem> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(REQUESTS_AT_ONCE).build();
    let pool = pool.map_err(|error| Problem::new(format!("cannot start threads: {error}")))?;
    pool.install(|| {
        let discovery = Discovery::read(&connection.api)?;
        let listings = read_objects(connection, &discovery, scope)?;
        let mut description = describe(connection, &discovery, &listings);
        flags::describe(&connection.api, &discovery, &listings, &mut description);
        Ok(write(description, &listings, &Redactor::new(&listings, repeats)))
    })
}

/// The built-in resources come first, since policies, quotas and Helm's records say which others are needed.
fn read_objects(
    connection: &Connection,
    discovery: &Discovery,
    scope: &Scope,
) -> Result<BTreeMap<String, Listing>, Problem> {
    let is_whole_cluster = scope.namespaces.is_empty();
    // A user who may not list across the cluster still gets the context's own namespace.
    let namespaces = if is_whole_cluster { [connection.default_namespace()?].into() } else { scope.namespaces.clone() };
    let mut reader = Reader { connection, discovery, is_whole_cluster, namespaces, listings: BTreeMap::new() };

    // A node port or an address may be taken by a Service in any namespace.
    reader.read(&["services".to_owned()].into(), true)?;
    let built_in =
        discovery.resources.iter().filter(|(name, it)| is_built_in(&it.group) && !BUSY.contains(&name.as_str()));
    reader.read(&built_in.map(|(name, _)| name.clone()).collect(), is_whole_cluster)?;

    let parameters = reader.resources_of(&reader.parameter_kinds());
    let mut others = reader.resources_of(&scope.kinds);
    others.extend(reader.resources_of(&reader.recorded_kinds()));
    others.extend(reader.counted_by_quota());
    if scope.kinds.is_empty() {
        others.extend(reader.defined());
    }
    reader.read(&parameters, true)?;
    reader.read(&others, reader.is_whole_cluster)?;
    Ok(reader.listings)
}

impl Reader<'_> {
    /// Reads those that have not been read yet, or not as widely.
    fn read(&mut self, resources: &BTreeSet<String>, is_whole_cluster: bool) -> Result<(), Problem> {
        let defined = self.defined();
        let mut wanted = Vec::new();
        for name in resources {
            let Some(resource) = self.discovery.resources.get(name) else { continue };
            let is_read = |it: &Listing| !is_whole_cluster || it.is_forbidden || it.coverage == Coverage::all();
            // An object cannot be loaded without its definition.
            let is_loadable = is_built_in(&resource.group) || defined.contains(name);
            if is_loadable && !self.listings.get(name).is_some_and(is_read) {
                wanted.push((name, resource));
            }
        }
        let extent = Extent { is_whole_cluster, namespaces: &self.namespaces };
        let api = &self.connection.api;
        let listings: Vec<Result<Listing, Problem>> =
            wanted.par_iter().map(|(_, it)| Listing::read(api, it, extent)).collect();
        for ((name, resource), listing) in wanted.into_iter().zip(listings) {
            match listing {
                Ok(listing) => _ = self.listings.insert(name.clone(), listing),
                // Its conversion webhook may be down. The description will say that it was not read.
                Err(problem) if !is_built_in(&resource.group) => tracing::debug!(%problem, "skipped"),
                Err(problem) => return Err(problem),
            }
        }
        Ok(())
    }

    fn objects(&self, resource: &str) -> impl Iterator<Item = Value> {
        self.listings.get(resource).into_iter().flat_map(Listing::objects)
    }

    fn defined(&self) -> BTreeSet<String> {
        self.objects(DEFINITIONS).map(|definition| metadata(&definition).name().to_owned()).collect()
    }

    fn resources_of(&self, kinds: &BTreeSet<(String, String)>) -> BTreeSet<String> {
        let resources = self.discovery.resources.iter();
        resources
            .filter(|(_, it)| kinds.contains(&(it.group.clone(), it.kind.clone())))
            .map(|(name, _)| name.clone())
            .collect()
    }

    fn parameter_kinds(&self) -> BTreeSet<(String, String)> {
        let mut kinds = BTreeSet::new();
        for sort in ["validating", "mutating"] {
            for policy in self.objects(&format!("{sort}admissionpolicies.admissionregistration.k8s.io")) {
                kinds.insert(Scope::kind_of(ValidatingAdmissionPolicy::of(&policy).spec().param_kind().json()));
            }
        }
        // Their values would be removed anyway.
        kinds.remove(&(String::new(), "Secret".to_owned()));
        kinds
    }

    /// An upgrade deletes what has left the chart.
    fn recorded_kinds(&self) -> BTreeSet<(String, String)> {
        let deployed =
            self.objects("secrets").filter(|secret| metadata(secret).labels().get("status") != Some("superseded"));
        deployed
            .flat_map(|secret| recorded_objects(&secret).unwrap_or_default())
            .map(|it| Scope::kind_of(&it))
            .collect()
    }

    fn counted_by_quota(&self) -> BTreeSet<String> {
        let mut resources = BTreeSet::new();
        for quota in self.objects("resourcequotas") {
            let names = ResourceQuota::of(&quota).spec().hard().keys();
            resources.extend(names.filter_map(|name| name.strip_prefix("count/")).map(String::from));
        }
        resources
    }
}

impl Scope {
    /// The group and kind of an object, as [`Self::kinds`] has them.
    pub fn kind_of(object: &Value) -> (String, String) {
        let (group, _) = Kind::split(read(object, "apiVersion"));
        (group.to_owned(), read::<&str>(object, "kind").to_owned())
    }
}

fn describe(connection: &Connection, discovery: &Discovery, listings: &BTreeMap<String, Listing>) -> Description {
    let mut description = Description {
        format: Description::FORMAT,
        context: connection.context.clone(),
        kubernetes_version: discovery.git_version.clone(),
        ..Description::default()
    };
    for name in discovery.resources.keys() {
        let listing = listings.get(name);
        description.resources.insert(name.clone(), listing.map(|it| it.coverage.clone()).unwrap_or_default());
        if listing.is_some_and(|listing| listing.is_forbidden) {
            description.forbidden.insert(name.clone());
        }
    }
    description
}

/// Definitions come before their objects, so that those can be loaded at once.
fn write(mut description: Description, listings: &BTreeMap<String, Listing>, redactor: &Redactor) -> Dump {
    let mut ordered: Vec<&Listing> = listings.values().collect();
    ordered.sort_by_key(|listing| !is_built_in(&listing.resource.group));
    let mut lines = Vec::new();
    for mut object in ordered.into_iter().flat_map(Listing::objects) {
        description.redacted.extend(redactor.redact(&mut object));
        lines.push(object.to_string());
    }
    let head = serde_json::to_string(&description).expect("all keys are strings");
    let items = lines.join(",\n");
    let text = format!("{{\"apiVersion\":\"v1\",\"kind\":\"List\",\n\"kadmit\":{head},\n\"items\":[\n{items}\n]}}\n");
    Dump { description, text, objects: lines.len() }
}

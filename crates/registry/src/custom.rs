//! CustomResourceDefinitions, and the resources that they define. A schema stays the JSON that the definition holds.
//!
//! Upstream: `staging/src/k8s.io/apiextensions-apiserver/pkg/apiserver/customresource_handler.go`.

pub(crate) mod definition;

mod conversion;
mod cost;
mod defaults;
mod instance;
mod keywords;
mod pruning;
mod rules;
mod schema;
mod schemas;
mod status;
mod structural;
mod values;

pub use conversion::WebhookConversion;
pub use status::{CLEANUP, established, is_established};

use crate::Strategy;
use instance::Instance;
use kadmit_api::{
    Kind, Object, Resource, View, intern, intern_all,
    schema::Struct,
    view::List,
    views::apiextensions_v1::{CustomResourceDefinition, CustomResourceDefinitionVersion as Version},
};
use schema::Schema;
use serde_json::Value;
use std::{cmp::Reverse, collections::HashMap, sync::Arc};

const VERBS: &[&str] = &["delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"];
const SUBRESOURCE_VERBS: &[&str] = &["get", "patch", "update"];

/// The resources and subresources that a definition serves, each with its rules.
pub fn resources(definition: &Object) -> Vec<(Resource, Arc<dyn Strategy>)> {
    let read = CustomResourceDefinition::of(definition);
    let names = read.status().accepted_names();
    let group = intern(read.spec().group());
    let words = |list: List<&str>| intern_all(list.iter());
    let mut rows = Vec::new();
    for version in read.spec().versions().iter().filter(|version| version.served()) {
        let kind = Kind { group, version: intern(version.name()), name: intern(names.kind()) };
        let resource = Resource {
            group,
            version: kind.version,
            name: intern(names.plural()),
            subresource: "",
            qualified: intern(read.metadata().name()),
            kind,
            singular: intern(names.singular()),
            namespaced: read.spec().scope() == "Namespaced",
            verbs: VERBS,
            short_names: words(names.short_names()),
            categories: words(names.categories()),
            deprecation: intern(&deprecation(read, version)),
            schema: None,
        };
        let part = Resource { singular: "", verbs: SUBRESOURCE_VERBS, short_names: &[], categories: &[], ..resource };
        let strategy: Arc<dyn Strategy> = Arc::new(Instance::new(definition.clone(), kind.version));
        rows.push((resource, strategy.clone()));
        if version.subresources().status().present().is_some() {
            rows.push((Resource { subresource: "status", ..part }, strategy.clone()));
        }
        if version.subresources().scale().present().is_some() {
            let kind = Kind { group: "autoscaling", version: "v1", name: "Scale" };
            let schema = Struct::named("autoscaling/v1.Scale");
            rows.push((Resource { subresource: "scale", kind, schema, ..part }, strategy));
        }
    }
    rows
}

/// Sorts the preferred version first: `v2`, `v1`, `v2beta1`, `v1alpha1`, and then any others by name.
pub fn preference(version: &str) -> impl Ord + use<'_> {
    (Reverse(rank(version)), version)
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Stability {
    Alpha,
    Beta,
    Stable,
}

/// The stability, and the numbers before and after it; none for a name that is not of Kubernetes' form.
fn rank(version: &str) -> Option<(Stability, u32, u32)> {
    let rest = version.strip_prefix('v')?;
    let (stability, major, minor) = if let Some((major, minor)) = rest.split_once("alpha") {
        (Stability::Alpha, major, minor)
    } else if let Some((major, minor)) = rest.split_once("beta") {
        (Stability::Beta, major, minor)
    } else {
        (Stability::Stable, rest, "0")
    };
    Some((stability, major.parse().ok()?, minor.parse().ok()?))
}

fn deprecation(definition: CustomResourceDefinition, version: Version) -> String {
    let spec = definition.spec();
    let named = |version: &str| format!("{}/{version} {}", spec.group(), spec.names().kind());
    let usable = spec.versions().iter().filter(|it| it.served() && !it.deprecated()).map(|it| it.name());
    let best = usable.min_by_key(|name| preference(name)).filter(|best| preference(best) < preference(version.name()));
    match (version.deprecation_warning(), best) {
        _ if !version.deprecated() => String::new(),
        (Some(own), _) => own.to_owned(),
        (None, Some(best)) => format!("{} is deprecated; use {}", named(version.name()), named(best)),
        (None, None) => format!("{} is deprecated", named(version.name())),
    }
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The items of a stored list, by their keys. Only those of a map list have counterparts in an update.
struct StoredItems<'a> {
    keys: Vec<&'a str>,
    by_key: HashMap<Vec<&'a Value>, &'a Value>,
}

impl<'a> StoredItems<'a> {
    fn new(old: Option<&'a Value>, list: Schema<'a>) -> Self {
        let mut stored = Self { keys: Vec::new(), by_key: HashMap::new() };
        if let Some(old) = old
            && list.list_type() == "map"
        {
            stored.keys.extend(list.map_keys());
            for item in items(old) {
                stored.by_key.entry(stored.key_of(item)).or_insert(item);
            }
        }
        stored
    }

    /// The stored item that an item replaces.
    fn counterpart(&self, item: &'a Value) -> Option<&'a Value> {
        self.by_key.get(&self.key_of(item)).copied()
    }

    fn key_of(&self, item: &'a Value) -> Vec<&'a Value> {
        self.keys.iter().map(|key| &item[key]).collect()
    }
}

//! CustomResourceDefinitions, and the resources that they define. A schema stays the JSON that the definition holds.

pub(crate) mod definition;

mod cost;
mod defaults;
mod instance;
mod keywords;
mod pruning;
mod rules;
mod schemas;
mod status;
mod structural;
mod values;

pub use status::{CLEANUP, established, is_established};

use crate::Strategy;
use instance::Instance;
use kadmit_api::{
    Kind, Object, Resource, View, intern,
    schema::Struct,
    view::List,
    views::apiextensions_v1::{CustomResourceDefinition, CustomResourceDefinitionVersion as Version},
};
use serde_json::Value;
use std::{cmp::Reverse, sync::Arc};

const VERBS: &[&str] = &["delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"];
const SUBRESOURCE_VERBS: &[&str] = &["get", "patch", "update"];

const EMBEDDED: &str = "x-kubernetes-embedded-resource";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const LIST_TYPE: &str = "x-kubernetes-list-type";
const MAP_KEYS: &str = "x-kubernetes-list-map-keys";
const MAP_TYPE: &str = "x-kubernetes-map-type";
const PRESERVES: &str = "x-kubernetes-preserve-unknown-fields";
const VALIDATIONS: &str = "x-kubernetes-validations";

/// The resources and subresources that a definition serves, each with its rules.
pub fn resources(definition: &Object) -> Vec<(Resource, Arc<dyn Strategy>)> {
    let read = CustomResourceDefinition::of(definition);
    let names = read.status().accepted_names();
    let group = intern(read.spec().group());
    let words = |list: List<&str>| &*list.iter().map(intern).collect::<Vec<_>>().leak();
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
        let status = version.subresources().status().present().map(|_| Resource { subresource: "status", ..part });
        let scale = version.subresources().scale().present().map(|_| Resource {
            subresource: "scale",
            kind: Kind { group: "autoscaling", version: "v1", name: "Scale" },
            schema: Struct::named("autoscaling/v1.Scale"),
            ..part
        });
        let strategy: Arc<dyn Strategy> = Arc::new(Instance::new(definition.clone(), kind.version));
        rows.extend([Some(resource), status, scale].into_iter().flatten().map(|row| (row, strategy.clone())));
    }
    rows
}

/// Sorts the preferred version first: `v2`, `v1`, `v2beta1`, `v1alpha1`, and then any others by name.
pub fn preference(version: &str) -> impl Ord + use<'_> {
    let rank = || {
        let rest = version.strip_prefix('v')?;
        let stages = [("alpha", 0), ("beta", 1)].into_iter();
        let staged = stages.filter_map(|(word, stage)| Some((stage, rest.split_once(word)?))).next();
        let (stage, (major, minor)) = staged.unwrap_or((2, (rest, "0")));
        Some((stage, major.parse::<u32>().ok()?, minor.parse::<u32>().ok()?))
    };
    (Reverse(rank()), version)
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

/// The schema of the value under a key, if the key is declared or any is allowed.
fn field_schema<'a>(schema: &'a Value, key: &str) -> Option<&'a Value> {
    schema["properties"].get(key).or_else(|| schema.get("additionalProperties"))
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The stored item that an item replaces. Only those of a map list have one.
fn counterpart<'a>(item: &Value, old: Option<&'a Value>, list: &Value) -> Option<&'a Value> {
    let keys = List::<&str>::of(&list[MAP_KEYS]);
    let is_same = |other: &&Value| keys.iter().all(|key| item[key] == other[key]);
    items(old.filter(|_| list[LIST_TYPE] == "map")?).iter().find(is_same)
}

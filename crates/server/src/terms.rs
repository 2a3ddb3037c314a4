//! The terms by which the server's own controllers find objects in the store, so that none of them has to list a
//! resource.

use kadmit_api::{
    View,
    selector::Selector,
    view::{Stored, metadata},
    views::{
        apiextensions_v1::{CustomResourceDefinition, CustomResourceDefinitionNames},
        rbac_v1::ClusterRole,
    },
};
use serde_json::Value;

/// An aggregated role with a selector that asks for no particular label has this term.
pub(crate) const SELECTS_ANY: &str = "selects any";

/// The terms of one stored object.
pub(crate) fn of(resource: &str, object: &Value) -> Vec<String> {
    match resource {
        ClusterRole::RESOURCE => of_role(object),
        CustomResourceDefinition::RESOURCE => {
            let definition = CustomResourceDefinition::of(object);
            names(definition.spec().group(), definition.status().accepted_names())
        }
        _ => Vec::new(),
    }
}

/// The term of the roles that have a label.
pub(crate) fn labelled(key: &str, value: &str) -> String {
    format!("has {key}={value}")
}

/// The term of the aggregated roles that ask for a label.
pub(crate) fn selecting(key: &str, value: &str) -> String {
    format!("selects {key}={value}")
}

/// The terms of the definitions that have taken any of these names in a group.
pub(crate) fn names(group: &str, names: CustomResourceDefinitionNames) -> Vec<String> {
    let own = [names.plural(), names.singular(), names.kind(), names.list_kind()];
    own.into_iter().chain(names.short_names()).map(|name| format!("{name}.{group}")).collect()
}

pub(crate) fn selectors(role: &Value) -> Vec<Selector> {
    let written = ClusterRole::of(role).aggregation_rule().cluster_role_selectors();
    written.iter().filter_map(|selector| Selector::compile(selector).ok()).collect()
}

fn of_role(role: &Value) -> Vec<String> {
    let mut terms: Vec<String> = metadata(role).labels().iter().map(|(key, value)| labelled(key, value)).collect();
    for selector in selectors(role) {
        match selector.needs() {
            Some((key, values)) => terms.extend(values.iter().map(|value| selecting(key, value))),
            None => terms.push(SELECTS_ANY.to_owned()),
        }
    }
    terms
}

//! Fills a ClusterRole that has an `aggregationRule` with the rules of the roles that it selects.
//!
//! Upstream: `pkg/controller/clusterroleaggregation`.

use super::Controllers;
use crate::{ApiRequest, Server, ownership::AGGREGATION_MANAGER, terms};
use kadmit_admission::Cluster;
use kadmit_api::{
    Editor, Object, View,
    selector::Selector,
    view::{Stored, metadata},
    views::rbac_v1::{ClusterRole, ClusterRoleMut},
};
use serde_json::{Value, json};
use std::collections::{BTreeSet, HashSet};

/// Only the role itself, and those that select it or did, are filled again.
pub(super) fn role_changed(controllers: Controllers, before: Option<&Value>, after: Option<&Value>) {
    for name in concerned(controllers.server, before.into_iter().chain(after)) {
        fill(controllers, &name, before.is_some_and(|before| metadata(before).name() != name));
    }
}

/// As if each role had been created, but no aggregated role is filled twice.
pub(super) fn roles_added(controllers: Controllers, roles: &[Object]) {
    for name in concerned(controllers.server, roles.iter().map(|role| &**role)) {
        fill(controllers, &name, false);
    }
}

/// The names of the aggregated roles that are among these, or that select one of them.
fn concerned<'a>(server: &Server, roles: impl Iterator<Item = &'a Value>) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for role in roles {
        let identity = metadata(role);
        if !terms::selectors(role).is_empty() {
            names.insert(identity.name().to_owned());
        }
        let by_label = identity.labels().iter().map(|(key, value)| terms::selecting(key, value));
        for candidate in find(server, by_label.chain([terms::SELECTS_ANY.to_owned()])) {
            if terms::selectors(&candidate).iter().any(|selector| selector.matches(identity.labels())) {
                names.insert(metadata(&candidate).name().to_owned());
            }
        }
    }
    names
}

/// Upstream applies the rules, so finding none takes away only those that it had gathered before.
fn fill(controllers: Controllers, name: &str, had_gathered: bool) {
    let Some(role) = controllers.server.get(ClusterRole::RESOURCE, "", name) else { return };
    let selectors = terms::selectors(&role);
    let mut selected = Vec::new();
    for selector in &selectors {
        selected.extend(selected_by(controllers.server, selector));
    }
    let mut seen = HashSet::with_capacity(selected.len());
    let mut rules = Vec::new();
    for other in selected.iter().filter(|other| metadata(other).name() != name) {
        for rule in ClusterRole::of(other).rules().items() {
            if seen.insert(rule) {
                rules.push(rule.clone());
            }
        }
    }
    let has_changed = !selectors.is_empty() && ClusterRole::of(&role).rules().items() != rules;
    if has_changed && (had_gathered || !rules.is_empty()) {
        let mut filled =
            json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": name}});
        if !rules.is_empty() {
            ClusterRoleMut::of(&mut filled).rules().set(rules);
        }
        controllers.send(ApiRequest::apply(filled).field_manager(AGGREGATION_MANAGER).force(true));
    }
}

/// In the order of their names.
fn selected_by(server: &Server, selector: &Selector) -> Vec<Object> {
    let mut roles = match selector.needs() {
        Some((key, values)) => find(server, values.iter().map(|value| terms::labelled(key, value))),
        None => server.list(ClusterRole::RESOURCE, ""),
    };
    roles.retain(|role| selector.matches(metadata(role).labels()));
    roles
}

/// The roles that have any of the terms, in the order of their names.
fn find(server: &Server, terms: impl Iterator<Item = String>) -> Vec<Object> {
    let keys: BTreeSet<_> = terms.flat_map(|term| server.store.find(ClusterRole::RESOURCE, &term)).collect();
    keys.iter().filter_map(|(_, name)| server.get(ClusterRole::RESOURCE, "", name)).collect()
}

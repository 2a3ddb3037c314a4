//! Fills a ClusterRole that has an `aggregationRule` with the rules of the roles that it selects.
//!
//! Upstream: `pkg/controller/clusterroleaggregation`.

use super::Controllers;
use crate::{ApiRequest, ownership::AGGREGATION_MANAGER};
use kadmit_admission::Cluster;
use kadmit_api::{
    Editor, View,
    selector::Selector,
    view::{Stored, metadata},
    views::rbac_v1::{ClusterRole, ClusterRoleMut},
};
use serde_json::{Value, json};

/// Only the role itself, and those that select it or did, are filled again.
pub(super) fn role_changed(controllers: Controllers, before: Option<&Value>, after: Option<&Value>) {
    let changed = || before.into_iter().chain(after).map(metadata);
    for role in controllers.server.list(ClusterRole::RESOURCE, "") {
        let name = metadata(&role).name();
        let mut selectors = selectors(ClusterRole::of(&role));
        if selectors.any(|selector| changed().any(|it| it.name() == name || selector.matches(it.labels()))) {
            fill(controllers, name, before.is_some_and(|before| metadata(before).name() != name));
        }
    }
}

/// Upstream applies the rules, so finding none takes away only those that it had gathered before.
fn fill(controllers: Controllers, name: &str, had_gathered: bool) {
    let Some(role) = controllers.server.get(ClusterRole::RESOURCE, "", name) else { return };
    let all = controllers.server.list(ClusterRole::RESOURCE, "");
    let mut rules = Vec::new();
    for selector in selectors(ClusterRole::of(&role)) {
        for other in all.iter().map(|other| ClusterRole::of(other)) {
            if other.metadata().name() == name || !selector.matches(other.metadata().labels()) {
                continue;
            }
            for rule in other.rules().items() {
                if !rules.contains(rule) {
                    rules.push(rule.clone());
                }
            }
        }
    }
    if ClusterRole::of(&role).rules().items() != rules && (had_gathered || !rules.is_empty()) {
        let mut filled =
            json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": name}});
        if !rules.is_empty() {
            ClusterRoleMut::of(&mut filled).rules().set(rules);
        }
        controllers.send(ApiRequest::apply(filled).field_manager(AGGREGATION_MANAGER).force(true));
    }
}

fn selectors(role: ClusterRole) -> impl Iterator<Item = Selector> {
    role.aggregation_rule().cluster_role_selectors().iter().filter_map(|selector| Selector::compile(selector).ok())
}

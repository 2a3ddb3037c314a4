//! The roles and bindings that each release's server makes for itself, from a generated table.

use crate::{
    Served, Server,
    ownership::{AGGREGATION_MANAGER, APISERVER},
};
use kadmit_admission::Internals;
use kadmit_api::{
    Editor, Release, View,
    view::metadata_mut,
    views::rbac_v1::{ClusterRole, ClusterRoleMut},
};
use serde_json::{Value, json};
use std::sync::Arc;

/// They are in the server's form already, so they are stored without being decoded.
pub(super) fn store_all(server: &Server) {
    let catalog = server.catalog();
    let now = server.now().to_string();
    let mut commit = server.store.commit();
    for (resource, _, text) in rows(server.features().release()) {
        if let Some(served) = catalog.resource("rbac.authorization.k8s.io/v1", resource, "") {
            let mut object = with_owners(server, served, parse(text));
            metadata_mut(&mut object).uid().set(server.new_uid());
            metadata_mut(&mut object).creation_timestamp().set(now.as_str());
            server.put(&mut commit, served, &mut Arc::new(object));
        }
    }
}

/// The server owns its roles, apart from the rules that the aggregation controller gathers.
fn with_owners(server: &Server, served: &Served, mut object: Value) -> Value {
    if ClusterRole::of(&object).aggregation_rule().present().is_none() {
        server.record_creation(served, APISERVER, &mut object);
        return object;
    }
    let gathered = json!({"rules": ClusterRoleMut::of(&mut object).rules().clear()});
    server.record_creation(served, APISERVER, &mut object);
    let filled = server.field_writer(served, "", AGGREGATION_MANAGER).apply(&object, &gathered, true);
    filled.expect("the table holds well-formed rules")
}

/// A ClusterRole as the release has it, whatever has become of the stored one.
pub(super) fn cluster_role(name: &str, release: Release) -> Value {
    rows(release).find(|row| (row.0, row.1) == ("clusterroles", name)).map(|row| parse(row.2)).unwrap_or_default()
}

/// Each object's resource, name and JSON.
fn rows(release: Release) -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    let release = release.to_string();
    include_str!("../../data/roles.tsv").lines().filter_map(move |line| {
        let mut cells = line.splitn(5, '\t');
        cells.next().filter(|releases| *releases == "all" || releases.contains(&release))?;
        Some((cells.next()?, cells.nth(1)?, cells.next()?))
    })
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).expect("the table holds JSON")
}

//! Stores the roles and bindings that a fresh server has.
//!
//! Upstream: `pkg/registry/rbac/rest/storage_rbac.go`.

use crate::{
    Served, Server,
    authorizer::roles,
    ownership::{AGGREGATION_MANAGER, APISERVER},
};
use kadmit_admission::Cluster;
use kadmit_api::{
    Editor, View,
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
    for row in roles::all(server.release()) {
        if let Some(served) = catalog.resource("rbac.authorization.k8s.io/v1", row.resource, "") {
            let mut object = with_owners(server, served, row.parse());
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
    if !server.fixed.has_controllers {
        object["rules"] = Value::Null;
        return object;
    }
    let filled = server.field_writer(served, "", AGGREGATION_MANAGER).apply(&object, &gathered, true);
    filled.expect("the table holds well-formed rules")
}

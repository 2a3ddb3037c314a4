//! The controllers of kube-controller-manager, a module each.

pub(crate) mod cron_job;
pub(crate) mod daemon_set;
pub(crate) mod deployment;
pub(crate) mod ephemeral_volume;
pub(crate) mod garbage_collector;
pub(crate) mod history;
pub(crate) mod job;
pub(crate) mod replica_set;
pub(crate) mod root_ca;
pub(crate) mod stateful_set;

mod namespace;
mod volume_binder;

use crate::{client::Client, journal::Synced, key, node};
use garbage_collector::Bereaved;
use kadmit_api::view::metadata;
use serde_json::Value;

/// Gives an object to the controller that has to act on it.
pub(crate) fn sync(client: &mut Client, object: &Value, bereaved: &mut Bereaved) -> Synced {
    let key = client.key;
    if metadata(object).deletion_timestamp().is_some() {
        garbage_collector::release_dependents(client, object)?;
        return match key.resource {
            key::NAMESPACES => namespace::empty(client, object),
            key::PODS => node::sync(client, key, object),
            _ => Ok(()),
        };
    }
    if bereaved.has_lost_an_owner(key) {
        return garbage_collector::collect(client, object, bereaved);
    }
    match key.resource {
        key::PODS => node::sync(client, key, object),
        key::CLAIMS => volume_binder::sync(client, object),
        key::DEPLOYMENTS => deployment::sync(client, object),
        key::REPLICA_SETS | key::REPLICATION_CONTROLLERS => replica_set::sync(client, object),
        key::STATEFUL_SETS => stateful_set::sync(client, object),
        key::DAEMON_SETS => daemon_set::sync(client, object),
        key::JOBS => job::sync(client, object),
        key::CRON_JOBS => cron_job::run_once(client, object),
        _ => Ok(()),
    }
}

//! Keeps each ResourceQuota's status: counted in full when its limits change, and from then on by each write's
//! difference.
//!
//! Upstream: `pkg/controller/resourcequota`.

use super::Controllers;
use crate::{
    ApiRequest, Server,
    ownership::{APISERVER, CONTROLLER_MANAGER},
};
use kadmit_admission::{Cluster, Phase, Request, Verdict};
use kadmit_api::{
    Editor, Quantity, Resource, View,
    view::{Stored, metadata},
    views::core_v1::{ResourceQuota, ResourceQuotaMut},
};
use kadmit_quota::{Charge, RESOURCE_QUOTA, counted_resource};
use kadmit_store::Commit;
use serde_json::Value;
use std::{collections::BTreeMap, sync::Arc};

const QUOTAS: &str = ResourceQuota::RESOURCE;

impl Server {
    /// Under the commit lock, when a quota has changed since the request was admitted: refuses it if it no longer fits.
    pub(crate) fn recheck_quotas(&self, request: &Request) -> Verdict {
        if is_enforced(self) { kadmit_quota::recheck(request, self) } else { Ok(()) }
    }

    /// Under the commit lock, after a write: brings the use of quotas up to date.
    pub(crate) fn charge_quotas(
        &self,
        commit: &mut Commit,
        resource: &Resource,
        before: Option<&Value>,
        after: Option<&Value>,
    ) {
        if !resource.namespaced {
            return;
        }
        let Some(object) = before.or(after) else { return };
        let charge = Charge::new(resource.qualified, before, after, self.features());
        for quota in self.list(QUOTAS, metadata(object).namespace()) {
            if let Some(charged) = charge.applied_to(&quota)
                && let Some(written) = write_charge(self, &quota, charged)
            {
                put(self, commit, written);
            }
        }
    }

    /// Counts what the status of each loaded quota leaves out. What it does say is kept, since a dump may lack the
    /// objects behind it.
    pub(crate) fn complete_quota_statuses(&self) {
        for stored in self.list(QUOTAS, "") {
            let quota = ResourceQuota::of(&stored);
            let hard = quota.spec().hard();
            let used = quota.status().used();
            if quota.status().hard() == hard && hard.keys().all(|name| used.contains_key(name)) {
                continue;
            }
            let mut counted = with_true_status(self, &stored);
            for (name, amount) in used.iter().filter(|(name, _)| hard.contains_key(name)) {
                ResourceQuotaMut::of(&mut counted).status().used().insert(name, amount);
            }
            put(self, &mut self.store.commit(), counted);
        }
    }
}

fn is_enforced(server: &Server) -> bool {
    server.chain.links().iter().rev().any(|link| link.name == RESOURCE_QUOTA.name && link.runs_in(Phase::Validating))
}

/// On a real server the plugin writes the amounts that rise, and the controller those that fall. This gives the quota
/// after both, unless neither writes.
fn write_charge(server: &Server, quota: &Value, mut charged: Value) -> Option<Value> {
    let catalog = server.catalog();
    let served = catalog.resource("v1", QUOTAS, "")?;
    let plugin = server.field_writer(served, "status", APISERVER);
    let used_before = ResourceQuota::of(quota).status().used();
    let used = ResourceQuota::of(&charged).status().used();
    let has_fallen = used.iter().any(|(name, now)| used_before.get(name).is_some_and(|it| now.nanos() < it.nanos()));
    if is_enforced(server) && !has_fallen {
        plugin.update(quota, &mut charged);
        return Some(charged);
    }

    let mut risen = quota.clone();
    if is_enforced(server) {
        for (name, amount) in used.iter() {
            if used_before.get(name).is_none_or(|before| amount.nanos() > before.nanos()) {
                ResourceQuotaMut::of(&mut risen).status().used().insert(name, amount);
            }
        }
        plugin.update(quota, &mut risen);
    }
    if !server.fixed.has_controllers {
        return if risen == *quota { None } else { Some(risen) };
    }
    server.field_writer(served, "status", CONTROLLER_MANAGER).update(&risen, &mut charged);
    Some(charged)
}

/// As upstream, the controller does not look at a change of anything but `spec.hard`.
pub(super) fn changed(controllers: Controllers, before: Option<&Value>, quota: &Value) {
    if before.is_none_or(|before| ResourceQuota::of(before).spec().hard() != ResourceQuota::of(quota).spec().hard()) {
        recount(controllers, quota);
    }
}

/// A quota may have been waiting for the resource that it counts.
pub(super) fn defined(controllers: Controllers, definition: &Value) {
    let name = format!("count/{}", metadata(definition).name());
    for quota in controllers.server.list(QUOTAS, "") {
        if ResourceQuota::of(&quota).spec().hard().contains_key(&name) {
            recount(controllers, &quota);
        }
    }
}

fn recount(controllers: Controllers, quota: &Value) {
    let server = controllers.server;
    let stamps = || -> Vec<u64> {
        ResourceQuota::of(quota).spec().hard().keys().filter_map(counted_resource).map(|it| server.stamp(it)).collect()
    };
    let stamps_before = stamps();
    let counted = with_true_status(server, quota);
    if counted == *quota {
        return;
    }
    let revision = server.store.commit().revision();
    let is_stored = controllers.send(ApiRequest::update(counted).subresource("status"));

    // Other threads may have written since the count, and were not charged under the names that are new.
    let mut commit = server.store.commit();
    let has_raced = if is_stored { stamps() != stamps_before } else { commit.revision() != revision };
    if has_raced && let Some(stored) = server.get(QUOTAS, metadata(quota).namespace(), metadata(quota).name()) {
        let counted = with_true_status(server, &stored);
        if counted != *stored {
            put(server, &mut commit, counted);
        }
    }
}

/// The quota with a true status. What the server does not serve is left out of `used`.
fn with_true_status(server: &Server, stored: &Value) -> Value {
    let quota = ResourceQuota::of(stored);
    let catalog = server.catalog();
    let mut by_resource = BTreeMap::<&str, Vec<(&str, Quantity)>>::new();
    for name in quota.spec().hard().keys() {
        if let Some(resource) = counted_resource(name)
            && catalog.preferred(resource).is_some_and(|served| served.resource.namespaced)
        {
            by_resource.entry(resource).or_default().push((name, Quantity::default()));
        }
    }
    for (resource, sums) in &mut by_resource {
        for object in server.store.list(resource, quota.metadata().namespace()).iter().map(|it| it.object()) {
            for (name, sum) in sums.iter_mut() {
                *sum = *sum + kadmit_quota::used(quota, name, &object, server.features());
            }
        }
    }
    let mut counted = stored.clone();
    let mut editor = ResourceQuotaMut::of(&mut counted);
    editor.status().hard().set(quota.spec().hard().json().clone());
    editor.status().used().set(by_resource.into_values().flatten().collect::<Value>());
    counted
}

fn put(server: &Server, commit: &mut Commit, quota: Value) {
    if let Some(served) = server.catalog().resource("v1", QUOTAS, "") {
        server.put(commit, served, &mut Arc::new(quota));
    }
}

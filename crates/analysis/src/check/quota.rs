//! The release's total need against each quota's headroom: what it was charged, and what it would have been had nothing
//! been refused.

use super::outcome::{Checked, Demand, QuotaUse};
use kadmit_admission::Cluster;
use kadmit_api::{
    Object, Quantity, View,
    view::{self, Stored, metadata},
    views::core_v1::ResourceQuota,
};
use kadmit_install::InstallStep;
use kadmit_server::Server;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// The quotas as the release first found them, by namespace and name.
pub(super) struct Ledger(BTreeMap<(String, String), Object>);

/// An object that would be stored so many times, or for a negative count removed, had nothing been refused.
struct Unmet<'a> {
    object: &'a Value,
    count: i128,
}

impl Ledger {
    pub(super) fn open(server: &Server, namespaces: &BTreeSet<&str>) -> Self {
        let mut ledger = Self(BTreeMap::new());
        for namespace in namespaces {
            for quota in server.list(ResourceQuota::RESOURCE, namespace) {
                ledger.add(quota);
            }
        }
        ledger
    }

    /// A quota that the release brings counts from its own step on.
    pub(super) fn follow(&mut self, step: &InstallStep) {
        if let Some(quota) = &step.after
            && step.target.kind == "ResourceQuota"
        {
            self.add(quota.clone());
        }
    }

    pub(super) fn close(&self, server: &Server, objects: &[Checked]) -> Vec<QuotaUse> {
        let unmet = unmet_of(objects);
        let mut uses = Vec::new();
        for ((namespace, name), first) in &self.0 {
            let Some(last) = server.get(ResourceQuota::RESOURCE, namespace, name) else { continue };
            let first = ResourceQuota::of(first);
            let last = ResourceQuota::of(&last);
            let demands = last.status().hard().keys().filter_map(|name| demand(server, first, last, name, &unmet));
            let resources: Vec<Demand> = demands.collect();
            if !resources.is_empty() {
                uses.push(QuotaUse { namespace: namespace.clone(), name: name.clone(), resources });
            }
        }
        uses
    }

    fn add(&mut self, quota: Object) {
        let key = (metadata(&quota).namespace().to_owned(), metadata(&quota).name().to_owned());
        self.0.entry(key).or_insert(quota);
    }
}

fn unmet_of(objects: &[Checked]) -> Vec<Unmet<'_>> {
    let mut unmet = Vec::new();
    for checked in objects {
        let Some(diagnosis) = &checked.diagnosis else { continue };
        for (object, count) in &diagnosis.unmet {
            unmet.push(Unmet { object, count: *count as i128 });
        }
        if let Some(rollout) = &checked.rollout {
            unmet.extend(rollout.outdated.iter().map(|pod| Unmet { object: pod, count: -1 }));
        } else if checked.response.code != 409 {
            unmet.extend(checked.before.as_deref().map(|object| Unmet { object, count: -1 }));
        }
    }
    unmet
}

fn demand(
    server: &Server,
    first: ResourceQuota,
    last: ResourceQuota,
    resource: &str,
    unmet: &[Unmet],
) -> Option<Demand> {
    let hard = last.status().hard().get(resource)?;
    let used_before = first.status().used().get(resource)?.nanos();
    let mut need = last.status().used().get(resource)?.nanos().saturating_sub(used_before);
    for Unmet { object, count } in unmet {
        let own = server.resource(view::read(object, "apiVersion"), view::read(object, "kind"));
        let is_counted = own.is_some_and(|own| kadmit_quota::counted_resource(resource) == Some(own.qualified));
        if is_counted && metadata(object).namespace() == last.metadata().namespace() {
            let each = kadmit_quota::used(last, resource, object, server.features()).nanos();
            need = need.saturating_add(each.saturating_mul(*count));
        }
    }
    if need == 0 {
        return None;
    }
    let headroom = hard.nanos().saturating_sub(used_before).max(0);
    let print = |nanos: i128| Quantity::from_nanos(nanos, hard.format()).to_string();
    Some(Demand {
        resource: resource.to_owned(),
        need: print(need),
        headroom: print(headroom),
        hard: hard.to_string(),
        fits: need <= headroom,
    })
}

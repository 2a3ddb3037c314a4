//! The release's total need against each quota's headroom: what it was charged, and what it would have been had nothing
//! been refused.

use kadmit_admission::{Cluster, Internals};
use kadmit_api::{
    Object, Quantity, View,
    view::{self, Stored, metadata},
    views::core_v1::ResourceQuota,
};
use kadmit_server::Server;
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeMap;

/// What a release needs of one ResourceQuota.
#[derive(Clone, Debug, Serialize)]
pub struct QuotaUse {
    /// The quota's namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// Each resource whose use the release changes.
    pub resources: Vec<Demand>,
}

/// What a release needs of one resource.
#[derive(Clone, Debug, Serialize)]
pub struct Demand {
    /// Such as `limits.memory`.
    pub resource: String,
    /// How much more will be in use; negative for an upgrade that needs less.
    pub need: String,
    /// How much was free before.
    pub headroom: String,
    /// The quota's limit.
    pub hard: String,
    /// Whether the need is within the headroom.
    pub fits: bool,
}

/// The quotas as the release first found them, by namespace and name.
#[derive(Default)]
pub(super) struct Ledger(BTreeMap<String, BTreeMap<String, Object>>);

impl Ledger {
    pub(super) fn open(&mut self, server: &Server, namespace: &str) {
        let known = self.0.entry(namespace.to_owned()).or_default();
        for quota in server.list(ResourceQuota::RESOURCE, namespace) {
            let name = metadata(&quota).name().to_owned();
            let is_stale = known.get(&name).is_none_or(|first| first["status"]["used"].is_null());
            known.extend(is_stale.then_some((name, quota)));
        }
    }

    /// `unmet` is what would be stored, or for a negative count removed, had nothing been refused.
    pub(super) fn close(&self, server: &Server, unmet: &[(&Value, i128)]) -> Vec<QuotaUse> {
        let quotas = self.0.iter().flat_map(|(namespace, own)| own.iter().map(move |quota| (namespace, quota)));
        let uses = quotas.filter_map(|(namespace, (name, first))| {
            let last = server.get(ResourceQuota::RESOURCE, namespace, name)?;
            let [first, last] = [first, &last].map(|quota| ResourceQuota::of(quota));
            let demands =
                last.status().hard().keys().filter_map(|resource| demand(server, [first, last], resource, unmet));
            Some(QuotaUse { namespace: namespace.clone(), name: name.clone(), resources: demands.collect() })
        });
        uses.filter(|quota| !quota.resources.is_empty()).collect()
    }
}

fn demand(
    server: &Server,
    [first, last]: [ResourceQuota; 2],
    resource: &str,
    unmet: &[(&Value, i128)],
) -> Option<Demand> {
    let hard = last.status().hard().get(resource)?;
    let before = first.status().used().get(resource)?.nanos();
    let is_counted = |object: &Value| {
        let own = server.resource(view::read(object, "apiVersion"), view::read(object, "kind"));
        metadata(object).namespace() == last.metadata().namespace()
            && own.is_some_and(|own| kadmit_quota::counted_resource(resource) == Some(own.qualified))
    };
    let charged = last.status().used().get(resource)?.nanos().saturating_sub(before);
    let need = unmet.iter().filter(|(object, _)| is_counted(object)).fold(charged, |need, (object, count)| {
        need.saturating_add(
            kadmit_quota::used(last, resource, object, server.features()).nanos().saturating_mul(*count),
        )
    });
    let headroom = hard.nanos().saturating_sub(before).max(0);
    let print = |nanos: i128| Quantity::from_nanos(nanos, hard.format()).to_string();
    (need != 0).then(|| Demand {
        resource: resource.to_owned(),
        need: print(need),
        headroom: print(headroom),
        hard: hard.to_string(),
        fits: need <= headroom,
    })
}

//! The objects that use a quota up, or keep a deleted object from going.

use super::{Cause, CauseKind, history::History, trial::stored};
use kadmit_admission::{Cluster, Refusal};
use kadmit_api::{
    Object, ObjectRef, Quantity, RefusalKind, View, go,
    view::{Stored, metadata},
    views::core_v1::{Pod, ResourceQuota},
};
use kadmit_scenario::Target;
use kadmit_server::Server;
use std::cmp::Reverse;

const MAX_HOLDERS: usize = 3;

/// For each resource of which too little is left, those that hold the most of it.
pub(super) fn of_quota(server: &Server, refusal: &Refusal) -> Vec<Cause> {
    let grounds = &refusal.status.grounds;
    let (RefusalKind::QuotaExceeded(resources), [source, ..]) = (&grounds.kind, &grounds.sources[..]) else {
        return Vec::new();
    };
    let Some(quota) = server.get(ResourceQuota::RESOURCE, &source.namespace, &source.name) else { return Vec::new() };
    let mut causes = Vec::new();
    for resource in resources {
        let Some(counted) = kadmit_quota::counted_resource(resource) else { continue };
        let mut holders = Vec::new();
        for object in server.list(counted, &source.namespace) {
            let amount = kadmit_quota::used(ResourceQuota::of(&quota), resource, &object, server.features());
            if amount > Quantity::default() {
                holders.push((amount, object));
            }
        }
        holders.sort_by_key(|(amount, _)| Reverse(amount.nanos()));
        if holders.is_empty() {
            continue;
        }
        let mut text = format!("{resource} of {source} is held by {}", names(&holders));
        let used = ResourceQuota::of(&quota).status().used().get(resource).unwrap_or_default();
        let unexplained = holders.iter().fold(used, |left, (amount, _)| left - *amount);
        if unexplained > Quantity::default() {
            text += &format!("; its status counts {unexplained} more");
        }
        causes.push(CauseKind::Holder.of(text));
    }
    causes
}

fn names(holders: &[(Quantity, Object)]) -> String {
    let mut names = Vec::new();
    for (amount, object) in holders.iter().take(MAX_HOLDERS) {
        let state = if metadata(object).deletion_timestamp().is_some() { ", being deleted" } else { "" };
        names.push(format!("{} ({amount}{state})", ObjectRef::of(object)));
    }
    match holders.len().saturating_sub(MAX_HOLDERS) {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

/// Whatever keeps the object from going, if it has been deleted.
pub(super) fn of_deleted_object(server: &Server, target: &Target, history: &History) -> Vec<Cause> {
    let object = stored(server, target).unwrap_or_default();
    let own = metadata(&object);
    if own.deletion_timestamp().is_none() || own.finalizers().is_empty() {
        return Vec::new();
    }
    let finalizers = go::join(own.finalizers().iter(), ", ");
    let mut causes = vec![CauseKind::Holder.of(format!("it is being deleted, and waits for {finalizers}"))];
    for change in history.of(target).iter().filter(|change| change.field.contains("finalizers")) {
        causes.push(CauseKind::EarlierChange.of(&change.sentence));
    }
    if target.kind != "PersistentVolumeClaim" {
        return causes;
    }
    for (namespace, name) in server.store().find(Pod::RESOURCE, &format!("claim:{}/{}", own.namespace(), own.name())) {
        let object = server.get(Pod::RESOURCE, &namespace, &name).unwrap_or_default();
        let pod = Pod::of(&object);
        if !pod.spec().node_name().is_empty() {
            causes.push(CauseKind::Holder.of(format!(
                "pod `{name}` ({}) holds it: a pod on a node counts until it is deleted, finished or not",
                pod.status().phase()
            )));
        }
    }
    causes
}

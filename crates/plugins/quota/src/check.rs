//! Decides whether a write fits the quotas of its namespace.

use crate::{
    limited::Limited,
    scope,
    usage::{self, Usage},
};
use kadmit_admission::{Cluster, Operation, Request, Verdict};
use kadmit_api::{
    Change, Features, ObjectRef, Quantity, RefusalKind, Release, Status, View, go,
    pod::{self, Side},
    view::Stored,
    views::core_v1::{Pod, PodSpec, ResourceQuota},
};

/// An update that moves an object into a quota's scope is charged in full.
const SCOPE_CHANGES_CHARGED: Change = Change::since(Release::V1_33);

/// Checks the amounts once more, against quotas that other requests may have used up since the plugin ran.
pub fn recheck(request: &Request, cluster: &dyn Cluster) -> Verdict {
    let Some((new, old)) = usages(request, cluster.features()) else { return Ok(()) };
    let quotas = cluster.list(ResourceQuota::RESOURCE, &request.namespace);
    for quota in quotas.iter().map(|quota| ResourceQuota::of(quota)) {
        if scope::covers(quota, &new)
            && let Some(refusal) = excess(request, quota, &new, old.as_ref())
        {
            return Err(refusal.with_source(ObjectRef::of(quota.json())));
        }
    }
    Ok(())
}

pub fn check(request: &Request, cluster: &dyn Cluster, limited: &Limited) -> Verdict {
    let Some((new, old)) = usages(request, cluster.features()) else { return Ok(()) };
    let stored = cluster.list(ResourceQuota::RESOURCE, &request.namespace);
    let all = || stored.iter().map(|quota| ResourceQuota::of(quota));
    let tracks = |quota: ResourceQuota| quota.status().hard().keys().any(|name| new.is_tracked_by(name));
    let quotas: Vec<ResourceQuota> = all().filter(|quota| tracks(*quota) && scope::covers(*quota, &new)).collect();

    refuse_first(request, &quotas, |quota| {
        let why = unstated(quota, &new).or_else(|| unknown(quota, &new))?;
        Some(request.forbidden(why))
    })?;
    if !limited.is_empty() && old.as_ref().is_none_or(|old| new.names().iter().any(|it| new.of(it) > old.of(it))) {
        limited.check(request, &new, &all().collect::<Vec<_>>())?;
    }
    refuse_first(request, &quotas, |quota| excess(request, quota, &new, old.as_ref()))?;
    for quota in quotas {
        request.because_object(quota.json(), "has room");
    }
    Ok(())
}

/// What the object will consume and what it did, if quota has a say in this request.
fn usages<'a>(request: &'a Request, features: &'a Features) -> Option<(Usage<'a>, Option<Usage<'a>>)> {
    let is_terminating = |pod: Pod| scope::is_terminating(pod.spec());
    let counts = match (request.operation, request.resource(), request.subresource()) {
        _ if !request.resource.namespaced => false,
        (Operation::Create, _, "") | (Operation::Update, "services" | "persistentvolumeclaims", "") => true,
        (Operation::Update, "pods", "resize") => true,
        (Operation::Update, "pods", "") if features.has(SCOPE_CHANGES_CHARGED) => {
            is_terminating(request.view()) != is_terminating(request.old_view())
        }
        _ => false,
    };
    let usage = |object| Usage::new(request.resource(), object, features);
    Some((usage(request.object().filter(|_| counts)?), request.old_object().map(usage)))
}

fn refuse_first(
    request: &Request,
    quotas: &[ResourceQuota],
    refusal_of: impl Fn(ResourceQuota) -> Option<Status>,
) -> Verdict {
    let mut refusals = quotas.iter().filter_map(|quota| Some((*quota, refusal_of(*quota)?)));
    let Some((quota, refusal)) = refusals.next() else { return Ok(()) };
    request.because_of(quota.json());
    if let Some((other, _)) = refusals.next() {
        let other = other.metadata().name();
        request.journal.note(format!(
            "ResourceQuota `{other}` refuses this too. kube-apiserver names any one of them; kadmit names the first"
        ));
    }
    Err(refusal.with_source(ObjectRef::of(quota.json())))
}

/// A quota on CPU or memory makes every container state its own, since it could otherwise use any amount.
fn unstated(quota: ResourceQuota, usage: &Usage) -> Option<String> {
    let spec = Pod::of(usage.object).spec();
    if usage.resource != Pod::RESOURCE || states_own_resources(spec) {
        return None;
    }
    let gaps = quota.status().hard().keys().filter_map(|name| {
        let (side, resource) = usage::compute(name).filter(|(_, resource)| matches!(*resource, "cpu" | "memory"))?;
        let containers = spec.containers().iter().chain(spec.init_containers());
        let mut silent: Vec<&str> =
            containers.filter(|it| !side.of(it.resources()).contains_key(resource)).map(|it| it.name()).collect();
        silent.sort_unstable();
        silent.first()?;
        Some(format!("{name} for: {}", silent.join(",")))
    });
    let gaps = gaps.reduce(|all, next| format!("{all}; {next}"))?;
    Some(format!("failed quota: {}: must specify {gaps}", quota.metadata().name()))
}

fn states_own_resources(spec: PodSpec) -> bool {
    [Side::Requests, Side::Limits].iter().any(|side| side.of(spec.resources()).keys().any(pod::is_pod_level_resource))
}

fn unknown(quota: ResourceQuota, usage: &Usage) -> Option<String> {
    let tracked = || quota.status().hard().keys().filter(|name| usage.is_tracked_by(name));
    tracked().find(|name| !quota.status().used().contains_key(name))?;
    Some(format!("status unknown for quota: {}, resources: {}", quota.metadata().name(), go::join(tracked(), ",")))
}

fn excess(request: &Request, quota: ResourceQuota, new: &Usage, old: Option<&Usage>) -> Option<Status> {
    let old = old.filter(|old| scope::covers(quota, old) || !new.features.has(SCOPE_CHANGES_CHARGED));
    let exceeded: Vec<(&str, [Quantity; 3])> = (quota.status().hard().iter())
        .filter_map(|(name, hard)| {
            let requested = new.of(name) - old.map(|old| old.of(name)).unwrap_or_default();
            let used = quota.status().used().get(name).unwrap_or_default();
            (requested > Quantity::default() && used + requested > hard).then_some((name, [requested, used, hard]))
        })
        .collect();
    exceeded.first()?;
    let [requested, used, limited] =
        [0, 1, 2].map(|column| go::join(exceeded.iter().map(|(name, row)| format!("{name}={}", row[column])), ","));
    let name = quota.metadata().name();
    let why = format!("exceeded quota: {name}, requested: {requested}, used: {used}, limited: {limited}");
    let resources = exceeded.iter().map(|(resource, _)| (*resource).to_owned()).collect();
    Some(request.forbidden(why).with_kind(RefusalKind::QuotaExceeded(resources)))
}

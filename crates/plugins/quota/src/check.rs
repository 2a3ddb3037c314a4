//! Decides whether a write fits the quotas of its namespace.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/resourcequota/controller.go`.

use crate::{
    charge::Charge,
    limited::Limited,
    scope,
    usage::{self, Usage},
};
use kadmit_admission::{Cluster, Operation, Request, Verdict};
use kadmit_api::{
    Change, Features, Object, ObjectRef, Quantity, RefusalKind, Release, Status, View, go,
    pod::{self, Side},
    view::Stored,
    views::core_v1::{Pod, PodSpec, ResourceQuota},
};

/// From 1.33 an update that moves an object into a quota's scope is charged in full. Case: `versions/v1-32-quota-sums`.
const SCOPE_CHANGES_CHARGED: Change = Change::since(Release::V1_33);

/// Refuses a write that does not fit a quota of its namespace.
pub fn check(request: &Request, cluster: &dyn Cluster, limited: &Limited) -> Verdict {
    let Some(usage) = UsageChange::of(request, cluster.features()) else { return Ok(()) };
    let stored = quotas_of(request, cluster);
    let all: Vec<ResourceQuota> = stored.iter().map(|quota| ResourceQuota::of(quota)).collect();
    let relevant: Vec<ResourceQuota> = all.iter().copied().filter(|quota| is_relevant(*quota, &usage.new)).collect();

    refuse_first(request, &relevant, |quota| {
        missing_amounts(request, quota, &usage.new).or_else(|| unknown_status(request, quota, &usage.new))
    })?;
    if !limited.is_empty() && usage.grows() {
        limited.check(request, &usage.new, &all)?;
    }
    refuse_first(request, &relevant, |quota| excess(request, quota, &usage))?;

    for quota in relevant {
        request.because_object(quota.json(), "has room");
    }
    Ok(())
}

/// Checks the amounts once more, against quotas that other requests may have used up since the plugin ran.
pub fn recheck(request: &Request, cluster: &dyn Cluster) -> Verdict {
    let Some(usage) = UsageChange::of(request, cluster.features()) else { return Ok(()) };
    for stored in cluster.list(ResourceQuota::RESOURCE, &request.namespace) {
        let quota = ResourceQuota::of(&stored);
        if scope::covers(quota, &usage.new)
            && let Some(refusal) = excess(request, quota, &usage)
        {
            return Err(refusal.with_source(ObjectRef::of(&stored)));
        }
    }
    Ok(())
}

/// What the request's object will consume, and what it did before an update.
struct UsageChange<'a> {
    new: Usage<'a>,
    old: Option<Usage<'a>>,
}

impl<'a> UsageChange<'a> {
    /// None if quota has no say in this request.
    fn of(request: &'a Request, features: &'a Features) -> Option<Self> {
        let is_terminating = |pod: Pod| scope::is_terminating(pod.spec());
        let is_charged = match (request.operation, request.resource(), request.subresource()) {
            (Operation::Create, _, "") => request.resource.namespaced,
            (Operation::Update, "services" | "persistentvolumeclaims", "") => true,
            (Operation::Update, "pods", "resize") => true,
            (Operation::Update, "pods", "") if features.has(SCOPE_CHANGES_CHARGED) => {
                is_terminating(request.view()) != is_terminating(request.old_view())
            }
            _ => false,
        };
        if !is_charged {
            return None;
        }
        let usage = |object| Usage::new(request.resource(), object, features);
        Some(Self { new: usage(request.object()?), old: request.old_object().map(usage) })
    }

    fn grows(&self) -> bool {
        let Some(old) = &self.old else { return true };
        self.new.names().iter().any(|name| self.new.of(name) > old.of(name))
    }
}

/// The namespace's quotas. If the request stands in for a stored object, that object's usage is given back first.
fn quotas_of(request: &Request, cluster: &dyn Cluster) -> Vec<Object> {
    let mut quotas = cluster.list(ResourceQuota::RESOURCE, &request.namespace);
    if let Some(replaced) = &request.replaced {
        let refund = Charge::new(request.resource(), Some(replaced), None, cluster.features());
        for quota in &mut quotas {
            if let Some(refunded) = refund.applied_to(quota) {
                *quota = refunded.into();
            }
        }
    }
    quotas
}

fn is_relevant(quota: ResourceQuota, usage: &Usage) -> bool {
    quota.status().hard().keys().any(|name| usage.is_tracked_by(name)) && scope::covers(quota, usage)
}

/// Refuses in the name of the first quota for which `refusal_of` has a refusal.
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
        request.note(format!(
            "ResourceQuota `{other}` refuses this too. kube-apiserver names any one of them; kadmit names the first"
        ));
    }
    Err(refusal.with_source(ObjectRef::of(quota.json())))
}

/// A quota on CPU or memory makes every container state its own, since it could otherwise use any amount.
fn missing_amounts(request: &Request, quota: ResourceQuota, usage: &Usage) -> Option<Status> {
    let spec = Pod::of(usage.object).spec();
    if usage.resource != Pod::RESOURCE || states_own_resources(spec) {
        return None;
    }
    let mut resources = Vec::new();
    let mut missing = Vec::new();
    for name in quota.status().hard().keys() {
        let Some((side, resource @ ("cpu" | "memory"))) = usage::compute_resource(name) else { continue };
        let mut containers = Vec::new();
        for container in spec.containers().iter().chain(spec.init_containers()) {
            if !side.of(container.resources()).contains_key(resource) {
                containers.push(container.name());
            }
        }
        if !containers.is_empty() {
            containers.sort_unstable();
            resources.push(name.to_owned());
            missing.push(format!("{name} for: {}", containers.join(",")));
        }
    }
    if missing.is_empty() {
        return None;
    }
    let why = format!("failed quota: {}: must specify {}", quota.metadata().name(), missing.join("; "));
    Some(request.forbidden(why).with_kind(RefusalKind::QuotaAmountsMissing(resources)))
}

fn states_own_resources(spec: PodSpec) -> bool {
    [Side::Requests, Side::Limits].iter().any(|side| side.of(spec.resources()).keys().any(pod::is_pod_level_resource))
}

/// The controller has yet to count what the quota's namespace uses.
fn unknown_status(request: &Request, quota: ResourceQuota, usage: &Usage) -> Option<Status> {
    let tracked = || quota.status().hard().keys().filter(|name| usage.is_tracked_by(name));
    if tracked().all(|name| quota.status().used().contains_key(name)) {
        return None;
    }
    let name = quota.metadata().name();
    let resources = go::join(tracked(), ",");
    Some(request.forbidden(format_args!("status unknown for quota: {name}, resources: {resources}")))
}

/// The refusal, if the request asks for more than the quota has left. An update asks only for what it adds.
fn excess(request: &Request, quota: ResourceQuota, usage: &UsageChange) -> Option<Status> {
    let old = match &usage.old {
        Some(old) if old.features.has(SCOPE_CHANGES_CHARGED) && !scope::covers(quota, old) => None,
        old => old.as_ref(),
    };

    let mut exceeded = Vec::new();
    let mut all_requested = Vec::new();
    let mut all_used = Vec::new();
    let mut all_limited = Vec::new();
    for (name, hard) in quota.status().hard().iter() {
        let requested = usage.new.of(name) - old.map(|old| old.of(name)).unwrap_or_default();
        let used = quota.status().used().get(name).unwrap_or_default();
        if requested > Quantity::default() && used + requested > hard {
            exceeded.push(name.to_owned());
            all_requested.push(format!("{name}={requested}"));
            all_used.push(format!("{name}={used}"));
            all_limited.push(format!("{name}={hard}"));
        }
    }
    if exceeded.is_empty() {
        return None;
    }

    let why = format!(
        "exceeded quota: {}, requested: {}, used: {}, limited: {}",
        quota.metadata().name(),
        all_requested.join(","),
        all_used.join(","),
        all_limited.join(",")
    );
    Some(request.forbidden(why).with_kind(RefusalKind::QuotaExceeded(exceeded)))
}

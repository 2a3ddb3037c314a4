//! A Service's IP families and cluster addresses.
//!
//! Upstream: `pkg/registry/core/service/storage/alloc.go`.

use super::{is_headless, validation};
use crate::{
    Context, DEFAULT_SERVICE_RANGE,
    check::{FieldCheck, SPEC, quoted},
    ip::{self, Cidr},
};
use kadmit_api::{
    View,
    field::Errors,
    view::Stored,
    views::{core_v1::*, networking_v1::ServiceCIDR},
};
use serde_json::{Value, json};
use std::net::IpAddr;

pub(super) fn term(address: IpAddr) -> String {
    format!("ip:{address}")
}

pub(super) fn allocate(spec: &mut ServiceSpecMut, old: Option<ServiceSpec>, context: &Context, errors: &mut Errors) {
    mirror(spec, old);
    if spec.view().type_() == "ExternalName" {
        return;
    }
    let mut ranges: Vec<Cidr> =
        context.settings.service_cluster_ip_ranges.iter().filter_map(|it| Cidr::parse(it)).collect();
    if ranges.is_empty() {
        ranges.extend(Cidr::parse(DEFAULT_SERVICE_RANGE));
    }

    let check = &mut FieldCheck::new(context, errors);
    families(spec, old, &ranges, check);
    if !check.is_empty() || is_headless(spec.view()) || old.is_some_and(is_headless) {
        return;
    }
    let mut addresses: Vec<String> = spec.view().cluster_ips().iter().map(String::from).collect();
    let kept = old.map_or(0, |old| old.cluster_ips().len());
    for (index, family) in spec.view().ip_families().iter().enumerate().skip(kept) {
        let Some(range) = ranges.iter().find(|range| ip::family(range.address) == family) else { continue };
        match addresses.get(index).and_then(|text| ip::parse(text)) {
            Some(wanted) => claim(wanted, *range, spec.view(), check),
            None => addresses.extend(free(*range, context).map(|address| address.to_string())),
        }
    }
    spec.cluster_ip().set(addresses.first().cloned());
    spec.cluster_ips().set(addresses);
}

/// Keeps `clusterIP` and `clusterIPs` in step, and fills in the stored ones that an update leaves out.
fn mirror(spec: &mut ServiceSpecMut, old: Option<ServiceSpec>) {
    if let Some(old) = old
        && old.type_() != "ExternalName"
        && spec.view().type_() != "ExternalName"
    {
        spec.cluster_ip().or(old.cluster_ip());
        spec.cluster_ips().or(old.cluster_ips().json().clone());
    }
    let first = spec.view().cluster_ip().to_owned();
    let list = spec.view().cluster_ips().json();
    let only_first_changed = old.is_some_and(|old| old.cluster_ip() != first && old.cluster_ips().json() == list);
    if list.is_null() || only_first_changed {
        spec.cluster_ips().set(if first.is_empty() { Value::Null } else { json!([first]) });
    }
}

fn families(spec: &mut ServiceSpecMut, old: Option<ServiceSpec>, ranges: &[Cidr], check: &mut FieldCheck) {
    let configured: Vec<&str> = ranges.iter().map(|range| ip::family(range.address)).collect();
    let unbound = is_headless(spec.view()) && spec.view().selector().is_empty();
    let usual = if unbound { "RequireDualStack" } else { "SingleStack" };
    spec.ip_family_policy().or(old.and_then(ServiceSpec::ip_family_policy).unwrap_or(usual));
    if spec.view().ip_family_policy() == Some("SingleStack")
        && let Some(old) = old
    {
        for field in ["clusterIPs", "ipFamilies"] {
            if spec.json()[field] == old.json()[field]
                && let Some(list) = spec.json().get_mut(field).and_then(Value::as_array_mut)
            {
                list.truncate(1);
            }
        }
    }

    validation::addresses(spec.view(), check);
    if !check.is_empty() {
        return;
    }
    if let Some(old) = old {
        releases_openly(spec.view(), old, check);
    }

    let view = spec.view();
    let policy = view.ip_family_policy().unwrap_or_default();
    let policy_at = SPEC.child("ipFamilyPolicy");
    for (count, what) in [(view.cluster_ips().len(), "cluster IPs"), (view.ip_families().len(), "IP families")] {
        if policy == "SingleStack" && count == 2 {
            let why = format!("must be 'RequireDualStack' or 'PreferDualStack' when multiple {what} are specified");
            check.invalid(policy_at, policy, why);
        }
    }

    let mut families: Vec<&str> = view.ip_families().iter().collect();
    for (index, address) in view.cluster_ips().iter().filter_map(ip::parse).enumerate().skip(families.len()) {
        families.push(ip::family(address));
        if !configured.contains(&ip::family(address)) {
            let why = format!("{} is not configured on this cluster", ip::family(address));
            check.invalid(SPEC.item("clusterIPs", index), quoted(view.cluster_ips().json()), why);
        }
    }
    if check.is_empty() && !unbound {
        if policy == "RequireDualStack" && configured.len() < 2 {
            check.invalid(policy_at, policy, "this cluster is not configured for dual-stack services");
        }
        for (index, family) in families.iter().enumerate().filter(|(_, family)| !configured.contains(family)) {
            check.invalid(SPEC.item("ipFamilies", index), *family, "not configured on this cluster");
        }
    }

    if families.is_empty() {
        families.extend(old.and_then(|old| old.ip_families().get(0)).or(configured.first().copied()));
    }
    if policy != "SingleStack" && families.len() == 1 && (unbound || configured.len() == 2) {
        families.push(if families[0] == "IPv4" { "IPv6" } else { "IPv4" });
    }
    let families = Value::from(families);
    spec.ip_families().set(families);
}

/// An update that gives up the second address or family must say `SingleStack`.
fn releases_openly(spec: ServiceSpec, old: ServiceSpec, check: &mut FieldCheck) {
    let policy = spec.ip_family_policy().unwrap_or_default();
    let lists =
        [("cluster IP", spec.cluster_ips(), old.cluster_ips()), ("IP family", spec.ip_families(), old.ip_families())];
    for (what, now, before) in lists {
        if policy != "SingleStack" && now.len() == 1 && before.len() > 1 {
            let why = format!("must be 'SingleStack' to release the secondary {what}");
            check.invalid(SPEC.child("ipFamilyPolicy"), policy, why);
        }
    }
}

/// A dry run asks an allocator of its own, in which nothing is taken. Case: `gaps/service-rules`.
fn claim(address: IpAddr, range: Cidr, spec: ServiceSpec, check: &mut FieldCheck) {
    let context = check.context;
    let is_known = !context.settings.service_cluster_ip_ranges.is_empty();
    let first_range = context.settings.service_cluster_ip_ranges.first().and_then(|text| Cidr::parse(text));
    let is_the_servers = first_range.is_some_and(|first| address == first.nth(1));
    let why = if !context.dry_run && (is_the_servers || is_taken(address, context)) {
        "provided IP is already allocated".to_owned()
    } else if !is_known {
        return (context.note)("a Service's own clusterIP is checked only with --service-cluster-ip-range".into());
    } else if is_usable(address, range) || is_in_service_cidr(address, check) {
        return;
    } else if check.on(kadmit_api::Gate::MultiCIDRServiceAllocator) && !context.dry_run {
        "the provided network does not match the current range".to_owned()
    } else {
        format!("the provided IP ({address}) is not in the valid range. The range of valid IPs is {range}")
    };

    check.invalid(
        SPEC.child("clusterIPs"),
        quoted(spec.cluster_ips().json()),
        format!("failed to allocate IP {address}: {why}"),
    );
}

fn is_usable(address: IpAddr, range: Cidr) -> bool {
    let is_broadcast = address.is_ipv4() && address == range.nth(range.span());
    range.contains(address) && address != range.nth(0) && !is_broadcast
}

/// Each ServiceCIDR adds its ranges, except for a dry run, for which a real server picks one by chance.
/// Case: `gaps/service-cidrs`.
fn is_in_service_cidr(address: IpAddr, check: &FieldCheck) -> bool {
    if check.context.dry_run || !check.on(kadmit_api::Gate::MultiCIDRServiceAllocator) {
        return false;
    }
    for object in check.context.objects.list(ServiceCIDR::RESOURCE) {
        let mut ranges = ServiceCIDR::of(&object).spec().cidrs().iter().filter_map(Cidr::parse);
        if ranges.any(|range| is_usable(address, range)) {
            return true;
        }
    }
    false
}

/// Neither end of the range is given out, nor the address after its start, which is the API server's own.
fn free(range: Cidr, context: &Context) -> Option<IpAddr> {
    let count = range.span().checked_sub(2).filter(|count| *count > 0)?;
    let start = u128::from(context.objects.random());
    (0..count).map(|step| range.nth(2 + (start + step) % count)).find(|address| !is_taken(*address, context))
}

fn is_taken(address: IpAddr, context: &Context) -> bool {
    !context.objects.find(Service::RESOURCE, &term(address)).is_empty()
}

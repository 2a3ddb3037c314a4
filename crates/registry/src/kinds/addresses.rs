//! IPAddresses and ServiceCIDRs: the addresses that Services have, and the ranges that they come from.
//!
//! Upstream: `pkg/apis/networking/validation`, `pkg/registry/networking/{ipaddress,servicecidr}`.

use crate::{
    check::{FieldCheck, IMMUTABLE, SPEC, quoted},
    formats,
    ip::{self, Cidr},
    rules::{Rules, keep_metadata},
};
use kadmit_api::{Gate, View, field::BadValue, names, views::networking_v1::*};
use serde_json::Value;

pub(super) static IP_ADDRESS: Rules = Rules { validate: validate_address, ..Rules::NONE };
pub(super) static SERVICE_CIDR: Rules = Rules {
    validate: validate_range,
    keeps_sent_status: |old, features| old.is_none() && !features.on(Gate::ServiceCIDRStatusFieldWiping),
    prepare_status: |object, old, _| keep_metadata(object, old),
    ..Rules::NONE
};

fn validate_address(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let at = SPEC.child("parentRef");
    let parent = IPAddress::of(object).spec().parent_ref();
    check.metadata(object, ip::canonical_address);
    if parent.present().is_none() {
        check.required(at, "");
    } else {
        check.optional_format(at.child("group"), parent.group(), names::dns_subdomain);
        check.required_format(at.child("resource"), parent.resource(), formats::path_segment);
        check.required_format(at.child("name"), parent.name(), formats::path_segment);
        check.optional_format(at.child("namespace"), parent.namespace(), formats::path_segment);
    }
    if let Some(old) = old {
        check.metadata_update(object, old);
        check.immutable(at, parent.json(), IPAddress::of(old).spec().parent_ref().json());
    }
}

fn validate_range(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let at = SPEC.child("cidrs");
    let spec = ServiceCIDR::of(object).spec();
    check.metadata_or_update(object, old, names::dns_subdomain);
    let Some(old) = old else { return validate_cidrs(spec, check) };
    let before = ServiceCIDR::of(old).spec().cidrs();
    let gains_family = before.len() == 1 && spec.cidrs().len() == 2;
    if before.len() != spec.cidrs().len() && !gains_family {
        let sent = check.as_sent(at, spec.cidrs().json());
        return check.invalid(at, BadValue::Typed("[]string", sent), IMMUTABLE);
    }
    for (index, (cidr, before)) in spec.cidrs().iter().zip(before).enumerate() {
        if cidr != before {
            check.invalid(at.index(index), cidr, IMMUTABLE);
        }
    }
    if gains_family {
        validate_cidrs(spec, check);
    }
}

fn validate_cidrs(spec: ServiceCIDRSpec, check: &mut FieldCheck) {
    let at = SPEC.child("cidrs");
    let cidrs = spec.cidrs();
    if cidrs.is_empty() {
        return check.required(at, "at least one CIDR required");
    }
    if cidrs.len() > 2 {
        return check.invalid(at, quoted(spec.json()), "may only hold up to 2 values");
    }
    for (index, cidr) in cidrs.iter().enumerate() {
        check.format(at.index(index), cidr, ip::canonical_network);
    }
    let networks: Vec<Cidr> = cidrs.iter().filter_map(Cidr::parse).collect();
    if let [first, second] = networks[..]
        && first.address.is_ipv4() == second.address.is_ipv4()
    {
        let why = "may specify no more than one IP for each IP family, i.e 192.168.0.0/24 and 2001:db8::/64";
        check.invalid(at, quoted(cidrs.json()), why);
    }
}

//! The warnings about a Service's addresses. It had them before other kinds did, in the words of Go's strict parser.
//!
//! Upstream: `pkg/api/service/warnings.go`.

use super::WARNS_OF_IGNORED;
use crate::{
    check::{SPEC, STATUS},
    ip,
};
use kadmit_api::{
    Features, View,
    field::Path,
    go::quote,
    view::{List, read},
    views::core_v1::{Service, ServiceSpec},
};
use serde_json::Value;
use std::net::{IpAddr, Ipv6Addr};

const WILL_BE_INVALID: &str = "was accepted, but will be invalid in a future Kubernetes release";

type AddressWarning = fn(Path, &str, &Features) -> Option<String>;

pub(super) fn warnings(spec: ServiceSpec, features: &Features) -> Vec<String> {
    let (address, range): (AddressWarning, AddressWarning) = if features.has(ip::WARNS_OF_FORM) {
        (ip::warning, ip::cidr_warning)
    } else if features.has(WARNS_OF_IGNORED) {
        (of_address, of_range)
    } else {
        return Vec::new();
    };
    let of_list = |field: &str, warning: AddressWarning| -> Vec<String> {
        let texts = read::<List<&str>>(spec.json(), field).iter().enumerate().filter(|(_, text)| *text != "None");
        texts.filter_map(|(index, text)| warning(SPEC.item(field, index), text, features)).collect()
    };
    let mut warnings = [of_list("clusterIPs", address), of_list("externalIPs", address)].concat();
    if !spec.load_balancer_ip().is_empty() {
        warnings.extend(address(SPEC.child("loadBalancerIP"), spec.load_balancer_ip(), features));
    }
    warnings.extend(of_list("loadBalancerSourceRanges", range));
    warnings
}

/// For the status of a Service or an Ingress.
pub(crate) fn load_balancer_warnings(object: &Value, features: &Features) -> Vec<String> {
    let points = Service::of(object).status().load_balancer().ingress();
    let mut warnings = Vec::new();
    for (index, point) in points.iter().enumerate() {
        warnings.extend(ip::warning(STATUS.item("loadBalancer.ingress", index), point.ip(), features));
    }
    warnings
}

fn of_address(at: Path, text: &str, _: &Features) -> Option<String> {
    match parse_error(text) {
        Some(why) => Some(format!("{at}: IP address {WILL_BE_INVALID}: {why}")),
        None => not_canonical(at, "address", text, &text.parse::<Ipv6Addr>().ok()?.to_string()),
    }
}

fn of_range(at: Path, text: &str, _: &Features) -> Option<String> {
    let (address, bits) = text.rsplit_once('/')?;
    let is_plain = bits.parse::<u8>().is_ok_and(|number| number.to_string() == bits);
    let mut why = parse_error(address);
    if why.is_none() && !is_plain {
        why = Some(format!("bad bits after slash: {}", quote(bits)));
    }
    match why {
        Some(why) => Some(format!("{at}: IP prefix {WILL_BE_INVALID}: netip.ParsePrefix({}): {why}", quote(text))),
        None => not_canonical(at, "prefix", text, &format!("{}/{bits}", address.parse::<Ipv6Addr>().ok()?)),
    }
}

fn not_canonical(at: Path, what: &str, text: &str, canonical: &str) -> Option<String> {
    let why = format!("is not in RFC 5952 canonical format ({canonical:?}), which may cause controller apply-loops");
    if text == canonical { None } else { Some(format!("{at}: IPv6 {what} {text:?} {why}")) }
}

fn parse_error(text: &str) -> Option<String> {
    text.parse::<IpAddr>().err()?;
    let is_dotted = text.chars().find(|it| ".:".contains(*it)) == Some('.');
    let why = if is_dotted { dotted_parse_error(text) } else { "unable to parse IP".to_owned() };
    Some(format!("ParseAddr({}): {why}", quote(text)))
}

fn dotted_parse_error(text: &str) -> String {
    let mut rest = text;
    for field in 1.. {
        let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        return match after.strip_prefix('.') {
            _ if digits.len() > 1 && digits.starts_with('0') => "IPv4 field has octet with leading zero".to_owned(),
            _ if !digits.is_empty() && digits.parse::<u8>().is_err() => "IPv4 field has value >255".to_owned(),
            None if after.is_empty() => break,
            None => format!("unexpected character (at {})", quote(after)),
            Some(next) if digits.is_empty() || next.is_empty() => {
                format!("IPv4 field must have at least one digit (at {})", quote(after))
            }
            Some(_) if field == 4 => "IPv4 address too long".to_owned(),
            Some(next) => {
                rest = next;
                continue;
            }
        };
    }
    "IPv4 address too short".to_owned()
}

//! Addresses and networks. The server reads them as Go once did, with leading zeros, and warns of what is ambiguous.
//!
//! Upstream: `staging/src/k8s.io/apimachinery/pkg/util/validation/ip.go`.

use crate::check::{FieldCheck, Seen};
use kadmit_api::{
    Change, Features, Gate, Release,
    field::{BadValue, Path},
    go,
};
use std::{
    fmt,
    net::{IpAddr, Ipv4Addr},
};

/// Addresses in an unusual form get warnings. Case: `versions/corners-1-32`.
pub(crate) const WARNS_OF_FORM: Change = Change::since(Release::V1_33);
/// An address or range that is listed twice is no error of its own. Case: `versions/corners-1-32`.
const REPEATS_UNREMARKED: Change = Change::since(Release::V1_33);
/// All fields share one message for a bad network. Case: `random/source-ranges-1.30`.
pub(crate) const ONE_CIDR_MESSAGE: Change = Change::since(Release::V1_30);

/// The warnings no longer speak of a future release. Case: `versions/v1-36-behind-gates`.
const IS_INVALID_NOW: Change = Change::since(Release::V1_36);

/// An IPv4 address that is written as IPv6 is IPv4.
pub(crate) fn parse(text: &str) -> Option<IpAddr> {
    if let Ok(address) = text.parse::<IpAddr>() {
        return Some(address.to_canonical());
    }
    if !text.contains(':') {
        return parse_padded_ipv4(text).map(IpAddr::V4);
    }
    let groups: Vec<String> = text.split(':').map(without_padding).collect();
    groups.join(":").parse::<IpAddr>().ok().map(|address| address.to_canonical())
}

fn parse_padded_ipv4(text: &str) -> Option<Ipv4Addr> {
    if text.contains('+') {
        return None;
    }
    let octet = |part: &str| part.parse::<u8>().ok();
    let octets: Vec<u8> = text.split('.').map(octet).collect::<Option<_>>()?;
    Some(Ipv4Addr::from(<[u8; 4]>::try_from(octets).ok()?))
}

/// A group of an IPv6 address, or the IPv4 address at its end, without leading zeros.
fn without_padding(group: &str) -> String {
    match (parse_padded_ipv4(group), group.trim_start_matches('0')) {
        (Some(address), _) => address.to_string(),
        (None, "") if !group.is_empty() => "0".to_owned(),
        (None, digits) => digits.to_owned(),
    }
}

pub(crate) fn family(address: IpAddr) -> &'static str {
    if address.is_ipv4() { "IPv4" } else { "IPv6" }
}

/// A network, with the address as it was written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Cidr {
    pub address: IpAddr,
    pub prefix: u32,
}

impl Cidr {
    pub fn parse(text: &str) -> Option<Self> {
        let (written, prefix) = text.split_once('/')?;
        let address = parse(written)?;
        if prefix.starts_with('+') {
            return None;
        }
        let prefix = prefix.parse::<u32>().ok()?;
        let prefix = if address.is_ipv4() && written.contains(':') { prefix.checked_sub(96)? } else { prefix };
        if prefix <= width(address) { Some(Self { address, prefix }) } else { None }
    }

    /// The highest offset of an address within it.
    pub fn span(self) -> u128 {
        u128::MAX.checked_shr(128 - (width(self.address) - self.prefix)).unwrap_or_default()
    }

    pub fn nth(self, offset: u128) -> IpAddr {
        let number = bits(self.address) & !self.span() | offset;
        if self.address.is_ipv4() { IpAddr::V4((number as u32).into()) } else { IpAddr::V6(number.into()) }
    }

    pub fn contains(self, address: IpAddr) -> bool {
        address.is_ipv4() == self.address.is_ipv4() && Self { address, ..self }.nth(0) == self.nth(0)
    }
}

impl fmt::Display for Cidr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.nth(0), self.prefix)
    }
}

fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

fn width(address: IpAddr) -> u32 {
    if address.is_ipv4() { 32 } else { 128 }
}

impl FieldCheck<'_> {
    pub fn ip(&mut self, at: Path, text: &str) -> Option<IpAddr> {
        self.ip_with(at, text, self.on(Gate::StrictIPCIDRValidation))
    }

    /// A strict check refuses the forms that programs read in different ways.
    pub fn ip_with(&mut self, at: Path, text: &str, is_strict: bool) -> Option<IpAddr> {
        let address = parse(text);
        match (address, text.parse::<IpAddr>()) {
            (None, _) => self.invalid(at, text, "must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)"),
            _ if !is_strict => {}
            (_, Err(_)) => self.invalid(at, text, "must not have leading 0s"),
            (Some(read), Ok(written)) if read != written => {
                self.invalid(at, text, "must not be an IPv4-mapped IPv6 address");
            }
            _ => {}
        }
        address
    }

    /// Of a list that may hold one item for each family. `shown` is how an error quotes an item.
    pub fn repeated_addresses(&mut self, at: Path, texts: &[&str], shown: fn(&str) -> BadValue) {
        if self.has(REPEATS_UNREMARKED) {
            return;
        }
        let mut seen = Seen::new();
        for (index, text) in texts.iter().enumerate() {
            if seen.repeats(*text) {
                self.duplicate(at.index(index), shown(text));
            }
        }
    }

    /// An address that another machine could reach.
    pub fn routable_ip(&mut self, at: Path, text: &str) {
        let Some(address) = parse(text) else { return self.invalid(at, text, "must be a valid IP address") };
        let (link_local, local_multicast) = match address {
            IpAddr::V4(it) => (it.is_link_local(), it.octets()[..3] == [224, 0, 0]),
            IpAddr::V6(it) => (it.is_unicast_link_local(), it.segments()[0] & 0xff0f == 0xff02),
        };
        let why = if address.is_unspecified() {
            &format!("unspecified ({text})")
        } else if address.is_loopback() {
            "in the loopback range (127.0.0.0/8, ::1/128)"
        } else if link_local {
            "in the link-local range (169.254.0.0/16, fe80::/10)"
        } else if local_multicast {
            "in the link-local multicast range (224.0.0.0/24, ff02::/10)"
        } else {
            return;
        };
        self.invalid(at, text, format!("may not be {why}"));
    }

    /// `formerly` is what this field said before all said the same.
    pub fn cidr(&mut self, at: Path, text: &str, formerly: &str) -> Option<Cidr> {
        let network = Cidr::parse(text);
        match network {
            None => {
                let why = "must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)";
                let why = self.since(ONE_CIDR_MESSAGE, why, formerly);
                self.invalid(at, text, why);
            }
            Some(network) if self.on(Gate::StrictIPCIDRValidation) => {
                if let Some(why) = ambiguity(text, network) {
                    self.invalid(at, text, why);
                }
            }
            Some(_) => {}
        }
        network
    }
}

fn ambiguity(text: &str, network: Cidr) -> Option<&'static str> {
    let (address, prefix) = text.split_once('/')?;
    let is_padded = prefix.len() > 1 && prefix.starts_with('0');
    match address.parse::<IpAddr>() {
        Err(_) => Some("must not have leading 0s in IP or prefix length"),
        Ok(_) if is_padded => Some("must not have leading 0s in IP or prefix length"),
        Ok(written) if written != network.address => Some("must not have an IPv4-mapped IPv6 address"),
        Ok(_) if network.nth(0) != network.address => Some("must not have bits set beyond the prefix length"),
        Ok(_) => None,
    }
}

/// The rule of newer fields, which take an address only in its one right form.
pub(crate) fn canonical_address(text: &str) -> Vec<String> {
    let complaint = match (parse(text), text.parse::<IpAddr>()) {
        (None, _) => "must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)",
        (_, Err(_)) => "must not have leading 0s",
        (Some(read), Ok(written)) if read != written => "must not be an IPv4-mapped IPv6 address",
        (Some(address), _) => return canonical_form(text, address.to_string()),
    };
    vec![complaint.to_owned()]
}

/// The same for a network.
pub(crate) fn canonical_network(text: &str) -> Vec<String> {
    let Some(network) = Cidr::parse(text) else {
        return vec!["must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)".to_owned()];
    };
    match ambiguity(text, network) {
        Some(complaint) => vec![complaint.to_owned()],
        None => canonical_form(text, network.to_string()),
    }
}

/// The same for an address with the length of its network's prefix.
pub(crate) fn canonical_interface_address(text: &str) -> Vec<String> {
    match Cidr::parse(text) {
        Some(Cidr { address, prefix }) => canonical_form(text, format!("{address}/{prefix}")),
        None => vec!["must be a valid address in CIDR form, (e.g. 10.9.8.7/24 or 2001:db8::1/64)".to_owned()],
    }
}

fn canonical_form(text: &str, canonical: String) -> Vec<String> {
    if text == canonical { Vec::new() } else { vec![format!("must be in canonical form (\"{canonical}\")")] }
}

pub(crate) fn warning(at: Path, text: &str, features: &Features) -> Option<String> {
    let address = parse(text).filter(|address| features.has(WARNS_OF_FORM) && address.to_string() != text)?;
    let is_padded = text.parse::<IpAddr>().is_err();
    let text = go::quote(text);
    Some(if address.is_ipv4() || is_padded {
        let verdict = verdict(features);
        format!("{at}: non-standard IP address {text} {verdict}: use \"{address}\"")
    } else {
        format!("{at}: IPv6 address {text} should be in RFC 5952 canonical format (\"{address}\")")
    })
}

pub(crate) fn cidr_warning(at: Path, text: &str, features: &Features) -> Option<String> {
    let network = Cidr::parse(text).filter(|network| features.has(WARNS_OF_FORM) && network.to_string() != text)?;
    let text = go::quote(text);
    let Cidr { address, .. } = network;
    Some(if network.nth(0) != address {
        let width = width(address);
        format!(
            "{at}: CIDR value {text} is ambiguous in this context (should be \"{network}\" or \"{address}/{width}\"?)"
        )
    } else if address.is_ipv4() {
        let verdict = verdict(features);
        format!("{at}: non-standard CIDR value {text} {verdict}: use \"{network}\"")
    } else {
        format!("{at}: IPv6 CIDR value {text} should be in RFC 5952 canonical format (\"{network}\")")
    })
}

fn verdict(features: &Features) -> &'static str {
    if features.has(IS_INVALID_NOW) {
        "is invalid"
    } else {
        "will be considered invalid in a future Kubernetes release"
    }
}

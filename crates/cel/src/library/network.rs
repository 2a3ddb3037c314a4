//! `ip('192.0.2.1')`, `cidr('192.0.2.0/24')` and their methods.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/cel/library/ip.go`, `cidr.go`.

use super::{Arguments, Cost, Function, Opaque, cost, global, member};
use crate::{Error, Val};
use kadmit_api::go::quote;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

const SCAN: Cost = Cost::Library(cost::scan);
const BAD_RANGE: &str = "network address parse error during conversion from string";

pub(super) const FUNCTIONS: &[Function] = &[
    global("ip", "string IP", |it| Ok(Opaque::Address(parse(it.str(0)?)?).into())).costing(SCAN),
    global("isIP", "string bool", |it| Ok(parse(it.str(0)?).is_ok().into())).costing(SCAN),
    global("ip.isCanonical", "string bool", |it| Ok((parse(it.str(0)?)?.to_string() == it.str(0)?).into()))
        .costing(Cost::Library(cost::rebuild)),
    global("string", "IP string; CIDR string", |it| match it.opaque(0)? {
        Opaque::Address(address) => Ok(Val::text(address.to_string())),
        Opaque::Range(range) => Ok(Val::text(format!("{}/{}", range.address, range.bits))),
        _ => Err(Error::Mismatch),
    }),
    member("family", "IP int", |it| Ok(Val::Int(if address(it, 0)?.is_ipv4() { 4 } else { 6 }))),
    member("isUnspecified", "IP bool", |it| Ok(address(it, 0)?.is_unspecified().into())),
    member("isLoopback", "IP bool", |it| Ok(address(it, 0)?.is_loopback().into())),
    member("isLinkLocalUnicast", "IP bool", |it| Ok(is_link_local(address(it, 0)?).into())),
    member("isLinkLocalMulticast", "IP bool", |it| match address(it, 0)? {
        IpAddr::V4(address) => Ok(address.octets().starts_with(&[224, 0, 0]).into()),
        IpAddr::V6(address) => Ok((address.segments()[0] & 0xff0f == 0xff02).into()),
    }),
    member("isGlobalUnicast", "IP bool", |it| {
        let address = address(it, 0)?;
        let is_local = address.is_unspecified() || address.is_loopback() || is_link_local(address);
        Ok((!is_local && !address.is_multicast() && address != Ipv4Addr::BROADCAST).into())
    }),
    global("cidr", "string CIDR", |it| Ok(Opaque::Range(Range::parse(it.str(0)?)?).into())).costing(SCAN),
    global("isCIDR", "string bool", |it| Ok(Range::parse(it.str(0)?).is_ok().into())).costing(SCAN),
    member("containsIP", "CIDR IP bool; CIDR string bool", |it| {
        let given = match it.str(1) {
            Ok(text) => parse(text).map_err(|_| Error::no_overload())?,
            Err(_) => address(it, 1)?,
        };
        Ok(range(it, 0)?.contains(given).into())
    }),
    member("containsCIDR", "CIDR CIDR bool; CIDR string bool", |it| {
        let own = range(it, 0)?;
        let given = match it.str(1) {
            Ok(text) => Range::parse(text)?,
            Err(_) => range(it, 1)?,
        };
        Ok((own.bits <= given.bits && own.contains(given.address)).into())
    }),
    member("ip", "CIDR IP", |it| Ok(Opaque::Address(range(it, 0)?.address).into())),
    member("prefixLength", "CIDR int", |it| Ok(Val::Int(range(it, 0)?.bits.into()))),
    member("masked", "CIDR CIDR", |it| Ok(Opaque::Range(range(it, 0)?.masked()).into())),
];

#[derive(Clone, Copy, PartialEq)]
pub struct Range {
    address: IpAddr,
    bits: u32,
}

impl Range {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let error = |why: &str| format!("{BAD_RANGE}: {BAD_RANGE}: netip.ParsePrefix({}): {why}", quote(text));
        let (address, digits) = text.rsplit_once('/').ok_or_else(|| error("no '/'"))?;
        let address: IpAddr = address.parse().map_err(|_| error(&explain(address)))?;
        match digits.parse::<u32>().ok().filter(|bits| bits.to_string() == digits) {
            None => Err(error(&format!("bad bits after slash: {}", quote(digits)))),
            Some(bits) if bits > if address.is_ipv4() { 32 } else { 128 } => Err(error("prefix length out of range")),
            Some(_) if address.to_canonical() != address => Err(format!("{BAD_RANGE}: {}", mapped(text))),
            Some(bits) => Ok(Self { address, bits }),
        }
    }

    fn masked(self) -> Self {
        let address = match self.address {
            IpAddr::V4(own) => Ipv4Addr::from(own.to_bits() & !u32::MAX.unbounded_shr(self.bits)).into(),
            IpAddr::V6(own) => Ipv6Addr::from(own.to_bits() & !u128::MAX.unbounded_shr(self.bits)).into(),
        };
        Self { address, ..self }
    }

    fn contains(self, address: IpAddr) -> bool {
        Self { address, ..self }.masked() == self.masked()
    }
}

fn address(arguments: Arguments, at: usize) -> Result<IpAddr, Error> {
    if let Opaque::Address(address) = arguments.opaque(at)? { Ok(*address) } else { Err(Error::Mismatch) }
}

fn range(arguments: Arguments, at: usize) -> Result<Range, Error> {
    if let Opaque::Range(range) = arguments.opaque(at)? { Ok(*range) } else { Err(Error::Mismatch) }
}

fn is_link_local(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

fn parse(text: &str) -> Result<IpAddr, String> {
    let is_zoned = || text.split_once('%').is_some_and(|(it, zone)| !zone.is_empty() && it.parse::<Ipv6Addr>().is_ok());
    match text.parse::<IpAddr>() {
        Ok(address) if address.to_canonical() == address => Ok(address),
        Ok(_) => Err(mapped(text)),
        Err(_) if is_zoned() => Err(format!("IP address {} with zone value is not allowed", quote(text))),
        Err(_) => {
            Err(format!("IP Address {} parse error during conversion from string: {}", quote(text), explain(text)))
        }
    }
}

fn mapped(text: &str) -> String {
    format!("IPv4-mapped IPv6 address {} is not allowed", quote(text))
}

/// Why text is not an address, in Go's words.
fn explain(text: &str) -> String {
    let (why, place) = match text.chars().find(|letter| ".:".contains(*letter)) {
        Some('.') => explain_dotted(text),
        Some(_) => explain_colons(text),
        None => ("unable to parse IP", ""),
    };
    let place = if place.is_empty() { String::new() } else { format!(" (at {})", quote(place)) };
    format!("ParseAddr({}): {why}{place}", quote(text))
}

fn explain_dotted(text: &str) -> (&'static str, &str) {
    let mut start = 0;
    for (count, field) in text.split('.').enumerate() {
        let digits = field.bytes().take_while(u8::is_ascii_digit).count();
        return match field {
            "" => ("IPv4 field must have at least one digit", &text[start.min(text.len() - 1)..]),
            _ if count == 4 => ("IPv4 address too long", ""),
            _ if digits > 1 && field.starts_with('0') => ("IPv4 field has octet with leading zero", ""),
            _ if digits > 0 && field[..digits].parse::<u8>().is_err() => ("IPv4 field has value >255", ""),
            _ if digits < field.len() => ("unexpected character", &text[start + digits..]),
            _ => {
                start += field.len() + 1;
                continue;
            }
        };
    }
    ("IPv4 address too short", "")
}

fn explain_colons(text: &str) -> (&'static str, &str) {
    let mut rest = text.strip_prefix("::").unwrap_or(text);
    let mut has_gap = text.starts_with("::");
    for _ in 0..8 {
        let digits = rest.bytes().take_while(u8::is_ascii_hexdigit).count();
        match (digits, &rest[digits..]) {
            (0, _) => return ("each colon-separated field must have at least one digit", rest),
            (5.., _) => return ("each group must have 4 or less digits", rest),
            (_, "") if has_gap => return ("the :: must expand to at least one field of zeros", ""),
            (_, "") => return ("address string too short", ""),
            (_, ":") => return ("colon must be followed by more characters", ":"),
            (_, after) if !after.starts_with(':') => return ("unexpected character, want colon", after),
            (_, after) if after.starts_with("::") && has_gap => return ("multiple :: in address", &after[1..]),
            (_, after) if after.starts_with("::") => {
                rest = &after[2..];
                has_gap = true;
            }
            (_, after) => rest = &after[1..],
        }
    }
    ("trailing garbage after address", rest)
}

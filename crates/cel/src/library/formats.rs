//! The formats of strings, which the `format` library and the schemas of custom resources share.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/cel/library/format.go`.

use super::{Cost, Function, Opaque, Timestamp, cost, global, member, url::Url};
use crate::{Error, EvalResult, Pattern, Val};
use base64::{Engine, engine::general_purpose::STANDARD};
use kadmit_api::Release;
use kadmit_api::names;
use std::net::Ipv6Addr;

type Complaints = fn(&str) -> Vec<String>;

const NAMED: &[(&str, Complaints)] = &[
    ("dns1123Label", names::dns_label),
    ("dns1123Subdomain", names::dns_subdomain),
    ("dns1035Label", names::dns_1035_label),
    ("qualifiedName", names::qualified_name),
    ("labelValue", names::label_value),
    ("dns1123LabelPrefix", |text| names::dns_label(&completed(text))),
    ("dns1123SubdomainPrefix", |text| names::dns_subdomain(&completed(text))),
    ("dns1035LabelPrefix", |text| names::dns_1035_label(&completed(text))),
    ("uri", |text| Url::parse(text).err().into_iter().collect()),
    ("uuid", |text| unless("uuid", text, "does not match the UUID format")),
    ("byte", |text| unless("byte", text, "invalid base64")),
    ("date", |text| unless("date", text, "invalid date")),
    ("datetime", |text| unless("datetime", text, "invalid datetime")),
];

macro_rules! format_named {
    ($name:literal) => {
        global(concat!("format.", $name), "NamedFormat", |_| Ok(Opaque::Format($name).into()))
    };
}

pub(super) const FUNCTIONS: &[Function] = &[
    global("format.named", "string ?NamedFormat", |it| {
        let name = it.str(0)?;
        let found = NAMED.iter().find(|(known, _)| *known == name);
        Ok(Val::optional(found.map(|(known, _)| Opaque::Format(known).into())))
    }),
    member("validate", "NamedFormat string ?[string]", |it| validate(it.opaque(0)?, it.str(1)?, it.release))
        .costing(Cost::Library(|values| cost::scan(&values[1..]) * 10)),
    format_named!("dns1123Label"),
    format_named!("dns1123Subdomain"),
    format_named!("dns1035Label"),
    format_named!("qualifiedName"),
    format_named!("labelValue"),
    format_named!("dns1123LabelPrefix"),
    format_named!("dns1123SubdomainPrefix"),
    format_named!("dns1035LabelPrefix"),
    format_named!("uri"),
    format_named!("uuid"),
    format_named!("byte"),
    format_named!("date"),
    format_named!("datetime"),
];

/// Whether the text has one of OpenAPI's formats; none for a format that the server does not check.
pub fn holds(format: &str, text: &str) -> Option<bool> {
    let is = |pattern: &str| Pattern::recent(&format!("(?i)^(?:{pattern})$")).is_ok_and(|it| it.is_match(text));
    let uuid = |version: &str, variant: &str| {
        is(&format!("[0-9a-f]{{8}}-?[0-9a-f]{{4}}-?{version}[0-9a-f]{{3}}-?{variant}[0-9a-f]{{3}}-?[0-9a-f]{{12}}"))
    };
    Some(match &*format.replace('-', "") {
        "byte" => !text.is_empty() && base64(text).is_some(),
        "date" => Timestamp::parse(&format!("{text}T00:00:00Z")).is_some(),
        "datetime" => {
            let mut parts = text.split(['T', 't']);
            let is_time = |time| {
                let pattern = r"^([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?([zZ]|[+-]\d\d:\d\d)$";
                Pattern::recent(pattern).is_ok_and(|it| it.is_match(time))
            };
            holds("date", parts.next()?)? && parts.next().is_some_and(is_time)
        }
        "duration" => duration(text).is_some(),
        "uri" => Url::parse(text).is_ok(),
        "ipv4" => text.contains('.') && address_bits(text).is_some(),
        "ipv6" => text.parse::<Ipv6Addr>().is_ok(),
        "cidr" => text.split_once('/').is_some_and(|(address, prefix)| {
            prefix.parse::<u8>().is_ok_and(|bits| Some(bits) <= address_bits(address)) && !prefix.starts_with('+')
        }),
        "password" => true,
        "uuid" => uuid("[0-9a-f]", "[0-9a-f]"),
        "uuid3" => uuid("3", "[0-9a-f]"),
        "uuid4" => uuid("4", "[89ab]"),
        "uuid5" => uuid("5", "[89ab]"),
        "hostname" => {
            let fits = text.len() <= 255 && text.split('.').all(|label| label.len() <= 63);
            fits && is(r"[\pL\pS0-9]-?[\pL\pS0-9]*|([\pL\pS0-9]([-\pL\pS0-9]*[\pL\pS0-9])?\.)+\pL{2,}")
        }
        "email" => is(r#"[^\s@<>(),;:"]+@[^\s@<>(),;:"]+|[^<>]*<[^\s@<>]+@[^\s@<>]+>"#),
        "mac" => {
            is(r"([0-9a-f]{2}[:-]){5}(([0-9a-f]{2}[:-]){2}|([0-9a-f]{2}[:-]){14})?[0-9a-f]{2}")
                || is(r"([0-9a-f]{4}\.){2,3}[0-9a-f]{4}")
        }
        "bsonobjectid" => is("[0-9a-f]{24}"),
        "hexcolor" => is("#?([0-9a-f]{3}){1,2}"),
        "ssn" => is(r"\d{3}[- ]\d{2}[- ]\d{4}"),
        _ => return None,
    })
}

/// The length of an address, in which the formats of a schema allow leading zeros.
fn address_bits(text: &str) -> Option<u8> {
    let is_byte = |part: &str| part.parse::<u8>().is_ok() && !part.starts_with('+');
    let is_v4 = text.split('.').count() == 4 && text.split('.').all(is_byte);
    if is_v4 { Some(32) } else { text.parse::<Ipv6Addr>().ok().map(|_| 128) }
}

fn validate<'a>(format: &Opaque, text: &str, release: Release) -> EvalResult<'a> {
    let (_, check) = NAMED.iter().find(|(known, _)| *format == Opaque::Format(known)).ok_or(Error::Mismatch)?;
    let complaints = check(text);
    if complaints.is_empty() {
        return Ok(Val::Optional(None));
    }
    Ok(Val::optional(Some(Val::list(
        complaints.iter().map(|complaint| Val::text(names::in_release(complaint, release))),
    ))))
}

/// The server replaces a last dash and the letter before it, so `1-` passes for the start of a DNS 1035 label.
fn completed(prefix: &str) -> String {
    match prefix.strip_suffix('-').filter(|rest| !rest.is_empty()) {
        Some(rest) => format!("{}a", &rest[..rest.floor_char_boundary(rest.len() - 1)]),
        None => prefix.to_owned(),
    }
}

fn unless(format: &str, text: &str, complaint: &str) -> Vec<String> {
    if holds(format, text) == Some(true) { Vec::new() } else { vec![complaint.to_owned()] }
}

pub(crate) fn base64(text: &str) -> Option<Vec<u8>> {
    STANDARD.decode(text).ok()
}

/// The nanoseconds in Go's `1h30m`.
pub(crate) fn go_duration(text: &str) -> Option<i64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let nanos = if unsigned == "0" { 0 } else { sum_of_units(unsigned, go_unit)? };
    (if text.starts_with('-') { -nanos } else { nanos }).try_into().ok()
}

/// A schema's duration may also be written as `3 days` or `2w`.
pub(crate) fn duration(text: &str) -> Option<i64> {
    const WORDS: [(&str, &str); 7] =
        [("nano", "ns"), ("micro", "us"), ("milli", "ms"), ("sec", "s"), ("min", "m"), ("hour", "h"), ("hr", "h")];
    let unit = |word: &str| match &*word.trim().to_lowercase() {
        "d" | "day" | "days" => Some(24 * go_unit("h")?),
        "w" | "wk" | "week" | "weeks" => Some(7 * 24 * go_unit("h")?),
        word => go_unit(WORDS.iter().find(|(long, _)| word.starts_with(long)).map_or(word, |(_, short)| short)),
    };
    go_duration(text).or_else(|| sum_of_units(text, unit)?.try_into().ok())
}

fn go_unit(unit: &str) -> Option<i128> {
    Some(match unit {
        "ns" => 1,
        "us" | "µs" | "μs" => 1_000,
        "ms" => 1_000_000,
        "s" => 1_000_000_000,
        "m" => 60_000_000_000,
        "h" => 3_600_000_000_000,
        _ => return None,
    })
}

fn sum_of_units(mut rest: &str, unit: impl Fn(&str) -> Option<i128>) -> Option<i128> {
    let is_numeric = |letter: char| letter.is_ascii_digit() || letter == '.';
    let mut total = 0_i128;
    loop {
        let (number, after) = rest.split_at(rest.find(|letter| !is_numeric(letter))?);
        let (name, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let fraction = &fraction[..fraction.len().min(18)];
        let amount = format!("{whole}{fraction}").parse::<i128>().ok()?.checked_mul(unit(name)?)?;
        total = total.checked_add(amount / 10_i128.pow(fraction.len() as u32))?;
        rest = after;
        if rest.is_empty() {
            return Some(total);
        }
    }
}

/// Go's `%g`.
pub fn float(number: f64) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((_, -4..6)) => number.to_string(),
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None if number.is_nan() => "NaN".to_owned(),
        None => if number > 0.0 { "+Inf" } else { "-Inf" }.to_owned(),
    }
}

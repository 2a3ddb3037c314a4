//! The values of flags that are not text, read as Go reads them.

use super::{Flags, invalid_argument};
use crate::StartupError;
use kadmit_api::go::quote;
use std::ops::RangeInclusive;

const SECONDS_PER_UNIT: [(&str, f64); 7] =
    [("ns", 1e-9), ("us", 1e-6), ("µs", 1e-6), ("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];

impl Flags {
    /// The value of a switch.
    pub fn switch(&self, name: &str) -> Result<Option<bool>, StartupError> {
        self.read(name, parse_bool)
    }

    /// The value of a whole number.
    pub fn integer(&self, name: &str) -> Result<Option<i64>, StartupError> {
        self.read(name, parse_integer)
    }

    /// The whole seconds of a duration such as `1h30m`.
    pub fn seconds(&self, name: &str) -> Result<Option<i64>, StartupError> {
        self.read(name, parse_seconds)
    }

    /// The ports of `80`, `8000-8080` or `8000+80`.
    pub fn ports(&self, name: &str) -> Result<Option<RangeInclusive<i64>>, StartupError> {
        self.read(name, |text| parse_ports(text.trim()))
    }

    fn read<T>(&self, name: &str, parse: impl Fn(&str) -> Result<T, String>) -> Result<Option<T>, StartupError> {
        let Some(text) = self.last(name) else { return Ok(None) };
        match parse(text) {
            Ok(value) => Ok(Some(value)),
            Err(why) => Err(invalid_argument(name, text, why)),
        }
    }
}

/// Reads a boolean as Go does.
pub fn parse_bool(text: &str) -> Result<bool, String> {
    match text {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Ok(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Ok(false),
        _ => Err(format!("strconv.ParseBool: parsing {}: invalid syntax", quote(text))),
    }
}

/// The fields of the first line, without their quotes.
pub(super) fn csv(text: &str) -> Result<Vec<&str>, String> {
    let line = text.lines().next().unwrap_or_default();
    let mut fields = Vec::new();
    let mut at = 0;
    let error = |at: usize, why: &str| format!("parse error on line 1, column {}: {why}", at + 1);
    while at <= line.len() {
        let rest = &line[at..];
        if let Some(inside) = rest.strip_prefix('"') {
            let length = inside.find('"').unwrap_or(inside.len());
            if !matches!(inside.as_bytes()[length..], [b'"'] | [b'"', b',', ..]) {
                return Err(error(at + 1 + length, "extraneous or missing \" in quoted-field"));
            }
            fields.push(&inside[..length]);
            at += length + 3;
        } else {
            let field = rest.split(',').next().unwrap_or(rest);
            if let Some(quote) = field.find('"') {
                return Err(error(at + quote, "bare \" in non-quoted-field"));
            }
            fields.push(field);
            at += field.len() + 1;
        }
    }
    Ok(fields)
}

/// A number as Go source writes it: `16`, `0x10`, `020`, `0o20`, `0b10000` or `1_6`. Case: `gaps/numbers-in-flags`.
pub fn parse_integer(text: &str) -> Result<i64, String> {
    let complaint = |why: &str| format!("strconv.ParseInt: parsing {}: {why}", quote(text));
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let digits = digits.replace('_', "");
    let has_stray_underscore = unsigned.split('_').any(str::is_empty);
    if has_stray_underscore || digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return Err(complaint("invalid syntax"));
    }
    let sign = if text.starts_with('-') { "-" } else { "" };
    i64::from_str_radix(&format!("{sign}{digits}"), radix).map_err(|_| complaint("value out of range"))
}

fn parse_decimal(text: &str) -> Result<i64, String> {
    text.parse().map_err(|_| format!("strconv.Atoi: parsing {}: invalid syntax", quote(text)))
}

fn parse_seconds(text: &str) -> Result<i64, String> {
    let is_numeral = |letter: char| letter.is_ascii_digit() || letter == '.';
    let mut rest = text.trim_start_matches(['+', '-']);
    let mut seconds = 0.0;
    while rest != "0" {
        let (number, after) = rest.split_at(rest.find(|letter| !is_numeral(letter)).unwrap_or(rest.len()));
        let (unit, after) = after.split_at(after.find(is_numeral).unwrap_or(after.len()));
        let number: f64 = number.parse().map_err(|_| format!("time: invalid duration {}", quote(text)))?;
        seconds += match SECONDS_PER_UNIT.iter().find(|(known, _)| *known == unit) {
            Some((_, each)) => number * each,
            None if unit.is_empty() => return Err(format!("time: missing unit in duration {}", quote(text))),
            None => return Err(format!("time: unknown unit {} in duration {}", quote(unit), quote(text))),
        };
        if after.is_empty() {
            break;
        }
        rest = after;
    }
    let seconds = seconds as i64;
    Ok(if text.starts_with('-') { -seconds } else { seconds })
}

fn parse_ports(text: &str) -> Result<RangeInclusive<i64>, String> {
    let (first, second) = text.split_once(['-', '+']).unwrap_or((text, text));
    let low = parse_decimal(first)?;
    let second = parse_decimal(second)?;
    let high = if text.contains('+') { low.saturating_add(second) } else { second };
    if low > 65535 || high > 65535 {
        return Err(format!("the port range cannot be greater than 65535: {text}"));
    }
    if high < low {
        return Err(format!("end port cannot be less than start port: {text}"));
    }
    Ok(low..=high)
}

//! What an unquoted or tagged scalar means to kubectl, which follows YAML 1.1: `no` is false and `0644` is octal.

use base64::{Engine, prelude::BASE64_STANDARD};
use granit_parser::Tag;
use serde_json::Value;
use std::borrow::Cow;

pub(super) fn resolve(text: Cow<str>, is_plain: bool, tag: Option<&Tag>) -> Result<Value, String> {
    if let Some(tag) = tag {
        return resolve_tagged(text, &tag.suffix_in_namespace("tag:yaml.org,2002:").unwrap_or_default());
    }
    if is_plain && let Some(value) = non_string(&text)? {
        return Ok(value);
    }
    Ok(text.into())
}

/// Whether this text is a string even without quotes.
pub(crate) fn is_string(text: &str) -> bool {
    non_string(text) == Ok(None)
}

/// kubectl prints a whole number without its fraction.
pub(super) fn number(number: f64) -> Value {
    let is_whole = number.fract() == 0.0 && number.abs() < i64::MAX as f64;
    if is_whole { (number as i64).into() } else { number.into() }
}

fn resolve_tagged(text: Cow<str>, tag: &str) -> Result<Value, String> {
    let fits_tag: fn(&Value) -> bool = match tag {
        "null" => Value::is_null,
        "bool" => Value::is_boolean,
        "int" => |value| value.is_i64() || value.is_u64(),
        "float" => Value::is_number,
        "binary" => {
            let bytes = BASE64_STANDARD.decode(text.replace(['\n', '\r'], ""));
            let bytes = bytes.map_err(|_| "this !!binary value is not base64")?;
            return Ok(String::from_utf8_lossy(&bytes).into());
        }
        _ => return Ok(text.into()),
    };
    match non_string(&text)? {
        Some(value) if fits_tag(&value) => Ok(value),
        _ => Err(format!("this value is no !!{tag}")),
    }
}

/// The null, boolean or number that unquoted text stands for, if any.
fn non_string(text: &str) -> Result<Option<Value>, String> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => return Ok(Some(Value::Null)),
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            return Ok(Some(true.into()));
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            return Ok(Some(false.into()));
        }
        _ => {}
    }
    if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) {
        return Ok(None);
    }

    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if matches!(text, ".nan" | ".NaN" | ".NAN") || matches!(unsigned, ".inf" | ".Inf" | ".INF") {
        return Err(format!("JSON has no number {text}: quote it if it is text"));
    }
    if text.starts_with('.') {
        return Ok(float(text));
    }
    let digits = if text.contains('_') { text.replace('_', "").into() } else { Cow::from(text) };
    Ok(integer(&digits).or_else(|| float(&digits)))
}

fn integer(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, &unsigned[1..]),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let size = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let whole = if text.starts_with('-') { -size } else { size };
    match i64::try_from(whole) {
        Ok(whole) => Some(whole.into()),
        Err(_) => Some(number(whole as f64)),
    }
}

fn float(text: &str) -> Option<Value> {
    if !text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte)) {
        return None;
    }
    match text.parse::<f64>() {
        Ok(float) if float.is_finite() => Some(number(float)),
        _ => None,
    }
}

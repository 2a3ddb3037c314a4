//! What an unquoted or tagged scalar means to kubectl, which follows YAML 1.1: `no` is false and `0644` is octal.

use crate::read::number;
use base64::{Engine, prelude::BASE64_STANDARD};
use granit_parser::Tag;
use serde_json::Value;
use std::borrow::Cow;

pub(super) fn resolve(text: Cow<str>, is_plain: bool, tag: Option<&Tag>) -> Result<Value, String> {
    let wanted = match tag.map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:").unwrap_or_default()) {
        None if is_plain => return Ok(typed(&text).transpose()?.unwrap_or_else(|| text.into())),
        None => return Ok(text.into()),
        Some(wanted) => wanted,
    };
    let fits: fn(&Value) -> bool = match &*wanted {
        "null" => Value::is_null,
        "bool" => Value::is_boolean,
        "int" => |value| value.is_i64() || value.is_u64(),
        "float" => Value::is_number,
        "binary" => {
            let bytes = BASE64_STANDARD.decode(text.replace(['\n', '\r'], ""));
            return Ok(String::from_utf8_lossy(&bytes.map_err(|_| "this !!binary value is not base64")?).into());
        }
        _ => return Ok(text.into()),
    };
    typed(&text).transpose()?.filter(fits).ok_or_else(|| format!("this value is no !!{wanted}"))
}

/// The value of a plain scalar, unless it is a string.
pub(crate) fn typed(text: &str) -> Option<Result<Value, String>> {
    Some(Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => false.into(),
        _ if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => return None,
        _ if matches!(text, ".nan" | ".NaN" | ".NAN")
            || matches!(text.strip_prefix(['+', '-']).unwrap_or(text), ".inf" | ".Inf" | ".INF") =>
        {
            return Some(Err(format!("JSON has no number {text}: quote it if it is text")));
        }
        _ if text.starts_with('.') => float(text)?,
        _ => {
            let digits = if text.contains('_') { text.replace('_', "").into() } else { Cow::from(text) };
            integer(&digits).or_else(|| float(&digits))?
        }
    }))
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
    let size = i128::from(u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?);
    let whole = if text.starts_with('-') { -size } else { size };
    Some(i64::try_from(whole).map_or_else(|_| number(whole as f64), Value::from))
}

fn float(text: &str) -> Option<Value> {
    let is_decimal = text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
    text.parse().ok().filter(|float: &f64| is_decimal && float.is_finite()).map(number)
}

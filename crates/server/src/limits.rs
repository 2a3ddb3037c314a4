//! How large a body, a patched object and a stored object may be.

use crate::{ApiRequest, Served};
use kadmit_admission::Verdict;
use kadmit_api::{
    Status,
    go_json::{self, NESTING_LIMIT},
    view::metadata,
};
use serde_json::{Number, Value};
use std::fmt::Display;

const BODY_LIMIT: usize = 3_145_728;
/// etcd's default limit on one request.
const STORED_LIMIT: usize = 1_572_864;
/// What that request holds besides the object and its key, at most.
const ENVELOPE_BYTES: usize = 64;
/// These are JSON in etcd, as custom resources are, or hold JSON as it was sent. Other built-in kinds are protobuf.
const STORED_AS_JSON: [&str; 2] = ["customresourcedefinitions.apiextensions.k8s.io", "controllerrevisions.apps"];
/// The server lets webhooks and policies grow an object without bound, only to find that it cannot be stored.
const PATCHED_LIMIT: usize = 8 << 20;

/// A body that did not come as bytes is measured as kubectl or Helm would send it.
pub(crate) fn check_body_size(sent: &ApiRequest, body: &Value) -> Verdict {
    let text = if sent.is_measured { Text::Raw } else { Text::Escaped };
    match printed_size(body, text, 0) {
        None => Err(Status::bad_request(format!(
            "the body is nested more than {NESTING_LIMIT} levels deep, which is kadmit's limit"
        ))),
        Some(size) if size > BODY_LIMIT => Err(too_large(format_args!("limit is {BODY_LIMIT}"))),
        Some(size) => {
            go_json::check_path_bytes(body, size).map_err(|why| Status::bad_request(format!("the body {why}")))
        }
    }
}

pub(crate) fn check_patched_size(object: &Value) -> Result<(), String> {
    match printed_size(object, Text::Raw, 0) {
        None => Err(format!("the object is nested more than {NESTING_LIMIT} levels deep, which is kadmit's limit")),
        Some(size) if size > PATCHED_LIMIT => {
            Err(format!("the object is larger than {} MiB, which is kadmit's limit", PATCHED_LIMIT >> 20))
        }
        Some(size) => go_json::check_path_bytes(object, size).map_err(|why| format!("the object {why}")),
    }
}

/// JSON is a little longer than the protobuf that etcd holds, so an object just under the limit may be refused here.
pub(crate) fn check_stored_size(served: &Served, object: &Value) -> Verdict {
    let resource = served.resource.qualified;
    let is_json = served.definition().is_some() || STORED_AS_JSON.contains(&resource);
    let size = printed_size(object, if is_json { Text::Escaped } else { Text::Raw }, 0);

    let base64 = match resource {
        "secrets" => object.get("data"),
        "configmaps" => object.get("binaryData"),
        _ => None,
    };
    // Base64 takes four bytes for every three that are stored.
    let saved = base64.and_then(|data| printed_size(data, Text::Raw, 0)).unwrap_or_default() / 4;

    // An update names the key three times: to compare its revision, to write it, and to read it after a lost race.
    let key =
        "/registry///".len() + resource.len() + metadata(object).namespace().len() + metadata(object).name().len();
    let fits = size.is_some_and(|size| size - saved + 3 * key + ENVELOPE_BYTES <= STORED_LIMIT);
    if fits { Ok(()) } else { Err(Status::bare("etcdserver: request is too large")) }
}

pub(crate) fn too_large(why: impl Display) -> Status {
    Status::new(413, "RequestEntityTooLarge", format!("Request entity too large: {why}"))
}

/// How strings are measured.
#[derive(Clone, Copy)]
enum Text {
    /// By their own bytes, as in protobuf.
    Raw,
    /// With the escapes of Go's JSON.
    Escaped,
}

impl Text {
    fn size(self, text: &str) -> usize {
        match self {
            Self::Raw => text.len(),
            Self::Escaped => text.chars().map(escaped_size).sum(),
        }
    }
}

fn escaped_size(character: char) -> usize {
    match character {
        '"' | '\\' | '\n' | '\r' | '\t' | '\x08' | '\x0c' => r"\n".len(),
        ..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => r"\u003c".len(),
        _ => character.len_utf8(),
    }
}

/// How many bytes of JSON the value takes; none if it is nested too deeply.
fn printed_size(value: &Value, text: Text, depth: usize) -> Option<usize> {
    let brackets_and_commas = |count: usize| 2 + count.saturating_sub(1);
    let size = match value {
        Value::Array(_) | Value::Object(_) if depth >= NESTING_LIMIT => return None,
        Value::Array(items) => {
            let mut size = brackets_and_commas(items.len());
            for item in items {
                size += printed_size(item, text, depth + 1)?;
            }
            size
        }
        Value::Object(entries) => {
            let mut size = brackets_and_commas(entries.len());
            for (key, item) in entries {
                size += r#""":"#.len() + text.size(key) + printed_size(item, text, depth + 1)?;
            }
            size
        }
        Value::String(string) => 2 + text.size(string),
        Value::Number(number) => number_size(number),
        Value::Bool(false) => "false".len(),
        Value::Bool(true) | Value::Null => "true".len(),
    };
    Some(size)
}

/// Go prints an exponent, with its sign, only for very small and very large numbers.
fn number_size(number: &Number) -> usize {
    if let Some(integer) = number.as_i64() {
        let digits = integer.unsigned_abs().checked_ilog10().unwrap_or_default() as usize + 1;
        return usize::from(integer < 0) + digits;
    }
    let float = number.as_f64().unwrap_or_default();
    match float.abs() {
        0.0 | 1e-6..1e21 => float.to_string().len(),
        ..1e-6 => format!("{float:e}").len(),
        _ => format!("{float:e}").len() + "+".len(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_as_long_as_go_prints_it() {
        for printed in [
            r#"{"a":[0,-9,10,1234567890123,true,false,null],"b":{},"c":[[]]}"#,
            "[0.5,-0.000001,1e-7,1.5e-10,100000000000000000000,1e+21]",
            r#"{"\u003c\"":"\u0026\u003e\\\n\r\t\b\f\u0001\u2028\u2029 é😀"}"#,
        ] {
            let value: Value = serde_json::from_str(printed).unwrap();
            assert_eq!(printed_size(&value, Text::Escaped, 0), Some(printed.len()), "{printed}");
        }
    }
}

//! How large a body, a patched object and a stored object may be.

use kadmit_admission::Verdict;
use kadmit_api::{
    Status,
    go_json::{self, NESTING_LIMIT},
    view::read,
};
use serde_json::Value;
use std::fmt::Display;

const BODY_LIMIT: usize = 3_145_728;
/// etcd's default limit on one request.
const STORED_LIMIT: usize = 1_572_864;
/// The server lets webhooks and policies grow an object without bound, only to find that it cannot be stored.
const PATCHED_LIMIT: usize = 8 << 20;

pub(crate) fn check_body_size(body: &Value) -> Verdict {
    match printed_size(body, 0) {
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
    match printed_size(object, 0) {
        None => Err(format!("the object is nested more than {NESTING_LIMIT} levels deep, which is kadmit's limit")),
        Some(size) if size > PATCHED_LIMIT => {
            Err(format!("the object is larger than {} MiB, which is kadmit's limit", PATCHED_LIMIT >> 20))
        }
        Some(size) => go_json::check_path_bytes(object, size).map_err(|why| format!("the object {why}")),
    }
}

/// JSON is a little longer than the protobuf that etcd holds, so an object just under the limit may be refused here.
pub(crate) fn check_stored_size(object: &Value) -> Verdict {
    // Base64 takes four bytes for every three that are stored.
    let base64_field = if read::<&str>(object, "kind") == "Secret" { "data" } else { "binaryData" };
    let saved = object.get(base64_field).and_then(|data| printed_size(data, 0)).unwrap_or_default() / 4;
    let fits = printed_size(object, 0).is_some_and(|size| size - saved <= STORED_LIMIT);
    if fits { Ok(()) } else { Err(Status::bare("etcdserver: request is too large")) }
}

pub(crate) fn too_large(why: impl Display) -> Status {
    Status::new(413, "RequestEntityTooLarge", format!("Request entity too large: {why}"))
}

/// About how many bytes of JSON the value takes; none if it is nested too deeply.
fn printed_size(value: &Value, depth: usize) -> Option<usize> {
    let mut size = 2;
    match value {
        Value::Array(_) | Value::Object(_) if depth >= NESTING_LIMIT => return None,
        Value::Array(items) => {
            for item in items {
                size += printed_size(item, depth + 1)? + 1;
            }
        }
        Value::Object(entries) => {
            for (key, item) in entries {
                size += key.len() + printed_size(item, depth + 1)? + 4;
            }
        }
        Value::String(text) => size += text.len(),
        _ => size += 2,
    }
    Some(size)
}

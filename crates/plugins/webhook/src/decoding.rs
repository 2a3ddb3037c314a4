//! Decodes a webhook's reply as the server's HTTP client does, and fails in its words.
//!
//! Upstream: `staging/src/k8s.io/client-go/rest/request.go`.

use base64::{Engine, prelude::BASE64_STANDARD};
use kadmit_admission::{Journal, http_error};
use kadmit_api::{Kind, Release, decode, go::quote, go_json, schema::Struct, view::read};
use serde_json::Value;

const GROUP: &str = "admission.k8s.io";
const TYPE_META: &str =
    r#"struct { APIVersion string "json:\"apiVersion,omitempty\""; Kind string "json:\"kind,omitempty\"" }"#;

/// The review in the body of a success. `version` is that of the review that was sent.
pub(crate) fn review(body: &[u8], version: &str, release: Release, journal: &Journal) -> Result<Value, String> {
    let mut review =
        object(body, journal).map_err(|why| format!("couldn't get version/kind; json parse error: {why}"))?;
    check_kind(&review, version)?;
    encode_listed_patch(&mut review)?;
    let schema = Struct::named("admission/v1.AdmissionReview").expect("the table has it");
    match decode::decode(&mut review, schema, release).errors.first() {
        Some(fault) => Err(fault.to_string().replace(" v1.Admission", &format!(" {version}.Admission"))),
        None => Ok(review),
    }
}

/// Fails if a reply of that code has no review.
pub(crate) fn check_status(code: u16, content_type: &str, body: &[u8]) -> Result<(), String> {
    if let Some(why) = http_error(code, content_type, body) {
        return Err(why);
    }
    if body.is_empty() {
        return Err(format!("0-length response with status code: {code} and content type: {content_type}"));
    }
    Ok(())
}

/// What does not open with a brace is YAML to the server, and to YAML most text is one string.
fn object(body: &[u8], journal: &Journal) -> Result<Value, String> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    let found = match go_json::parse(body) {
        Ok(value) => value,
        Err(why) if body.trim_ascii_start().starts_with(b"{") => return Err(why),
        Err(_) if body.trim_ascii().is_empty() => Value::Null,
        Err(_) if body.windows(2).any(|pair| pair == b": ") => {
            journal.note("a webhook's reply is not read as YAML, as a real server would try: it counts as empty");
            Value::Null
        }
        Err(_) => "".into(),
    };
    if !found.is_object() && !found.is_null() {
        return Err(go_json::mismatch(&found, "value", TYPE_META));
    }
    for key in ["apiVersion", "kind"] {
        if !found[key].is_string() && !found[key].is_null() {
            return Err(go_json::mismatch(&found[key], &format!("struct field .{key}"), "string"));
        }
    }
    Ok(found)
}

/// A reply may leave out what it is, but may not claim to be anything else.
fn check_kind(review: &Value, wanted: &str) -> Result<(), String> {
    let api_version = match read(review, "apiVersion") {
        "" => format!("{GROUP}/{wanted}"),
        stated => stated.to_owned(),
    };
    let kind = match read(review, "kind") {
        "" => "AdmissionReview",
        stated => stated,
    };
    if api_version.matches('/').count() > 1 {
        return Err(format!("unexpected GroupVersion string: {api_version}"));
    }
    let found = match (Kind::split(&api_version), kind) {
        ((GROUP, version), "AdmissionReview") if version == wanted => return Ok(()),
        ((GROUP, version @ ("v1" | "v1beta1")), "AdmissionReview") => version,
        (_, "Status") => "v1",
        _ => return Err(no_kind(kind, &api_version)),
    };
    Err(format!("converting ({found}.{kind}) to ({wanted}.AdmissionReview): unknown conversion"))
}

pub(crate) fn no_kind(kind: &str, api_version: &str) -> String {
    format!(
        "no kind {} is registered for version {} in scheme \"pkg/runtime/scheme.go\"",
        quote(kind),
        quote(api_version)
    )
}

/// Go takes a list of numbers for bytes too. So a patch that was not encoded fails at its first operation.
fn encode_listed_patch(review: &mut Value) -> Result<(), String> {
    let Some(patch) = review.pointer_mut("/response/patch") else { return Ok(()) };
    let Some(items) = patch.as_array() else { return Ok(()) };
    let mut bytes = Vec::new();
    for item in items {
        let Some(byte) = item.as_u64().and_then(|number| u8::try_from(number).ok()) else {
            return Err(go_json::mismatch(item, "struct field AdmissionResponse.response.patch", "uint8"));
        };
        bytes.push(byte);
    }
    *patch = BASE64_STANDARD.encode(bytes).into();
    Ok(())
}

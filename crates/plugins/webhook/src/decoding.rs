//! Decodes a webhook's reply as the server's HTTP client does, and fails in its words.

use base64::{Engine, prelude::BASE64_STANDARD};
use kadmit_admission::Journal;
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

/// Why a reply of that code has no review, if it has none.
pub(crate) fn failure(code: u16, content_type: &str, body: &[u8]) -> Option<String> {
    if (200..=206).contains(&code) {
        return body
            .is_empty()
            .then(|| format!("0-length response with status code: {code} and content type: {content_type}"));
    }
    if let Some(status) =
        go_json::from_slice(body).ok().filter(|it| it["kind"] == "Status" && it["status"] == "Failure")
    {
        return Some(read::<&str>(&status, "message").to_owned());
    }
    let is_text = content_type.is_empty() || content_type.starts_with("text/");
    let text = if is_text { String::from_utf8_lossy(&body[..body.len().min(2048)]) } else { "unknown".into() };
    Some(http_error(code, text.trim()))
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
    match ["apiVersion", "kind"].into_iter().find(|key| !found[key].is_string() && !found[key].is_null()) {
        Some(key) => Err(go_json::mismatch(&found[key], &format!("struct field .{key}"), "string")),
        None => Ok(found),
    }
}

/// A reply may leave out what it is, but may not claim to be anything else.
fn check_kind(review: &Value, wanted: &str) -> Result<(), String> {
    let or =
        |key, usual: String| Some(read::<&str>(review, key)).filter(|it| !it.is_empty()).map_or(usual, String::from);
    let api_version = or("apiVersion", format!("{GROUP}/{wanted}"));
    let kind = or("kind", "AdmissionReview".to_owned());
    let found = match (Kind::split(&api_version), kind.as_str()) {
        _ if api_version.matches('/').count() > 1 => {
            return Err(format!("unexpected GroupVersion string: {api_version}"));
        }
        ((GROUP, version), "AdmissionReview") if version == wanted => return Ok(()),
        ((GROUP, version @ ("v1" | "v1beta1")), "AdmissionReview") => version,
        (_, "Status") => "v1",
        _ => return Err(no_kind(&kind, &api_version)),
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
    let byte = |item: &Value| {
        let fault = || go_json::mismatch(item, "struct field AdmissionResponse.response.patch", "uint8");
        item.as_u64().and_then(|number| u8::try_from(number).ok()).ok_or_else(fault)
    };
    *patch = BASE64_STANDARD.encode(items.iter().map(byte).collect::<Result<Vec<u8>, String>>()?).into();
    Ok(())
}

fn http_error(code: u16, text: &str) -> String {
    match code {
        400 => "the server rejected our request for an unknown reason".to_owned(),
        401 => "the server has asked for the client to provide credentials".to_owned(),
        403 | 415 => text.to_owned(),
        404 => "the server could not find the requested resource".to_owned(),
        405 => "the server does not allow this method on the requested resource".to_owned(),
        406 if text.is_empty() || text == "unknown" => {
            "the server was unable to respond with a content type that the client supports".to_owned()
        }
        406 => text.to_owned(),
        409 => "the server reported a conflict".to_owned(),
        422 => "the server rejected our request due to an error in our request".to_owned(),
        429 => "the server has received too many requests and has asked us to try again later".to_owned(),
        503 => "the server is currently unable to handle the request".to_owned(),
        504 => {
            "the server was unable to return a response in the time allotted, but may still be processing the request"
                .to_owned()
        }
        500.. => format!("an error on the server ({}) has prevented the request from succeeding", quote(text)),
        _ => format!("the server responded with the status code {code} but did not return more information"),
    }
}

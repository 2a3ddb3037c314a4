//! Reads a request's body, which is JSON, YAML or protobuf.

use crate::{http_request::HttpRequest, protobuf, respond::JSON};
use kadmit_api::{Release, Status, go_json, schema::Struct};
use kadmit_scenario::read::{self, Node, Source};
use kadmit_server::InputOrder;
use serde_json::Value;
use std::sync::{Arc, OnceLock};

const YAML: &str = "application/yaml";
const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";

/// A whole object. A kind without a schema is a custom one, which has no protobuf.
pub(crate) fn object(http: &HttpRequest, schema: Option<&'static Struct>, release: Release) -> Result<Value, Status> {
    match (http.media_type(), schema) {
        (JSON | "", _) => go_json::parse(&http.body)
            .map_err(|why| Status::bad_request(format!("couldn't get version/kind; json parse error: {why}"))),
        (YAML, _) => yaml(&http.body),
        (PROTOBUF, Some(schema)) => protobuf::decode(&http.body, schema, release).map_err(Status::bad_request),
        (_, Some(_)) => Err(unsupported(&[JSON, YAML, PROTOBUF])),
        (_, None) => Err(unsupported(&[JSON, YAML])),
    }
}

pub(crate) fn yaml(bytes: &[u8]) -> Result<Value, Status> {
    document(bytes).map(|node| node.value).map_err(|why| Status::bad_request(format!("error decoding YAML: {why}")))
}

/// The order of a JSON body's fields. The body is parsed for it only if an error is to be reported.
pub(crate) fn order(http: &HttpRequest) -> Option<InputOrder> {
    if !matches!(http.media_type(), JSON | "") {
        return None;
    }
    let bytes = http.body.clone();
    let order = OnceLock::new();
    Some(Arc::new(move |at| match order.get_or_init(|| document(&bytes).map(|node| node.place.input_order())) {
        Ok(order) => order(at),
        Err(_) => 0,
    }))
}

pub(crate) fn unsupported(accepted: &[&str]) -> Status {
    let accepted = accepted.join(", ");
    let message =
        format!("the body of the request was in an unknown format - accepted media types include: {accepted}");
    Status::new(415, "UnsupportedMediaType", message)
}

fn document(bytes: &[u8]) -> Result<Node, String> {
    let source = Source::new("body", String::from_utf8_lossy(bytes));
    // No key of a real object is a NUL, so no list is set aside.
    let documents = read::documents(&source, "\0").map_err(|problem| problem.message.clone())?;
    documents.into_iter().next().map(|document| document.head).ok_or_else(|| "the body is empty".to_owned())
}

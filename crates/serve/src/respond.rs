//! Makes HTTP responses.

use hyper::{
    StatusCode,
    body::{Bytes, Frame, SizeHint},
    header::{CONNECTION, CONTENT_TYPE, HeaderValue, RETRY_AFTER, WARNING},
};
use kadmit_api::{Features, Kind, Status, field::Errors};
use serde_json::Value;
use std::{
    convert::Infallible,
    pin::Pin,
    task::{Context, Poll},
};
use tokio::sync::mpsc;

pub(crate) const JSON: &str = "application/json";
pub(crate) const TEXT: &str = "text/plain; charset=utf-8";

pub(crate) type HttpResponse = hyper::Response<Body>;

pub(crate) enum Body {
    Whole(Option<Bytes>),
    Stream(mpsc::Receiver<Bytes>),
}

pub(crate) fn new(code: u16, content_type: &'static str, body: Body) -> HttpResponse {
    let mut response = HttpResponse::new(body);
    // A webhook chooses the code of its refusal, and may choose one that HTTP does not have.
    *response.status_mut() = StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub(crate) fn whole(code: u16, content_type: &'static str, body: impl Into<Bytes>) -> HttpResponse {
    new(code, content_type, Body::Whole(Some(body.into())))
}

pub(crate) fn json(code: u16, value: &Value) -> HttpResponse {
    let mut bytes = Vec::with_capacity(8192);
    crate::json::write(value, &mut bytes);
    bytes.push(b'\n');
    let mut response = whole(code, JSON, bytes);
    if code >= 400
        && let Some(seconds) = value["details"]["retryAfterSeconds"].as_u64()
    {
        response.headers_mut().insert(RETRY_AFTER, seconds.into());
    }
    response
}

pub(crate) fn refusal(status: &Status) -> HttpResponse {
    let mut response = json(status.code, &status.to_json());
    // A client without the token may not keep one of the connections.
    if status.code == 401 {
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

pub(crate) fn with_warnings(
    mut response: HttpResponse,
    warnings: impl IntoIterator<Item = impl AsRef<str>>,
) -> HttpResponse {
    for warning in warnings.into_iter().filter(|warning| !warning.as_ref().is_empty()) {
        let quoted = warning.as_ref().replace('\\', r"\\").replace('"', r#"\""#);
        if let Ok(value) = HeaderValue::from_bytes(format!("299 - \"{quoted}\"").as_bytes()) {
            response.headers_mut().append(WARNING, value);
        }
    }
    response
}

pub(crate) fn no_such_resource() -> Status {
    Status::new(404, "NotFound", "the server could not find the requested resource").about("", "")
}

pub(crate) fn no_such_method() -> Status {
    Status::new(405, "MethodNotAllowed", "the server does not allow this method on the requested resource")
        .about("", "")
}

/// Refuses a request's options, such as its `ListOptions`, if there are errors.
pub(crate) fn check_options(name: &'static str, errors: &Errors, features: &Features) -> Result<(), Status> {
    let kind = Kind { group: "meta.k8s.io", version: "v1", name };
    if errors.is_empty() { Ok(()) } else { Err(Status::invalid(&kind, "", errors, features)) }
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let next = match self.get_mut() {
            Self::Whole(bytes) => Poll::Ready(bytes.take()),
            Self::Stream(receiver) => receiver.poll_recv(context),
        };
        next.map(|bytes| bytes.map(|bytes| Ok(Frame::data(bytes))))
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Self::Whole(bytes) => SizeHint::with_exact(bytes.as_ref().map_or(0, Bytes::len) as u64),
            Self::Stream(_) => SizeHint::default(),
        }
    }
}

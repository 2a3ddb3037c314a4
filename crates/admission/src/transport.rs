//! The way from a dispatcher to a webhook: a stub, a closure or a live server.

use kadmit_api::{go::quote, go_json, view::read, views::admissionregistration_v1::WebhookClientConfig};
use serde_json::Value;
use std::time::Duration;

/// Carries reviews to webhooks.
pub trait WebhookTransport: Send + Sync {
    /// Sends the calls, at the same time if they take real time, and returns a reply for each, in their order.
    fn send(&self, calls: &[Call]) -> Vec<Reply>;
}

/// One review on its way to one webhook.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// The webhook's name.
    pub webhook: &'a str,
    /// Its `clientConfig`, for the service's name and path and the `caBundle`.
    pub client_config: &'a Value,
    /// How long the caller waits.
    pub timeout: Duration,
    /// The AdmissionReview, ConversionReview or ImageReview.
    pub review: &'a Value,
}

impl Call<'_> {
    /// Whether it is for the conversion webhook of a CustomResourceDefinition, whose name it then has.
    pub fn is_conversion(&self) -> bool {
        read::<&str>(self.review, "kind") == "ConversionReview"
    }
}

/// How a call ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    /// The webhook answered, though perhaps too late.
    Answered {
        /// The HTTP status code.
        code: u16,
        /// The `Content-Type` header.
        content_type: String,
        /// The body.
        body: Vec<u8>,
        /// How long that took.
        after: Duration,
    },
    /// The call was made and failed, for this reason.
    Failed(String),
    /// Nothing stands in for this webhook, so that its `failurePolicy` decides.
    Unreachable,
    /// Nothing stands in for this webhook, and the request is to go on as if it did not exist.
    NotEvaluated,
}

impl Reply {
    /// Whether a review was sent at all.
    pub fn was_called(&self) -> bool {
        !matches!(self, Self::Unreachable | Self::NotEvaluated)
    }

    /// The most bytes of a body. A longer one is a failed call.
    pub const LIMIT: usize = 16 << 20;

    /// Why that call failed.
    pub fn too_large() -> String {
        format!("the reply is larger than {} MiB, which is kadmit's limit", Self::LIMIT >> 20)
    }
}

/// The transport that reaches no webhook.
#[derive(Debug)]
pub struct Unreachable;

impl WebhookTransport for Unreachable {
    fn send(&self, calls: &[Call]) -> Vec<Reply> {
        vec![Reply::Unreachable; calls.len()]
    }
}

/// The URL that the server would post to, as its errors quote it.
pub fn webhook_url(client_config: WebhookClientConfig, timeout: Duration) -> String {
    let timeout = timeout.as_secs();
    if let Some(url) = client_config.url() {
        return format!("{url}?timeout={timeout}s");
    }
    let service = client_config.service();
    let port = service.port().unwrap_or(443);
    let path = service.path().unwrap_or("/");
    format!("https://{}.{}.svc:{port}{path}?timeout={timeout}s", service.name(), service.namespace())
}

/// What the server's HTTP client makes of an answer whose code is not that of a success; none for a success.
///
/// Upstream: `staging/src/k8s.io/client-go/rest/request.go`.
pub fn http_error(code: u16, content_type: &str, body: &[u8]) -> Option<String> {
    if (200..=206).contains(&code) {
        return None;
    }
    if let Ok(status) = go_json::from_slice(body)
        && read::<&str>(&status, "kind") == "Status"
        && read::<&str>(&status, "status") == "Failure"
    {
        return Some(read::<&str>(&status, "message").to_owned());
    }
    let is_text = content_type.is_empty() || content_type.starts_with("text/");
    let text = if is_text { String::from_utf8_lossy(&body[..body.len().min(2048)]) } else { "unknown".into() };
    Some(generic_http_error(code, text.trim()))
}

fn generic_http_error(code: u16, text: &str) -> String {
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

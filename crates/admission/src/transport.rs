//! The way from a dispatcher to a webhook: a stub, a closure or a live server.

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
    /// The AdmissionReview or ImageReview.
    pub review: &'a Value,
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

//! Closures in the place of webhooks.

use kadmit_admission::{Call, Reply, WebhookTransport};
use kadmit_scenario::{
    format::{HttpCode, Seconds, StubReply},
    review_request,
};
use serde_json::{Map, Value};
use std::{collections::HashMap, sync::Arc, time::Duration};

/// Longer than any timeout, and short enough to add to a time.
const LONGEST_DELAY: Duration = Duration::from_secs(1 << 32);

/// What a closure answers in a webhook's place.
///
/// ```
/// use kadmit::{Server, WebhookReply};
/// use serde_json::Value;
///
/// fn guard(request: &Value) -> WebhookReply {
///     if request["name"] == "forbidden" {
///         return WebhookReply::deny("choose another name");
///     }
///     WebhookReply::allow().warn("this name was checked")
/// }
///
/// let server = Server::builder().webhook("guard.example.com", guard).start()?;
/// server.create_all(
///     "apiVersion: admissionregistration.k8s.io/v1
/// kind: ValidatingWebhookConfiguration
/// metadata: {name: guard}
/// webhooks:
///   - name: guard.example.com
///     rules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
///     clientConfig: {service: {namespace: hooks, name: guard}}
///     admissionReviewVersions: [v1]
///     sideEffects: None",
/// )?;
///
/// let error = server.create_all("{apiVersion: v1, kind: ConfigMap, metadata: {name: forbidden}}").unwrap_err();
/// assert!(error.to_string().contains("choose another name"));
/// # Ok::<(), kadmit::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct WebhookReply(StubReply);

impl WebhookReply {
    /// Allows the request.
    pub fn allow() -> Self {
        Self(StubReply::default())
    }

    /// Refuses it with 403 and that message.
    pub fn deny(message: impl Into<String>) -> Self {
        let mut status = Map::new();
        status.insert("code".to_owned(), 403.into());
        status.insert("message".to_owned(), Value::String(message.into()));
        Self(StubReply { allowed: Some(false), status: Some(status), ..StubReply::default() })
    }

    /// Allows it, with a list of JSON Patch operations.
    pub fn patch(operations: Value) -> Self {
        Self(StubReply { patch: Some(operations), ..StubReply::default() })
    }

    /// Answers with that HTTP code and body, such as those of your webhook's own handler.
    pub fn raw(code: u16, body: impl Into<String>) -> Self {
        Self(StubReply { http_status: Some(HttpCode(code)), raw: Some(body.into()), ..StubReply::default() })
    }

    /// Adds a warning for the client.
    pub fn warn(mut self, warning: impl Into<String>) -> Self {
        self.0.warnings.get_or_insert_default().push(warning.into());
        self
    }

    /// Takes that long on the virtual clock, which may be longer than the webhook's timeout.
    pub fn after(mut self, delay: Duration) -> Self {
        self.0.delay_seconds = Some(Seconds(delay.min(LONGEST_DELAY)));
        self
    }
}

type Handler = Arc<dyn Fn(&Value) -> WebhookReply + Send + Sync>;

/// The closure for each webhook, by its name.
#[derive(Clone, Default)]
pub(crate) struct Closures(pub(crate) HashMap<String, Handler>);

impl WebhookTransport for Closures {
    fn send(&self, calls: &[Call]) -> Vec<Reply> {
        let mut replies = Vec::new();
        for call in calls {
            replies.push(match self.0.get(call.webhook) {
                Some(closure) => closure(review_request(call.review)).0.answer(call),
                None => Reply::Unreachable,
            });
        }
        replies
    }
}

//! Closures in the place of webhooks.

use kadmit_admission::{Call, Reply, WebhookTransport};
use kadmit_scenario::Stubs;
use serde_json::{Value, json};
use std::{collections::HashMap, sync::Arc, time::Duration};

/// What a closure answers in a webhook's place.
#[derive(Clone, Debug)]
#[must_use]
pub struct WebhookReply(
    /// As a stub's reply is written.
    Value,
);

impl WebhookReply {
    /// Allows the request.
    pub fn allow() -> Self {
        Self(json!({}))
    }

    /// Refuses it with 403 and that message.
    pub fn deny(message: impl Into<String>) -> Self {
        Self(json!({"allowed": false, "status": {"code": 403, "message": message.into()}}))
    }

    /// Allows it, with a list of JSON Patch operations.
    pub fn patch(operations: Value) -> Self {
        Self(json!({"patch": operations}))
    }

    /// Answers with that HTTP code and body, such as those of your webhook's own handler.
    pub fn raw(code: u16, body: impl Into<String>) -> Self {
        Self(json!({"httpStatus": code, "raw": body.into()}))
    }

    /// Adds a warning for the client.
    pub fn warn(mut self, warning: impl Into<String>) -> Self {
        let earlier = self.0["warnings"].as_array().cloned().unwrap_or_default();
        self.0["warnings"] = earlier.into_iter().chain([warning.into().into()]).collect();
        self
    }

    /// Takes that long on the virtual clock, which may be longer than the webhook's timeout.
    pub fn after(mut self, delay: Duration) -> Self {
        self.0["delaySeconds"] = delay.as_secs_f64().min(f64::from(u32::MAX)).into();
        self
    }
}

pub(crate) type Handler = Arc<dyn Fn(&Value) -> WebhookReply + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Closures(pub(crate) HashMap<String, Handler>);

impl WebhookTransport for Closures {
    fn send(&self, calls: &[Call]) -> Vec<Reply> {
        let answer = |call: &Call| Some(Stubs::reply(&self.0.get(call.webhook)?(Stubs::request(call)).0, call));
        calls.iter().map(|call| answer(call).unwrap_or(Reply::Unreachable)).collect()
    }
}

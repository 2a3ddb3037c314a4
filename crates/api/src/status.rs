//! The server's refusals.
//!
//! Upstream: `staging/src/k8s.io/apimachinery/pkg/api/errors`.

use crate::{
    Features, Grounds, Kind, ObjectRef, RefusalKind,
    decode::Location,
    field::Errors,
    go::{aggregate, quote},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::fmt;

/// A refusal, as the `Status` object that the server sends.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    /// The HTTP status code.
    pub code: u16,
    /// Such as `Forbidden`; empty for a bare error.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// What kubectl prints.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// The object and the causes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Box<Details>>,
    /// The metadata of a list, which only a webhook's denial can have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Box<Value>>,
    /// What the refusal rests on. It is never sent.
    #[serde(skip)]
    pub grounds: Box<Grounds>,
}

/// What a [`Status`] is about.
#[allow(missing_docs)]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Details {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub group: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub uid: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<StatusCause>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_seconds: Option<i32>,
}

/// One cause of a [`Status`].
#[allow(missing_docs)]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StatusCause {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub field: String,
}

/// Constructors take a `resource` with its group, such as `deployments.apps`.
impl Status {
    /// A refusal without details.
    pub fn new(code: u16, reason: &str, message: impl Into<String>) -> Self {
        Self { code, reason: reason.to_owned(), message: message.into(), ..Self::default() }
    }

    /// The 500 without a reason, which a plain Go error becomes.
    pub fn bare(message: impl Into<String>) -> Self {
        Self::new(500, "", message)
    }

    /// 400.
    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(400, "BadRequest", message)
    }

    /// 403.
    pub fn forbidden(resource: &str, name: &str, why: impl fmt::Display) -> Self {
        let message = match (resource, name) {
            ("", _) => format!("forbidden: {why}"),
            (_, "") => format!("{resource} is forbidden: {why}"),
            _ => format!("{resource} {} is forbidden: {why}", quote(name)),
        };
        let mut status = Self::new(403, "Forbidden", message).about(resource, name);
        status.grounds.detail = why.to_string();
        status
    }

    /// 404.
    pub fn not_found(resource: &str, name: &str) -> Self {
        Self::new(404, "NotFound", format!("{resource} {} not found", quote(name))).about(resource, name)
    }

    /// 409, for a name that is taken.
    pub fn already_exists(resource: &str, name: &str) -> Self {
        Self::new(409, "AlreadyExists", format!("{resource} {} already exists", quote(name))).about(resource, name)
    }

    /// 409, for a write that lost a race or failed a precondition.
    pub fn conflict(resource: &str, name: &str, why: impl fmt::Display) -> Self {
        let message = format!("Operation cannot be fulfilled on {resource} {}: {why}", quote(name));
        Self::new(409, "Conflict", message).about(resource, name)
    }

    /// 422, with a cause for each error.
    pub fn invalid(kind: &Kind, name: &str, errors: &Errors, features: &Features) -> Self {
        let mut status = Self::new(422, "Invalid", "").about(&kind.qualified(), name);
        let mut messages = Vec::new();
        for error in &errors.0 {
            let body = error.body(features);
            messages.push(error.with_field(&body));
            status = status.with_cause(error.reason(), body, &error.field).with_field(&error.field);
        }
        status.message = format!("{} {} is invalid: {}", kind.qualified(), quote(name), aggregate(messages));
        status.with_kind(RefusalKind::InvalidFields)
    }

    /// 500, with a reason.
    pub fn internal(why: impl fmt::Display) -> Self {
        Self::new(500, "InternalError", format!("Internal error occurred: {why}")).with_cause("", why.to_string(), "")
    }

    /// Names the object in the details.
    pub fn about(mut self, resource: &str, name: &str) -> Self {
        let (kind, group) = resource.split_once('.').unwrap_or((resource, ""));
        let details = self.details.get_or_insert_default();
        details.kind = kind.to_owned();
        details.group = group.to_owned();
        details.name = name.to_owned();
        self
    }

    /// Adds a cause to the details.
    pub fn with_cause(mut self, reason: &str, message: impl Into<String>, field: &str) -> Self {
        let cause = StatusCause { reason: reason.to_owned(), message: message.into(), field: field.to_owned() };
        self.details.get_or_insert_default().causes.push(cause);
        self
    }

    /// Says in its grounds what went wrong.
    pub fn with_kind(mut self, kind: RefusalKind) -> Self {
        self.grounds.kind = kind;
        self
    }

    /// Adds to its grounds an object that it follows from.
    pub fn with_source(mut self, source: ObjectRef) -> Self {
        self.grounds.sources.push(source);
        self
    }

    /// Adds to its grounds a field that it is about, such as `spec.containers[0].image`.
    pub fn with_field(mut self, path: impl fmt::Display) -> Self {
        self.grounds.fields.push(Location::parse(&path.to_string()));
        self
    }

    /// The message without the opening words that name the object, which may have a generated name.
    pub fn detail(&self) -> &str {
        if self.grounds.detail.is_empty() { &self.message } else { &self.grounds.detail }
    }

    /// The body of the response.
    pub fn to_json(&self) -> Value {
        let mut body = json!(self);
        body["apiVersion"] = json!("v1");
        body["kind"] = json!("Status");
        if self.metadata.is_none() {
            body["metadata"] = json!({});
        }
        body["status"] = json!(if self.code < 300 { "Success" } else { "Failure" });
        body
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Status {}

//! The server's refusals.

use kadmit_api as inner;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fmt;

/// A refusal, as the `Status` object that the server sends.
///
/// ```
/// let status = kadmit::Status::forbidden("deployments.apps", "web", "it has no owner");
/// assert_eq!(status.code, 403);
/// assert_eq!(status.message, r#"deployments.apps "web" is forbidden: it has no owner"#);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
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
}

/// What a [`Status`] is about.
///
/// ```
/// let details = kadmit::Status::not_found("deployments.apps", "web").details.unwrap();
/// assert_eq!([details.group, details.kind, details.name], ["apps", "deployments", "web"]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Details {
    /// The object's name.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// Its API group.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub group: String,
    /// Its kind or its resource, as the server words it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub kind: String,
    /// Its uid.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub uid: String,
    /// One for each error in the object.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<Cause>,
    /// How long the client should wait before it tries again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_seconds: Option<i32>,
}

/// One cause of a [`Status`].
///
/// ```
/// # use kadmit::{ApiRequest, Server};
/// # use serde_json::json;
/// # let server = Server::builder().start()?;
/// let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}});
/// let status = server.handle(ApiRequest::create(pod)).into_result().unwrap_err();
/// assert_eq!(status.details.unwrap().causes[0].field, "spec.containers");
/// # Ok::<(), kadmit::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Cause {
    /// Such as `FieldValueRequired`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// What is wrong.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// The path of the field, such as `spec.containers[0].name`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub field: String,
}

/// Constructors take a `resource` with its group, such as `deployments.apps`.
impl Status {
    /// A refusal without details.
    pub fn new(code: u16, reason: &str, message: impl Into<String>) -> Self {
        Self::from_inner(inner::Status::new(code, reason, message))
    }

    /// 400.
    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::from_inner(inner::Status::bad_request(message))
    }

    /// 403.
    pub fn forbidden(resource: &str, name: &str, why: impl fmt::Display) -> Self {
        Self::from_inner(inner::Status::forbidden(resource, name, why))
    }

    /// 404.
    pub fn not_found(resource: &str, name: &str) -> Self {
        Self::from_inner(inner::Status::not_found(resource, name))
    }

    /// 409, for a name that is taken.
    pub fn already_exists(resource: &str, name: &str) -> Self {
        Self::from_inner(inner::Status::already_exists(resource, name))
    }

    /// 409, for a write that lost a race or failed a precondition.
    pub fn conflict(resource: &str, name: &str, why: impl fmt::Display) -> Self {
        Self::from_inner(inner::Status::conflict(resource, name, why))
    }

    /// 500, with a reason.
    pub fn internal(why: impl fmt::Display) -> Self {
        Self::from_inner(inner::Status::internal(why))
    }

    /// Names the object in the details.
    pub fn about(self, resource: &str, name: &str) -> Self {
        Self::from_inner(self.into_inner().about(resource, name))
    }

    /// Adds a cause to the details.
    pub fn with_cause(self, reason: &str, message: impl Into<String>, field: &str) -> Self {
        Self::from_inner(self.into_inner().with_cause(reason, message, field))
    }

    /// The body of the response.
    pub fn to_json(&self) -> Value {
        self.clone().into_inner().to_json()
    }

    pub(crate) fn from_inner(inner::Status { code, reason, message, details, .. }: inner::Status) -> Self {
        Self { code, reason, message, details: details.map(|details| Box::new(Details::from_inner(*details))) }
    }

    pub(crate) fn into_inner(self) -> inner::Status {
        let details = self.details.map(|details| Box::new(details.into_inner()));
        inner::Status { details, ..inner::Status::new(self.code, &self.reason, self.message) }
    }
}

impl Details {
    fn from_inner(inner::Details { name, group, kind, uid, causes, retry_after_seconds }: inner::Details) -> Self {
        let convert = |inner::StatusCause { reason, message, field }| Cause { reason, message, field };
        Self { name, group, kind, uid, causes: causes.into_iter().map(convert).collect(), retry_after_seconds }
    }

    fn into_inner(self) -> inner::Details {
        let Self { name, group, kind, uid, causes, retry_after_seconds } = self;
        let convert = |Cause { reason, message, field }| inner::StatusCause { reason, message, field };
        let causes = causes.into_iter().map(convert).collect();
        inner::Details { name, group, kind, uid, causes, retry_after_seconds }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Status {}

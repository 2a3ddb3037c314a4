//! What a refusal rests on, as data. The server sends only a message; code that needs to know more asks here, and
//! never reads the message.

use crate::{
    decode::Location,
    view::{metadata, read},
};
use serde::Serialize;
use serde_json::Value;
use std::fmt;

/// What kadmit knows about a refusal besides the `Status` that the server sends.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grounds {
    /// What went wrong.
    pub kind: RefusalKind,
    /// The objects that the refusal follows from, such as a quota, or a policy and its binding.
    pub sources: Vec<ObjectRef>,
    /// The fields of the request's object that it is about.
    pub fields: Vec<Location>,
    /// The message without its opening words, which name the object. It is empty if the message has none.
    pub detail: String,
}

/// What went wrong with a request.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum RefusalKind {
    /// It breaks a rule of the stage that refused it.
    #[default]
    BrokenRule,
    /// The object is not JSON of its kind, or has unknown fields under strict validation.
    Undecodable,
    /// Each of the refusal's fields has a value that is not allowed, as when it breaks the validation rules of its
    /// kind.
    InvalidFields,
    /// The object needs another one, which does not exist.
    MissingObject(ObjectRef),
    /// A quota has too little left of these resources.
    QuotaExceeded(Vec<String>),
    /// A quota limits these resources, and a container does not say how much of them it takes.
    QuotaAmountsMissing(Vec<String>),
    /// A webhook said no.
    WebhookDenied,
    /// The call to a webhook failed, and its `failurePolicy` is `Fail`.
    CallFailed,
    /// A webhook's patch does not apply to the object.
    PatchFailed,
    /// A policy's validation is false.
    ExpressionFalse,
    /// A policy could not be evaluated, and its `failurePolicy` is `Fail`.
    EvaluationError,
}

/// Names one object. It prints as ``LimitRange `defaults` ``.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct ObjectRef {
    /// Its kind.
    pub kind: String,
    /// Its namespace, which is empty for a cluster-scoped object.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// Its name.
    pub name: String,
}

impl ObjectRef {
    /// Names an object that need not exist.
    pub fn new(kind: &str, namespace: &str, name: &str) -> Self {
        Self { kind: kind.to_owned(), namespace: namespace.to_owned(), name: name.to_owned() }
    }

    /// Names this object.
    pub fn of(object: &Value) -> Self {
        Self::new(read(object, "kind"), metadata(object).namespace(), metadata(object).name())
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} `{}`", self.kind, self.name)
    }
}

//! One thing that led to an answer.

use serde::Serialize;

/// One thing that led to an answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Cause {
    /// What kind of thing it is.
    pub kind: CauseKind,
    /// Such as "container `proxy` was added by inject.example.com". It may have several lines.
    pub text: String,
}

/// The kinds of [`Cause`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum CauseKind {
    /// The values that a failed expression read.
    Expression,
    /// A change to this request's object by a plugin, webhook or policy.
    Change,
    /// Such a change in an earlier step.
    EarlierChange,
    /// The order in which mutators have their turns.
    Order,
    /// A webhook's patch, which does not fit the object.
    Patch,
    /// A field that the request would change, and may not.
    Immutable,
    /// What uses a quota up, or keeps a deleted object from going.
    Holder,
    /// A `failurePolicy`, a namespace's label, the admission configuration or the like.
    Setting,
}

impl CauseKind {
    pub(super) fn of(self, text: impl Into<String>) -> Cause {
        Cause { kind: self, text: text.into() }
    }
}

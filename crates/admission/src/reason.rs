//! Why a stage was skipped or acted as it did. Code matches on these values; `words` is the only place that turns them
//! into text.

mod words;

use crate::flags::Enablement;
use kadmit_api::{Gate, ObjectRef};
use std::sync::Arc;

/// One reason of an entry in the trace.
#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    /// The stage did not run.
    Skipped(Skip),
    /// It followed this stored object.
    Source(ObjectRef),
    /// It found something out about a stored object. The text continues the object's name: "is the global default".
    Finding(ObjectRef, String),
    /// It needed an object that does not exist.
    Missing(ObjectRef),
    /// A policy was given this object as `params`.
    Params(ObjectRef),
    /// A validation's expression.
    Expression(String),
    /// The call to a webhook failed, and its `failurePolicy` is `Fail`.
    CallFailed,
    /// The call to a webhook failed with this error, and its `failurePolicy` is `Ignore`.
    CallFailureIgnored(String),
    /// A stage's own explanation, which is only for people to read.
    Remark(String),
}

/// Why a plugin, webhook, policy, binding or rule did not run.
#[derive(Clone, Debug, PartialEq)]
pub enum Skip {
    /// The flags leave the plugin off.
    PluginOff(Enablement),
    /// The feature gate that it needs is off.
    GateOff(Gate),
    /// None of its rules names the request's resource and operation.
    NoRule,
    /// One of its `excludeResourceRules` does.
    Excluded,
    /// The labels of the request's namespace do not match this selector.
    NamespaceSelector(Arc<str>),
    /// The object's labels do not match this selector.
    ObjectSelector(Arc<str>),
    /// The match condition of this name is false.
    MatchCondition(String),
    /// A webhook's match condition ended in this error, and its `failurePolicy` is `Ignore`.
    MatchConditionError(String),
    /// A policy ended in this error, and its `failurePolicy` is `Ignore`.
    ErrorIgnored(String),
    /// No binding names the policy.
    NoBinding,
    /// The policy has bindings, and all of them were skipped.
    NoBindingApplies,
    /// The binding finds no parameters, and its `parameterNotFoundAction` is `Allow`.
    NoParams,
    /// This is the second round, and its `reinvocationPolicy` is `Never`.
    NeverReinvoked,
    /// This is the second round, and no one else has changed the object since the webhook was called.
    Unchanged,
    /// This is the second round, and it did not run in the first.
    NotInFirstRound,
    /// The webhook matches, but there is neither a stub nor a live server to ask.
    NotEvaluated,
}

impl Skip {
    /// Whether a change to the request's object could make it run after all.
    pub fn depends_on_object(&self) -> bool {
        matches!(self, Self::ObjectSelector(_) | Self::MatchCondition(_) | Self::MatchConditionError(_))
    }
}

impl Reason {
    /// The stored object that it names.
    pub fn source(&self) -> Option<&ObjectRef> {
        match self {
            Self::Source(source) | Self::Finding(source, _) | Self::Params(source) => Some(source),
            _ => None,
        }
    }
}

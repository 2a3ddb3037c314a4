//! Reasons in words. They are here and not in the `report` crate because the library's traces show them too.

use super::{Reason, Skip};
use serde::{Serialize, Serializer};
use std::fmt;

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Skipped(skip) => skip.fmt(f),
            Self::Source(source) => source.fmt(f),
            Self::Finding(source, finding) => write!(f, "{source} {finding}"),
            Self::Missing(object) => write!(f, "{object} does not exist"),
            Self::Params(params) => write!(f, "params is {params}"),
            Self::CallFailed => f.write_str("the call failed, and failurePolicy is Fail"),
            Self::CallFailureIgnored(error) => write!(f, "the call failed, and failurePolicy is Ignore: {error}"),
            Self::Expression(text) | Self::Remark(text) => f.write_str(text),
        }
    }
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PluginOff(enablement) => enablement.fmt(f),
            Self::GateOff(gate) => write!(f, "the feature gate {gate:?} is off"),
            Self::NoRule => f.write_str("no rule matches"),
            Self::Excluded => f.write_str("excludeResourceRules matches"),
            Self::NamespaceSelector(selector) => write!(f, "namespaceSelector does not match (`{selector}`)"),
            Self::ObjectSelector(selector) => write!(f, "objectSelector does not match (`{selector}`)"),
            Self::MatchCondition(name) => write!(f, "matchCondition `{name}` is false"),
            Self::MatchConditionError(error) => {
                write!(f, "a matchCondition failed, and failurePolicy is Ignore: {error}")
            }
            Self::ErrorIgnored(error) => write!(f, "it failed, and failurePolicy is Ignore: {error}"),
            Self::NoBinding => f.write_str("no binding names it"),
            Self::NoBindingApplies => f.write_str("none of its bindings applies"),
            Self::NoParams => f.write_str("it finds no params, and parameterNotFoundAction is Allow"),
            Self::NeverReinvoked => f.write_str("reinvocationPolicy is Never"),
            Self::Unchanged => f.write_str("no one else has changed the object since it was called"),
            Self::NotInFirstRound => f.write_str("it did not run in the first round"),
            Self::NotEvaluated => f.write_str("not evaluated: it has no stub and no live server"),
        }
    }
}

/// In JSON a reason is its words.
impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

//! The rules, and what they find.

use kadmit_api::{ObjectRef, decode::Location};
use kadmit_scenario::read::Place;
use serde::Serialize;
use serde_json::Value;
use std::fmt;

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// It fails the run.
    Error,
    /// It is probably a mistake.
    Warning,
    /// Nothing needs to be done.
    Note,
}

/// One kind of finding.
#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    /// Such as `type-check`.
    pub id: &'static str,
    /// The level of its findings.
    pub level: Level,
    /// What it finds, in a sentence.
    pub summary: &'static str,
    /// What to do about it.
    pub advice: &'static str,
}

impl Rule {
    pub(super) const INVALID: Self = Self {
        id: "invalid",
        level: Level::Error,
        summary: "The server refuses the object.",
        advice: "The message is the server's own.",
    };
    pub(super) const TYPE_CHECK: Self = Self {
        id: "type-check",
        level: Level::Error,
        summary: "The real controller warns of an expression, and the expression is wrong.",
        advice: "Correct the field or the type, or guard that part with `object.kind`.",
    };
    pub(super) const TYPE_CHECK_HARMLESS: Self = Self {
        id: "type-check-harmless",
        level: Level::Note,
        summary: "The real controller warns of an expression that is right all the same.",
        advice: "Nothing needs to be done. The warning will be in the policy's `status.typeChecking`.",
    };
    pub(super) const TYPE_ERROR: Self = Self {
        id: "type-error",
        level: Level::Warning,
        summary: "An expression is wrong where the real controller does not look.",
        advice: "Correct the field or the type, or guard that part with `object.kind`.",
    };
    pub(super) const UNGUARDED_FIELD: Self = Self {
        id: "unguarded-field",
        level: Level::Warning,
        summary: "An expression reads something that a request may lack.",
        advice: "Test for it with `has()` or `in`, or read it with `.?` and `orValue()`.",
    };
    pub(super) const FORGOTTEN_CONTAINERS: Self = Self {
        id: "forgotten-containers",
        level: Level::Warning,
        summary: "A policy checks a pod's containers, but not its init or ephemeral containers.",
        advice: "Check all three lists, and match `pods/ephemeralcontainers` on UPDATE.",
    };
    pub(super) const UNKNOWN_RESOURCE: Self = Self {
        id: "unknown-resource",
        level: Level::Warning,
        summary: "A rule or a `paramKind` names nothing that the server serves.",
        advice: "Correct the name, or give the CustomResourceDefinition with -f or --state.",
    };
    pub(super) const UNBOUND_POLICY: Self = Self {
        id: "unbound-policy",
        level: Level::Warning,
        summary: "A policy has no binding, so it does nothing.",
        advice: "Add a binding, or give the one that exists with -f or --state.",
    };
    pub(super) const MISSING_POLICY: Self = Self {
        id: "missing-policy",
        level: Level::Warning,
        summary: "A binding names a policy that does not exist, so it does nothing.",
        advice: "Correct `policyName`, or give the policy with -f or --state.",
    };
    pub(super) const DISJOINT_BINDING: Self = Self {
        id: "disjoint-binding",
        level: Level::Warning,
        summary: "No request matches both a binding's rules and its policy's.",
        advice: "A binding can only narrow its policy's `matchConstraints`.",
    };
    pub(super) const MISSING_PARAMS: Self = Self {
        id: "missing-params",
        level: Level::Warning,
        summary: "A binding does not lead to the parameters that its policy takes.",
        advice: "Correct `paramRef`, or give the parameters with -f or --state.",
    };
    pub(super) const MATCHES_OWN_PODS: Self = Self {
        id: "matches-own-pods",
        level: Level::Warning,
        summary: "A webhook that fails closed must admit its own pods, so it cannot come back once they are all gone.",
        advice: "Leave its namespace out with a `namespaceSelector` on `kubernetes.io/metadata.name`.",
    };
    pub(super) const NOT_SERVED: Self = Self {
        id: "not-served",
        level: Level::Warning,
        summary: "The server does not serve the object's kind in that version.",
        advice: "Give the cluster's --kubernetes-version, --runtime-config and --feature-gates.",
    };

    /// Every rule.
    pub const ALL: [&'static Self; 13] = [
        &Self::INVALID,
        &Self::TYPE_CHECK,
        &Self::TYPE_CHECK_HARMLESS,
        &Self::TYPE_ERROR,
        &Self::UNGUARDED_FIELD,
        &Self::FORGOTTEN_CONTAINERS,
        &Self::UNKNOWN_RESOURCE,
        &Self::UNBOUND_POLICY,
        &Self::MISSING_POLICY,
        &Self::DISJOINT_BINDING,
        &Self::MISSING_PARAMS,
        &Self::MATCHES_OWN_PODS,
        &Self::NOT_SERVED,
    ];
}

/// One thing that is wrong with one object.
#[derive(Clone, Debug)]
pub struct Finding {
    /// Its kind of mistake.
    pub rule: &'static Rule,
    /// The policy, binding or webhook configuration.
    pub object: ObjectRef,
    /// Such as `spec.validations[0].expression`.
    pub field: String,
    /// Where that field is written, if the object came from a file.
    pub place: Option<Place>,
    /// What is wrong.
    pub message: String,
    /// What the real controller puts in the policy's status about this field.
    pub controller_warning: Option<String>,
    /// Whether requests go unchecked because of it, and nothing says so.
    pub is_inert: bool,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}: {}", self.object, self.field, self.message)
    }
}

/// The findings about one object.
pub(super) struct Findings<'a> {
    object: ObjectRef,
    place: Option<&'a Place>,
    found: Vec<Finding>,
}

impl<'a> Findings<'a> {
    pub(super) fn about(object: &Value, place: Option<&'a Place>) -> Self {
        Self { object: ObjectRef::of(object), place, found: Vec::new() }
    }

    pub(super) fn add(&mut self, rule: &'static Rule, field: &str, message: impl Into<String>) -> &mut Finding {
        self.found.push(Finding {
            rule,
            object: self.object.clone(),
            field: field.to_owned(),
            place: self.place.map(|place| place.join(&Location::parse(field).0)),
            message: message.into(),
            controller_warning: None,
            is_inert: false,
        });
        self.found.last_mut().expect("one was just added")
    }

    pub(super) fn into_sorted(mut self) -> Vec<Finding> {
        self.found.sort_by_cached_key(|finding| finding.place.as_ref().map(Place::line));
        self.found
    }
}

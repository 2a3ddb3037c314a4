//! What could have refused, and was out of reach. It is why there are three verdicts.

use kadmit_api::ObjectRef;
use kadmit_install::InstallGap;
use std::{collections::HashMap, fmt};

/// The verdict of `check` or `impact`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conclusion {
    /// All that could refuse was evaluated, and nothing refuses.
    Ok,
    /// Something refuses.
    Fail,
    /// Nothing that was evaluated refuses, but something that could was out of reach.
    Unknown,
}

/// One reason for the verdict `UNKNOWN`.
#[derive(Clone, Debug)]
pub struct Unknown {
    /// What was out of reach.
    pub cause: UnknownCause,
    /// The indexes of the report's objects that it bears on; none if it bears on the whole.
    pub objects: Vec<usize>,
}

/// What was out of reach.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum UnknownCause {
    /// The webhook of this name matches, and there was nothing to ask.
    Webhook(String),
    /// A webhook was to be asked, and could not be.
    WebhookFailed {
        /// The webhook's name.
        name: String,
        /// The error.
        why: String,
    },
    /// kadmit does not model a rule that applies. This is its note about that.
    NotModelled(String),
    /// The cluster runs this release, which kadmit does not have.
    Release(String),
    /// The cluster's server reads its admission configuration from this file, which was not supplied.
    AdmissionConfigFile(String),
    /// The server asks an authorizer that kadmit does not model about this user.
    Authorizer(String),
    /// The dump says that it does not have these resources where they matter.
    NotDumped {
        /// Each with its group.
        resources: Vec<String>,
        /// Whether that is because the user may not read them.
        is_forbidden: bool,
    },
    /// The outcome depends on a Secret's value, which the dump has left out of this object.
    Redacted(ObjectRef),
    /// Admission reads this object, or the image of its pod, and the dump has removed a Secret's value from that.
    RedactedInput(ObjectRef),
    /// The state has objects of a kind that looks built in, and that the server does not serve.
    SkippedKind {
        /// As it was written.
        api_version: String,
        /// Likewise.
        kind: String,
    },
    /// The state has a field that its kind does not. This sentence says where.
    UnknownField(String),
    /// The state has objects in this namespace, but not the namespace with its labels.
    MissingNamespace(String),
    /// This object of the state needs a namespace, and names none.
    WithoutNamespace(ObjectRef),
    /// A policy takes a custom resource as its parameters, and the state has none of that kind.
    NoParameters {
        /// The policy's name.
        policy: String,
        /// The kind.
        kind: String,
    },
    /// The state has workloads in this namespace without their pods, which its quota may therefore count twice.
    NoPods(String),
    /// The audit log has no write that was admitted.
    EmptyAuditLog,
    /// The audit log has writes that the change could bear on, without their bodies.
    LoggedWithoutBody {
        /// Their resource, with its group.
        resource: String,
        /// How many.
        count: usize,
    },
    /// The audit log has such writes that the state refuses even without the change.
    LoggedNotRepeatable {
        /// Their resource, with its group.
        resource: String,
        /// How many.
        count: usize,
    },
    /// The audit log has a `deletecollection` of this resource, which does not say what it removed.
    LoggedCollectionDelete(String),
    /// The installer would know something that the state does not tell.
    Installer(InstallGap),
}

/// Collects them, each cause once.
#[derive(Default)]
pub(crate) struct Unknowns {
    found: Vec<Unknown>,
    positions: HashMap<UnknownCause, usize>,
}

/// All that was out of reach, less what the user has accepted.
#[derive(Default)]
pub struct Doubts {
    /// What could have refused.
    pub unknowns: Vec<Unknown>,
    /// The webhooks that matched and were skipped.
    pub not_evaluated: Vec<String>,
    /// Those of them that the user takes to allow everything.
    pub assumed_allowed: Vec<String>,
}

impl Unknowns {
    /// `object` is an index among the report's objects.
    pub(crate) fn add(&mut self, cause: UnknownCause, object: Option<usize>) {
        let position = *self.positions.entry(cause.clone()).or_insert(self.found.len());
        if position == self.found.len() {
            self.found.push(Unknown { cause, objects: Vec::new() });
        }
        let objects = &mut self.found[position].objects;
        if objects.last() != object.as_ref() {
            objects.extend(object);
        }
    }

    /// Adds what concerns the whole.
    pub(crate) fn extend(&mut self, causes: impl IntoIterator<Item = UnknownCause>) {
        for cause in causes {
            self.add(cause, None);
        }
    }

    /// `failed_calls` has each webhook whose call failed, with the error. `accepted` has names of webhooks, or `*`.
    pub(crate) fn finish(self, mut failed_calls: Vec<(String, String)>, accepted: &[String]) -> Doubts {
        let is_accepted = |name: &str| accepted.iter().any(|own| own == name || own == "*");
        let mut doubts = Doubts::default();
        for mut unknown in self.found {
            if let UnknownCause::Webhook(name) = unknown.cause.clone() {
                doubts.not_evaluated.push(name.clone());
                if is_accepted(&name) {
                    doubts.assumed_allowed.push(name);
                    continue;
                }
                if let Some(position) = failed_calls.iter().position(|(failed, _)| *failed == name) {
                    let (name, why) = failed_calls.remove(position);
                    unknown.cause = UnknownCause::WebhookFailed { name, why };
                }
            }
            doubts.unknowns.push(unknown);
        }
        for (name, why) in failed_calls {
            if !is_accepted(&name) {
                doubts.unknowns.push(Unknown { cause: UnknownCause::WebhookFailed { name, why }, objects: Vec::new() });
            } else if !doubts.assumed_allowed.contains(&name) {
                doubts.assumed_allowed.push(name);
            }
        }
        doubts
    }
}

impl Conclusion {
    pub(crate) fn new(has_failed: bool, doubts: &Doubts) -> Self {
        if has_failed {
            Self::Fail
        } else if doubts.unknowns.is_empty() {
            Self::Ok
        } else {
            Self::Unknown
        }
    }
}

impl fmt::Display for Conclusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ok => "ok",
            Self::Fail => "FAIL",
            Self::Unknown => "UNKNOWN",
        })
    }
}

//! The interface of an admission plugin.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/interfaces.go`.

use crate::{Cluster, Request};
use kadmit_api::Status;
use serde::Serialize;
use std::{fmt, sync::Arc};

/// A plugin's answer: go on, or refuse the request with this status.
pub type Verdict = Result<(), Status>;

/// The two halves of the chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Phase {
    /// Before validation, when the object may be changed.
    Mutating,
    /// After validation, when it may only be refused.
    Validating,
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Mutating { "mutating" } else { "validating" })
    }
}

/// A rule that every write passes through.
pub trait Plugin: Send + Sync {
    /// The name that flags, constraints and traces use.
    fn name(&self) -> &str;

    /// The phases in which it is called.
    fn phases(&self) -> &[Phase];

    /// Changes or refuses the request. It can be called a second time, after webhooks have changed the object.
    fn mutate(&self, _request: &mut Request, _cluster: &dyn Cluster) -> Verdict {
        Ok(())
    }

    /// Refuses the request, or lets it be.
    fn validate(&self, _request: &Request, _cluster: &dyn Cluster) -> Verdict {
        Ok(())
    }

    /// A copy for a forked server, if the plugin has state that the two must not share.
    fn fork(&self) -> Option<Arc<dyn Plugin>> {
        None
    }
}

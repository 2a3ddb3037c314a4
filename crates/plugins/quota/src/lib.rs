//! The ResourceQuota plugin, and the arithmetic that it shares with the controller that keeps a quota's status.
//!
//! The plugin only checks. The server calls [`recheck`] and [`Charge`] under its commit lock, so that racing requests
//! get exactly the quota.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/resourcequota`.

mod charge;
mod check;
mod limited;
mod scope;
mod usage;

pub use charge::{Charge, used};
pub use check::recheck;
pub use usage::counted_resource;

use kadmit_admission::{About, Cluster, Phase, Plugin, Registration, Request, Verdict};
use limited::Limited;
use std::sync::Arc;

/// The plugin.
pub const RESOURCE_QUOTA: Registration = Registration {
    name: "ResourceQuota",
    about: About {
        purpose: "Keeps what a namespace consumes within its quotas.",
        reads: "The status of each ResourceQuota in the namespace, and its own `limitedResources`.",
        changes: "",
        refuses: "An object that would exceed a quota, and a pod that does not state the CPU or memory that a \
                  quota counts.",
    },
    start: |setup| Ok(Arc::new(QuotaPlugin(Limited::read(setup)?))),
};

struct QuotaPlugin(Limited);

impl Plugin for QuotaPlugin {
    fn name(&self) -> &str {
        RESOURCE_QUOTA.name
    }

    fn phases(&self) -> &[Phase] {
        &[Phase::Validating]
    }

    fn validate(&self, request: &Request, cluster: &dyn Cluster) -> Verdict {
        check::check(request, cluster, &self.0)
    }
}

//! The two deprecated plugins whose answer does not depend on the request.
//!
//! Upstream: `plugin/pkg/admission/admit`, `plugin/pkg/admission/deny`.

use crate::stateless;
use kadmit_admission::{About, Cluster, Registration, Request, Verdict};

/// The AlwaysAdmit plugin.
pub const ALWAYS_ADMIT: Registration = Registration {
    name: "AlwaysAdmit",
    about: About {
        purpose: "Does nothing: it cannot overrule another plugin's refusal. It is deprecated.",
        reads: "",
        changes: "",
        refuses: "",
    },
    start: |_| stateless::both(ALWAYS_ADMIT.name, |_, _| Ok(()), |_, _| Ok(())),
};

/// The AlwaysDeny plugin.
pub const ALWAYS_DENY: Registration = Registration {
    name: "AlwaysDeny",
    about: About {
        purpose: "Makes the cluster read-only. It is deprecated, and a real server never becomes ready with it.",
        reads: "",
        changes: "",
        refuses: "Every write and connection.",
    },
    start: |_| stateless::both(ALWAYS_DENY.name, |request, cluster| deny(request, cluster), deny),
};

fn deny(request: &Request, _: &dyn Cluster) -> Verdict {
    Err(request.forbidden("admission control is denying all modifications"))
}

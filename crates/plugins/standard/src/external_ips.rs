//! Stops new uses of `externalIPs`, with which a Service can intercept any address.
//!
//! Upstream: `plugin/pkg/admission/network/denyserviceexternalips`.

use crate::stateless;
use kadmit_admission::{About, Cluster, Registration, Request, Verdict};
use kadmit_api::views::core_v1::Service;

/// The DenyServiceExternalIPs plugin.
pub const DENY_SERVICE_EXTERNAL_IPS: Registration = Registration {
    name: "DenyServiceExternalIPs",
    about: About {
        purpose: "Stops new uses of `externalIPs`, with which a Service can intercept traffic to any address.",
        reads: "",
        changes: "",
        refuses: "A Service with an external IP that it did not have before.",
    },
    start: |_| stateless::validating(DENY_SERVICE_EXTERNAL_IPS.name, validate),
};

fn validate(request: &Request, _: &dyn Cluster) -> Verdict {
    if !request.is::<Service>() {
        return Ok(());
    }
    let new = request.view::<Service>().spec().external_ips();
    let old = request.old_view::<Service>().spec().external_ips();
    let Some(address) = new.iter().find(|address| !old.contains(address)) else { return Ok(()) };
    request.because(format_args!("the external IP `{address}` is new"));
    Err(request.forbidden("Use of external IPs is denied by admission control"))
}

//! Stops new uses of `externalIPs`, with which a Service can intercept any address.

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
    let [new, old] = [request.view::<Service>(), request.old_view()].map(|service| service.spec().external_ips());
    let Some(address) = new.iter().find(|address| request.is::<Service>() && !old.contains(address)) else {
        return Ok(());
    };
    request.because(format_args!("the external IP `{address}` is new"));
    Err(request.forbidden("Use of external IPs is denied by admission control"))
}

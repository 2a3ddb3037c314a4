//! The PodSecurity plugin: holds pods to the Pod Security Standard that their namespace's labels choose. Each rule of
//! the standards is a file in `checks/`.
//!
//! Upstream: `staging/src/k8s.io/pod-security-admission/admission`.

mod checked_pod;
mod checks;
mod configuration;
mod namespace;
mod pod;
mod policy;
mod violation;

use configuration::Configuration;
use kadmit_admission::{About, Cluster, Phase, Plugin, Registration, Request, Verdict};
use kadmit_api::{Gate, views::core_v1::Namespace};
use std::sync::Arc;

/// The plugin.
pub const POD_SECURITY: Registration = Registration {
    name: "PodSecurity",
    about: About {
        purpose: "Holds pods to a Pod Security Standard: privileged, baseline or restricted.",
        reads: "The `pod-security.kubernetes.io` labels of the namespace, and its own defaults and exemptions.",
        changes: "",
        refuses: "A pod that violates the `enforce` level, and a namespace with a malformed label. Workloads only \
                  draw warnings.",
    },
    start: |setup| Ok(Arc::new(PodSecurity { configuration: Configuration::read(setup)? })),
};

struct PodSecurity {
    configuration: Configuration,
}

impl Plugin for PodSecurity {
    fn name(&self) -> &str {
        POD_SECURITY.name
    }

    fn phases(&self) -> &[Phase] {
        &[Phase::Validating]
    }

    fn validate(&self, request: &Request, cluster: &dyn Cluster) -> Verdict {
        if !request.writes() || !cluster.features().on(Gate::PodSecurity) {
            return Ok(());
        }
        if request.is::<Namespace>() {
            namespace::validate(&self.configuration, request, cluster)
        } else {
            pod::validate(&self.configuration, request, cluster)
        }
    }
}

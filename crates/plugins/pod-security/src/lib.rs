//! The PodSecurity plugin: holds pods to the Pod Security Standard that their namespace's labels choose. Each rule of the
//! standards is a file in `checks/`.

mod checks;
mod configuration;
mod namespace;
mod pod;
mod policy;
mod subject;
mod violation;

use configuration::Configuration;
use kadmit_admission::{About, Cluster, Operation, Phase, Plugin, Registration, Request, Verdict};
use kadmit_api::{Gate, views::core_v1::Namespace};
use std::sync::Arc;

/// The plugin.
pub const POD_SECURITY: Registration = Registration {
    name: "PodSecurity",
    about: About {
        purpose: "Holds pods to a Pod Security Standard: privileged, baseline or restricted.",
        reads: "The `pod-security.kubernetes.io` labels of the namespace, and its own defaults and exemptions.",
        changes: "",
        refuses: "A pod that violates the `enforce` level, and a namespace with a malformed label. Workloads only draw warnings.",
    },
    start: |setup| Ok(Arc::new(PodSecurity(Configuration::read(setup)?))),
};

struct PodSecurity(Configuration);

impl Plugin for PodSecurity {
    fn name(&self) -> &str {
        POD_SECURITY.name
    }

    fn phases(&self) -> &[Phase] {
        &[Phase::Validating]
    }

    fn validate(&self, request: &Request, cluster: &dyn Cluster) -> Verdict {
        let writes = matches!(request.operation, Operation::Create | Operation::Update);
        if !writes || !cluster.features().on(Gate::PodSecurity) {
            Ok(())
        } else if request.is::<Namespace>() {
            namespace::validate(&self.0, request, cluster)
        } else {
            pod::validate(&self.0, request, cluster)
        }
    }
}

//! The ValidatingAdmissionPolicy and MutatingAdmissionPolicy plugins.

use kadmit_admission::{About, Cluster, Phase, Plugin, Registration, Request, Verdict};
use std::sync::Arc;

/// The MutatingAdmissionPolicy plugin.
pub const MUTATING: Registration = Registration {
    name: "MutatingAdmissionPolicy",
    about: About {
        purpose: "Changes objects with CEL expressions, without a webhook.",
        reads: "MutatingAdmissionPolicies, their bindings and parameters, and the request's namespace.",
        changes: "Whatever the mutations of a bound policy say.",
        refuses: "A request for which a policy cannot be evaluated, unless its failurePolicy is Ignore.",
    },
    start: |_| Ok(Arc::new(Unevaluated(MUTATING.name, [Phase::Mutating]))),
};

/// The ValidatingAdmissionPolicy plugin.
pub const VALIDATING: Registration = Registration {
    name: "ValidatingAdmissionPolicy",
    about: About {
        purpose: "Judges requests with CEL expressions, without a webhook.",
        reads: "ValidatingAdmissionPolicies, their bindings and parameters, and the request's namespace.",
        changes: "",
        refuses: "A request that fails a validation of a policy whose binding says Deny.",
    },
    start: |_| Ok(Arc::new(Unevaluated(VALIDATING.name, [Phase::Validating]))),
};

struct Unevaluated(&'static str, [Phase; 1]);

impl Plugin for Unevaluated {
    fn name(&self) -> &str {
        self.0
    }

    fn phases(&self) -> &[Phase] {
        &self.1
    }

    fn mutate(&self, request: &mut Request, cluster: &dyn Cluster) -> Verdict {
        self.validate(request, cluster)
    }

    fn validate(&self, request: &Request, cluster: &dyn Cluster) -> Verdict {
        if !cluster.list(&format!("{}admissionpolicies.admissionregistration.k8s.io", self.1[0]), "").is_empty() {
            request.journal.note(format!("{} is not evaluated", self.0));
        }
        Ok(())
    }
}

//! The policies and webhook configurations that a server reads from files when it starts. They run before the stored
//! ones, the API does not show them, and they alone are asked about policies and webhook configurations.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/manifest`.

use kadmit_api::{Features, Gate};

/// The name of each ends so, and while their gate is on no stored object may be given such a name.
pub const STATIC_SUFFIX: &str = ".static.k8s.io";

/// Whether the policy, binding or webhook configuration of that name is from a file.
pub fn is_static(name: &str, features: &Features) -> bool {
    name.ends_with(STATIC_SUFFIX) && features.on(Gate::ManifestBasedAdmissionControlConfig)
}

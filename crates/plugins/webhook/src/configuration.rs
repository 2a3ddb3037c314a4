//! The `WebhookAdmissionConfiguration`. It names the credentials that webhooks are shown, which kadmit does not read.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/webhook/config`.

use kadmit_admission::{InitError, Setup};
use kadmit_api::{Change, Release, go::quote, view::read};
use serde::Deserialize;

/// The configuration is no longer read as `v1alpha1`, and need not name a file of credentials.
/// Case: `startup/v1-36-old-webhook-config`.
const ONLY_V1: Change = Change::since(Release::V1_36);

const OLD_VERSION: &str = "apiserver.config.k8s.io/v1alpha1";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    #[serde(default)]
    kube_config_file: String,
}

pub(crate) fn check(setup: &Setup) -> Result<(), InitError> {
    let is_old = setup.configuration.is_some_and(|written| read::<&str>(written, "apiVersion") == OLD_VERSION);
    let is_only_v1 = setup.features.has(ONLY_V1);
    let written: Option<Written> = if is_old && !is_only_v1 {
        setup.configured("WebhookAdmission", &[OLD_VERSION])?
    } else {
        setup.configured("WebhookAdmissionConfiguration", &["apiserver.config.k8s.io/v1"])?
    };
    if let Some(Written { kube_config_file: path }) = written
        && !path.starts_with('/')
        && !(path.is_empty() && is_only_v1)
    {
        let path = quote(&path);
        return Err(InitError::Construct(format!(
            "kubeConfigFile: Invalid value: {path}: must be an \
            absolute file path"
        )));
    }
    Ok(())
}

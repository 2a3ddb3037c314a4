//! The `WebhookAdmissionConfiguration`. It names the credentials that webhooks are shown, which kadmit does not read.

use kadmit_admission::{InitError, Setup};
use kadmit_api::go::quote;
use serde::Deserialize;

const OLD_VERSION: &str = "apiserver.config.k8s.io/v1alpha1";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    #[serde(default)]
    kube_config_file: String,
}

pub(crate) fn check(setup: &Setup) -> Result<(), InitError> {
    let written: Option<Written> = match setup.configuration {
        Some(old) if old["apiVersion"] == OLD_VERSION => setup.configured("WebhookAdmission", &[OLD_VERSION]),
        _ => setup.configured("WebhookAdmissionConfiguration", &["apiserver.config.k8s.io/v1"]),
    }?;
    match written.map(|it| it.kube_config_file).filter(|path| !path.starts_with('/')) {
        Some(path) => Err(InitError::Construct(format!(
            "kubeConfigFile: Invalid value: {}: must be an absolute file path",
            quote(&path)
        ))),
        None => Ok(()),
    }
}

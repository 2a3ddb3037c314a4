//! The `imagePolicy` of the plugin's configuration.
//!
//! Upstream: `plugin/pkg/admission/imagepolicy/config.go`.

use kadmit_admission::{InitError, Setup};
use serde::Deserialize;

const SECOND: i64 = 1000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const NO_KUBECONFIG: &str =
    "invalid configuration: no configuration has been provided, try setting KUBERNETES_MASTER environment variable";

/// A time of zero stands for its default, and one of -1 for none.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Settings {
    kube_config_file: String,
    #[serde(rename = "allowTTL")]
    allow_ttl: i64,
    #[serde(rename = "denyTTL")]
    deny_ttl: i64,
    /// In milliseconds.
    retry_backoff: i64,
    pub(super) default_allow: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Configuration {
    image_policy: Settings,
}

impl Settings {
    pub(super) fn read(setup: &Setup) -> Result<Self, InitError> {
        let Some(Configuration { image_policy: settings }) = setup.configured_without_kind()? else {
            return Err(InitError::Construct("no config specified".to_owned()));
        };
        check_time(settings.retry_backoff, 1, "1ns", 5 * MINUTE)?;
        check_time(settings.allow_ttl, SECOND, "1s", 30 * MINUTE)?;
        check_time(settings.deny_ttl, SECOND, "1s", 30 * MINUTE)?;
        if settings.kube_config_file.is_empty() {
            return Err(InitError::Construct(NO_KUBECONFIG.to_owned()));
        }
        Ok(settings)
    }

    /// How long an answer that allows is remembered.
    pub(super) fn allow_seconds(&self) -> i64 {
        if self.allow_ttl == 0 { 300 } else { self.allow_ttl }
    }

    /// How long an answer that denies is remembered.
    pub(super) fn deny_seconds(&self) -> i64 {
        if self.deny_ttl == 0 { 30 } else { self.deny_ttl }
    }
}

/// `unit` and `max` are in milliseconds.
fn check_time(value: i64, unit: i64, min: &str, max: i64) -> Result<(), InitError> {
    let millis = value.saturating_mul(unit);
    if value >= -1 && millis <= max {
        return Ok(());
    }
    let max = go_duration(max);
    Err(InitError::Construct(format!("valid value is between {min} and {max}, got {}", go_duration(millis))))
}

fn go_duration(millis: i64) -> String {
    let sign = if millis < 0 { "-" } else { "" };
    let length = millis.saturating_abs();
    let hours = length / HOUR;
    let minutes = length % HOUR / MINUTE;
    let seconds = (length % MINUTE) as f64 / 1000.0;
    match length {
        ..SECOND => format!("{millis}ms"),
        SECOND..MINUTE => format!("{sign}{seconds}s"),
        MINUTE..HOUR => format!("{sign}{minutes}m{seconds}s"),
        HOUR.. => format!("{sign}{hours}h{minutes}m{seconds}s"),
    }
}

//! The one table of built-in plugins, in upstream's order.

use kadmit_admission::Registration;
use kadmit_api::{Release, Releases};

/// A plugin, and the releases that have it.
pub(crate) struct Row {
    pub(crate) registration: Registration,
    pub(crate) releases: Releases,
    pub(crate) on_by_default: Releases,
}

pub(crate) static PLUGINS: &[Row] = &[
    Row {
        registration: kadmit_policy::MUTATING,
        releases: Releases::since(Release::V1_32),
        on_by_default: Releases::ALL,
    },
    Row { registration: kadmit_webhook::MUTATING, releases: Releases::ALL, on_by_default: Releases::ALL },
    Row {
        registration: kadmit_policy::VALIDATING,
        releases: Releases::since(Release::V1_29),
        on_by_default: Releases::ALL,
    },
    Row { registration: kadmit_webhook::VALIDATING, releases: Releases::ALL, on_by_default: Releases::ALL },
];

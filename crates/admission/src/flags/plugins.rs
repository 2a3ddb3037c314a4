//! Which plugins the flags turn on. They never say in what order.
//!
//! Upstream: `pkg/kubeapiserver/options/admission.go`.

use super::{Flags, nearest};
use kadmit_api::go;
use serde::Serialize;
use std::{collections::BTreeSet, fmt};

/// The plugins that the flags name.
#[derive(Debug)]
pub struct Selection<'a> {
    enabled: Vec<&'a str>,
    disabled: Vec<&'a str>,
    /// `--admission-control`, which replaces the defaults.
    legacy: Option<Vec<&'a str>>,
}

/// Why a plugin is on or off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Enablement {
    /// The release turns it on.
    OnByDefault,
    /// A flag turns it on.
    EnabledByFlag,
    /// It is the user's own.
    Added,
    /// The release leaves it off.
    OffByDefault,
    /// `--disable-admission-plugins` names it.
    DisabledByFlag,
    /// `--admission-control` does not name it.
    NotListed,
}

impl Enablement {
    /// Whether the plugin runs.
    pub fn is_on(self) -> bool {
        matches!(self, Self::OnByDefault | Self::EnabledByFlag | Self::Added)
    }
}

impl fmt::Display for Enablement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::OnByDefault => "on by default",
            Self::EnabledByFlag => "enabled by flag",
            Self::Added => "added by the caller",
            Self::OffByDefault => "off by default",
            Self::DisabledByFlag => "disabled by flag",
            Self::NotListed => "not listed in --admission-control",
        })
    }
}

impl<'a> Selection<'a> {
    /// Reads the flags, whatever their [`Self::mistakes`].
    pub fn new(flags: &'a Flags) -> Self {
        let legacy = if flags.has("admission-control") { Some(flags.list("admission-control")) } else { None };
        Self {
            enabled: flags.list("enable-admission-plugins"),
            disabled: flags.list("disable-admission-plugins"),
            legacy,
        }
    }

    /// The server's complaints about the flags, given the release's plugins, and hints about them. `retired` explains a
    /// name that is no longer a plugin's.
    pub fn mistakes(
        flags: &'a Flags,
        registered: &[&str],
        retired: impl Fn(&str) -> Option<String>,
    ) -> (Vec<String>, Vec<String>) {
        let Self { enabled, disabled, legacy } = Self::new(flags);
        let mut errors = Vec::new();
        let mut hints = Vec::new();
        if legacy.is_some() && (flags.has("enable-admission-plugins") || flags.has("disable-admission-plugins")) {
            let flags = "admission-control and enable-admission-plugins/disable-admission-plugins";
            errors.push(format!("{flags} flags are mutually exclusive"));
        }

        for flag in ["admission-control", "enable-admission-plugins", "disable-admission-plugins"] {
            for name in flags.list(flag) {
                if registered.contains(&name) {
                    continue;
                }
                errors.push(format!("{flag} plugin {} is unknown", go::quote(name)));
                if name.contains(',') {
                    hints.push("the quotes make one name of the list: leave them out".to_owned());
                } else if let Some(history) = retired(name) {
                    hints.push(history);
                } else if let Some(near) = nearest(name, registered.iter().copied()) {
                    hints.push(format!("did you mean {}?", go::quote(near)));
                }
            }
        }
        let both: BTreeSet<&str> = enabled.iter().copied().filter(|name| disabled.contains(name)).collect();
        if !both.is_empty() {
            errors.push(format!(
                "{} in enable-admission-plugins and disable-admission-plugins overlapped",
                go::list(both)
            ));
        }
        (errors, hints)
    }

    /// Whether a plugin is on, and why.
    pub fn enablement(&self, name: &str, on_by_default: bool) -> Enablement {
        match &self.legacy {
            Some(listed) if listed.contains(&name) => Enablement::EnabledByFlag,
            Some(_) if on_by_default => Enablement::NotListed,
            _ if self.disabled.contains(&name) => Enablement::DisabledByFlag,
            _ if on_by_default => Enablement::OnByDefault,
            _ if self.enabled.contains(&name) => Enablement::EnabledByFlag,
            _ => Enablement::OffByDefault,
        }
    }

    /// The plugins that a flag turns on, in the order typed.
    pub fn typed(&self) -> &[&'a str] {
        self.legacy.as_ref().unwrap_or(&self.enabled)
    }
}

//! How a built-in plugin presents itself to the server's table.

use crate::Plugin;
use kadmit_api::Features;
use serde::Serialize;
use serde_json::Value;
use std::{collections::BTreeMap, sync::Arc};

/// A built-in plugin, before it is started.
#[derive(Clone, Copy, Debug)]
pub struct Registration {
    /// The name in `--enable-admission-plugins`.
    pub name: &'static str,
    /// What it does, for `kadmit chain --describe` and the docs.
    pub about: About,
    /// Starts it.
    pub start: fn(&Setup) -> Result<Arc<dyn Plugin>, InitError>,
}

/// A plugin in four plain sentences. One that does not apply is empty.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct About {
    /// What it is for.
    pub purpose: &'static str,
    /// What it looks up, besides the request.
    pub reads: &'static str,
    /// What it changes.
    pub changes: &'static str,
    /// What it refuses.
    pub refuses: &'static str,
}

/// What a plugin is started with.
#[derive(Clone, Copy, Debug)]
pub struct Setup<'a> {
    /// The release and its gates.
    pub features: &'a Features,
    /// The plugin's entry in the `AdmissionConfiguration`, if it has one.
    pub configuration: Option<&'a Value>,
    /// The last value of each kube-apiserver flag, by its name without dashes.
    pub flags: &'a BTreeMap<String, String>,
}

/// Why a plugin keeps the server from starting.
#[derive(Debug)]
pub enum InitError {
    /// Upstream's `couldn't init admission plugin "NAME": ...`.
    Construct(String),
    /// Upstream's `failed to initialize admission plugin "NAME": ...`.
    Validate(String),
}

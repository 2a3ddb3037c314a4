//! Joins what a scenario and the command line say about the server, and reads the files that they name.

use crate::{
    format::{ServerKeys, Version},
    overrides::{self, Overrides},
    read::{Node, Place, Problem, only_document},
    static_manifests::{self, Folders},
};
use kadmit_admission::{Constraint, StartupError, flags::Flags};
use kadmit_api::{Release, view};
use kadmit_server::Config;
use serde_json::Value;
use std::path::{Path, PathBuf};

pub(crate) const CONFIG_FILE_FLAG: &str = "admission-control-config-file";

/// A scenario's `server`. The default is a server that no file describes.
#[derive(Clone, Debug, Default)]
pub struct ServerSpec {
    release: Option<Release>,
    pub(crate) flags: Vec<String>,
    admission_config: Option<Value>,
    static_manifests: Folders,
    constraints: Vec<Constraint>,
    pub(crate) place: Option<Place>,
}

/// Why a server did not start.
#[derive(Debug)]
pub enum StartError {
    /// A file is wrong.
    Input(Problem),
    /// kube-apiserver would refuse to start.
    Refused(StartupError),
}

/// An `AdmissionConfiguration` as it was written.
pub(crate) struct AdmissionConfiguration {
    pub(crate) node: Node,
    /// What the paths in it are relative to.
    folder: PathBuf,
}

impl ServerSpec {
    /// The server's configuration.
    pub fn config(&self, overrides: &Overrides) -> Result<Config, StartError> {
        let release = self.release(overrides);
        let flags = Flags::parse(&self.flags, release)?.overridden_by(overriding_flags(overrides, release)?);
        let admission_config = match self.admission_configuration(overrides)? {
            Some(written) => Some(written.with_paths_inlined()?),
            None => None,
        };
        let mut static_manifests = self.static_manifests.clone();
        if let Some(configuration) = &admission_config {
            static_manifests::add_from_disk(&mut static_manifests, configuration)?;
        }
        let constraints = overrides.constraints.as_ref().unwrap_or(&self.constraints).clone();
        let secrets = overrides.secrets.clone();
        Ok(Config { release, flags, admission_config, static_manifests, constraints, secrets, ..Config::default() })
    }

    pub(crate) fn new(keys: ServerKeys, place: Place) -> Result<Self, Problem> {
        let release = match keys.version {
            Some(version) => Some(parse_release(version, &place.key("version"))?),
            None => None,
        };
        Ok(Self {
            release,
            flags: keys.flags.unwrap_or_default(),
            admission_config: keys.admission_config.map(Value::Object),
            static_manifests: static_manifests::written(
                keys.static_manifests.unwrap_or_default(),
                &place.key("staticManifests"),
            )?,
            constraints: overrides::constraints(keys.chain.unwrap_or_default()),
            place: Some(place),
        })
    }

    pub(crate) fn release(&self, overrides: &Overrides) -> Release {
        // A stored scenario that names no release must not change its meaning when kadmit learns of a new one.
        let unnamed = if self.place.is_some() { Release::default() } else { Release::NEWEST };
        overrides.release.or(self.release).unwrap_or(unnamed)
    }

    /// The file that the command line names, or else the one that the scenario's flags name, or else the inline one.
    pub(crate) fn admission_configuration(
        &self,
        overrides: &Overrides,
    ) -> Result<Option<AdmissionConfiguration>, StartError> {
        let release = self.release(overrides);
        let folder = self.place.as_ref().map_or(Path::new(""), |place| place.source().folder());
        if let Some(file) = overriding_flags(overrides, release)?.last(CONFIG_FILE_FLAG) {
            return Ok(Some(AdmissionConfiguration::read(Path::new(file))?));
        }
        if let Some(file) = Flags::parse(&self.flags, release)?.last(CONFIG_FILE_FLAG) {
            return Ok(Some(AdmissionConfiguration::read(&folder.join(file))?));
        }
        let (Some(value), Some(place)) = (&self.admission_config, &self.place) else { return Ok(None) };
        let node = Node { value: value.clone(), place: place.key("admissionConfig") };
        Ok(Some(AdmissionConfiguration { node, folder: folder.to_owned() }))
    }
}

fn overriding_flags(overrides: &Overrides, release: Release) -> Result<Flags, StartupError> {
    let mut flags = Flags::default();
    for layer in &overrides.flags {
        flags = flags.overridden_by(Flags::parse(layer, release)?);
    }
    Ok(flags)
}

fn parse_release(version: Version, place: &Place) -> Result<Release, Problem> {
    let text = match version {
        Version::String(text) => text,
        // As a number, 1.30 is 1.3, so the digits are taken from the file.
        Version::Number(number) => match place.text().split(|it: char| !it.is_ascii_digit() && it != '.').next() {
            Some(digits) if !digits.is_empty() => digits.to_owned(),
            _ => number.to_string(),
        },
    };
    text.parse().map_err(|why: String| place.problem(why))
}

impl AdmissionConfiguration {
    fn read(file: &Path) -> Result<Self, Problem> {
        Ok(Self { node: only_document(file)?, folder: file.parent().unwrap_or(Path::new("")).to_owned() })
    }

    /// Puts each plugin's own file in the place of its `path`, since the server reads no files.
    fn with_paths_inlined(self) -> Result<Value, Problem> {
        let Node { mut value, place } = self.node;
        let Some(Value::Array(plugins)) = value.get_mut("plugins") else { return Ok(value) };
        for (index, plugin) in plugins.iter_mut().enumerate() {
            let path: &str = view::read(plugin, "path");
            if path.is_empty() || !plugin["configuration"].is_null() {
                continue;
            }
            let file = self.folder.join(path);
            if !file.exists() {
                let place = place.key("plugins").index(index).key("path");
                return Err(place.problem(format!("no file is at {}", file.display())));
            }
            plugin["configuration"] = only_document(&file)?.value;
        }
        Ok(value)
    }
}

impl From<Problem> for StartError {
    fn from(problem: Problem) -> Self {
        Self::Input(problem)
    }
}

impl From<StartupError> for StartError {
    fn from(error: StartupError) -> Self {
        Self::Refused(error)
    }
}

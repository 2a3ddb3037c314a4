//! Joins what a scenario and the command line say about the server, and reads the files that they name.

mod culprit;

use crate::{
    format,
    read::{Node, Place, Problem, only_document},
};
use kadmit_admission::{Constraint, StartupError, WebhookTransport, flags::Flags};
use kadmit_api::Release;
use kadmit_secrets::Secrets;
use kadmit_server::Config;
use serde::Deserialize;
use serde_json::Value;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

pub(crate) const CONFIG_FILE: &str = "admission-control-config-file";

/// A scenario's `server`. The default is a server that no file describes.
#[derive(Clone, Debug, Default)]
pub struct ServerSpec {
    release: Option<Release>,
    flags: Vec<String>,
    admission_config: Option<Value>,
    constraints: Vec<Constraint>,
    place: Option<Place>,
}

/// What the command line says about the server. It wins over a scenario.
#[derive(Clone, Default)]
pub struct Overrides {
    /// The Kubernetes release.
    pub release: Option<Release>,
    /// kube-apiserver's flags, in layers of which each wins over those before it.
    pub flags: Vec<Vec<String>>,
    /// The chain's constraints, in place of the scenario's.
    pub constraints: Option<Vec<Constraint>>,
    /// Where those were written.
    pub constraints_place: Option<Place>,
    /// The way to live webhooks.
    pub live: Option<Arc<dyn WebhookTransport>>,
    /// Who is told of the values of Secrets.
    pub secrets: Secrets,
}

impl Overrides {
    /// These, with `later` winning wherever it says anything.
    #[must_use]
    pub fn overridden_by(&self, later: &Self) -> Self {
        Self {
            release: later.release.or(self.release),
            flags: [self.flags.clone(), later.flags.clone()].concat(),
            constraints: later.constraints.clone().or_else(|| self.constraints.clone()),
            constraints_place: later.constraints_place.clone().or_else(|| self.constraints_place.clone()),
            live: later.live.clone().or_else(|| self.live.clone()),
            secrets: self.secrets.clone(),
        }
    }
}

impl ServerSpec {
    /// Reads a node whose shape has been checked.
    pub(crate) fn new(mut node: Node) -> Result<Self, Problem> {
        let version = node.take("version");
        let release = match &version.value {
            // As a number, 1.30 is 1.3.
            Value::Number(number) => {
                let digits = version.place.text().split(|it: char| !it.is_ascii_digit() && it != '.').next();
                Some(digits.filter(|it| !it.is_empty()).map_or_else(|| number.to_string(), String::from).parse())
            }
            written => written.as_str().map(str::parse),
        };
        Ok(Self {
            release: release.transpose().map_err(|why: String| version.place.problem(why))?,
            flags: Vec::deserialize(&node.value["flags"]).unwrap_or_default(),
            admission_config: Some(node.take("admissionConfig").value).filter(|config| !config.is_null()),
            constraints: constraints(&node.value["chain"]),
            place: Some(node.place),
        })
    }

    /// The server's configuration, or its refusal of the flags.
    pub fn config(&self, overrides: &Overrides) -> Result<Result<Config, StartupError>, Problem> {
        let (release, own, later) = match self.flags(overrides) {
            Ok(flags) => flags,
            Err(error) => return Ok(Err(error)),
        };
        let written = self.admission_config(&own, &later)?;
        let admission_config = written.map(|(config, folder)| inline_paths(config, &folder)).transpose()?;
        let constraints = overrides.constraints.as_ref().unwrap_or(&self.constraints).clone();
        let flags = own.overridden_by(later);
        let secrets = overrides.secrets.clone();
        Ok(Ok(Config { release, flags, admission_config, constraints, secrets, ..Config::default() }))
    }

    /// The `AdmissionConfiguration`, and the folder to which its paths are relative.
    fn admission_config(&self, own: &Flags, later: &Flags) -> Result<Option<(Node, PathBuf)>, Problem> {
        let folder = self.place.as_ref().map_or(Path::new(""), |place| place.source().folder());
        let file = later.last(CONFIG_FILE).map(PathBuf::from).or_else(|| Some(folder.join(own.last(CONFIG_FILE)?)));
        Ok(match (file, &self.admission_config, &self.place) {
            (Some(file), ..) => Some((only_document(&file)?, file.parent().unwrap_or(folder).to_owned())),
            (None, Some(value), Some(place)) => {
                Some((Node { value: value.clone(), place: place.key("admissionConfig") }, folder.to_owned()))
            }
            _ => None,
        })
    }

    /// The scenario's own flags, and those that win over them.
    fn flags(&self, overrides: &Overrides) -> Result<(Release, Flags, Flags), StartupError> {
        let release = self.release(overrides);
        let mut layers = overrides.flags.iter().map(|layer| Flags::parse(layer, release));
        let own = Flags::parse(&self.flags, release)?;
        layers.try_fold(Flags::default(), |all, layer| Ok(all.overridden_by(layer?))).map(|later| (release, own, later))
    }

    fn release(&self, overrides: &Overrides) -> Release {
        overrides.release.or(self.release).unwrap_or_default()
    }
}

/// Reads the file of `--chain`: a list of constraints, by itself or under the key `chain`.
pub fn read_constraints(path: &Path) -> Result<(Vec<Constraint>, Place), Problem> {
    let mut node = only_document(path)?;
    if node.value.get("chain").is_some() {
        node = node.take("chain");
    }
    format::CHAIN.check(&node).map(|()| (constraints(&node.value), node.place))
}

fn constraints(chain: &Value) -> Vec<Constraint> {
    let read = |entry: &Value| {
        let mut constraint = Constraint::new(entry["plugin"].as_str().unwrap_or_default());
        constraint.before = Vec::deserialize(&entry["before"]).unwrap_or_default();
        constraint.after = Vec::deserialize(&entry["after"]).unwrap_or_default();
        constraint
    };
    chain.as_array().into_iter().flatten().map(read).collect()
}

/// Puts each plugin's own file in the place of its `path`, since the server reads no files.
fn inline_paths(mut config: Node, folder: &Path) -> Result<Value, Problem> {
    let plugins = config.value.get_mut("plugins").and_then(Value::as_array_mut);
    for (index, plugin) in plugins.into_iter().flatten().enumerate() {
        if let Some(path) = plugin["path"].as_str().filter(|path| !path.is_empty() && plugin["configuration"].is_null())
        {
            let file = folder.join(path);
            if !file.exists() {
                let place = config.place.key("plugins").index(index).key("path");
                return Err(place.problem(format!("no file is at {}", file.display())));
            }
            plugin["configuration"] = only_document(&file)?.value;
        }
    }
    Ok(config.value)
}

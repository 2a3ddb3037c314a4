//! kube-apiserver's command line.

mod plugins;
mod values;

pub use plugins::{Selection, Why};
pub use values::{parse_bool, parse_integer};

use crate::StartupError;
use kadmit_api::{Change, Features, GateError, Release, go};
use std::{collections::BTreeMap, fmt};

/// Gates are checked once all flags are read, and no longer by the flag itself.
const GATES_CHECKED_LATE: Change = Change::since(Release::V1_31);

/// The flags that kadmit acts on. Any other flag of kube-apiserver's is accepted with a note.
const MODELLED: &[&str] = &[
    "admission-control",
    "admission-control-config-file",
    "allow-privileged",
    "api-audiences",
    "authorization-mode",
    "default-not-ready-toleration-seconds",
    "default-unreachable-toleration-seconds",
    "disable-admission-plugins",
    "enable-admission-plugins",
    "feature-gates",
    "runtime-config",
    "service-account-extend-token-expiration",
    "service-account-issuer",
    "service-account-max-token-expiration",
    "service-cluster-ip-range",
    "service-node-port-range",
];

/// The flags whose value is a line of CSV. So quotes that no shell has removed make one name of `"A,B"`.
const CSV: [&str; 3] = ["admission-control", "disable-admission-plugins", "enable-admission-plugins"];

/// The flags of one server, in the order given, each by its name without dashes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Flags(Vec<(String, String)>);

impl Flags {
    /// Reads `--name=value`, `--name value` and `--switch`, as that release does.
    pub fn parse(arguments: &[impl AsRef<str>], release: Release) -> Result<Self, StartupError> {
        let mut flags = Vec::new();
        let mut strays = Vec::new();
        let mut arguments = arguments.iter().map(AsRef::as_ref);
        while let Some(argument) = arguments.next() {
            let Some(flag) = argument.strip_prefix("--").or_else(|| argument.starts_with("-v").then(|| &argument[1..]))
            else {
                if let Some(letter) = argument.strip_prefix('-').and_then(|rest| rest.chars().next()) {
                    let message = format!("unknown shorthand flag: '{letter}' in {argument}");
                    return Err(StartupError::in_flags(message).with_hints(["a flag begins with two dashes"]));
                }
                strays.push(argument);
                continue;
            };
            let (written, value) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
            let name = written.replace('_', "-");
            let Some((_, takes_value)) = known(Some(release)).find(|(known, _)| *known == name) else {
                return Err(unknown(written, release));
            };
            let value = value.or_else(|| if takes_value { arguments.next() } else { Some("true") });
            let value = value.ok_or_else(|| StartupError::in_flags(format!("flag needs an argument: --{written}")))?;
            if CSV.contains(&name.as_str()) {
                values::csv(value).map_err(|why| invalid_argument(&name, value, why))?;
            }
            flags.push((name, value.to_owned()));
        }
        if strays.is_empty() { Ok(Self(flags)) } else { Err(no_flags(&strays)) }
    }

    /// Whether some release has a flag of that name and, if so, whether it takes a value.
    pub fn takes_value(name: &str) -> Option<bool> {
        known(None).find(|(known, _)| *known == name).map(|(_, takes_value)| takes_value)
    }

    /// These flags, with `later` in place of any that it contradicts. Gates and APIs are overridden one by one.
    pub fn overridden_by(mut self, later: Self) -> Self {
        const ENABLE: &str = "enable-admission-plugins";
        const DISABLE: &str = "disable-admission-plugins";
        self.0.retain_mut(|(name, value)| match name.as_str() {
            "feature-gates" | "runtime-config" => true,
            _ if later.last(name).is_some() => false,
            ENABLE | DISABLE => {
                let opposed = later.list(if name == ENABLE { DISABLE } else { ENABLE });
                *value = go::join(value.split(',').filter(|plugin| !opposed.contains(plugin)), ",");
                later.last("admission-control").is_none()
            }
            "admission-control" => later.last(ENABLE).or(later.last(DISABLE)).is_none(),
            _ => true,
        });
        self.0.extend(later.0);
        self
    }

    /// The last value of a flag.
    pub fn last(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|flag| flag.0 == name).map(|flag| flag.1.as_str())
    }

    /// The comma-separated items of every use of a flag. Spaces are part of an item.
    pub fn list(&self, name: &str) -> Vec<&str> {
        let values = self.0.iter().filter(|flag| flag.0 == name && !flag.1.is_empty());
        if CSV.contains(&name) {
            return values.flat_map(|flag| values::csv(&flag.1).unwrap_or_default()).collect();
        }
        values.flat_map(|flag| flag.1.split(',')).collect()
    }

    /// The flags, as they could be typed.
    pub fn arguments(&self) -> Vec<String> {
        self.0.iter().map(|(name, value)| format!("--{name}={value}")).collect()
    }

    /// The last value of each flag.
    pub fn to_map(&self) -> BTreeMap<String, String> {
        self.0.iter().cloned().collect()
    }

    /// The flags that have no effect here.
    pub fn ignored(&self) -> Vec<String> {
        self.to_map()
            .into_keys()
            .filter(|name| !MODELLED.contains(&name.as_str()))
            .map(|name| format!("--{name}"))
            .collect()
    }

    /// The release's gates after `--feature-gates`, and the names of those that it set.
    pub fn features(&self, release: Release) -> Result<(Features, Vec<String>), StartupError> {
        let mut features = Features::new(release);
        let late = features.has(GATES_CHECKED_LATE);
        let written = self.last("feature-gates").unwrap_or_default();
        let fault = |why: String| {
            if late { StartupError::in_flags(why) } else { invalid_argument("feature-gates", written, why) }
        };
        let mut settings = Vec::new();
        for setting in self.list("feature-gates").into_iter().filter(|setting| !setting.is_empty()) {
            let (name, value) =
                setting.split_once('=').ok_or_else(|| fault(format!("missing bool value for {}", setting.trim())))?;
            let name = name.trim().trim_start_matches("kube:");
            let value = value.trim();
            if let Some((component, _)) = name.split_once(':').filter(|_| late) {
                return Err(StartupError::in_flags(format!("component not registered: {component}")));
            }
            let on = parse_bool(value).map_err(|why| fault(format!("invalid value of {name}={value}, err: {why}")))?;
            settings.push((name, on));
        }
        settings.sort_by_key(|(name, _)| !matches!(*name, "AllAlpha" | "AllBeta"));
        for &(name, on) in &settings {
            features.set(name, on).map_err(|error| match error {
                GateError::Unknown => fault(format!("unrecognized feature gate: {name}")),
                GateError::Locked(to) => {
                    fault(format!("cannot set feature gate {name} to {on}, feature is locked to {to}"))
                }
            })?;
        }
        Ok((features, settings.into_iter().map(|(name, _)| name.to_owned()).collect()))
    }
}

/// Each flag's name, and whether it takes a value.
fn known(release: Option<Release>) -> impl Iterator<Item = (&'static str, bool)> {
    let release = release.map(|release| release.to_string()).unwrap_or_default();
    include_str!("../data/flags.tsv").lines().filter(|line| !line.starts_with('#')).filter_map(move |line| {
        let mut cells = line.split('\t');
        let name = cells.next()?;
        let value = cells.next()?;
        let releases = cells.next()?;
        (releases == "all" || releases.contains(&release)).then_some((name, value == "value"))
    })
}

fn unknown(name: &str, release: Release) -> StartupError {
    let hint = if let Some((flag, value)) = name.split_once(' ') {
        Some(format!("no shell splits this: write --{flag}={}", value.trim()))
    } else if Flags::takes_value(name).is_some() {
        Some(format!("other releases have --{name}, but {release} does not"))
    } else {
        nearest(name, known(Some(release)).map(|(name, _)| name)).map(|near| format!("did you mean --{near}?"))
    };
    StartupError::in_flags(format!("unknown flag: --{name}")).with_hints(hint)
}

fn no_flags(arguments: &[&str]) -> StartupError {
    let quoted = go::join(arguments.iter().map(|it| go::quote(it)), " ");
    let hint = if arguments[0].ends_with("kube-apiserver") {
        "leave out the program's name"
    } else {
        "a flag begins with `--`; between YAML's brackets, put quotes around one that has commas"
    };
    StartupError::in_flags(format!("\"kube-apiserver\" does not take any arguments, got [{quoted}]")).with_hints([hint])
}

/// The known name that a misspelt one most likely stands for.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.trim().to_lowercase();
    let scored =
        known.into_iter().map(|known| (strsim::normalized_damerau_levenshtein(&name, &known.to_lowercase()), known));
    scored.filter(|(score, _)| *score >= 0.5).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, known)| known)
}

/// The error about a flag's value.
fn invalid_argument(name: &str, value: &str, why: impl fmt::Display) -> StartupError {
    StartupError::in_flags(format!("invalid argument {} for \"--{name}\" flag: {why}", go::quote(value)))
}

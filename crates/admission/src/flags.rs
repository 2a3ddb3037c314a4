//! kube-apiserver's command line.
//!
//! Upstream: `cmd/kube-apiserver/app/options`.

mod gates;
mod plugins;
mod values;

pub use plugins::{Enablement, Selection};
pub use values::{parse_bool, parse_integer};

use crate::StartupError;
use kadmit_api::{Release, go};
use std::{collections::BTreeMap, fmt};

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
    "min-compatibility-version",
    "runtime-config",
    "service-account-extend-token-expiration",
    "service-account-issuer",
    "service-account-max-token-expiration",
    "service-cluster-ip-range",
    "service-node-port-range",
];

/// The flags that can change an answer, and that kadmit does not act on.
const NOT_MODELLED: &[&str] = &[
    "authorization-config",
    "authorization-policy-file",
    "authorization-webhook-config-file",
    "emulated-version",
    "emulation-forward-compatible",
    "runtime-config-emulation-forward-compatible",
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
        let mut positional = Vec::new();
        let mut arguments = arguments.iter().map(AsRef::as_ref);
        while let Some(argument) = arguments.next() {
            let Some(flag) = without_dashes(argument)? else {
                positional.push(argument);
                continue;
            };
            let (written, attached) = match flag.split_once('=') {
                Some((written, value)) => (written, Some(value)),
                None => (flag, None),
            };
            let name = written.replace('_', "-");
            let Some(known) = known_flags(Some(release)).find(|known| known.name == name) else {
                return Err(unknown_flag(written, release));
            };

            let value = match attached {
                Some(value) => value,
                None if !known.takes_value => "true",
                None => match arguments.next() {
                    Some(value) => value,
                    None => return Err(StartupError::in_flags(format!("flag needs an argument: --{written}"))),
                },
            };
            if CSV.contains(&name.as_str()) {
                values::csv(value).map_err(|why| invalid_argument(&name, value, why))?;
            }
            flags.push((name, value.to_owned()));
        }
        if positional.is_empty() { Ok(Self(flags)) } else { Err(takes_no_arguments(&positional)) }
    }

    /// Whether some release has a flag of that name and, if so, whether it takes a value.
    pub fn takes_value(name: &str) -> Option<bool> {
        known_flags(None).find(|known| known.name == name).map(|known| known.takes_value)
    }

    /// These flags, with `later` in place of any that it contradicts. Gates and APIs are overridden one by one.
    pub fn overridden_by(self, later: Self) -> Self {
        const ENABLE: &str = "enable-admission-plugins";
        const DISABLE: &str = "disable-admission-plugins";
        const LEGACY: &str = "admission-control";

        let mut flags = Vec::new();
        for (name, mut value) in self.0 {
            match name.as_str() {
                "feature-gates" | "runtime-config" => {}
                _ if later.has(&name) => continue,
                LEGACY if later.has(ENABLE) || later.has(DISABLE) => continue,
                ENABLE | DISABLE if later.has(LEGACY) => continue,
                ENABLE | DISABLE => {
                    let opposed = later.list(if name == ENABLE { DISABLE } else { ENABLE });
                    value = go::join(value.split(',').filter(|plugin| !opposed.contains(plugin)), ",");
                }
                _ => {}
            }
            flags.push((name, value));
        }
        flags.extend(later.0);
        Self(flags)
    }

    /// Whether a flag was given.
    pub fn has(&self, name: &str) -> bool {
        self.last(name).is_some()
    }

    /// The last value of a flag.
    pub fn last(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|(given, _)| given == name).map(|(_, value)| value.as_str())
    }

    /// The comma-separated items of every use of a flag. Spaces are part of an item.
    pub fn list(&self, name: &str) -> Vec<&str> {
        let mut items = Vec::new();
        for (given, value) in &self.0 {
            if given != name || value.is_empty() {
                continue;
            }
            if CSV.contains(&name) {
                items.extend(values::csv(value).unwrap_or_default());
            } else {
                items.extend(value.split(','));
            }
        }
        items
    }

    /// The flags, as they could be typed.
    pub fn arguments(&self) -> Vec<String> {
        self.0.iter().map(|(name, value)| format!("--{name}={value}")).collect()
    }

    /// The last value of each flag.
    pub fn to_map(&self) -> BTreeMap<String, String> {
        self.0.iter().cloned().collect()
    }

    /// Whether a flag can change the answer to a write. Most are about certificates, etcd or logs.
    pub fn bears_on_answers(name: &str) -> bool {
        MODELLED.contains(&name) || NOT_MODELLED.contains(&name)
    }

    /// Drops the flags that cannot change the answer to a write.
    pub fn retain_relevant(&mut self) {
        self.0.retain(|(name, _)| Self::bears_on_answers(name));
    }

    /// Drops these flags, which someone else has acted on.
    pub fn remove(&mut self, names: &[&str]) {
        self.0.retain(|(name, _)| !names.contains(&name.as_str()));
    }

    /// The name of each flag that the release has.
    pub fn names(release: Release) -> impl Iterator<Item = &'static str> {
        known_flags(Some(release)).map(|known| known.name)
    }

    /// The flags that have no effect here.
    pub fn ignored(&self) -> Vec<String> {
        self.to_map()
            .into_keys()
            .filter(|name| !MODELLED.contains(&name.as_str()))
            .map(|name| format!("--{name}"))
            .collect()
    }
}

/// The flag in an argument; none if it is a positional one. `-v` is the only shorthand.
fn without_dashes(argument: &str) -> Result<Option<&str>, StartupError> {
    if let Some(flag) = argument.strip_prefix("--") {
        return Ok(Some(flag));
    }
    let Some(shorthand) = argument.strip_prefix('-') else { return Ok(None) };
    match shorthand.chars().next() {
        None => Ok(None),
        Some('v') => Ok(Some(shorthand)),
        Some(letter) => {
            let message = format!("unknown shorthand flag: '{letter}' in {argument}");
            Err(StartupError::in_flags(message).with_hints(["a flag begins with two dashes"]))
        }
    }
}

struct KnownFlag {
    name: &'static str,
    takes_value: bool,
}

/// The flags of one release, or of any.
fn known_flags(release: Option<Release>) -> impl Iterator<Item = KnownFlag> {
    let release = release.map(|release| release.to_string()).unwrap_or_default();
    let rows = include_str!("../data/flags.tsv").lines().filter(|line| !line.starts_with('#'));
    rows.filter_map(move |row| {
        let mut cells = row.split('\t');
        let name = cells.next()?;
        let takes_value = cells.next()? == "value";
        let releases = cells.next()?;
        if releases == "all" || releases.contains(&release) { Some(KnownFlag { name, takes_value }) } else { None }
    })
}

fn unknown_flag(name: &str, release: Release) -> StartupError {
    let hint = if let Some((flag, value)) = name.split_once(' ') {
        Some(format!("no shell splits this: write --{flag}={}", value.trim()))
    } else if Flags::takes_value(name).is_some() {
        Some(format!("other releases have --{name}, but {release} does not"))
    } else {
        nearest(name, known_flags(Some(release)).map(|known| known.name)).map(|near| format!("did you mean --{near}?"))
    };
    StartupError::in_flags(format!("unknown flag: --{name}")).with_hints(hint)
}

fn takes_no_arguments(arguments: &[&str]) -> StartupError {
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
    let mut nearest = None;
    let mut best_likeness = 0.5;
    for candidate in known {
        let likeness = strsim::normalized_damerau_levenshtein(&name, &candidate.to_lowercase());
        if likeness >= best_likeness {
            nearest = Some(candidate);
            best_likeness = likeness;
        }
    }
    nearest
}

/// The error about a flag's value.
fn invalid_argument(name: &str, value: &str, why: impl fmt::Display) -> StartupError {
    StartupError::in_flags(format!("invalid argument {} for \"--{name}\" flag: {why}", go::quote(value)))
}

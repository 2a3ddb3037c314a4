//! Levels, versions, and the labels that choose them.

use kadmit_api::{Change, Features, Release, field::Errors, view::Map};
use std::{fmt, str::FromStr};

/// An `enforce` label also sets `warn`, so that workloads hear of what their pods will meet.
const ENFORCE_IMPLIES_WARN: Change = Change::since(Release::V1_29);

/// What a namespace does about each standard.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Policy {
    pub enforce: Standard,
    pub audit: Standard,
    pub warn: Standard,
}

/// A level as one release defined it, such as `baseline:v1.30`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Standard {
    pub level: Level,
    pub version: Version,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Level {
    #[default]
    Privileged,
    Baseline,
    Restricted,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Version {
    #[default]
    Latest,
    Minor(i64),
}

/// The names of one of `enforce`, `audit` and `warn`.
pub struct Mode {
    pub name: &'static str,
    pub level_label: &'static str,
    pub version_label: &'static str,
    /// What a malformed level counts as.
    fallback: Level,
}

macro_rules! mode {
    ($name:literal, $fallback:ident) => {
        Mode {
            name: $name,
            level_label: concat!("pod-security.kubernetes.io/", $name),
            version_label: concat!("pod-security.kubernetes.io/", $name, "-version"),
            fallback: Level::$fallback,
        }
    };
}

pub const ENFORCE: Mode = mode!("enforce", Restricted);
pub const AUDIT: Mode = mode!("audit", Privileged);
pub const WARN: Mode = mode!("warn", Privileged);

impl Policy {
    /// The policy of a namespace with those labels, and what is wrong with them.
    pub fn labelled(self, labels: Map<&str>, features: &Features) -> (Self, Errors) {
        let mut errors = Errors::default();
        let [enforce, audit, mut warn] = self.modes().map(|(mode, default)| mode.read(labels, default, &mut errors));
        let enforced = labels.get(ENFORCE.level_label).is_some_and(|level| level.parse::<Level>().is_ok());
        if enforced
            && enforce.level > warn.level
            && !labels.contains_key(WARN.level_label)
            && features.has(ENFORCE_IMPLIES_WARN)
        {
            let version = if labels.contains_key(WARN.version_label) { warn.version } else { enforce.version };
            warn = Standard { level: enforce.level, version };
        }
        (Self { enforce, audit, warn }, errors)
    }

    pub fn modes(self) -> [(&'static Mode, Standard); 3] {
        [(&ENFORCE, self.enforce), (&AUDIT, self.audit), (&WARN, self.warn)]
    }

    pub fn is_privileged(self) -> bool {
        self.modes().iter().all(|(_, standard)| standard.is_privileged())
    }

    /// Whether the two differ at most in the versions of privileged levels.
    pub fn is_equivalent(self, other: Self) -> bool {
        let mut pairs = self.modes().into_iter().zip(other.modes());
        pairs.all(|((_, own), (_, other))| own == other || own.is_privileged() && other.is_privileged())
    }
}

impl Mode {
    pub fn is_labelled(&self, labels: Map<&str>) -> bool {
        labels.contains_key(self.level_label) || labels.contains_key(self.version_label)
    }

    fn read(&self, labels: Map<&str>, default: Standard, errors: &mut Errors) -> Standard {
        Standard {
            level: label(labels, self.level_label, self.fallback, errors).unwrap_or(default.level),
            version: label(labels, self.version_label, Version::Latest, errors).unwrap_or(default.version),
        }
    }
}

fn label<T: FromStr<Err = String>>(labels: Map<&str>, key: &str, fallback: T, errors: &mut Errors) -> Option<T> {
    let text = labels.get(key)?;
    let parsed = text.parse().map_err(|why: String| errors.invalid(format_args!("metadata.labels[{key}]"), text, why));
    Some(parsed.unwrap_or(fallback))
}

impl Standard {
    pub fn is_privileged(self) -> bool {
        self.level == Level::Privileged
    }
}

impl FromStr for Level {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "privileged" => Ok(Self::Privileged),
            "baseline" => Ok(Self::Baseline),
            "restricted" => Ok(Self::Restricted),
            _ => Err("must be one of privileged, baseline, restricted".to_owned()),
        }
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_number =
            |it: &&str| it.bytes().all(|byte| byte.is_ascii_digit()) && (*it == "0" || !it.starts_with('0'));
        match text.strip_prefix("v1.").filter(is_number).and_then(|minor| minor.parse().ok()) {
            Some(minor) => Ok(Self::Minor(minor)),
            None if text == "latest" => Ok(Self::Latest),
            None => Err(r#"must be "latest" or "v1.x""#.to_owned()),
        }
    }
}

impl fmt::Display for Standard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["privileged", "baseline", "restricted"][self.level as usize])?;
        match self.version {
            Version::Latest => f.write_str(":latest"),
            Version::Minor(minor) => write!(f, ":v1.{minor}"),
        }
    }
}

//! Levels, versions, and the labels that choose them.
//!
//! Upstream: `staging/src/k8s.io/pod-security-admission/api`.

use kadmit_api::{Change, Features, Release, field::Errors, view::Map};
use std::{fmt, str::FromStr};

/// After 1.24 an `enforce` label also sets `warn`, so that workloads hear of what their pods will meet.
/// Case: `versions/v1-24-default-chain`.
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
        let enforce = ENFORCE.read(labels, self.enforce, &mut errors);
        let audit = AUDIT.read(labels, self.audit, &mut errors);
        let mut warn = WARN.read(labels, self.warn, &mut errors);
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
    match text.parse() {
        Ok(parsed) => Some(parsed),
        Err(why) => {
            errors.invalid(format_args!("metadata.labels[{key}]"), text, why);
            Some(fallback)
        }
    }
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
        if text == "latest" {
            return Ok(Self::Latest);
        }
        // The number has no sign and no leading zero.
        if let Some(digits) = text.strip_prefix("v1.")
            && let Ok(minor @ 0..) = digits.parse::<i64>()
            && minor.to_string() == digits
        {
            return Ok(Self::Minor(minor));
        }
        Err(r#"must be "latest" or "v1.x""#.to_owned())
    }
}

impl fmt::Display for Standard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.level {
            Level::Privileged => "privileged",
            Level::Baseline => "baseline",
            Level::Restricted => "restricted",
        })?;
        match self.version {
            Version::Latest => f.write_str(":latest"),
            Version::Minor(minor) => write!(f, ":v1.{minor}"),
        }
    }
}

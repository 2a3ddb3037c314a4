//! `semver('1.2.3')` and its methods.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/cel/library/semverlib.go`.

use super::{Arguments, Cost, Function, Opaque, cost, global, member};
use crate::{Error, Val};
use kadmit_api::go::quote;

const TEST: &str = "Semver Semver bool";

pub(super) const FUNCTIONS: &[Function] = &[
    global("semver", "string Semver; string bool Semver", |it| {
        Ok(Opaque::Version(read(it.str(0)?, is_loose(it))?).into())
    })
    .costing(Cost::Library(cost::scan)),
    global("isSemver", "string bool; string bool bool", |it| Ok(read(it.str(0)?, is_loose(it)).is_ok().into()))
        .costing(Cost::Library(cost::scan)),
    member("major", "Semver int", |it| Ok(Val::Int(version(it, 0)?.major as i64))),
    member("minor", "Semver int", |it| Ok(Val::Int(version(it, 0)?.minor as i64))),
    member("patch", "Semver int", |it| Ok(Val::Int(version(it, 0)?.patch as i64))),
    member("isGreaterThan", TEST, |it| Ok((version(it, 0)? > version(it, 1)?).into())),
    member("isLessThan", TEST, |it| Ok((version(it, 0)? < version(it, 1)?).into())),
    member("compareTo", "Semver Semver int", |it| Ok(Val::Int(version(it, 0)?.cmp(version(it, 1)?) as i64))),
];

/// Its fields are in the order of their precedence.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    major: u64,
    minor: u64,
    patch: u64,
    is_release: bool,
    prerelease: Vec<Identifier>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(u64),
    Word(String),
}

fn version<'v>(arguments: Arguments<'v, '_>, at: usize) -> Result<&'v Version, Error> {
    if let Opaque::Version(version) = arguments.opaque(at)? { Ok(version) } else { Err(Error::Mismatch) }
}

fn is_loose(arguments: Arguments) -> bool {
    arguments.values.get(1).is_some_and(Val::is_true)
}

fn read(text: &str, is_loose: bool) -> Result<Version, String> {
    if is_loose { parse(&normalize(text)?) } else { parse(text) }
}

fn normalize(text: &str) -> Result<String, String> {
    let unpadded = |part: &str| match part.trim_start_matches('0') {
        rest if rest.len() < part.len() && !rest.starts_with(|it: char| it.is_ascii_digit()) => format!("0{rest}"),
        rest => rest.to_owned(),
    };
    let mut parts: Vec<String> = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(unpadded).collect();
    if parts.len() < 3 && parts.last().is_some_and(|last| last.contains(['+', '-'])) {
        return Err("short version cannot contain PreRelease/Build meta data".to_owned());
    }
    parts.resize(3, "0".to_owned());
    Ok(parts.join("."))
}

fn parse(text: &str) -> Result<Version, String> {
    let [major, minor, rest] = text.splitn(3, '.').collect::<Vec<_>>()[..] else {
        return Err(if text.is_empty() { "Version string empty" } else { "No Major.Minor.Patch elements found" }.into());
    };
    let (rest, build) = split_identifiers(rest, '+');
    let (patch, written_prerelease) = split_identifiers(rest, '-');
    let major = number(major, "Major number")?;
    let minor = number(minor, "Minor number")?;
    let patch = number(patch, "Patch number")?;

    let mut prerelease = Vec::new();
    for part in written_prerelease {
        word(part, "Prerelease")?;
        prerelease.push(if is_digits(part) {
            Identifier::Number(number(part, "Numeric PreRelease version")?)
        } else {
            Identifier::Word(part.to_owned())
        });
    }
    for part in build {
        word(part, "Build meta data")?;
    }
    Ok(Version { major, minor, patch, is_release: prerelease.is_empty(), prerelease })
}

/// The text before the sign, and the dotted identifiers after it.
fn split_identifiers(text: &str, sign: char) -> (&str, Vec<&str>) {
    match text.split_once(sign) {
        Some((before, identifiers)) => (before, identifiers.split('.').collect()),
        None => (text, Vec::new()),
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn number(text: &str, what: &str) -> Result<u64, String> {
    if !is_digits(text) {
        return Err(format!("Invalid character(s) found in {} {}", what.to_lowercase(), quote(text)));
    }
    if text.len() > 1 && text.starts_with('0') {
        return Err(format!("{what} must not contain leading zeroes {}", quote(text)));
    }
    let why = if text.is_empty() { "invalid syntax" } else { "value out of range" };
    text.parse().map_err(|_| format!("strconv.ParseUint: parsing {}: {why}", quote(text)))
}

fn word(text: &str, what: &str) -> Result<(), String> {
    match text {
        "" => Err(format!("{what} is empty")),
        _ if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') => Ok(()),
        _ => Err(format!("Invalid character(s) found in {} {}", what.to_lowercase(), quote(text))),
    }
}

//! `semver('1.2.3')` and its methods.

use super::{Arguments, Cost, Function, Opaque, cost, global, member};
use crate::{Error, Val};
use kadmit_api::go::quote;

const TEST: &str = "Semver Semver bool";

pub(super) const FUNCTIONS: &[Function] = &[
    global("semver", "string Semver; string bool Semver", |it| Ok(Opaque::Version(read(it)??).into()))
        .costing(Cost::Library(cost::scan)),
    global("isSemver", "string bool; string bool bool", |it| Ok(read(it)?.is_ok().into()))
        .costing(Cost::Library(cost::scan)),
    member("major", "Semver int", |it| Ok(Val::Int(version(it, 0)?.numbers[0] as i64))),
    member("minor", "Semver int", |it| Ok(Val::Int(version(it, 0)?.numbers[1] as i64))),
    member("patch", "Semver int", |it| Ok(Val::Int(version(it, 0)?.numbers[2] as i64))),
    member("isGreaterThan", TEST, |it| Ok((version(it, 0)? > version(it, 1)?).into())),
    member("isLessThan", TEST, |it| Ok((version(it, 0)? < version(it, 1)?).into())),
    member("compareTo", "Semver Semver int", |it| Ok(Val::Int(version(it, 0)?.cmp(version(it, 1)?) as i64))),
];

/// Its fields are in the order of their precedence.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    numbers: [u64; 3],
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

fn read(arguments: Arguments) -> Result<Result<Version, String>, Error> {
    let text = arguments.str(0)?;
    let is_loose = arguments.values.get(1).is_some_and(Val::is_true);
    Ok(if is_loose { normalize(text).and_then(|text| parse(&text)) } else { parse(text) })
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
    let (rest, build) = rest.split_once('+').map_or((rest, None), |(rest, build)| (rest, Some(build)));
    let (patch, prerelease) = rest.split_once('-').map_or((rest, None), |(patch, more)| (patch, Some(more)));
    let numbers = [number(major, "Major number")?, number(minor, "Minor number")?, number(patch, "Patch number")?];
    let identifier = |part: &str| match word(part, "Prerelease")? {
        () if is_digits(part) => number(part, "Numeric PreRelease version").map(Identifier::Number),
        () => Ok(Identifier::Word(part.to_owned())),
    };
    let prerelease: Vec<_> =
        prerelease.iter().flat_map(|it| it.split('.')).map(identifier).collect::<Result<_, _>>()?;
    build.iter().flat_map(|it| it.split('.')).try_for_each(|part| word(part, "Build meta data"))?;
    Ok(Version { numbers, is_release: prerelease.is_empty(), prerelease })
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn number(text: &str, what: &str) -> Result<u64, String> {
    if !is_digits(text) {
        return Err(format!("Invalid character(s) found in {} {}", what.to_lowercase(), quote(text)));
    } else if text.len() > 1 && text.starts_with('0') {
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

//! `url('...')` and its methods. Go's reading of URLs differs from that of browsers, and so from that of crates.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/cel/library/urls.go`.

use super::{Arguments, Cost, Function, Opaque, cost, global, member};
use crate::{Error, Val, value::Map};
use kadmit_api::go;
use std::collections::BTreeMap;

pub(super) const FUNCTIONS: &[Function] = &[
    global("url", "string URL", |it| match Url::parse(it.str(0)?) {
        Ok(url) => Ok(Opaque::Url(url).into()),
        Err(why) => Err(format!("URL parse error during conversion from string: {why}").into()),
    })
    .costing(Cost::Library(cost::scan)),
    global("isURL", "string bool", |it| Ok(Url::parse(it.str(0)?).is_ok().into())),
    member("getScheme", "URL string", |it| Ok(Val::text(&url(it)?.scheme))),
    member("getHost", "URL string", |it| Ok(Val::text(&url(it)?.host))),
    member("getHostname", "URL string", |it| Ok(Val::text(split_port(&url(it)?.host).0.trim_matches(['[', ']'])))),
    member("getPort", "URL string", |it| Ok(Val::text(split_port(&url(it)?.host).1))),
    member("getEscapedPath", "URL string", |it| Ok(Val::text(&url(it)?.path))),
    member("getQuery", "URL {string:[string]}", |it| Ok(query(&url(it)?.query))),
];

#[derive(PartialEq)]
pub struct Url {
    scheme: String,
    user: String,
    host: String,
    /// Escaped.
    path: String,
    query: String,
    fragment: String,
}

impl Url {
    /// It must be absolute, or a path from the root.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        Self::read(text).map_err(|why| format!("parse {}: {why}", go::quote(text)))
    }

    fn read(text: &str) -> Result<Self, String> {
        let is_scheme = |word: &str| {
            word.starts_with(|it: char| it.is_ascii_alphabetic())
                && word.chars().all(|it| it.is_ascii_alphanumeric() || "+-.".contains(it))
        };
        if text.contains(|it: char| it.is_ascii_control()) {
            return Err("net/url: invalid control character in URL".to_owned());
        }
        if text.is_empty() {
            return Err("empty url".to_owned());
        }

        let (scheme, rest) = match text.split_once(':') {
            Some(("", _)) => return Err("missing protocol scheme".to_owned()),
            Some((scheme, rest)) if is_scheme(scheme) => (scheme, rest),
            _ if text.starts_with('/') || text == "*" => ("", text),
            _ => return Err("invalid URI for request".to_owned()),
        };
        let (rest, fragment) = rest.split_once('#').unwrap_or((rest, ""));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            None => ("", if rest.starts_with('/') { rest } else { "" }),
        };
        let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (_, port) = split_port(host);
        if host.starts_with('[') && !host.contains(']') {
            return Err("missing ']' in host".to_owned());
        }
        if !port.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(format!("invalid port \":{port}\" after host"));
        }
        if let Some(letter) = host.chars().find(|letter| " \\^`{|}".contains(*letter)) {
            return Err(format!("invalid character {} in host name", go::quote(&letter.to_string())));
        }
        let scheme = scheme.to_lowercase();
        let path = escape(path)?;
        Ok(Self { scheme, user: user.into(), host: host.into(), path, query: query.into(), fragment: fragment.into() })
    }
}

fn url<'v>(arguments: Arguments<'v, '_>) -> Result<&'v Url, Error> {
    if let Opaque::Url(url) = arguments.opaque(0)? { Ok(url) } else { Err(Error::Mismatch) }
}

fn split_port(host: &str) -> (&str, &str) {
    if host.ends_with(']') {
        return (host, "");
    }
    host.rsplit_once(':').unwrap_or((host, ""))
}

/// A path that is escaped well stays as it was written. Any other is escaped afresh.
fn escape(path: &str) -> Result<String, String> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~$&+,/:;=@".contains(&byte);
    let bytes = unescape(path)?;
    if path.bytes().all(|byte| is_plain(byte) || b"!'()*[]%".contains(&byte)) {
        return Ok(path.to_owned());
    }
    Ok(bytes
        .into_iter()
        .map(|it| if is_plain(it) { char::from(it).to_string() } else { format!("%{it:02X}") })
        .collect())
}

fn unescape(text: &str) -> Result<Vec<u8>, String> {
    let mut parts = text.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at(part.floor_char_boundary(2));
        match u8::from_str_radix(digits, 16) {
            Ok(byte) if digits.len() == 2 && !digits.starts_with('+') => bytes.push(byte),
            _ => return Err(format!("invalid URL escape {}", go::quote(&format!("%{digits}")))),
        }
        bytes.extend(rest.bytes());
    }
    Ok(bytes)
}

fn query<'a>(text: &str) -> Val<'a> {
    let read = |part: &str| Some(String::from_utf8_lossy(&unescape(&part.replace('+', " ")).ok()?).into_owned());
    let mut values: BTreeMap<String, Vec<Val>> = BTreeMap::new();
    for pair in text.split('&').filter(|pair| !pair.is_empty() && !pair.contains(';')) {
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        if let Some((key, value)) = read(key).zip(read(value)) {
            values.entry(key).or_default().push(Val::text(value));
        }
    }
    Val::Map(Map::new(None, values.into_iter().map(|(key, values)| (Val::text(key), Val::list(values))).collect()))
}

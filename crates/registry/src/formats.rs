//! The rules for text other than names and labels. Each gives the server's complaints, and none if all is well.
//!
//! Upstream: `staging/src/k8s.io/apimachinery/pkg/util/validation`.

use crate::check::FieldCheck;
use base64::{Engine, engine::general_purpose::STANDARD};
use kadmit_api::view::Map;
use kadmit_api::{
    Change, Release,
    field::Path,
    names::{self, length, mismatch},
};

pub(crate) use names::path_segment;

/// A driver's name that is missing is not malformed as well. Case: `versions/v1-35-changes`.
const EMPTY_DRIVER_ONLY_REQUIRED: Change = Change::since(Release::V1_35);

/// The bytes behind a decoded `[]byte` field.
pub(crate) fn bytes(base64: &str) -> Vec<u8> {
    STANDARD.decode(base64).unwrap_or_default()
}

pub(crate) fn port_name(name: &str) -> Vec<String> {
    let mut complaints = length(name, 15);
    if !is_made_of(name, |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-') {
        complaints.push("must contain only alpha-numeric characters (a-z, 0-9), and hyphens (-)".to_owned());
    }
    if !name.bytes().any(|byte| byte.is_ascii_lowercase()) {
        complaints.push("must contain at least one letter (a-z)".to_owned());
    }
    if name.contains("--") {
        complaints.push("must not contain consecutive hyphens".to_owned());
    }
    if name.starts_with('-') || name.ends_with('-') {
        complaints.push("must not begin or end with a hyphen".to_owned());
    }
    complaints
}

/// A key of a ConfigMap or Secret.
pub(crate) fn config_key(key: &str) -> Vec<String> {
    let mut complaints = length(key, 253);
    if !is_made_of(key, is_key_byte) {
        let rule = "a valid config key must consist of alphanumeric characters, '-', '_' or '.'";
        complaints.push(mismatch(rule, "[-._a-zA-Z0-9]+", &["key.name", "KEY_NAME", "key-name"]));
    }
    complaints.extend(leading_dots(key));
    complaints
}

pub(crate) fn strict_variable_name(name: &str) -> Vec<String> {
    let mut complaints = Vec::new();
    if !is_made_of(name, is_key_byte) || name.starts_with(|first: char| first.is_ascii_digit()) {
        let rule = "a valid environment variable name must consist of alphabetic characters, digits, '_', '-', or \
            '.', and must not start with a digit";
        complaints.push(mismatch(rule, "[-._a-zA-Z][-._a-zA-Z0-9]*", &["my.env-name", "MY_ENV.NAME", "MyEnvName1"]));
    }
    complaints.extend(leading_dots(name));
    complaints
}

pub(crate) fn variable_name(name: &str) -> Vec<String> {
    if name.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'=') {
        return Vec::new();
    }
    vec!["a valid environment variable name must consist only of printable ASCII characters other than '='".into()]
}

pub(crate) fn header_name(name: &str) -> Vec<String> {
    if is_made_of(name, |byte| byte.is_ascii_alphanumeric() || byte == b'-') {
        return Vec::new();
    }
    let rule = "a valid HTTP header must consist of alphanumeric characters or '-'";
    vec![mismatch(rule, "[-A-Za-z0-9]+", &["X-Header-Name"])]
}

pub(crate) fn percent(text: &str) -> Vec<String> {
    if text.strip_suffix('%').is_some_and(|digits| is_made_of(digits, |byte| byte.is_ascii_digit())) {
        return Vec::new();
    }
    let rule = "a valid percent string must be a numeric string followed by an ending '%'";
    vec![mismatch(rule, "[0-9]+%", &["1%", "93%"])]
}

pub(crate) fn wildcard_subdomain(host: &str) -> Vec<String> {
    let mut complaints = length(host, 253);
    if complaints.is_empty() && !host.strip_prefix("*.").is_some_and(|rest| names::dns_subdomain(rest).is_empty()) {
        let rule = "a wildcard DNS-1123 subdomain must start with '*.', followed by a valid DNS subdomain, which must \
            consist of lower case alphanumeric characters, '-' or '.' and end with an alphanumeric character";
        let pattern = r"\*\.[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*";
        complaints.push(mismatch(rule, pattern, &["*.example.com"]));
    }
    complaints
}

/// A path that does not lead out of its folder.
pub(crate) fn descending_path(path: &str) -> Vec<String> {
    let mut complaints = Vec::new();
    if path.starts_with('/') {
        complaints.push("must be a relative path".to_owned());
    }
    complaints.extend(no_backsteps(path));
    complaints
}

/// The kubelet keeps names that start with two dots for itself.
pub(crate) fn file_in_volume(path: &str) -> Vec<String> {
    let mut complaints = descending_path(path);
    if path.starts_with("..") && !path.starts_with("../") {
        complaints.push("must not start with '..'".to_owned());
    }
    complaints
}

pub(crate) fn no_backsteps(path: &str) -> Vec<String> {
    if path.split('/').any(|part| part == "..") { vec!["must not contain '..'".to_owned()] } else { Vec::new() }
}

pub(crate) fn is_made_of(text: &str, allowed: impl Fn(u8) -> bool) -> bool {
    !text.is_empty() && text.bytes().all(allowed)
}

fn is_key_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-._".contains(&byte)
}

fn leading_dots(name: &str) -> Option<String> {
    match name {
        "." | ".." => Some(format!("must not be '{name}'")),
        _ if name.starts_with("..") => Some("must not start with '..'".to_owned()),
        _ => None,
    }
}

impl FieldCheck<'_> {
    /// A name such as `acme.io/foo`.
    pub fn domain_prefixed_path(&mut self, at: Path, text: &str) {
        if !self.given(at, text) {
            return;
        }
        let Some((domain, path)) = text.split_once('/').filter(|(domain, path)| !domain.is_empty() && !path.is_empty())
        else {
            return self.invalid(at, text, "must be a domain-prefixed path (such as \"acme.io/foo\")");
        };
        self.format(at, domain, names::dns_subdomain);
        if !is_made_of(path, |byte| byte.is_ascii_alphanumeric() || b"/-._~%!$&'()*+,;=:".contains(&byte)) {
            self.invalid(at, path, mismatch("Invalid path", r"[A-Za-z0-9/\-._~%!$&'()*+,;=:]+", &[]));
        }
    }

    /// The annotations that a pod passes to the signer of its certificate.
    pub fn user_annotations(&mut self, at: Path, annotations: Map<&str>) {
        for key in annotations.keys() {
            let complaints = names::qualified_name(&key.to_lowercase());
            if complaints.is_empty() && !key.contains('/') {
                self.invalid(at, key, "must be a domain-prefixed key (such as \"acme.io/foo\")");
            }
            self.invalid_each(at, key, complaints);
        }
    }

    /// A name such as `example.com/signer`.
    pub fn signer_name(&mut self, at: Path, name: &str) {
        if !self.given(at, name) {
            return;
        }
        let Some((domain, path)) = name.split_once('/').filter(|(_, path)| !path.contains('/')) else {
            let why = "must be a fully qualified domain and path of the form 'example.com/signer-name'";
            return self.invalid(at, name, why);
        };
        self.at_most_bytes(at, domain, 253);

        self.invalid_each(at, domain, first_bad_label(domain, names::dns_label));
        if !domain.contains('.') {
            self.invalid(at, domain, "should be a domain with at least two segments separated by dots");
        }
        self.invalid_each(at, path, first_bad_label(path, names::dns_subdomain));
        self.at_most_bytes(at, name, 571);
    }

    pub fn csi_driver_name(&mut self, at: Path, name: &str) {
        if !self.given(at, name) && self.has(EMPTY_DRIVER_ONLY_REQUIRED) {
            return;
        }
        self.at_most_bytes(at, name, 63);
        self.invalid_each(at, name, names::dns_subdomain(&name.to_lowercase()));
    }
}

/// The complaints about the first of the parts between dots that has any.
fn first_bad_label(text: &str, format: crate::check::TextRule) -> Vec<String> {
    let Some(label) = text.split('.').find(|label| !format(label).is_empty()) else { return Vec::new() };
    let quoted = kadmit_api::go::quote(label);
    format(label).iter().map(|why| format!("validating label {quoted}: {why}")).collect()
}

/// Applies a rule to text that a suffix may follow. Upstream masks a trailing dash, and with it the byte before.
pub(crate) fn as_prefix(prefix: &str, format: crate::check::TextRule) -> Vec<String> {
    match prefix.strip_suffix('-').and_then(|stem| stem.get(..stem.len().checked_sub(1)?)) {
        Some(kept) => format(&format!("{kept}a")),
        None => format(prefix),
    }
}

//! The names that a certificate is for, and those that an authority may sign for.
//!
//! Upstream: Go's `crypto/x509/verify.go`.

use kadmit_api::go;
use std::net::IpAddr;
use x509_parser::prelude::{GeneralName, GeneralSubtree, X509Certificate};

/// Checks that a server's certificate is for that name or address. The error is in Go's words.
pub fn verify_hostname(certificate: &[u8], host: &str) -> Result<(), String> {
    let certificate = crate::pool::parse(certificate)?;
    let names = SubjectNames::of(&certificate);
    if let Ok(address) = host.parse::<IpAddr>() {
        if names.addresses.contains(&address.to_canonical()) {
            return Ok(());
        }
        if names.addresses.is_empty() {
            return Err(format!("x509: cannot validate certificate for {host} because it doesn't contain any IP SANs"));
        }
        return Err(format!("x509: certificate is valid for {}, not {host}", go::join(&names.addresses, ", ")));
    }

    if names.domains.iter().any(|pattern| is_match(pattern, host)) {
        return Ok(());
    }
    let has_extension = matches!(certificate.subject_alternative_name(), Ok(Some(_)));
    let mut common_names = certificate.subject().iter_common_name().filter_map(|name| name.as_str().ok());
    if !has_extension && common_names.any(|name| is_match(name, host)) {
        return Err("x509: certificate relies on legacy Common Name field, use SANs instead".to_owned());
    }
    if names.domains.is_empty() {
        return Err(format!("x509: certificate is not valid for any names, but wanted to match {host}"));
    }
    Err(format!("x509: certificate is valid for {}, not {host}", names.domains.join(", ")))
}

/// A star stands for the first label alone.
fn is_match(pattern: &str, host: &str) -> bool {
    let host = host.trim_end_matches('.');
    match (pattern.strip_prefix("*."), host.split_once('.')) {
        (Some(parent), Some((_, hosts_parent))) => parent.eq_ignore_ascii_case(hosts_parent),
        _ => pattern.eq_ignore_ascii_case(host),
    }
}

/// Whether an authority's name constraints let it sign for the names of a certificate.
pub(crate) fn is_within_constraints(certificate: &X509Certificate, authority: &X509Certificate) -> bool {
    let Ok(Some(extension)) = authority.name_constraints() else { return true };
    let permitted = extension.value.permitted_subtrees.as_deref().unwrap_or_default();
    let excluded = extension.value.excluded_subtrees.as_deref().unwrap_or_default();
    let Ok(Some(names)) = certificate.subject_alternative_name() else { return true };

    names.value.general_names.iter().all(|name| {
        let permits: Vec<bool> = permitted.iter().filter_map(|subtree| covers(subtree, name)).collect();
        let is_excluded = excluded.iter().any(|subtree| covers(subtree, name) == Some(true));
        !is_excluded && (permits.is_empty() || permits.contains(&true))
    })
}

/// None if the constraint is about another sort of name.
fn covers(subtree: &GeneralSubtree, name: &GeneralName) -> Option<bool> {
    match (&subtree.base, name) {
        (GeneralName::DNSName(parent), GeneralName::DNSName(name)) => {
            let parent = parent.to_ascii_lowercase();
            let name = name.to_ascii_lowercase();
            let is_below = name.ends_with(&format!(".{}", parent.trim_start_matches('.')));
            Some(parent.is_empty() || is_below || name == parent)
        }
        (GeneralName::IPAddress(range), GeneralName::IPAddress(address)) => {
            let (network, mask) = range.split_at(range.len() / 2);
            let agrees = |index: usize| address[index] & mask[index] == network[index] & mask[index];
            Some(network.len() == address.len() && (0..address.len()).all(agrees))
        }
        _ => None,
    }
}

#[derive(Default)]
struct SubjectNames<'a> {
    domains: Vec<&'a str>,
    addresses: Vec<IpAddr>,
}

impl<'a> SubjectNames<'a> {
    fn of(certificate: &'a X509Certificate) -> Self {
        let mut names = Self::default();
        let Ok(Some(extension)) = certificate.subject_alternative_name() else { return names };
        for name in &extension.value.general_names {
            match *name {
                GeneralName::DNSName(domain) => names.domains.push(domain),
                GeneralName::IPAddress(bytes) => names.addresses.extend(address(bytes)),
                _ => {}
            }
        }
        names
    }
}

fn address(bytes: &[u8]) -> Option<IpAddr> {
    match <[u8; 4]>::try_from(bytes) {
        Ok(octets) => Some(octets.into()),
        Err(_) => Some(IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?).to_canonical()),
    }
}

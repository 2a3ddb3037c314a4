//! The way from a certificate to one that is trusted.
//!
//! Upstream: Go's `crypto/x509/verify.go`.

use crate::{
    hostname::is_within_constraints,
    signature::{Hash, PublicKey, Scheme},
};
use kadmit_api::Time;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use x509_parser::{
    oid_registry as oids,
    prelude::{ParsedExtension, X509Certificate, X509Version},
    signature_algorithm::SignatureAlgorithm,
};

const UNKNOWN_AUTHORITY: &str = "x509: certificate signed by unknown authority";
/// Go gives up after as many, so that a peer cannot keep it busy.
const MOST_SIGNATURE_CHECKS: usize = 100;

/// Certificates that are trusted.
#[derive(Clone, Debug, Default)]
pub struct CertPool(Vec<CertificateDer<'static>>);

/// What a certificate is shown for.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug)]
pub enum Usage {
    Server,
    Client,
}

impl CertPool {
    /// Reads a bundle, which must hold a certificate.
    pub fn from_pem(pem: &[u8]) -> Result<Self, String> {
        let mut pool = Self::default();
        pool.add_pem(pem);
        if pool.is_empty() { Err("it holds no PEM certificate".to_owned()) } else { Ok(pool) }
    }

    /// Adds the certificates of a bundle. As in Go, what is not one is skipped.
    pub fn add_pem(&mut self, pem: &[u8]) {
        self.0.extend(CertificateDer::pem_slice_iter(pem).flatten().filter(|der| parse(der).is_ok()));
    }

    /// Whether it trusts no one.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Checks that a certificate is one of these, or leads to one through those that came with it. The error is in
    /// Go's words.
    pub fn verify(&self, leaf: &[u8], intermediates: &[CertificateDer], usage: Usage, now: Time) -> Result<(), String> {
        let is_trusted_itself = self.0.iter().any(|root| root.as_ref() == leaf);
        let leaf = parse(leaf)?;
        check_alone(&leaf, now)?;
        if is_trusted_itself {
            return check_usage(&[&leaf], usage);
        }
        let search = ChainSearch { roots: parse_all(&self.0)?, intermediates: parse_all(intermediates)?, usage, now };
        search.complete(&[&leaf], &mut 0)
    }
}

struct ChainSearch<'a> {
    roots: Vec<X509Certificate<'a>>,
    intermediates: Vec<X509Certificate<'a>>,
    usage: Usage,
    now: Time,
}

impl ChainSearch<'_> {
    /// Looks for the rest of a chain that begins with the leaf. `checks` counts the signatures that have been checked.
    fn complete(&self, chain: &[&X509Certificate], checks: &mut usize) -> Result<(), String> {
        let last = chain[chain.len() - 1];
        let mut failure = UNKNOWN_AUTHORITY.to_owned();
        for (position, parent) in self.roots.iter().chain(&self.intermediates).enumerate() {
            let is_in_chain = chain.iter().any(|known| known.as_raw() == parent.as_raw());
            if is_in_chain || parent.subject().as_raw() != last.issuer().as_raw() {
                continue;
            }
            *checks += 1;
            if *checks > MOST_SIGNATURE_CHECKS {
                return Err("x509: signature check attempts limit reached while verifying certificate chain".to_owned());
            }
            if !may_sign(parent) || !is_signed_by(last, parent) {
                continue;
            }
            match self.extend(chain, parent, position < self.roots.len(), checks) {
                Ok(()) => return Ok(()),
                Err(why) => failure = why,
            }
        }
        Err(failure)
    }

    fn extend(
        &self,
        chain: &[&X509Certificate],
        parent: &X509Certificate,
        is_root: bool,
        checks: &mut usize,
    ) -> Result<(), String> {
        check_alone(parent, self.now)?;
        if !is_root && !parent.is_ca() {
            return Err("x509: certificate is not authorized to sign other certificates".to_owned());
        }
        if let Ok(Some(constraints)) = parent.basic_constraints()
            && constraints.value.path_len_constraint.is_some_and(|most| chain.len() - 1 > most as usize)
        {
            return Err("x509: too many intermediates for path length constraint".to_owned());
        }
        if !chain.iter().all(|certificate| is_within_constraints(certificate, parent)) {
            return Err("x509: a root or intermediate certificate is not authorized to sign for this name".to_owned());
        }

        let longer = [chain, &[parent]].concat();
        if is_root { check_usage(&longer, self.usage) } else { self.complete(&longer, checks) }
    }
}

fn check_alone(certificate: &X509Certificate, now: Time) -> Result<(), String> {
    for extension in certificate.extensions() {
        if extension.critical && matches!(extension.parsed_extension(), ParsedExtension::UnsupportedExtension { .. }) {
            return Err("x509: unhandled critical extension".to_owned());
        }
    }

    let first = Time::from_unix(certificate.validity().not_before.timestamp());
    let last = Time::from_unix(certificate.validity().not_after.timestamp());
    let expired = format!("x509: certificate has expired or is not yet valid: current time {now}");
    if now.unix() < first.unix() {
        return Err(format!("{expired} is before {first}"));
    }
    if now.unix() > last.unix() {
        return Err(format!("{expired} is after {last}"));
    }
    Ok(())
}

/// Every certificate of the chain that lists its usages must have this one.
fn check_usage(chain: &[&X509Certificate], usage: Usage) -> Result<(), String> {
    for certificate in chain {
        let Ok(Some(listed)) = certificate.extended_key_usage() else { continue };
        let is_listed = match usage {
            Usage::Server => listed.value.server_auth,
            Usage::Client => listed.value.client_auth,
        };
        if !is_listed && !listed.value.any {
            return Err("x509: certificate specifies an incompatible key usage".to_owned());
        }
    }
    Ok(())
}

/// A certificate older than version 3 cannot say that it is an authority.
fn may_sign(parent: &X509Certificate) -> bool {
    let is_authority = parent.is_ca() || parent.version() != X509Version::V3;
    match parent.key_usage() {
        Ok(Some(usage)) => is_authority && usage.value.key_cert_sign(),
        _ => is_authority,
    }
}

fn is_signed_by(certificate: &X509Certificate, parent: &X509Certificate) -> bool {
    let Some(key) = PublicKey::from_der(parent.public_key().raw) else { return false };
    let Some(scheme) = scheme_of(certificate) else { return false };
    key.verifies(scheme, certificate.tbs_certificate.as_ref(), &certificate.signature_value.data)
}

fn scheme_of(certificate: &X509Certificate) -> Option<Scheme> {
    let algorithm = &certificate.signature_algorithm;
    if let Ok(SignatureAlgorithm::RSASSA_PSS(parameters)) = SignatureAlgorithm::try_from(algorithm) {
        let hashes = [
            (oids::OID_NIST_HASH_SHA256, Hash::Sha256),
            (oids::OID_NIST_HASH_SHA384, Hash::Sha384),
            (oids::OID_NIST_HASH_SHA512, Hash::Sha512),
        ];
        let (_, hash) = hashes.into_iter().find(|(known, _)| known == parameters.hash_algorithm_oid())?;
        return Some(Scheme::RsaPss(hash));
    }
    let schemes = [
        (oids::OID_PKCS1_SHA256WITHRSA, Scheme::RsaPkcs1(Hash::Sha256)),
        (oids::OID_PKCS1_SHA384WITHRSA, Scheme::RsaPkcs1(Hash::Sha384)),
        (oids::OID_PKCS1_SHA512WITHRSA, Scheme::RsaPkcs1(Hash::Sha512)),
        (oids::OID_SIG_ECDSA_WITH_SHA256, Scheme::Ecdsa(Hash::Sha256)),
        (oids::OID_SIG_ECDSA_WITH_SHA384, Scheme::Ecdsa(Hash::Sha384)),
        (oids::OID_SIG_ECDSA_WITH_SHA512, Scheme::Ecdsa(Hash::Sha512)),
        (oids::OID_SIG_ED25519, Scheme::Ed25519),
    ];
    let (_, scheme) = schemes.into_iter().find(|(known, _)| *known == algorithm.algorithm)?;
    Some(scheme)
}

pub(crate) fn parse(der: &[u8]) -> Result<X509Certificate<'_>, String> {
    match x509_parser::parse_x509_certificate(der) {
        Ok((_, certificate)) => Ok(certificate),
        Err(_) => Err("x509: malformed certificate".to_owned()),
    }
}

fn parse_all<'a>(all: &'a [CertificateDer]) -> Result<Vec<X509Certificate<'a>>, String> {
    all.iter().map(|der| parse(der)).collect()
}

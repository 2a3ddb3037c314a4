//! What both ends of a TLS connection need: the algorithms, and the proof that a peer holds its certificate's key.

use crate::signature::{
    Hash::{Sha256, Sha384, Sha512},
    PublicKey, Scheme,
};
use rustls::{
    CertificateError, DigitallySignedStruct, Error, SignatureScheme,
    client::danger::HandshakeSignatureValid,
    crypto::{
        CryptoProvider,
        ring::kx_group::{SECP256R1, SECP384R1, X25519},
    },
    pki_types::CertificateDer,
};
use std::sync::Arc;

const SCHEMES: [(SignatureScheme, Scheme); 10] = [
    (SignatureScheme::ECDSA_NISTP256_SHA256, Scheme::Ecdsa(Sha256)),
    (SignatureScheme::ECDSA_NISTP384_SHA384, Scheme::Ecdsa(Sha384)),
    (SignatureScheme::ECDSA_NISTP521_SHA512, Scheme::Ecdsa(Sha512)),
    (SignatureScheme::ED25519, Scheme::Ed25519),
    (SignatureScheme::RSA_PSS_SHA256, Scheme::RsaPss(Sha256)),
    (SignatureScheme::RSA_PSS_SHA384, Scheme::RsaPss(Sha384)),
    (SignatureScheme::RSA_PSS_SHA512, Scheme::RsaPss(Sha512)),
    (SignatureScheme::RSA_PKCS1_SHA256, Scheme::RsaPkcs1(Sha256)),
    (SignatureScheme::RSA_PKCS1_SHA384, Scheme::RsaPkcs1(Sha384)),
    (SignatureScheme::RSA_PKCS1_SHA512, Scheme::RsaPkcs1(Sha512)),
];

/// Checks that the peer has signed the handshake with the key of its certificate.
pub fn verify_handshake(
    message: &[u8],
    certificate: &CertificateDer,
    signed: &DigitallySignedStruct,
) -> Result<HandshakeSignatureValid, Error> {
    let (_, parsed) = x509_parser::parse_x509_certificate(certificate).map_err(|_| CertificateError::BadEncoding)?;
    let key = PublicKey::from_der(parsed.public_key().raw).ok_or(CertificateError::BadEncoding)?;
    match SCHEMES.iter().find(|(known, _)| *known == signed.scheme) {
        Some((_, scheme)) if key.verifies(*scheme, message, signed.signature()) => {
            Ok(HandshakeSignatureValid::assertion())
        }
        _ => Err(CertificateError::BadSignature.into()),
    }
}

/// The ways in which a peer may sign the handshake.
pub fn signature_schemes() -> Vec<SignatureScheme> {
    SCHEMES.iter().map(|(scheme, _)| *scheme).collect()
}

/// The cryptography for rustls. An exchange of keys over P-384 comes last, since it takes longer than start-up.
pub fn provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
    let usual = rustls::crypto::ring::default_provider();
    Arc::new(CryptoProvider { kx_groups: vec![X25519, SECP256R1, SECP384R1], ..usual })
}

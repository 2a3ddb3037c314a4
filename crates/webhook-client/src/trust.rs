//! Which certificates a webhook may show.

use kadmit_api::Time;
use kadmit_x509::{CertPool, Usage, provider, signature_schemes, verify_handshake, verify_hostname};
use rustls::{
    ClientConfig, DigitallySignedStruct, Error, OtherError, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    pki_types::{CertificateDer, ServerName, UnixTime},
};
use std::{io, sync::Arc};

/// A client that trusts these certificates, and no others.
pub(crate) fn client(trusted: CertPool) -> Result<ClientConfig, String> {
    if trusted.is_empty() {
        return Err("no certificate is trusted: give the webhook a caBundle, or use --webhook-ca".to_owned());
    }
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| error.to_string())?.dangerous();
    Ok(builder.with_custom_certificate_verifier(Arc::new(Verifier(trusted))).with_no_client_auth())
}

/// Why a handshake failed, in Go's words if the certificate was refused.
pub(crate) fn describe(error: &io::Error) -> String {
    match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(Error::Other(why)) => format!("tls: failed to verify certificate: {why}"),
        _ => error.to_string(),
    }
}

#[derive(Debug)]
struct Verifier(CertPool);

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let refusal = |why: String| OtherError(Arc::new(io::Error::other(why)));
        verify_hostname(leaf, &name.to_str()).map_err(refusal)?;
        self.0.verify(leaf, intermediates, Usage::Server, Time::now()).map_err(refusal)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_handshake(message, leaf, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_handshake(message, leaf, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        signature_schemes()
    }
}

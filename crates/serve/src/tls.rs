//! The server's end of TLS.

use kadmit_x509::{provider, signature_schemes, verify_handshake};
use rcgen::{CertificateParams, KeyPair, PKCS_ECDSA_P256_SHA256};
use rustls::{
    DigitallySignedStruct, DistinguishedName, Error, ServerConfig, SignatureScheme,
    client::danger::HandshakeSignatureValid,
    pki_types::{CertificateDer, PrivateKeyDer, UnixTime, pem::PemObject},
    server::{
        NoClientAuth,
        danger::{ClientCertVerified, ClientCertVerifier},
    },
    sign::{CertifiedKey, SingleCertAndKey},
};
use std::{net::IpAddr, sync::Arc};
use tokio_rustls::TlsAcceptor;

/// The server's certificate, with any that lead to its authority, and its key. Both are PEM.
pub(crate) struct ServingCertificate {
    pub(crate) chain: String,
    pub(crate) key: String,
}

impl ServingCertificate {
    /// A fresh one, for `localhost` and that address.
    pub(crate) fn self_signed(address: IpAddr) -> Result<Self, rcgen::Error> {
        // The default is P-384, with which ring takes longer than the rest of start-up.
        let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
        let certificate = CertificateParams::new(["localhost".to_owned(), address.to_string()])?.self_signed(&key)?;
        Ok(Self { chain: certificate.pem(), key: key.serialize_pem() })
    }

    pub(crate) fn acceptor(&self, asks_for_certificate: bool) -> Result<TlsAcceptor, String> {
        let chain: Vec<_> = CertificateDer::pem_slice_iter(self.chain.as_bytes()).flatten().collect();
        if chain.is_empty() {
            return Err("the certificate is not PEM".to_owned());
        }
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes()).map_err(|_| "the key is not PEM")?;
        let key = provider().key_provider.load_private_key(key).map_err(|error| error.to_string())?;

        let clients: Arc<dyn ClientCertVerifier> =
            if asks_for_certificate { Arc::new(AnyCertificate) } else { Arc::new(NoClientAuth) };
        let config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .with_client_cert_verifier(clients)
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(CertifiedKey::new(chain, key))));
        Ok(Arc::new(config).into())
    }
}

/// The handshake only proves that a client holds its certificate's key. Whether that is trusted is for authentication
/// to say, so that a stranger gets 401, as from the real server.
#[derive(Debug)]
struct AnyCertificate;

impl ClientCertVerifier for AnyCertificate {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _leaf: &CertificateDer,
        _intermediates: &[CertificateDer],
        _now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        Ok(ClientCertVerified::assertion())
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

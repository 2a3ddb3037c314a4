//! The certificate and the token of one run, and the kubeconfig that holds them.

use crate::viewer;
use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use rcgen::{Certificate, CertificateParams, KeyPair, PKCS_ECDSA_P256_SHA256};
use ring::{
    digest::{SHA256, digest},
    rand::{self, SystemRandom},
};
use rustls::{
    ServerConfig,
    crypto::{
        CryptoProvider,
        ring::kx_group::{SECP256R1, X25519},
    },
    pki_types::PrivateKeyDer,
};
use serde_json::json;
use std::{
    fs,
    io::{self, Write},
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    path::Path,
    sync::Arc,
};
use tempfile::{NamedTempFile, TempPath};
use tokio_rustls::TlsAcceptor;

const FIRST_LINE: &str = "# Made by kadmit serve, and good until it ends.\n";

/// What a client needs to reach a server.
pub struct Credentials {
    /// Such as `https://127.0.0.1:40123`.
    pub url: String,
    /// The server's own certificate, in PEM.
    pub certificate: String,
    /// The bearer token of `kubernetes-admin`.
    pub token: String,
}

impl Credentials {
    pub(crate) fn fresh(mut address: SocketAddr) -> io::Result<(Self, TlsAcceptor)> {
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
        }

        // The default for keys and for their exchange is P-384, with which ring takes longer than the rest of start-up.
        let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).map_err(io::Error::other)?;
        let names = ["localhost".to_owned(), address.ip().to_string()];
        let parameters = CertificateParams::new(names).map_err(io::Error::other)?;
        let certificate = parameters.self_signed(&key).map_err(io::Error::other)?;
        let tls = tls_acceptor(&certificate, &key).map_err(io::Error::other)?;

        let Ok(secret) = rand::generate::<[u8; 32]>(&SystemRandom::new()) else {
            return Err(io::Error::other("the system gives no random numbers"));
        };
        let token = BASE64_URL_SAFE_NO_PAD.encode(secret.expose());
        Ok((Self { url: format!("https://{address}"), certificate: certificate.pem(), token }, tls))
    }

    /// Digests are compared, so that the time taken says nothing of the token.
    pub(crate) fn accepts(&self, token: &str) -> bool {
        digest(&SHA256, token.as_bytes()).as_ref() == digest(&SHA256, self.token.as_bytes()).as_ref()
    }

    /// Where a browser finds the recent traces.
    pub fn viewer_url(&self) -> String {
        format!("{}{}?token={}", self.url, viewer::PATH, self.token)
    }

    /// A kubeconfig, in YAML.
    pub fn kubeconfig(&self) -> String {
        let authority = BASE64_STANDARD.encode(&self.certificate);
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "kadmit",
            "clusters": [{"name": "kadmit", "cluster": {"server": self.url, "certificate-authority-data": authority}}],
            "users": [{"name": "kadmit", "user": {"token": self.token}}],
            "contexts": [{"name": "kadmit", "context": {"cluster": "kadmit", "user": "kadmit"}}],
        });
        format!("{FIRST_LINE}{}", kadmit_scenario::print::yaml(&config))
    }

    /// Writes the kubeconfig, which only its owner may read. It replaces no file but one that an earlier run left, and
    /// is removed when the result is dropped.
    pub fn write_kubeconfig(&self, path: &Path) -> io::Result<TempPath> {
        let path = std::path::absolute(path)?;
        let mut file = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        file.write_all(self.kubeconfig().as_bytes())?;
        let is_ours = path.is_file() && fs::read_to_string(&path).is_ok_and(|old| old.starts_with(FIRST_LINE));
        if is_ours {
            file.persist(&path)?;
        } else {
            file.persist_noclobber(&path)?;
        }
        TempPath::try_from_path(path)
    }
}

fn tls_acceptor(certificate: &Certificate, key: &KeyPair) -> Result<TlsAcceptor, rustls::Error> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
    let provider = CryptoProvider { kx_groups: vec![X25519, SECP256R1], ..rustls::crypto::ring::default_provider() };
    let config = ServerConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![certificate.der().clone()], PrivateKeyDer::Pkcs8(key.serialize_der().into()))?;
    Ok(Arc::new(config).into())
}

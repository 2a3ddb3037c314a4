//! The certificate and the token of one run, and the kubeconfig that holds them.

use crate::viewer;
use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use ring::rand::{self, SystemRandom};
use serde_json::json;
use std::{
    fs,
    io::{self, Write},
    net::SocketAddr,
    path::Path,
};
use tempfile::{NamedTempFile, TempPath};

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
    /// With a fresh token.
    pub(crate) fn new(address: SocketAddr, certificate: String) -> io::Result<Self> {
        let Ok(secret) = rand::generate::<[u8; 32]>(&SystemRandom::new()) else {
            return Err(io::Error::other("the system gives no random numbers"));
        };
        let token = BASE64_URL_SAFE_NO_PAD.encode(secret.expose());
        Ok(Self { url: format!("https://{address}"), certificate, token })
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

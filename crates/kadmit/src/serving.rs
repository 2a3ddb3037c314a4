//! A server on a socket, for clients that speak HTTP.

use crate::{builder::Builder, error::Error, server::Server};
use kadmit_serve::{Listening, ServeOptions};
use std::path::Path;
use tempfile::{TempDir, TempPath};

/// A [`Server`] that answers HTTPS on a free port of loopback, until this is dropped. It has threads of its own, so it
/// works alike in a plain test and in an async one.
///
/// ```
/// let serving = kadmit::Server::builder().flag("--enable-admission-plugins=AlwaysPullImages").serve()?;
/// serving.server().create_all("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")?;
///
/// let mut kubectl = std::process::Command::new("kubectl");
/// kubectl.env("KUBECONFIG", serving.kubeconfig_path());
/// # assert!(std::fs::read_to_string(serving.kubeconfig_path()).unwrap().contains(serving.url()));
/// # Ok::<(), kadmit::Error>(())
/// ```
pub struct Serving {
    server: Server,
    listening: Listening,
    kubeconfig: TempPath,
    _folder: TempDir,
}

impl Builder {
    /// Starts a fresh server with the machine's clock and random names, and serves the Kubernetes API for it.
    pub fn serve(self) -> Result<Serving, Error> {
        self.listen(ServeOptions::default())
    }

    /// As [`Self::serve`], with `--simulate-workloads`: workloads get their pods, those become ready and Jobs complete,
    /// and dependants and the contents of deleted namespaces are removed.
    pub fn serve_with_workloads(self) -> Result<Serving, Error> {
        self.listen(ServeOptions { simulates_workloads: true, ..ServeOptions::default() })
    }

    fn listen(self, options: ServeOptions) -> Result<Serving, Error> {
        let options = ServeOptions { calls_out: self.has_own_code(), ..options };
        let server = Server::start(kadmit_server::Config { real_time: true, ..self.config()? })?;
        let listening = Listening::start(server.0.clone(), options).map_err(Error::Io)?;
        let folder = TempDir::new().map_err(Error::Io)?;
        let kubeconfig =
            listening.credentials().write_kubeconfig(&folder.path().join("kubeconfig")).map_err(Error::Io)?;
        Ok(Serving { server, listening, kubeconfig, _folder: folder })
    }
}

impl Serving {
    /// The server behind the socket. Watchers see what is written through this too.
    pub fn server(&self) -> &Server {
        &self.server
    }

    /// A kubeconfig for it, in a file that only its owner can read.
    pub fn kubeconfig_path(&self) -> &Path {
        &self.kubeconfig
    }

    /// Such as `https://127.0.0.1:40123`.
    pub fn url(&self) -> &str {
        &self.listening.credentials().url
    }

    /// The bearer token, which every request needs.
    pub fn token(&self) -> &str {
        &self.listening.credentials().token
    }

    /// The certificate to trust, in PEM.
    pub fn certificate(&self) -> &str {
        &self.listening.credentials().certificate
    }
}

//! A server on a socket, with threads of its own, so that it can be started inside another runtime.

use crate::{
    api::Api,
    authentication::Authenticator,
    connection,
    credentials::Credentials,
    options::{STACK_SIZE, ServeOptions},
    secure_serving::SecureServing,
    simulation::Simulation,
    tls::ServingCertificate,
};
use kadmit_api::User;
use kadmit_server::Server;
use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener},
    sync::Arc,
    thread,
    time::Duration,
};
use tokio::runtime::{Builder, Runtime};

/// How long requests that have begun may take to end.
const GRACE: Duration = Duration::from_secs(5);

/// A server that answers until this is dropped.
pub struct Listening {
    api: Arc<Api>,
    runtime: Option<Runtime>,
    simulation: Option<Simulation>,
}

impl Listening {
    /// Opens the socket, with a fresh certificate and token.
    pub fn start(server: Arc<Server>, options: ServeOptions) -> io::Result<Self> {
        let address = options.address;
        let certificate = ServingCertificate::self_signed(reachable(address).ip()).map_err(io::Error::other)?;
        let tls = certificate.acceptor(false).map_err(io::Error::other)?;
        let authenticator = Authenticator::default();
        Self::start_with(server, SecureServing { address, certificate: certificate.chain, tls, authenticator }, options)
    }

    /// Opens the socket that kube-apiserver's flags ask for, and not that of the options.
    pub fn start_with(server: Arc<Server>, serving: SecureServing, options: ServeOptions) -> io::Result<Self> {
        let SecureServing { address, certificate, tls, mut authenticator } = serving;
        let socket = TcpListener::bind(address)?;
        socket.set_nonblocking(true)?;
        let credentials = Credentials::new(reachable(socket.local_addr()?), certificate)?;
        authenticator.add_token(&credentials.token, User::admin());

        let runtime = Builder::new_multi_thread()
            .worker_threads(thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 8)))
            // With a thread for each connection, a webhook that calls back always finds one free.
            .max_blocking_threads(options.limits.connections)
            .thread_stack_size(STACK_SIZE)
            .enable_all()
            .build()?;
        let handle = runtime.handle().clone();
        let api = Arc::new(Api::new(server, credentials, authenticator, options));
        // From here on an error drops the runtime through `Listening`, which does not block.
        let mut listening = Self { api: api.clone(), runtime: Some(runtime), simulation: None };

        if api.options.simulates_workloads {
            listening.simulation = Some(Simulation::start(api.clone())?);
        }
        let _inside_runtime = handle.enter();
        handle.spawn(connection::accept(api, tokio::net::TcpListener::from_std(socket)?, tls));
        Ok(listening)
    }

    /// What a client needs.
    pub fn credentials(&self) -> &Credentials {
        &self.api.credentials
    }

    /// Closes every connection, and waits for the requests that have begun. It blocks, as a drop does not.
    pub fn stop(mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_timeout(GRACE);
        }
    }
}

/// An address at which this machine reaches the socket.
fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    address
}

impl Drop for Listening {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

//! A server on a socket, with threads of its own, so that it can be started inside another runtime.

use crate::{Credentials, Recording, api::Api, connection, simulation};
use kadmit_scenario::Target;
use kadmit_server::{Response, Server};
use std::{
    io,
    net::{Ipv4Addr, SocketAddr, TcpListener},
    sync::Arc,
    time::Duration,
};
use tokio::runtime::{Builder, Runtime};

/// Room for an object that is nested as deeply as kadmit allows.
pub(crate) const STACK_SIZE: usize = 16 << 20;
/// How long requests that have begun may take to end.
const GRACE: Duration = Duration::from_secs(5);

/// Is told of each write and each forbidden read, with its trace, before the client is answered.
pub type Observer = Box<dyn Fn(&Target, &Response) + Send + Sync>;

/// How a server is served.
pub struct Options {
    /// Where it listens. Port 0 is any free one.
    pub address: SocketAddr,
    /// Without one no trace is made, and the viewer stays empty.
    pub observer: Option<Observer>,
    /// Whether the viewer shows a Secret's values.
    pub shows_secrets: bool,
    /// Whether workloads get their pods, and deletes their consequences.
    pub simulates_workloads: bool,
    /// Where the writes are kept.
    pub recording: Option<Arc<Recording>>,
    /// Whether admission can wait on something outside it: a live webhook, or a user's own code.
    pub calls_out: bool,
    /// What clients may use up.
    pub limits: Limits,
}

/// What clients may use up.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Open connections. Any more wait their turn.
    pub connections: usize,
    /// How long a client may take over a handshake, the headers or a body, or leave a watch unread.
    pub patience: Duration,
    /// The changes of one resource that are kept for watches and pages.
    pub history: usize,
}

/// A server that answers until this is dropped.
pub struct Listening {
    api: Arc<Api>,
    runtime: Option<Runtime>,
    _simulation: Option<simulation::Running>,
}

impl Default for Options {
    fn default() -> Self {
        let address = (Ipv4Addr::LOCALHOST, 0).into();
        Self {
            address,
            observer: None,
            shows_secrets: false,
            simulates_workloads: false,
            recording: None,
            calls_out: true,
            limits: Limits::default(),
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { connections: 1024, patience: Duration::from_secs(32), history: 10_000 }
    }
}

impl Listening {
    /// Opens the socket, with a fresh certificate and token.
    pub fn start(server: Arc<Server>, options: Options) -> io::Result<Self> {
        let socket = TcpListener::bind(options.address)?;
        socket.set_nonblocking(true)?;
        let (credentials, tls) = Credentials::fresh(socket.local_addr()?)?;
        // With a thread for each connection, a webhook that calls back always finds one free.
        let threads = options.limits.connections;
        let api = Arc::new(Api::new(server, credentials, options));
        let simulation = api.options.simulates_workloads.then(|| simulation::start(api.clone())).transpose()?;
        let runtime = Builder::new_multi_thread()
            .worker_threads(std::thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 8)))
            .max_blocking_threads(threads)
            .thread_stack_size(STACK_SIZE)
            .enable_all()
            .build()?;
        let listening = Self { api: api.clone(), runtime: Some(runtime), _simulation: simulation };
        if let Some(runtime) = &listening.runtime {
            let _inside = runtime.enter();
            runtime.spawn(connection::accept(api, tokio::net::TcpListener::from_std(socket)?, tls));
        }
        Ok(listening)
    }

    /// What a client needs.
    pub fn credentials(&self) -> &Credentials {
        &self.api.credentials
    }

    /// Closes every connection, and waits for the requests that have begun. It blocks, as a drop does not.
    pub fn stop(mut self) {
        self.runtime.take().into_iter().for_each(|runtime| runtime.shutdown_timeout(GRACE));
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

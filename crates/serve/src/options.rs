//! How a server is served.

use crate::recording::Recording;
use kadmit_scenario::Target;
use kadmit_server::Response;
use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

/// Of each thread: room for an object that is nested as deeply as kadmit allows.
pub(crate) const STACK_SIZE: usize = 16 << 20;

/// Is told of each write and each forbidden read, before the client is answered.
pub type Observer = Box<dyn Fn(Arc<Exchange>) + Send + Sync>;

/// A request, and what became of it.
pub struct Exchange {
    /// What it was about.
    pub target: Target,
    /// The answer with its trace, but without its body.
    pub response: Response,
}

/// How a server is served.
pub struct ServeOptions {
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
    pub timeout: Duration,
    /// The changes that are kept for watches and pages.
    pub history: usize,
}

impl Default for ServeOptions {
    fn default() -> Self {
        Self {
            address: (Ipv4Addr::LOCALHOST, 0).into(),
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
        Self { connections: 1024, timeout: Duration::from_secs(32), history: 50_000 }
    }
}

//! What can go wrong in setting a server up.

use crate::status::Status;

/// Why a server did not start, or did not take an object.
///
/// ```
/// use kadmit::{Error, Server};
///
/// let error = Server::builder().flag("--enable-admission-plugins=Nothing").start().unwrap_err();
/// assert!(matches!(error, Error::Startup(_)));
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// kube-apiserver would refuse to start, in these words.
    #[error("the server refuses to start: {0}")]
    Startup(String),
    /// A file, a text or a value is wrong. The message has the place, if there is one.
    #[error("{0}")]
    Input(String),
    /// The server refused the request.
    #[error("the server refused the request ({}): {}", .0.code, .0.message)]
    Refused(Status),
    /// The system refused a socket, a thread or a file.
    #[error("cannot serve: {0}")]
    Io(#[source] std::io::Error),
}

impl Error {
    pub(crate) fn input(cause: impl std::fmt::Display) -> Self {
        Self::Input(cause.to_string())
    }
}

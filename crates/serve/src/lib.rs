//! The Kubernetes HTTP API in front of kadmit. A request about one object becomes a call of the same
//! [`Server`](kadmit_server::Server) that scenarios use; lists and watches read its store; discovery and OpenAPI are
//! made from its catalog. Nothing here knows a plugin's rules.

#[doc(hidden)]
pub mod protobuf;
#[doc(hidden)]
pub mod selectors;

mod api;
mod body;
mod call;
mod collection;
mod connection;
mod credentials;
mod discovery;
mod history;
mod json_path;
mod listening;
mod object;
mod openapi;
mod presentation;
mod recording;
mod reply;
mod route;
mod sent;
mod simulation;
mod table;
mod viewer;
mod watch;

pub use credentials::Credentials;
pub use listening::{Limits, Listening, Observer, Options};
pub use recording::Recording;

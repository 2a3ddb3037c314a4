//! The Kubernetes HTTP API in front of kadmit. A request about one object becomes a call of the same
//! [`Server`](kadmit_server::Server) that scenarios use; lists and watches read its store; discovery and OpenAPI are
//! made from its catalog. Nothing here knows a plugin's rules.

pub mod protobuf;

mod api;
mod authentication;
mod body;
mod collection;
mod connection;
mod credentials;
mod discovery;
mod etcd;
mod field_selector;
mod http_request;
mod impersonation;
mod json;
mod json_path;
mod list_options;
mod listening;
mod object;
mod openapi;
mod options;
mod presentation;
mod recording;
mod request_info;
mod respond;
mod router;
mod secure_serving;
mod simulation;
mod table;
mod tls;
mod token_keys;
mod viewer;
mod watch;
mod watch_cache;

pub use credentials::Credentials;
pub use etcd::answer_as_etcd;
pub use field_selector::FieldSelector;
pub use listening::Listening;
pub use options::{Exchange, Limits, Observer, ServeOptions};
pub use recording::Recording;
pub use secure_serving::SecureServing;

//! A simulator of kube-apiserver's admission chain: the real server's answer, in milliseconds, with the reason.
//!
//! Build a [`Server`] from kube-apiserver's flags, add objects, send a request, and read its [`Trace`]:
//!
//! ```
//! use kadmit::{ApiRequest, Server};
//! use serde_json::json;
//!
//! let server = Server::builder().flag("--enable-admission-plugins=AlwaysPullImages").start()?;
//! server.create_all("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}")?;
//!
//! let spec = json!({"priorityClassName": "high", "containers": [{"name": "app", "image": "nginx:1.29"}]});
//! let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec});
//! let response = server.handle(ApiRequest::create(pod));
//!
//! assert_eq!(response.body["spec"]["priority"], 1000);
//! assert!(response.trace.unwrap().mutated_by().contains(&"AlwaysPullImages"));
//! # Ok::<(), kadmit::Error>(())
//! ```
//!
//! Your own [`Plugin`] joins the chain through [`Builder::plugin`], and a closure stands in for a webhook through
//! [`Builder::webhook`].
//!
//! # Features
//!
//! Both are on by default. `serve` adds `Builder::serve`, which puts a server on a socket. `cli` builds the binary and
//! adds nothing to the library.
//!
//! # Stability
//!
//! What these pages show keeps working in later releases. Structs may gain fields and enums variants, except [`Phase`],
//! [`Location`] and [`Step`], which are complete.

// Each public type is this crate's own, and is converted to or from that of an inner crate by a private function. A
// re-export or a `From` would make the inner type public too.

mod api_request;
mod builder;
mod change;
mod constraint;
mod error;
mod plugin;
mod response;
mod server;
#[cfg(feature = "serve")]
mod serving;
mod status;
mod trace;
mod user;
mod webhook;

pub use api_request::{ApiRequest, FieldValidation, PatchType};
pub use builder::Builder;
pub use change::{Change, Location, Step};
pub use constraint::Constraint;
pub use error::Error;
pub use plugin::{Cluster, Operation, Phase, Plugin, Request, Verdict};
pub use response::{Refusal, Response, WebhookCall};
pub use server::Server;
#[cfg(feature = "serve")]
pub use serving::Serving;
pub use status::{Cause, Details, Status};
pub use trace::{Entry, Outcome, Stage, Trace};
pub use user::User;
pub use webhook::WebhookReply;
